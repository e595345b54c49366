package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.element.Tiles;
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
    private final List<ActiveTransfer<?>> active = new ArrayList<>();
    private final Map<DataLink, Integer> watched = new HashMap<>();
    private @Nullable Selector selector;
    private @Nullable RunningCall<?> run;
    private @Nullable Chunks chunks;

    /** Makes a runner that tries its links {@code spins} times before it yields. */
    public ScheduleRunner(Mesh mesh, int lane, Waiter waiter, int spins) {
        this.mesh = mesh;
        this.lane = lane;
        this.waiter = waiter;
        this.spins = spins;
        this.links = new DataLink[mesh.size()];
    }

    public <A> void run(Call<A> call, CallId id, Schedule schedule, Tiles<A> tiles)
            throws IOException {
        A scratch = tiles.scratch(schedule.scratchLength());
        chunks = Chunks.borrow(chunks);
        RunningCall<A> current = new RunningCall<>(call, id, tiles, scratch, chunks);
        run = current;
        try {
            for (List<Transfer> step : schedule.steps()) {
                current.chunks().beginStep();
                active.clear();
                for (Transfer transfer : step) {
                    active.add(start(current, transfer));
                }
                runStep();
            }
        } finally {
            active.clear();
            run = null;
            current.chunks().release();
        }
    }

    private <A> ActiveTransfer<A> start(RunningCall<A> current, Transfer transfer) {
        if (transfer.action() == Transfer.Action.LOCAL) {
            return new ActiveLocal<>(current, transfer);
        }
        int peer = current.call().groups().worldRank(transfer.peer());
        DataLink link = links[peer];
        if (link == null) {
            link = mesh.open(peer, lane, waiter);
            links[peer] = link;
        }
        return transfer.action() == Transfer.Action.SEND
                ? new ActiveSend<>(current, transfer, link)
                : new ActiveReceive<>(current, transfer, link);
    }

    private void runStep() throws IOException {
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
                if (moved) {
                    resume();
                    pauses = -spins;
                } else {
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
        ActiveTransfer<?> transfer = active.get(i);
        return !transfer.done
                && (i == 0
                        || active.get(i - 1).done
                        || !transfer.plan.queuesBehind(active.get(i - 1).plan));
    }

    private int limit(ActiveTransfer<?> transfer) {
        int leader = transfer.plan.trails();
        return leader < 0 ? transfer.plan.length() : active.get(leader).position;
    }

    private boolean advance(ActiveTransfer<?> transfer) throws IOException {
        try {
            return transfer.advance(limit(transfer));
        } catch (IOException e) {
            int self = transfer.run.self();
            throw new IOException(
                    "In %s, the link from rank %s to %s failed: %s"
                            .formatted(call(), self, mesh.name(transfer.peer()), e.getMessage()),
                    e);
        }
    }

    private Stream<ActiveTransfer<?>> waiting() {
        return IntStream.range(0, active.size())
                .filter(this::isActive)
                .<ActiveTransfer<?>>mapToObj(active::get)
                .filter(transfer -> transfer.interest(limit(transfer)) != 0);
    }

    @Override
    public CallId call() {
        return requireNonNull(run).id();
    }

    @Override
    public List<Integer> awaited() {
        return waiting().map(ActiveTransfer::peer).distinct().toList();
    }

    @Override
    public boolean isBounded() {
        return active.stream()
                .map(ActiveTransfer::link)
                .anyMatch(link -> link != null && link.isDialling());
    }

    @Override
    public Selector selector() throws IOException {
        if (selector == null) {
            selector = Selector.open();
        }
        for (ActiveTransfer<?> transfer : waiting().toList()) {
            watched.merge(transfer.link(), transfer.interest(limit(transfer)), (a, b) -> a | b);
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
