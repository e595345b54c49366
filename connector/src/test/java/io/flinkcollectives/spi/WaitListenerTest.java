package io.flinkcollectives.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Request;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class WaitListenerTest {
    private final List<Boolean> heard = new CopyOnWriteArrayList<>();

    @ParameterizedTest
    @EnumSource
    void hearsTheCallersWaitsAndNotTheLanes(CollectiveOptions.LinkMode link) throws Exception {
        Configuration options = new Configuration().set(CollectiveOptions.LINK, link);
        try (Node node =
                        Node.acquire(
                                UUID.randomUUID().toString(),
                                NodeSettings.of(options, "127.0.0.1", "127.0.0.1", null));
                Hub hub = new Hub(node, 1, new Hub.Owner() {});
                Member early = join(node, hub, 0, options);
                Member late = join(node, hub, 1, options)) {
            GroupCommunicator world = early.awaitWorld(heard::add);
            GroupCommunicator peer = late.awaitWorld(WaitListener.NONE);
            assertThat(heard).containsExactly(true, false);
            assertWaitsForPeer(world::barrier, peer);

            heard.clear();
            Request unawaited = world.barrierAsync();
            peer.barrier();
            await().pollInSameThread().until(unawaited::test);
            assertThat(heard).isEmpty();

            assertWaitsForPeer(world.barrierAsync()::await, peer);
        }
    }

    private void assertWaitsForPeer(Runnable barrier, GroupCommunicator peer) throws Exception {
        heard.clear();
        FutureTask<Boolean> arrival =
                new FutureTask<>(
                        () -> {
                            await().until(() -> !heard.isEmpty());
                            peer.barrier();
                        },
                        true);
        new Thread(arrival).start();
        barrier.run();
        arrival.get();
        assertThat(heard.toString()).matches("\\[true, false(, true, false)*]");
    }

    private static Member join(Node node, Hub hub, int rank, Configuration options) {
        return new Member(
                node, hub.address(), hub.secret(), 0, rank, 2, options, new SerializerConfigImpl());
    }
}
