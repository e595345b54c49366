package io.flinkcollectives.internal.call;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import org.jspecify.annotations.Nullable;

/**
 * A checked call. A side that this rank does not use is an empty layout. The two sides share memory
 * only if they have the same data object, or if the call needs a snapshot.
 *
 * @param root the root's index, if the call has one and this rank knows it
 * @param needsSnapshot whether blocks arrive on top of others that are still to be sent
 * @param <A> the array type
 */
public record Call<A>(
        Kind kind,
        Signature signature,
        Groups groups,
        Peers peers,
        int root,
        @Nullable Topology topology,
        Primitive<A> type,
        Layout<A> send,
        Layout<A> receive,
        @Nullable Operation op,
        boolean needsSnapshot) {

    /** Returns this call under the name of the larger call that it is a part of. */
    public Call<A> declaredAs(Signature whole) {
        return new Call<>(
                kind, whole, groups, peers, root, topology, type, send, receive, op, needsSnapshot);
    }

    /** Returns this call with what it sends copied out of the way. */
    public Call<A> withSnapshot(Tiles<A> tiles) {
        return new Call<>(
                kind,
                signature,
                groups,
                peers,
                root,
                topology,
                type,
                send.copyTo(tiles.snapshot(send.length())),
                receive,
                op,
                false);
    }

    /** Tells whether this call needs a snapshot if it runs as a schedule. */
    public boolean needsSnapshotBetweenNodes() {
        // There, a rank's result is written before its input is read.
        return needsSnapshot
                || (kind == Kind.EXCLUSIVE_SCAN
                        && isInPlace()
                        && groups.rank() > 0
                        && groups.rank() < groups.total() - 1);
    }

    public NodeMap nodeMap() {
        return groups.nodeMap(kind, root, topology);
    }

    public Operation requiredOp() {
        return requireNonNull(op);
    }

    /** Returns how many of this rank's sources, from the first, go into its result. */
    public int inputs() {
        return kind.isScan() ? groups.rank() + (kind == Kind.SCAN ? 1 : 0) : peers.sources().length;
    }

    public int width() {
        return op == null ? 1 : op.width();
    }

    public boolean isInPlace() {
        return send.data() == receive.data() && send.offset() == receive.offset();
    }
}
