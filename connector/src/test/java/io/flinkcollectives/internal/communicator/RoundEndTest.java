package io.flinkcollectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.concurrent.atomic.AtomicBoolean;

class RoundEndTest {
    @OverEveryLink
    void returnsTheFlagsThatAllRanksSet(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    assertThat(world.endRound(~(1 << world.rank()))).isEqualTo(~7);
                    assertThat(world.splitInTwo(world.rank() == 0).endRound(~(1 << world.rank())))
                            .isEqualTo(~7);
                });
    }

    @OverEveryLink
    void aMessageThatNobodyReadDoesNotReachTheNextRound(Links links) {
        AtomicBoolean nextRound = new AtomicBoolean();
        assertThat(
                        links.failure(
                                2,
                                world -> {
                                    Communicator copy = world.split(0, 0);
                                    world.beginRound(7);
                                    if (world.rank() == 0) {
                                        copy.broadcast(Buffer.of(new int[1]), 0);
                                    }
                                    world.endRound();
                                    nextRound.set(true);
                                }))
                .hasMessageContainingAll("skipped", "broadcast(int[1], root 0) in round 7");
        assertThat(nextRound).isFalse();
    }
}
