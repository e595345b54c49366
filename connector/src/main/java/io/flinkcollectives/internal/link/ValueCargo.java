package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The values of a node's ranks. Each element of a span is a batch of them, which is sent and
 * combined whole. Its receiver learns its size from the message, so a call takes one exchange.
 */
public abstract class ValueCargo extends Cargo {
    private final int length;

    /** Takes the elements of each block. */
    protected ValueCargo(CallId id, int length) {
        super(id);
        this.length = length;
    }

    protected void makeScratch(int elements) {}

    protected abstract Parcel read(Span span, int skip);

    /** Returns the room for a parcel that is about to arrive. */
    protected abstract Parcel allocate(int bytes);

    protected abstract void store(Parcel parcel, Piece piece, int skip);

    /** Does one element of a local transfer. */
    protected abstract void storeLocally(Piece piece, int skip);

    @Override
    public final int sent(int rank, int slot) {
        return length;
    }

    @Override
    public final int received(int rank, int slot) {
        return length;
    }

    @Override
    public final int evenElementBytes() {
        return 1;
    }

    @Override
    public final boolean inPlace() {
        return false;
    }

    @Override
    final void begin(Schedule schedule) {
        makeScratch(schedule.scratchLength());
    }

    @Override
    final ActiveTransfer local(Transfer transfer) {
        return new ActiveTransfer(transfer) {
            @Override
            boolean advance(long limit) {
                done = limit == plan.length();
                if (done) {
                    walk(0, limit);
                    position = limit;
                }
                return done;
            }

            @Override
            void visit(Piece piece, int skip, int count) {
                for (int i = 0; i < count; i++) {
                    storeLocally(piece, skip + i);
                }
            }
        };
    }

    @Override
    final ActiveSend send(Transfer transfer, Route route) {
        return new ValueSend(transfer, route);
    }

    @Override
    final ActiveReceive receive(Transfer transfer, Route route) {
        return new ValueReceive(transfer, route);
    }

    /** A message's parcels, as one run of bytes. */
    private static final class CargoBody {
        final List<Parcel> parcels = new ArrayList<>();
        long bytes;
        private int index;
        private long start;

        void add(Parcel parcel) {
            parcels.add(parcel);
            bytes += parcel.length();
        }

        /** Copies so many bytes, from this one on, to or from a buffer. */
        void copy(long from, int count, ByteBuffer buffer, boolean toBuffer) {
            while (from < start) {
                start -= parcels.get(--index).length();
            }
            for (long at = from, end = from + count; at < end; ) {
                Parcel parcel = parcels.get(index);
                int skip = (int) (at - start);
                int part = (int) Math.min(end - at, parcel.length() - skip);
                if (part == 0) {
                    start += parcel.length();
                    index++;
                } else if (toBuffer) {
                    buffer.put(parcel.array(), parcel.at() + skip, part);
                } else {
                    buffer.get(parcel.array(), parcel.at() + skip, part);
                }
                at += part;
            }
        }
    }

    private final class ValueSend extends ActiveSend {
        private final CargoBody body = new CargoBody();

        ValueSend(Transfer plan, Route route) {
            super(plan, route, Math.toIntExact(plan.length()));
        }

        @Override
        long bodyBytes(long limit) {
            if (limit < plan.length()) {
                return -1;
            }
            if (body.parcels.isEmpty()) {
                walk(0, limit);
            }
            return body.bytes;
        }

        @Override
        void visit(Piece piece, int skip, int count) {
            for (int i = 0; i < count; i++) {
                body.add(read(piece.span(), skip + i));
            }
        }

        @Override
        long count(int index) {
            return body.parcels.get(index).length();
        }

        @Override
        long packBody(long from, long end, int room) {
            body.copy(from, (int) Math.min(end - from, room), chunk.bytes(), true);
            return from;
        }

        /** Once they are serialized, the values may be overwritten. */
        @Override
        void onSent(long bytes) {
            position = plan.length();
        }
    }

    private final class ValueReceive extends ActiveReceive {
        private final CargoBody body = new CargoBody();
        private long filled;
        private long storedBytes;

        ValueReceive(Transfer plan, Route route) {
            super(plan, route, Math.toIntExact(plan.length()), Long.BYTES);
        }

        @Override
        long bodyBytes(long limit) {
            return body.bytes;
        }

        @Override
        void onCount(int index, long count) throws IOException {
            if (count < 0 || count > Integer.MAX_VALUE) {
                throw new IOException("a frame claims a value of " + count + " bytes");
            }
            body.add(count == 0 ? Parcel.EMPTY : allocate((int) count));
        }

        @Override
        void unpackBody(ByteBuffer bytes) {
            int count = bytes.remaining();
            body.copy(filled, count, bytes, false);
            filled += count;
        }

        @Override
        boolean advance(long limit) throws IOException {
            boolean moved = super.advance(limit);
            // Each parcel is stored while the next is on its way.
            while (hasHeader() && position < limit && storedBytes + next().length() <= filled) {
                walk(position, 1);
                moved = true;
            }
            done = hasHeader() && position == plan.length();
            return moved || done;
        }

        private Parcel next() {
            return body.parcels.get((int) position);
        }

        @Override
        void visit(Piece piece, int skip, int count) {
            store(next(), piece, skip);
            storedBytes += next().length();
            position++;
        }
    }
}
