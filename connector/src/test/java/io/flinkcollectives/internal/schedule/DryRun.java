package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Runs schedules on arrays of longs in one thread, an element at a time and in a random order. A
 * link holds one header or one element, so a schedule that counts on buffering deadlocks here.
 */
final class DryRun {
    private static final class DataLink {
        long[] held;
        ActiveTransfer writer;
        ActiveTransfer reader;
    }

    private final List<Rank> ranks = new ArrayList<>();
    private final Map<Integer, DataLink> links = new HashMap<>();
    private final Deque<ActiveTransfer> woken = new ArrayDeque<>();

    void add(Call<?> call, Schedule schedule) {
        ranks.add(new Rank(call, schedule));
    }

    void finish(Random random) {
        ranks.forEach(Rank::nextStep);
        while (!woken.isEmpty()) {
            (random.nextBoolean() ? woken.removeFirst() : woken.removeLast()).advance();
        }
        assertThat(ranks.stream().filter(rank -> rank.open > 0).map(rank -> rank.self))
                .as("deadlocked ranks")
                .isEmpty();
        assertThat(links.values().stream().filter(link -> link.held != null).count())
                .as("unmatched sends")
                .isZero();
    }

    private void wake(ActiveTransfer flow) {
        if (flow != null) {
            woken.add(flow);
        }
    }

    private final class Rank {
        final Call<?> call;
        final int self;
        final Iterator<List<Transfer>> steps;
        final long[] scratch;
        final Tiles<long[]> tiles = new Tiles<>(Primitive.of(new long[0]));
        int open;

        Rank(Call<?> call, Schedule schedule) {
            this.call = call;
            this.self = call.groups().self();
            this.steps = schedule.steps().iterator();
            this.scratch = new long[schedule.scratchLength()];
        }

        void nextStep() {
            List<ActiveTransfer> flows = new ArrayList<>();
            for (Transfer transfer : steps.hasNext() ? steps.next() : List.<Transfer>of()) {
                flows.add(new ActiveTransfer(this, transfer, flows));
            }
            open = flows.size();
            woken.addAll(flows);
        }

        long[] array(Span span) {
            return switch (span.area()) {
                case SEND -> (long[]) call.send().array();
                case RECEIVE -> (long[]) call.receive().array();
                case SCRATCH -> scratch;
            };
        }

        long[] read(Span span, int skip) {
            return Arrays.copyOfRange(
                    array(span), span.at() + skip, span.at() + skip + call.width());
        }

        void write(Piece piece, int skip, long[] input) {
            if (piece.operand() != null) {
                long[] operand = read(piece.operand(), skip);
                call.requiredOp()
                        .combine(
                                tiles,
                                piece.operandFirst() ? operand : input,
                                0,
                                piece.operandFirst() ? input : operand,
                                0,
                                input,
                                0,
                                input.length);
            }
            System.arraycopy(input, 0, array(piece.span()), piece.span().at() + skip, input.length);
        }
    }

    private final class ActiveTransfer {
        final Rank rank;
        final Transfer transfer;
        final DataLink link;
        final ActiveTransfer leader;
        final ActiveTransfer ahead;
        final List<ActiveTransfer> followers = new ArrayList<>(0);
        boolean started;
        boolean done;
        int position;
        int piece;
        int pieceStart;

        ActiveTransfer(Rank rank, Transfer transfer, List<ActiveTransfer> earlier) {
            this.rank = rank;
            this.transfer = transfer;
            int key =
                    transfer.action() == Transfer.Action.SEND
                            ? rank.self * ranks.size() + transfer.peer()
                            : transfer.peer() * ranks.size() + rank.self;
            link =
                    transfer.action() == Transfer.Action.LOCAL
                            ? null
                            : links.computeIfAbsent(key, any -> new DataLink());
            leader = transfer.trails() < 0 ? null : earlier.get(transfer.trails());
            ActiveTransfer previous = earlier.isEmpty() ? null : earlier.get(earlier.size() - 1);
            ahead = previous != null && transfer.queuesBehind(previous.transfer) ? previous : null;
            if (leader != null) {
                leader.followers.add(this);
            }
            if (ahead != null) {
                ahead.followers.add(this);
            }
        }

        void advance() {
            if (done
                    || (ahead != null && !ahead.done)
                    || (started && leader != null && position >= leader.position)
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
            ActiveTransfer before = sends ? link.writer : link.reader;
            if (before != null && before != this && !before.done) {
                throw new AssertionError("two messages of rank " + rank.self + " mix on one link");
            }
            if (sends) {
                link.writer = this;
            } else {
                link.reader = this;
            }
            return sends == (link.held == null);
        }

        void moveHeader() {
            long[] header = {transfer.length(), transfer.shape()};
            if (transfer.action() == Transfer.Action.SEND) {
                put(header);
            } else if (link != null && !Arrays.equals(take(), header)) {
                throw new AssertionError("rank " + rank.self + " expects another message");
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
                case LOCAL -> rank.write(current, skip, rank.read(transfer.source(), skip));
            }
            position += rank.call.width();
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
