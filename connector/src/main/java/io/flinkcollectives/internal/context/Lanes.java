package io.flinkcollectives.internal.context;

import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.control.HubClient;
import io.flinkcollectives.internal.link.Mesh;
import io.flinkcollectives.spi.CallMetrics;
import io.flinkcollectives.spi.WaitListener;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's lanes. Communicators on different lanes never wait for each other. The whole group has
 * lane 0 and the others take turns at the rest by ticket, so splitting again and again opens no
 * more links.
 */
public final class Lanes implements CallMetrics {
    public static final int COUNT = 8;

    private final HubClient hub;
    private final Mesh mesh;
    private final AtomicReferenceArray<@Nullable Lane> lanes = new AtomicReferenceArray<>(COUNT);
    private WaitListener listener = WaitListener.NONE;
    private boolean timed;
    private long nextTicket = 1;

    public Lanes(HubClient hub, Mesh mesh) {
        this.hub = hub;
        this.mesh = mesh;
        hub.answerPollsWith(this::status);
    }

    public void timeCalls() {
        timed = true;
    }

    /** Passes on one thread's waits, and not those of the lanes' own threads. */
    public void reportWaits(Thread caller, WaitListener to) {
        listener =
                waiting -> {
                    if (Thread.currentThread().equals(caller)) {
                        to.onWaiting(waiting);
                    }
                };
    }

    /** Returns the first ticket that no communicator of this rank has. */
    public long nextTicket() {
        return nextTicket;
    }

    public void takeTicketsBelow(long end) {
        nextTicket = end;
    }

    Lane lane(long ticket) {
        int number = ticket == 0 ? 0 : 1 + Math.floorMod(ticket - 1, COUNT - 1);
        Lane lane = lanes.get(number);
        if (lane == null) {
            lane = new Lane(hub, mesh, number, timed, listener);
            lanes.set(number, lane);
        }
        return lane;
    }

    @Override
    public long nanosInCalls() {
        return opened().mapToLong(lane -> lane.nanosInCalls).sum();
    }

    @Override
    public long nanosWaited() {
        return opened().mapToLong(lane -> lane.waiter.waitedNanos()).sum();
    }

    @Override
    public long bytesOverTcp() {
        return mesh.bytesSent();
    }

    @Override
    public long bytesThroughMemory() {
        return opened().mapToLong(lane -> lane.bytesShared).sum();
    }

    private Stream<Lane> opened() {
        return IntStream.range(0, COUNT).mapToObj(lanes::get).filter(Objects::nonNull);
    }

    private Control.Status status(Control.Poll poll) {
        List<Lane.Activity> all = opened().map(Lane::activity).toList();
        return new Control.Status(
                all.stream().anyMatch(Lane.Activity::holdsCaller)
                        && all.stream().noneMatch(Lane.Activity::moving),
                all.stream().map(Lane.Activity::stall).filter(Objects::nonNull).toList(),
                all.stream().flatMap(lane -> lane.recentCalls().stream()).toList(),
                mesh.traffic(poll.links()));
    }

    public void close() {
        opened().forEach(Lane::close);
    }
}
