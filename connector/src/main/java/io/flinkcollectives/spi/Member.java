package io.flinkcollectives.spi;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.internal.communicator.DefaultCommunicator;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.context.Lanes;
import io.flinkcollectives.internal.context.LocalRank;
import io.flinkcollectives.internal.context.RoundCheck;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.control.HubClient;
import io.flinkcollectives.internal.link.Mesh;
import io.flinkcollectives.internal.net.DefaultNode;
import io.flinkcollectives.internal.schedule.LinkCost;
import java.util.function.Consumer;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.configuration.ReadableConfig;

/** One rank's membership, from joining the group of a {@link Hub} to leaving it. */
public final class Member implements AutoCloseable {
    private final Mesh mesh;
    private final HubClient hub;
    private final Lanes lanes;
    private final LocalRank self;

    /**
     * Starts to join, as {@code rank} of the {@code size} in group {@code side}. {@link
     * #awaitWorld} finishes that.
     */
    public Member(
            Node node,
            Address hubAddress,
            Secret secret,
            int side,
            int rank,
            int size,
            ReadableConfig options,
            SerializerConfig serializers) {
        this.mesh = new Mesh((DefaultNode) node, secret, hubAddress.endpoint());
        this.hub =
                new HubClient(
                        node,
                        hubAddress,
                        secret,
                        new Control.Join(side, rank, size, mesh.address()),
                        mesh.roster());
        this.lanes = new Lanes(hub, mesh);
        this.self =
                new LocalRank(
                        hub,
                        mesh,
                        lanes,
                        new RoundCheck(),
                        options.get(CollectiveOptions.REPRODUCIBLE),
                        options.get(CollectiveOptions.ALGORITHM),
                        serializers);
    }

    /** Starts to time calls, which reads the clock twice in each. Call it before the first. */
    public CallMetrics metrics() {
        lanes.timeCalls();
        return lanes;
    }

    /**
     * Waits for all ranks, and returns their communicator. Call it once.
     *
     * @param listener hears of this wait, and of this thread's waits in all later calls
     */
    public GroupCommunicator awaitWorld(WaitListener listener) throws InterruptedException {
        lanes.reportWaits(Thread.currentThread(), listener);
        listener.onWaiting(true);
        try {
            return new DefaultCommunicator(
                    new Context(self, mesh.form(hub.awaitRoster()), 0, 0, LinkCost.ASSUMED));
        } finally {
            listener.onWaiting(false);
        }
    }

    /** Sends a message to the hub's owner, without waiting. The array is given away. */
    public void send(byte[] message) {
        hub.send(new Control.Message(message));
    }

    /** Runs an action on another thread if the group fails and this rank must raise the cause. */
    public void onFailure(Consumer<String> action) {
        hub.onVerdict(
                verdict -> {
                    if (verdict.origin() == hub.rank()) {
                        action.accept(verdict.message());
                    }
                });
    }

    /** Fails the group unless it has failed already, and tells whether this rank is the cause. */
    public boolean fail(Throwable cause) {
        return hub.fail(cause);
    }

    /** Fails the group as {@link #fail} does, without waiting to hear who is the cause. */
    public void reportFailure(Throwable cause) {
        hub.reportFailure(cause);
    }

    /** Fails the group for a cause that a task outside it raises, and returns the group's error. */
    public CollectiveException failFromElsewhere(String message) {
        hub.send(Control.Verdict.elsewhere(message));
        return hub.peerFailure();
    }

    @Override
    public void close() {
        hub.close();
        lanes.close();
        mesh.close();
    }
}
