package io.flinkcollectives.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.RepeatedTest;

class FirstCauseTest {
    /** Rank 0 is beside the hub and rank 1 is not, so the later report could overtake. */
    @RepeatedTest(20)
    void anInterruptedRankHasFailedTheGroupWhenItsCallThrows() {
        CompletableFuture<Boolean> thrown = new CompletableFuture<>();
        Throwable failure =
                Links.MIXED.failure(
                        2,
                        world -> {
                            if (world.rank() == 0) {
                                thrown.get();
                                throw new IllegalStateException("the second cause");
                            }
                            Thread.currentThread().interrupt();
                            try {
                                world.barrier();
                            } finally {
                                thrown.complete(true);
                            }
                        });
        assertThat(failure).hasCauseInstanceOf(InterruptedException.class);
    }
}
