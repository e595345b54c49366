package io.flinkcollectives.internal.memory;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.element.View;
import io.flinkcollectives.internal.link.Waiter;
import io.flinkcollectives.spi.Kind;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Copies a call of a few elements into shared memory. A rank then needs one cache line of each
 * peer, and only one wait, since nobody reads another's arrays.
 *
 * <pre>
 * for each rank, twice:  stamp (a hash of the call), then up to 7 elements, a long each
 * </pre>
 *
 * <p>Calls take the two places in turn. Every rank waits for all, so none can be two calls ahead. A
 * rank that made another call never shows the awaited stamp, and the hub then finds out why.
 */
public final class EagerProtocol implements Waiter.Wait {
    private static final int ELEMENTS = 7;

    /** Two cache lines, as processors fetch them in pairs. */
    private static final int PLACE = 16;

    private static final VarHandle STAMP = MethodHandles.arrayElementVarHandle(long[].class);

    private final SharedMemory memory;
    private final long[] places;
    private final Groups groups;
    private final Waiter waiter;
    private final int spins;
    private @Nullable CallId current;
    private int turn;

    public EagerProtocol(SharedMemory memory, Groups groups, Waiter waiter, int spins) {
        this.memory = memory;
        this.places = memory.eager;
        this.groups = groups;
        this.waiter = waiter;
        this.spins = spins;
        memory.waiters.set(groups.self(), waiter);
    }

    static long[] newPlaces(int size) {
        return new long[(2 * size + 1) * PLACE];
    }

    /** Tells, alike on all ranks that agree on the call, whether it fits. */
    public static boolean fits(Call<?> call) {
        long count = call.signature().count();
        return call.kind() == Kind.BARRIER
                || (count != Signature.PAIRWISE
                        && !call.groups().isInter()
                        && count * blocks(call) <= ELEMENTS);
    }

    private static int blocks(Call<?> call) {
        return call.kind().sendsBlocks() ? call.groups().total() : 1;
    }

    private int place(int index) {
        return (2 * index + turn + 1) * PLACE;
    }

    public <A> void run(Call<A> call, CallId id, Tiles<A> tiles) throws IOException {
        turn ^= 1;
        int own = place(groups.self());
        Layout<A> send = call.send();
        for (int block = 0, at = own + 1; block < blocks(call); block++) {
            write(tiles, at, send.data(), send.at(block), send.count(block));
            at += send.count(block);
        }
        long stamp = id.fingerprint();
        STAMP.setVolatile(places, own, stamp);
        await(id, stamp);
        if (call.kind() == Kind.BROADCAST && call.root() == groups.self()) {
            return; // Its buffer may be read-only.
        }
        Layout<A> receive = call.receive();
        for (int slot = 0; slot < call.inputs(); slot++) {
            int count = receive.count(slot);
            int from =
                    place(call.peers().sources()[slot])
                            + 1
                            + (call.kind().sendsBlocks() ? groups.rank() * count : 0);
            if (slot == 0 || call.op() == null) {
                read(tiles, from, receive.data(), receive.at(slot), count);
            } else {
                A next = tiles.fold(ELEMENTS);
                read(tiles, from, next, 0, count);
                Object out = receive.data();
                int at = receive.offset();
                call.op().combine(tiles, out, at, next, 0, out, at, count);
            }
        }
    }

    @SuppressWarnings("unchecked")
    private <A> void write(Tiles<A> tiles, int to, Object data, int at, int count) {
        if (data instanceof View) {
            A tile = tiles.spare(ELEMENTS);
            View.copy(data, at, tile, 0, count);
            write(tiles, to, tile, 0, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            places[to + i] = tiles.type().bits((A) data, at + i);
        }
    }

    @SuppressWarnings("unchecked")
    private <A> void read(Tiles<A> tiles, int from, Object data, int at, int count) {
        if (data instanceof View) {
            A tile = tiles.spare(ELEMENTS);
            read(tiles, from, tile, 0, count);
            View.copy(tile, 0, data, at, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            tiles.type().setBits((A) data, at + i, places[from + i]);
        }
    }

    private void await(CallId id, long stamp) throws IOException {
        for (int index = 0; index < groups.total(); index++) {
            memory.wake(index);
        }
        int pauses = -spins;
        try {
            for (int index = 0; index < groups.total(); index++) {
                while (isMissing(index, stamp)) {
                    if (pauses == 0) {
                        current = id;
                    }
                    pauses = waiter.pause(pauses, this);
                }
            }
        } finally {
            waiter.resume();
        }
    }

    private boolean isMissing(int index, long stamp) {
        return (long) STAMP.getVolatile(places, place(index)) != stamp;
    }

    @Override
    public CallId call() {
        return requireNonNull(current);
    }

    @Override
    public List<Integer> awaited() {
        return IntStream.range(0, groups.total())
                .filter(index -> isMissing(index, call().fingerprint()))
                .mapToObj(groups::worldRank)
                .toList();
    }
}
