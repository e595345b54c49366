package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** Runs one lane's schedules, for every algorithm and type, blocking or async. */
public final class ScheduleRunner implements Waiter.Wait, AutoCloseable {
    private final Mesh mesh;
    private final int lane;
    private final Waiter waiter;
    private final int spins;
    private final @Nullable DataLink[] links;
    private final List<ActiveTransfer> active = new ArrayList<>();
    private final Map<DataLink, Integer> watched = new HashMap<>();
    private @Nullable Selector selector;
    private @Nullable CallId call;
    private @Nullable Chunks chunks;

    /** Makes a runner that tries its links {@code spins} times before it yields. */
    public ScheduleRunner(Mesh mesh, int lane, Waiter waiter, int spins) {
        this.mesh = mesh;
        this.lane = lane;
        this.waiter = waiter;
        this.spins = spins;
        this.links = new DataLink[mesh.size()];
    }

    /**
     * Runs this rank's schedule.
     *
     * @param check runs before each pause, and throws if the call is to end
     */
    public void run(Cargo cargo, Groups groups, Schedule schedule, Runnable check)
            throws IOException {
        if (schedule.steps().isEmpty()) {
            return;
        }
        cargo.begin(schedule);
        call = cargo.id();
        Chunks borrowed = null;
        try {
            for (List<Transfer> step : schedule.steps()) {
                active.clear();
                if (borrowed != null) {
                    borrowed.beginStep();
                }
                for (Transfer transfer : step) {
                    if (transfer.action() == Transfer.Action.LOCAL) {
                        active.add(cargo.local(transfer));
                        continue;
                    }
                    if (borrowed == null) {
                        borrowed = Chunks.borrow(chunks);
                        borrowed.beginStep();
                        chunks = borrowed;
                    }
                    active.add(start(cargo, groups, transfer, borrowed, hasOneMessage(step)));
                }
                runStep(cargo, check);
            }
        } finally {
            active.clear();
            if (borrowed != null) {
                borrowed.release();
            }
        }
    }

    /** Tells whether a step is one message, with at most one local transfer behind it. */
    private static boolean hasOneMessage(List<Transfer> step) {
        return step.size() == 1
                || (step.size() == 2 && step.get(1).action() == Transfer.Action.LOCAL);
    }

    private ActiveTransfer start(
            Cargo cargo, Groups groups, Transfer transfer, Chunks borrowed, boolean alone) {
        int peer = groups.worldRank(transfer.peer());
        DataLink link = links[peer];
        if (link == null) {
            link = mesh.open(peer, lane, waiter);
            links[peer] = link;
        }
        if (transfer.action() == Transfer.Action.RECEIVE) {
            return cargo.receive(transfer, new Route(cargo.id(), groups, link, borrowed, 0));
        }
        int earlier = transfer.queuesBehind();
        return cargo.send(
                transfer,
                earlier < 0
                        ? new Route(cargo.id(), groups, link, borrowed, borrowed.assign(alone))
                        : requireNonNull(active.get(earlier).route()));
    }

    private void runStep(Cargo cargo, Runnable check) throws IOException {
        int pauses = -spins;
        try {
            for (int open = active.size(); open > 0; ) {
                boolean moved = false;
                for (int i = 0; i < active.size(); i++) {
                    if (isActive(i) && advance(active.get(i))) {
                        moved = true;
                        open -= active.get(i).done ? 1 : 0;
                    }
                }
                if (moved || cargo.workAhead()) {
                    resume();
                    pauses = -spins;
                } else {
                    check.run();
                    pauses = waiter.pause(pauses, this);
                }
            }
        } finally {
            waiter.resume();
        }
    }

    private void resume() throws IOException {
        waiter.resume();
        if (!watched.isEmpty()) {
            for (DataLink link : watched.keySet()) {
                link.watch(requireNonNull(selector), 0);
            }
            watched.clear();
        }
    }

    private boolean isActive(int i) {
        ActiveTransfer transfer = active.get(i);
        int earlier = transfer.plan.queuesBehind();
        return !transfer.done && (earlier < 0 || active.get(earlier).done);
    }

    private long limit(ActiveTransfer transfer) {
        int leader = transfer.plan.trails();
        return leader < 0 ? transfer.plan.length() : active.get(leader).position;
    }

    private boolean advance(ActiveTransfer transfer) throws IOException {
        try {
            return transfer.advance(limit(transfer));
        } catch (IOException e) {
            Groups groups = requireNonNull(transfer.route()).groups();
            throw new IOException(
                    "In %s, the link from rank %s to %s failed: %s"
                            .formatted(
                                    call(),
                                    groups.worldRank(groups.self()),
                                    mesh.name(peer(transfer)),
                                    e.getMessage()),
                    e);
        }
    }

    /** Returns the other end's rank in the whole group. */
    private static int peer(ActiveTransfer transfer) {
        return requireNonNull(transfer.route()).groups().worldRank(transfer.plan.peer());
    }

    private Stream<ActiveTransfer> waiting() {
        return IntStream.range(0, active.size())
                .filter(this::isActive)
                .mapToObj(active::get)
                .filter(transfer -> transfer.interest(limit(transfer)) != 0);
    }

    @Override
    public CallId call() {
        return requireNonNull(call);
    }

    @Override
    public List<Integer> awaited() {
        return waiting().map(ScheduleRunner::peer).distinct().toList();
    }

    @Override
    public boolean isBounded() {
        return active.stream()
                .map(ActiveTransfer::route)
                .anyMatch(route -> route != null && route.link().isDialling());
    }

    @Override
    public Selector selector() throws IOException {
        if (selector == null) {
            selector = Selector.open();
        }
        for (ActiveTransfer transfer : waiting().toList()) {
            watched.merge(
                    requireNonNull(transfer.route()).link(),
                    transfer.interest(limit(transfer)),
                    (a, b) -> a | b);
        }
        for (Map.Entry<DataLink, Integer> entry : watched.entrySet()) {
            entry.getKey().watch(selector, entry.getValue());
        }
        return selector;
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(selector);
    }
}
