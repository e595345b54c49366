package io.flinkcollectives.internal.context;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.link.BufferCargo;
import io.flinkcollectives.internal.link.Cargo;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.internal.schedule.Planner;
import io.flinkcollectives.internal.schedule.Selection;
import io.flinkcollectives.spi.Kind;
import java.io.IOException;
import java.util.stream.IntStream;

/**
 * Measures what a communicator's links cost. The first rank of each node does that at the end of a
 * call, under that call's name: once the calls have cost a few times as much as a probe, and then
 * ever more rarely. So a short-lived communicator never pays, and the figures of a cold JVM do not
 * last.
 */
final class LinkProbe {
    private static final int BULK_BYTES = 512 << 10;

    /** Only the fastest try counts, since other threads may hold up any of them. */
    private static final int BARRIER_TRIES = 12;

    private static final int BULK_TRIES = 2;

    private final NodeMap nodes;
    private final Lane lane;

    /** Two ranks have no choices to make. */
    private final boolean probes;

    private double spent;
    private double due = 16.0 * BULK_BYTES;

    LinkProbe(NodeMap nodes, Lane lane) {
        Groups groups = nodes.groups();
        this.nodes = nodes;
        this.lane = lane;
        this.probes = !groups.isInter() && groups.total() > 2 && nodes.position(groups.self()) == 0;
    }

    /** Counts a call, by facts that are the same on all nodes. */
    boolean isDue(Facts facts) {
        if (!probes || facts.kind().isNeighbor()) {
            return false;
        }
        spent += (double) (LinkCost.ASSUMED.message() + Math.max(0, facts.bytes()));
        if (spent < due) {
            return false;
        }
        due = 4 * spent;
        return true;
    }

    /** Returns the cost of the slowest node's links, which is the same on all. */
    LinkCost measure(CallId id, Runnable check) throws IOException {
        int size = nodes.size();
        Groups firsts =
                nodes.groups()
                        .subset(
                                IntStream.range(0, size)
                                        .map(node -> nodes.ranks(node)[0])
                                        .toArray(),
                                size);
        int block = 1 + BULK_BYTES / (size - 1);
        Buffer<byte[]> all = Buffer.of(new byte[size * block]);
        Call<?> barrier = Calls.barrier(firsts);
        Call<?> bulk = Calls.check(Kind.ALL_GATHER, firsts, all, all, null, 0, null);
        long[] nanos = {Long.MAX_VALUE, Long.MAX_VALUE};
        for (int i = 0; i < BARRIER_TRIES; i++) {
            // The last node to come would find one barrier's messages waiting.
            nanos[0] = Math.min(nanos[0], time(barrier, barrier, id, check) / 2);
        }
        for (int i = 0; i < BULK_TRIES; i++) {
            nanos[1] = Math.min(nanos[1], time(bulk, barrier, id, check));
        }
        Buffer<long[]> slowest = Buffer.of(nanos);
        run(
                Calls.check(
                        Kind.ALL_REDUCE,
                        firsts,
                        slowest,
                        slowest,
                        Internals.operation(Ops.max()),
                        0,
                        null),
                id,
                check);
        double bulkNanos = Math.max(nanos[1] / 8.0, (double) (nanos[1] - 2 * nanos[0]));
        return LinkCost.of(nanos[0] / 1e3 / Selection.log2(size), BULK_BYTES * 1e3 / bulkNanos);
    }

    private long time(Call<?> first, Call<?> second, CallId id, Runnable check) throws IOException {
        long start = System.nanoTime();
        run(first, id, check);
        run(second, id, check);
        return System.nanoTime() - start;
    }

    private <A> void run(Call<A> call, CallId id, Runnable check) throws IOException {
        Facts facts = Facts.of(call, call.nodeMap(), false, LinkCost.ASSUMED);
        Cargo cargo = new BufferCargo<>(id, call, rank -> call, lane.tiles(call.type()));
        lane.runner.run(
                cargo, call.groups(), Planner.plan(cargo, facts, AlgorithmChoice.BRUCK), check);
    }
}
