package io.flinkcollectives.internal.call;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.View;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import org.jspecify.annotations.Nullable;

/** Checks one rank's arguments, for every collective by the same rules. */
public final class Calls {
    private static final Layout<byte[]> NOTHING = Layout.whole(new byte[0], 0, 0);
    private static final Primitive<byte[]> BYTES = NOTHING.type();

    private Calls() {}

    /** Makes a call that moves no data. */
    public static Call<byte[]> barrier(Groups groups) {
        return withoutData(
                Kind.BARRIER,
                Signature.of(Kind.BARRIER),
                groups,
                groups.peers(Kind.BARRIER, 0, null),
                0,
                null);
    }

    private static Call<byte[]> withoutData(
            Kind kind,
            Signature signature,
            Groups groups,
            Peers peers,
            int root,
            @Nullable Topology topology) {
        return new Call<>(
                kind, signature, groups, peers, root, topology, BYTES, NOTHING, NOTHING, null,
                false);
    }

    public static <A> Call<?> check(
            Kind kind,
            Groups groups,
            @Nullable Buffer<A> sendBuffer,
            @Nullable Buffer<A> receiveBuffer,
            @Nullable Operation op,
            int root,
            @Nullable Topology topology) {
        Peers peers = groups.peers(kind, root, topology);
        int rootIndex = kind.isRooted() ? groups.rootIndex(root) : 0;
        boolean sends = peers.destinations().length > 0;
        boolean receives =
                peers.sources().length > 0 && !(kind == Kind.EXCLUSIVE_SCAN && groups.rank() == 0);
        Layout<A> send = sends ? required(sendBuffer, kind, "send") : null;
        Layout<A> receive = receives ? required(receiveBuffer, kind, "receive") : null;
        Layout<A> either = send != null ? send : receive;
        if (either == null) {
            int detail = fingerprint(topology);
            Signature signature =
                    kind.isRooted()
                            ? Signature.bystander(kind, groups.self())
                            : new Signature(
                                    kind, Signature.NO_TYPE, 0, 0, Signature.PAIRWISE, detail);
            return withoutData(kind, signature, groups, peers, rootIndex, topology);
        }
        Primitive<A> type = either.type();
        boolean both = send != null && receive != null;
        if (send == null || receive == null) {
            Layout<A> empty = Layout.whole(either.data(), 0, 0);
            send = send == null ? empty : send;
            receive = receive == null ? empty : receive;
        }
        if (receive.data().getClass() != type.arrayType() && receive.type() != type) {
            throw new IllegalArgumentException(
                    "send holds " + type + " but receive holds " + receive.type());
        }
        // A broadcast's root gets its own data, and so is never written.
        if (receives && View.isReadOnly(receive.data()) && !(sends && kind == Kind.BROADCAST)) {
            throw new IllegalArgumentException(
                    name(kind, "receive")
                            + " is read-only, but "
                            + kind
                            + " writes to it on this rank");
        }
        boolean sameView = both && send.isSameView(receive);
        if (sameView) {
            send = receive;
        }
        if (sends && kind.sendsBlocks()) {
            send = send.cut(peers.destinations().length, "send");
        }
        if (receives && kind.receivesBlocks()) {
            receive = receive.cut(peers.sources().length, "receive");
        }
        if (sameView
                && !groups.isInter()
                && !kind.isNeighbor()
                && kind.sendsBlocks() != kind.receivesBlocks()) {
            send = kind.receivesBlocks() ? receive.block(groups.rank()) : send;
            receive = kind.sendsBlocks() ? send.block(groups.rank()) : receive;
        }
        checkBlocks(kind, send, receive);
        boolean snapshot = false;
        int own = groups.rank();
        if (both && !checkOwnBlock(kind, groups, send, receive)) {
            snapshot = checkOverlap(kind, groups, send, receive, sameView);
        } else if (both && send.data() != receive.data()) {
            // Two views of one memory: from here on, only one of them is used.
            if (!kind.sendsBlocks()) {
                send = receive.block(own);
            } else if (!View.isReadOnly(send.data())) {
                receive = send.block(own);
            } else {
                snapshot = true;
            }
        }
        if (op != null) {
            checkOp(op, type, peers, send, receive);
        }
        Signature signature = sign(kind, groups, type, send, receive, op, rootIndex, topology);
        return new Call<>(
                kind, signature, groups, peers, rootIndex, topology, type, send, receive, op,
                snapshot);
    }

    private static <A> Layout<A> required(@Nullable Buffer<A> buffer, Kind kind, String side) {
        if (buffer == null) {
            throw new IllegalArgumentException(
                    name(kind, side) + " is null, but this rank uses it");
        }
        return Internals.layout(buffer);
    }

    private static String name(Kind kind, String side) {
        return kind == Kind.BROADCAST ? "buffer" : side;
    }

    private static void checkBlocks(Kind kind, Layout<?> send, Layout<?> receive) {
        if ((send.varies() && !kind.sendsBlocks())
                || (receive.varies() && !kind.receivesBlocks())) {
            throw new IllegalArgumentException(
                    kind
                            + " takes no blocks in "
                            + (send.varies() && !kind.sendsBlocks() ? "send" : "receive"));
        }
        checkArgument(!receive.blocksOverlap(), "The blocks of receive overlap");
    }

    /** Checks what a rank sends to itself, and tells whether that is in place. */
    private static boolean checkOwnBlock(
            Kind kind, Groups groups, Layout<?> send, Layout<?> receive) {
        if (groups.isInter() || kind.isNeighbor()) {
            return false;
        }
        int own = groups.rank();
        if (send.count(own) != receive.count(own)) {
            throw new IllegalArgumentException(
                    "In %s, this rank sends %s elements to itself but receive has room for %s"
                            .formatted(kind, send.count(own), receive.count(own)));
        }
        boolean inPlace = kind != Kind.ALL_TO_ALL && send.sharesBlock(receive, own);
        checkArgument(!inPlace || !send.blocksOverlap(), "The blocks of an in-place send overlap");
        return inPlace;
    }

    /** Refuses any other overlap than that of an exchange in place, and tells whether it is one. */
    private static boolean checkOverlap(
            Kind kind, Groups groups, Layout<?> send, Layout<?> receive, boolean sameView) {
        if (!send.overlaps(receive)) {
            return false;
        }
        checkArgument(
                !groups.isInter(),
                "send and receive overlap, but an inter-communicator has no in-place calls");
        checkArgument(
                (kind == Kind.ALL_TO_ALL || kind.isNeighbor()) && sameView,
                "send and receive overlap; in place is the same buffer twice, or this rank's own"
                        + " block of the other buffer");
        return true;
    }

    private static void checkOp(
            Operation op, Primitive<?> type, Peers peers, Layout<?> send, Layout<?> receive) {
        op.check(type);
        op.checkLength(receive.length());
        for (int slot = 0; slot < (send.varies() ? peers.destinations().length : 1); slot++) {
            op.checkLength(send.count(slot));
        }
    }

    private static Signature sign(
            Kind kind,
            Groups groups,
            Primitive<?> type,
            Layout<?> send,
            Layout<?> receive,
            @Nullable Operation op,
            int root,
            @Nullable Topology topology) {
        int count = Signature.PAIRWISE;
        int detail = 0;
        if (kind.isNeighbor()) {
            detail = fingerprint(topology);
        } else if (kind == Kind.BROADCAST || kind == Kind.REDUCE || kind.isScan()) {
            // A side that this rank does not use is empty.
            count = send.length() > 0 ? send.length() : receive.length();
        } else if (kind == Kind.ALL_REDUCE) {
            boolean first = groups.self() < groups.firstSize();
            count = (first ? send : receive).length();
            detail = (first ? receive : send).length() - count;
        } else if (groups.isInter() || kind.isRooted()) {
            count = Signature.PAIRWISE;
        } else if (kind == Kind.ALL_TO_ALL) {
            count = send.varies() || receive.varies() ? Signature.PAIRWISE : send.count(0);
        } else {
            Layout<?> blocks = kind.sendsBlocks() ? send : receive;
            detail = blocks.countsHash();
            count = detail == 0 ? blocks.count(0) : Signature.PAIRWISE;
        }
        return new Signature(kind, type.code(), op == null ? 0 : op.code(), root, count, detail);
    }

    public static int fingerprint(@Nullable Topology topology) {
        return topology == null ? 0 : Internals.neighbors(topology).fingerprint();
    }
}
