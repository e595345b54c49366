package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Team;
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
    private final @Nullable Link[] links;
    private final List<Flow<?>> flows = new ArrayList<>();
    private final Map<Link, Integer> watched = new HashMap<>();
    private @Nullable Selector selector;
    private @Nullable Run<?> run;

    /** Makes a runner that tries its links {@code spins} times before it yields. */
    public ScheduleRunner(Mesh mesh, int lane, Waiter waiter, int spins) {
        this.mesh = mesh;
        this.lane = lane;
        this.waiter = waiter;
        this.spins = spins;
        this.links = new Link[mesh.size()];
    }

    public <A> void run(Call<A> call, CallId id, Schedule schedule, Tiles<A> tiles)
            throws IOException {
        Run<A> current =
                new Run<>(
                        call,
                        id,
                        tiles,
                        tiles.scratch(schedule.scratchLength()),
                        mesh.borrowChunks());
        run = current;
        try {
            for (List<Transfer> step : schedule.steps()) {
                current.chunks().beginStep();
                flows.clear();
                for (Transfer transfer : step) {
                    flows.add(start(current, transfer));
                }
                runStep();
            }
        } finally {
            flows.clear();
            run = null;
            current.chunks().release();
            mesh.giveBack(current.chunks());
        }
    }

    private <A> Flow<A> start(Run<A> current, Transfer transfer) {
        if (transfer.type() == Transfer.Type.LOCAL) {
            return new LocalFlow<>(current, transfer);
        }
        int peer = current.call().team().worldRank(transfer.peer());
        Link link = links[peer];
        if (link == null) {
            link = mesh.open(peer, lane, waiter);
            links[peer] = link;
        }
        return transfer.type() == Transfer.Type.SEND
                ? new SendFlow<>(current, transfer, link)
                : new ReceiveFlow<>(current, transfer, link);
    }

    private void runStep() throws IOException {
        int pauses = -spins;
        try {
            for (int open = flows.size(); open > 0; ) {
                boolean moved = false;
                for (int i = 0; i < flows.size(); i++) {
                    if (isActive(i) && advance(flows.get(i))) {
                        moved = true;
                        open -= flows.get(i).done ? 1 : 0;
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
            for (Link link : watched.keySet()) {
                link.watch(requireNonNull(selector), 0);
            }
            watched.clear();
        }
    }

    private boolean isActive(int i) {
        Flow<?> flow = flows.get(i);
        return !flow.done
                && (i == 0
                        || flows.get(i - 1).done
                        || !flow.transfer.queuesBehind(flows.get(i - 1).transfer));
    }

    private int limit(Flow<?> flow) {
        int leader = flow.transfer.trails();
        return leader < 0 ? flow.transfer.length() : flows.get(leader).position;
    }

    private boolean advance(Flow<?> flow) throws IOException {
        try {
            return flow.advance(limit(flow));
        } catch (IOException e) {
            Team team = flow.run.call().team();
            throw new IOException(
                    "In "
                            + call()
                            + ", the link from rank "
                            + team.worldRank(team.self())
                            + " to "
                            + mesh.name(peer(flow))
                            + " failed: "
                            + e.getMessage(),
                    e);
        }
    }

    private static int peer(Flow<?> flow) {
        return flow.run.call().team().worldRank(flow.transfer.peer());
    }

    private Stream<Flow<?>> waiting() {
        return IntStream.range(0, flows.size())
                .filter(this::isActive)
                .<Flow<?>>mapToObj(flows::get)
                .filter(flow -> flow.interest(limit(flow)) != 0);
    }

    @Override
    public CallId call() {
        return requireNonNull(run).id();
    }

    @Override
    public List<Integer> awaited() {
        return waiting().map(ScheduleRunner::peer).distinct().toList();
    }

    @Override
    public boolean isBounded() {
        return flows.stream().map(Flow::link).anyMatch(link -> link != null && link.isDialling());
    }

    @Override
    public Selector selector() throws IOException {
        if (selector == null) {
            selector = Selector.open();
        }
        waiting()
                .forEach(
                        flow ->
                                watched.merge(
                                        flow.link(), flow.interest(limit(flow)), (a, b) -> a | b));
        for (Map.Entry<Link, Integer> entry : watched.entrySet()) {
            entry.getKey().watch(selector, entry.getValue());
        }
        return selector;
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(selector);
    }
}
