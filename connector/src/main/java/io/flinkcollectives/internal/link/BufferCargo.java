package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.internal.schedule.Transfer;
import io.flinkcollectives.spi.Peers;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of a node's ranks, which stream element by element.
 *
 * @param <A> the array type
 */
public final class BufferCargo<A> extends Cargo {
    /** Less is copied sooner than a write is gathered, or a header is read on its own. */
    private static final int MIN_WINDOW_BYTES = 16 << 10;

    private final Call<A> own;
    private final IntFunction<Call<A>> calls;
    private final Tiles<A> tiles;
    private final int elementBytes;
    private @Nullable SpanAccess<A> access;
    private boolean listsCounts;

    /** Takes this rank's call, and those of its node's ranks by index. */
    public BufferCargo(CallId id, Call<A> own, IntFunction<Call<A>> calls, Tiles<A> tiles) {
        super(id);
        this.own = own;
        this.calls = calls;
        this.tiles = tiles;
        this.elementBytes = own.type().bytes();
    }

    @Override
    public Peers peers(int rank) {
        return calls.apply(rank).peers();
    }

    @Override
    public int sent(int rank, int slot) {
        return calls.apply(rank).send().count(slot);
    }

    @Override
    public int received(int rank, int slot) {
        return calls.apply(rank).receive().count(slot);
    }

    @Override
    public long bytes(Span sent) {
        return (long) sent.length() * elementBytes;
    }

    @Override
    public int evenElementBytes() {
        return own.send().varies() || own.receive().varies() ? 0 : elementBytes;
    }

    @Override
    public boolean inPlace() {
        NodeMap nodes = own.nodeMap();
        for (int rank : nodes.ranks(nodes.own())) {
            Call<A> call = calls.apply(rank);
            if (call.send().data() == call.receive().data() && call.receive().length() > 0) {
                return true;
            }
        }
        return false;
    }

    @Override
    void begin(Schedule schedule) {
        access = new SpanAccess<>(own, calls, tiles, schedule.scratchLength());
        listsCounts = schedule.listsCounts();
    }

    private int counts(Transfer plan) {
        return listsCounts ? plan.pieces().size() : 0;
    }

    private long bodyBytes(Transfer plan, long limit) {
        return limit == 0 && plan.length() > 0 ? -1 : limit * elementBytes;
    }

    private @Nullable ByteBuffer window(ActiveTransfer transfer, long from, long end) {
        if (from >= end || transfer.plan.length() * elementBytes < MIN_WINDOW_BYTES) {
            return null;
        }
        long first = from / elementBytes;
        Piece piece = transfer.pieceAt(first);
        int count = (int) ((end + elementBytes - 1) / elementBytes - first);
        ByteBuffer bytes =
                requireNonNull(access)
                        .window(piece, transfer.skipTo(first), count, MIN_WINDOW_BYTES);
        return bytes == null ? null : bytes.position((int) (from % elementBytes));
    }

    @Override
    ActiveTransfer local(Transfer transfer) {
        return new ActiveTransfer(transfer) {
            /** A chunk at a time, so that messages keep moving. */
            @Override
            boolean advance(long limit) {
                int width = own.width();
                long count =
                        Math.min(limit - position, Math.max(width, Chunks.BYTES / elementBytes))
                                / width
                                * width;
                walk(position, count);
                position += count;
                done = position == plan.length();
                return done || count > 0;
            }

            @Override
            void visit(Piece piece, int skip, int count) {
                requireNonNull(access).local(piece, skip, count);
            }
        };
    }

    @Override
    ActiveSend send(Transfer transfer, Route route) {
        return new ActiveSend(transfer, route, counts(transfer)) {
            @Override
            long bodyBytes(long limit) {
                return BufferCargo.this.bodyBytes(plan, limit);
            }

            @Override
            long count(int index) {
                return plan.pieces().get(index).span().length();
            }

            @Override
            long packBody(long from, long end, int room) {
                long first = from / elementBytes;
                walk(first, Math.min(end / elementBytes - first, room / elementBytes));
                return first * elementBytes;
            }

            @Override
            void visit(Piece piece, int skip, int count) {
                requireNonNull(access).pack(piece.span(), skip, count, chunk);
            }

            @Override
            @Nullable ByteBuffer window(long from, long end) {
                return BufferCargo.this.window(this, from, end);
            }

            @Override
            void onSent(long bytes) {
                position = bytes / elementBytes;
            }
        };
    }

    @Override
    ActiveReceive receive(Transfer transfer, Route route) {
        int width = own.width();
        return new ActiveReceive(transfer, route, counts(transfer), width * elementBytes) {
            @Override
            long bodyBytes(long limit) {
                return BufferCargo.this.bodyBytes(plan, limit);
            }

            @Override
            void onCount(int index, long count) {
                Span span = plan.pieces().get(index).span();
                if (count != span.length()) {
                    throw lengthsDiffer(plan, span, count);
                }
            }

            @Override
            @Nullable ByteBuffer window(long from, long end) {
                return BufferCargo.this.window(this, from, end);
            }

            @Override
            void onArrived(long bytes) {
                int elements = (int) (bytes / elementBytes - position) / width * width;
                requireNonNull(access).handOut(pieceAt(position), skipTo(position), elements);
                position += elements;
            }

            @Override
            void unpackBody(ByteBuffer bytes) {
                int elements = bytes.remaining() / (elementBytes * width) * width;
                walk(position, elements);
                position += elements;
            }

            @Override
            void visit(Piece piece, int skip, int count) {
                requireNonNull(access).unpack(chunk, piece, skip, count);
            }
        };
    }

    /** Names the ranks whose block it is, which need not be those that carry it. */
    private CollectiveException lengthsDiffer(Transfer plan, Span span, long sent) {
        Groups groups = own.groups();
        int receiver = span.ranks()[0];
        int[] sources = peers(receiver).sources();
        // The inputs of a fold that share a node have been compared there.
        int sender =
                own.op() == null
                        ? sources[span.slot(0)]
                        : Arrays.stream(sources)
                                .filter(source -> groups.node(source) == groups.node(plan.peer()))
                                .findFirst()
                                .orElseThrow();
        return new CollectiveException(
                id().lengthsDiffer(
                                groups.worldRank(sender),
                                sent,
                                groups.worldRank(receiver),
                                span.length()));
    }
}
