package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.io.IOException;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.Test;

/** One failure wakes all ranks, and is the cause that is reported. */
class FailureTest {
    private final IllegalStateException cause = new IllegalStateException("the first cause");

    @Test
    void aLocalGroupReturnsResultsInRankOrderOrTheFirstCause() throws Exception {
        assertThat(LocalGroup.<String>call(3, world -> world.rank() + "/" + world.size()))
                .containsExactly("0/3", "1/3", "2/3");
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        3,
                                        world -> {
                                            if (world.rank() == 2) {
                                                throw cause;
                                            }
                                            world.barrier();
                                        }))
                .isSameAs(cause);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> LocalGroup.run(0, Communicator::barrier));
    }

    @OverEveryLink
    void aKernelThatThrows(Links links) {
        for (int length : new int[] {1, 100_000}) {
            AtomicBoolean thrown = new AtomicBoolean();
            Op<int[]> op =
                    Ops.elementWise(
                            int[].class,
                            1,
                            (left, leftAt, right, rightAt, out, outAt, count) -> {
                                if (!thrown.getAndSet(true)) {
                                    throw cause;
                                }
                            });
            Queue<Throwable> seen = new ConcurrentLinkedQueue<>();
            assertThat(
                            links.failure(
                                    4,
                                    world -> {
                                        try {
                                            // No rank fails before all have got here.
                                            world.barrier();
                                            world.allReduce(
                                                    Buffer.of(new int[length]),
                                                    Buffer.of(new int[length]),
                                                    op);
                                            world.barrier();
                                        } catch (RuntimeException e) {
                                            seen.add(e);
                                            throw e;
                                        }
                                    }))
                    .isSameAs(cause);
            assertThat(seen)
                    .hasSize(4)
                    .allSatisfy(e -> assertThat(e).hasMessageContaining("the first cause"));
        }
    }

    @OverEveryLink
    void aReduceFunctionThatThrows(Links links) {
        IOException checked = new IOException("checked");
        assertThat(
                        links.failure(
                                6,
                                world ->
                                        world.values(Types.STRING)
                                                .allReduce(
                                                        "r" + world.rank(),
                                                        (left, right) -> {
                                                            if (right.equals("r5")) {
                                                                throw checked;
                                                            }
                                                            return left + right;
                                                        })))
                .isInstanceOf(CollectiveException.class)
                .hasCause(checked);
    }

    @OverEveryLink
    void anInterruptEndsABlockingCall(Links links) {
        checkInterrupt(links, Communicator::barrier);
    }

    @OverEveryLink
    void anInterruptEndsAnAwait(Links links) {
        checkInterrupt(links, world -> world.barrierAsync().await());
    }

    private static void checkInterrupt(Links links, Links.Action wait) {
        CompletableFuture<Thread> waiter = new CompletableFuture<>();
        CompletableFuture<Boolean> flagKept = new CompletableFuture<>();
        assertThat(
                        links.failure(
                                3,
                                world -> {
                                    if (world.rank() == 0) {
                                        Thread thread = waiter.get();
                                        await().until(
                                                        () ->
                                                                Arrays.toString(
                                                                                thread
                                                                                        .getStackTrace())
                                                                        .matches(
                                                                                ".*(park|select).*"));
                                        thread.interrupt();
                                        flagKept.get();
                                    } else if (world.rank() == 1) {
                                        waiter.complete(Thread.currentThread());
                                        try {
                                            wait.run(world);
                                        } finally {
                                            flagKept.complete(
                                                    Thread.currentThread().isInterrupted());
                                        }
                                    } else {
                                        world.barrier();
                                    }
                                }))
                .isInstanceOf(CollectiveException.class)
                .hasCauseInstanceOf(InterruptedException.class);
        assertThat(flagKept).isCompletedWithValue(true);
    }
}
