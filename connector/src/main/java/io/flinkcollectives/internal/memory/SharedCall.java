package io.flinkcollectives.internal.memory;

import static io.flinkcollectives.internal.element.View.copy;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.element.View;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/**
 * Does one rank's share of a buffer call on all ranks' arrays. Folds go strictly from the first
 * rank to the last, tile by tile, and each tile is handed out while it is in the cache.
 */
public final class SharedCall<A> implements ThrowingRunnable<IOException> {
    /** Below this, writing to another core's lines costs more than sharing the work saves. */
    private static final int SHARE_FROM_BYTES = 16 << 10;

    private final RendezvousProtocol rendezvous;
    private final Call<A> call;
    private final CallId id;
    private final Tiles<A> tiles;
    private final Groups groups;

    /** A result that goes in place once no peer reads the input any more. */
    private @Nullable A heldBack;

    private SharedCall(RendezvousProtocol rendezvous, Call<A> call, CallId id, Tiles<A> tiles) {
        this.rendezvous = rendezvous;
        this.call = call;
        this.id = id;
        this.tiles = tiles;
        this.groups = call.groups();
    }

    public static <A> void run(
            RendezvousProtocol rendezvous, Call<A> call, CallId id, Tiles<A> tiles)
            throws IOException {
        SharedCall<A> share = new SharedCall<>(rendezvous, call, id, tiles);
        rendezvous.run(id, call, call.kind().isNeighbor() ? call.peers() : null, share);
        if (share.heldBack != null) {
            Layout<A> receive = call.receive();
            copy(share.heldBack, 0, receive.data(), receive.offset(), receive.length());
        }
    }

    private Call<A> of(int index) {
        return rendezvous.offer(index);
    }

    @Override
    public void run() {
        Kind kind = call.kind();

        checkCounts();
        boolean whole = !kind.sendsBlocks() && !kind.receivesBlocks() && !groups.isInter();
        int length = Math.max(call.send().length(), call.receive().length());
        if (whole && (long) length * call.type().bytes() >= SHARE_FROM_BYTES) {
            share(length);
        } else if (call.op() == null) {
            pull();
        } else {
            foldOwnResult(whole);
        }
    }

    private void checkCounts() {
        if (id.signature().count() != Signature.PAIRWISE && !groups.isInter()) {
            return;
        }
        Peers peers = call.peers();
        for (int slot = 0; slot < peers.sources().length; slot++) {
            int source = peers.sources()[slot];
            if (source >= 0 && call.kind() != Kind.EXCLUSIVE_SCAN) {
                Call<A> sender = of(source);
                boolean sends = sender.peers().destinations().length > 0;
                int sent = sends ? sender.send().count(peers.sourceSlot(slot)) : 0;
                int expected = call.receive().count(slot);
                if (!sends || sent != expected) {
                    int self = groups.worldRank(groups.self());
                    throw new CollectiveException(
                            id.lengthsDiffer(groups.worldRank(source), sent, self, expected));
                }
            }
        }
    }

    private void pull() {
        Peers peers = call.peers();
        Layout<A> receive = call.receive();
        int slots = peers.sources().length;
        for (int i = 0; i < slots; i++) {
            // Starting at its own block, each rank reads from a different peer at any time.
            int slot = (groups.rank() + i) % slots;
            int source = peers.sources()[slot];
            if (source >= 0) {
                Object from = rendezvous.sendData(source);
                int fromAt = rendezvous.sendAt(source, peers.sourceSlot(slot));
                copy(from, fromAt, receive.data(), receive.at(slot), receive.count(slot));
            }
        }
    }

    /** Folds all that this rank receives, and writes nothing else. */
    private void foldOwnResult(boolean othersReadAll) {
        Layout<A> receive = call.receive();
        int[] sources = call.peers().sources();
        int inputs = call.inputs();
        if (inputs == 0) {
            return;
        }
        int block = call.peers().sourceSlot(0);
        if (othersReadAll && call.isInPlace()) {
            heldBack = tiles.spare(receive.length());
            fold(sources, inputs, block, 0, receive.length(), heldBack, 0);
            return;
        }
        boolean overwritesInput = call.send().data() == receive.data() && groups.rank() > 1;
        boolean inTile = overwritesInput || needsTile(receive);
        int step = step();
        for (int at = 0, count; at < receive.length(); at += count) {
            count = Math.min(step, receive.length() - at);
            Object out = inTile ? tiles.fold(step) : receive.data();
            int outAt = inTile ? 0 : receive.offset() + at;
            fold(sources, inputs, block, at, count, out, outAt);
            copy(out, outAt, receive.data(), receive.offset() + at, count);
        }
    }

    private boolean needsTile(Layout<A> result) {
        return result.data() instanceof View && !call.requiredOp().worksOn(result.data());
    }

    private int step() {
        return call.op() == null
                ? tiles.length(1)
                : call.op().tileLength(tiles, call.send().data());
    }

    private void fold(
            int[] sources, int inputs, int block, int at, int count, Object out, int outAt) {
        Operation op = call.requiredOp();
        Object partial = rendezvous.sendData(sources[0]);
        int partialAt = rendezvous.sendAt(sources[0], block) + at;
        for (int i = 1; i < inputs; i++) {
            Object next = rendezvous.sendData(sources[i]);
            int nextAt = rendezvous.sendAt(sources[i], block) + at;
            op.combine(tiles, partial, partialAt, next, nextAt, out, outAt, count);
            partial = out;
            partialAt = outAt;
        }
        copy(partial, partialAt, out, outAt, count);
    }

    /** Works out this rank's part of every rank's result. */
    private void share(int length) {
        int width = call.width();
        long elements = length / width;
        int end = (int) (elements * (groups.rank() + 1) / groups.total()) * width;
        int step = step();
        for (int at = (int) (elements * groups.rank() / groups.total()) * width, count;
                at < end;
                at += count) {
            count = Math.min(step, end - at);
            switch (call.kind()) {
                case BROADCAST -> broadcastTile(of(call.root()).send(), at, count);
                case SCAN -> scanTile(at, count);
                case EXCLUSIVE_SCAN -> exclusiveScanTile(at, count);
                default -> reduceTile(at, count);
            }
        }
    }

    private void broadcastTile(Layout<A> data, int at, int count) {
        handOut(data.data(), data.offset() + at, at, count);
    }

    private void reduceTile(int at, int count) {
        // Folding straight into a result saves a copy, unless that result is a later input.
        int target =
                call.kind() == Kind.REDUCE
                        ? call.root()
                        : groups.rank() > 1 && call.isInPlace() ? 0 : groups.rank();
        boolean direct =
                (target <= 1 || !of(target).isInPlace()) && !needsTile(of(target).receive());
        Object out = direct ? of(target).receive().data() : tiles.fold(count);
        int outAt = direct ? of(target).receive().offset() + at : 0;
        fold(groups.own(), groups.total(), 0, at, count, out, outAt);
        handOut(out, outAt, at, count);
    }

    private void handOut(Object from, int fromAt, int at, int count) {
        for (int index = 0; index < groups.total(); index++) {
            deliver(index, from, fromAt, at, count);
        }
    }

    private void scanTile(int at, int count) {
        Object prefix = of(0).send().data();
        int prefixAt = of(0).send().offset() + at;
        deliver(0, prefix, prefixAt, at, count);
        for (int index = 1; index < groups.total(); index++) {
            Layout<A> receive = of(index).receive();
            extend(prefix, prefixAt, index, at, receive.data(), receive.offset() + at, count);
            prefix = receive.data();
            prefixAt = receive.offset() + at;
        }
    }

    /** Reads each input before it writes that rank's result, which may be in place. */
    private void exclusiveScanTile(int at, int count) {
        Object prefix = of(0).send().data();
        int prefixAt = of(0).send().offset() + at;
        for (int index = 1; index < groups.total(); index++) {
            Object next = index % 2 == 0 ? tiles.fold(count) : tiles.spare(count);
            if (index < groups.total() - 1) {
                extend(prefix, prefixAt, index, at, next, 0, count);
            }
            deliver(index, prefix, prefixAt, at, count);
            prefix = next;
            prefixAt = 0;
        }
    }

    /** Combines a prefix with a tile of one rank's input. */
    private void extend(
            Object prefix, int prefixAt, int index, int at, Object out, int outAt, int count) {
        Layout<A> send = of(index).send();
        Operation op = call.requiredOp();
        op.combine(tiles, prefix, prefixAt, send.data(), send.offset() + at, out, outAt, count);
    }

    /** Writes a tile of one rank's result, if it gets one. */
    private void deliver(int index, Object from, int fromAt, int at, int count) {
        Layout<A> receive = of(index).receive();
        if (receive.length() > 0) {
            copy(from, fromAt, receive.data(), receive.offset() + at, count);
        }
    }
}
