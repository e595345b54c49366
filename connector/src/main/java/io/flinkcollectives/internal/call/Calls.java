package io.flinkcollectives.internal.call;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import org.jspecify.annotations.Nullable;

/** Checks one rank's arguments, for every collective by the same rules. */
public final class Calls {
    private static final Layout<byte[]> NOTHING = Layout.whole(new byte[0], 0, 0);
    private static final Primitive<byte[]> BYTES = Primitive.of(NOTHING.array());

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
        Primitive<A> type = Primitive.of(either.array());
        boolean both = send != null && receive != null;
        boolean sameView = send != null && receive != null && send.isSameView(receive);
        if (send == null || receive == null) {
            Layout<A> empty = Layout.whole(either.array(), 0, 0);
            send = send == null ? empty : send;
            receive = receive == null ? empty : receive;
        }
        if (send.array().getClass() != receive.array().getClass()) {
            throw new IllegalArgumentException(
                    "send holds " + type + " but receive holds " + Primitive.of(receive.array()));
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
        boolean snapshot = both && checkTogether(kind, groups, send, receive, sameView);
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
            String name = kind == Kind.BROADCAST ? "buffer" : side;
            throw new IllegalArgumentException(name + " is null, but this rank uses it");
        }
        return Internals.layout(buffer);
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

    /** Checks a rank that both sends and receives, and tells whether it needs a snapshot. */
    private static boolean checkTogether(
            Kind kind, Groups groups, Layout<?> send, Layout<?> receive, boolean sameView) {
        int own = groups.rank();
        boolean toSelf = !groups.isInter() && !kind.isNeighbor();
        if (toSelf && send.count(own) != receive.count(own)) {
            throw new IllegalArgumentException(
                    "In %s, this rank sends %s elements to itself but receive has room for %s"
                            .formatted(kind, send.count(own), receive.count(own)));
        }
        if (send.array() != receive.array()) {
            return false;
        }
        boolean exchange = kind == Kind.ALL_TO_ALL || kind.isNeighbor();
        if (toSelf && !exchange && send.at(own) == receive.at(own)) {
            checkArgument(!send.blocksOverlap(), "The blocks of an in-place send overlap");
            return false;
        }
        if (!send.overlaps(receive)) {
            return false;
        }
        checkArgument(
                !groups.isInter(),
                "send and receive overlap, but an inter-communicator has no in-place calls");
        checkArgument(
                exchange && sameView,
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
