package io.flinkcollectives.internal.schedule;

import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.link.BufferCargo;
import io.flinkcollectives.internal.link.SpanAccess;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;

/**
 * Runs schedules on arrays of longs in one thread, an element at a time and in a random order. A
 * link holds one header and one element, so a schedule that counts on buffering deadlocks here.
 */
final class DryRun {
    private static final class Wire {
        long[] header;
        long[] held;
        Flow writer;
        Flow reader;
    }

    private final List<Call<long[]>> calls;
    private final List<Rank> ranks = new ArrayList<>();
    private final Map<Integer, Wire> links = new HashMap<>();
    private final Deque<Flow> woken = new ArrayDeque<>();
    private final Chunk chunk = new Chunk(ByteBuffer.allocate(64));
    private final Tiles<long[]> unused = new Tiles<>(Primitive.of(new long[0]));

    DryRun(List<Call<long[]>> calls) {
        this.calls = calls;
    }

    /** Returns what a rank can see: the calls of its own node. */
    private IntFunction<Call<long[]>> seenBy(int rank) {
        Groups groups = calls.get(rank).groups();
        return other -> {
            if (groups.node(other) != groups.node(rank)) {
                throw new AssertionError("rank " + rank + " touches another node's rank " + other);
            }
            return calls.get(other);
        };
    }

    NodeCall nodeCall(int rank) {
        Call<long[]> call = calls.get(rank);
        return new BufferCargo<>(new CallId(0, 1, 0, call.signature()), call, seenBy(rank), unused);
    }

    void add(int rank, Schedule schedule) {
        ranks.add(new Rank(rank, schedule));
    }

    void finish(Random random) {
        ranks.forEach(Rank::nextStep);
        while (!woken.isEmpty()) {
            (random.nextBoolean() ? woken.removeFirst() : woken.removeLast()).advance();
        }
        assertThat(ranks.stream().filter(rank -> rank.open > 0).map(rank -> rank.self))
                .as("deadlocked ranks")
                .isEmpty();
        assertThat(
                        links.values().stream()
                                .filter(link -> link.header != null || link.held != null)
                                .count())
                .as("unmatched sends")
                .isZero();
    }

    private void wake(Flow flow) {
        if (flow != null) {
            woken.add(flow);
        }
    }

    private final class Rank {
        final int self;
        final int width;
        final boolean listsCounts;
        final Iterator<List<Transfer>> steps;
        final SpanAccess<long[]> access;
        final Tiles<long[]> tiles = new Tiles<>(unused.type());
        int open;

        Rank(int self, Schedule schedule) {
            this.self = self;
            this.listsCounts = schedule.listsCounts();
            this.width = calls.get(self).width();
            this.steps = schedule.steps().iterator();
            this.access =
                    new SpanAccess<>(
                            calls.get(self), seenBy(self), tiles, schedule.scratchLength());
        }

        void nextStep() {
            List<Flow> flows = new ArrayList<>();
            for (Transfer transfer : steps.hasNext() ? steps.next() : List.<Transfer>of()) {
                flows.add(new Flow(this, transfer, flows));
            }
            open = flows.size();
            woken.addAll(flows);
        }

        long[] read(Span span, int skip) {
            long[] element = new long[width];
            chunk.bytes().clear();
            access.pack(span, skip, width, chunk);
            chunk.bytes().flip();
            chunk.unpack(tiles.type(), element, 0, width);
            return element;
        }

        void write(Piece piece, int skip, long[] element) {
            chunk.bytes().clear();
            chunk.pack(tiles.type(), element, 0, width);
            chunk.bytes().flip();
            access.unpack(chunk, piece, skip, width);
        }
    }

    private final class Flow {
        final Rank rank;
        final Transfer transfer;
        final Wire link;
        final Flow leader;
        final Flow ahead;
        final List<Flow> followers = new ArrayList<>(0);
        boolean started;
        boolean done;
        int position;
        int piece;
        int pieceStart;

        Flow(Rank rank, Transfer transfer, List<Flow> earlier) {
            this.rank = rank;
            this.transfer = transfer;
            int key =
                    transfer.action() == Transfer.Action.SEND
                            ? rank.self * calls.size() + transfer.peer()
                            : transfer.peer() * calls.size() + rank.self;
            link =
                    transfer.action() == Transfer.Action.LOCAL
                            ? null
                            : links.computeIfAbsent(key, any -> new Wire());
            leader = transfer.trails() < 0 ? null : earlier.get(transfer.trails());
            ahead = transfer.queuesBehind() < 0 ? null : earlier.get(transfer.queuesBehind());
            if (leader != null) {
                checkState(
                        leader.transfer.length() == transfer.length(),
                        "a leader of another length");
                leader.followers.add(this);
            }
            if (ahead != null) {
                ahead.followers.add(this);
            }
        }

        void advance() {
            if (done
                    || (ahead != null && !ahead.done)
                    || (transfer.length() > 0 && leader != null && position >= leader.position)
                    || !isReady()) {
                return;
            }
            if (started) {
                moveElement();
            } else {
                moveHeader();
            }
            started = true;
            done = position == transfer.length();
            woken.add(this);
            woken.addAll(followers);
            if (done && --rank.open == 0) {
                rank.nextStep();
            }
        }

        boolean isReady() {
            if (link == null) {
                return true;
            }
            boolean sends = transfer.action() == Transfer.Action.SEND;
            Flow before = sends ? link.writer : link.reader;
            if (before != null && before != this && !before.done) {
                throw new AssertionError("two messages of rank " + rank.self + " mix on one link");
            }
            if (sends) {
                link.writer = this;
            } else {
                link.reader = this;
            }
            return started
                    ? sends == (link.held == null)
                    : sends ? link.header == null && link.held == null : link.header != null;
        }

        void moveHeader() {
            long[] header =
                    rank.listsCounts
                            ? transfer.pieces().stream()
                                    .mapToLong(each -> each.span().length())
                                    .toArray()
                            : new long[] {transfer.length()};
            if (transfer.action() == Transfer.Action.SEND) {
                link.header = header;
                wake(link.reader);
            } else if (link != null) {
                if (!Arrays.equals(link.header, header)) {
                    throw new AssertionError("rank " + rank.self + " expects another message");
                }
                link.header = null;
                wake(link.writer);
            }
        }

        void moveElement() {
            while (position == pieceStart + transfer.pieces().get(piece).span().length()) {
                pieceStart = position;
                piece++;
            }
            Piece current = transfer.pieces().get(piece);
            int skip = position - pieceStart;
            switch (transfer.action()) {
                case SEND -> put(rank.read(current.span(), skip));
                case RECEIVE -> rank.write(current, skip, take());
                case LOCAL -> rank.access.local(current, skip, rank.width);
            }
            position += rank.width;
        }

        void put(long[] content) {
            link.held = content;
            wake(link.reader);
        }

        long[] take() {
            long[] content = link.held;
            link.held = null;
            wake(link.writer);
            return content;
        }
    }
}
