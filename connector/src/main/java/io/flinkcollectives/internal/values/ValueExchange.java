package io.flinkcollectives.internal.values;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Reclaimable;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** Moves batches of values to a collective's peers: by reference within a JVM, else as bytes. */
final class ValueExchange<T> {

    private final Context context;
    private final Groups groups;
    private final TypeSerializer<T> serializer;
    private final ValueCodec<T> codec;

    /** Whether several threads may copy one value. Avro, for one, changes what it copies. */
    private final boolean copiesInParallel;

    private final Reclaimable<DataOutputSerializer> outgoing = new Reclaimable<>();
    private final Tiles<byte[]> incoming = new Tiles<>(Primitive.of(new byte[0]));

    ValueExchange(Context context, TypeInformation<T> type, TypeSerializer<T> serializer) {
        this.codec = new ValueCodec<>(type.getTypeClass(), serializer);
        this.copiesInParallel =
                serializer.isImmutableType() || type instanceof PrimitiveArrayTypeInfo;
        this.context = context;
        this.groups = context.groups();
        this.serializer = serializer;
    }

    /**
     * Returns a batch for each receive slot, all of them the caller's own.
     *
     * @param batches one for each send slot, or one for all
     * @param givenAway whether the caller is done with the values, so that they need no copy
     */
    List<TaggedValues<T>> move(
            Signature signature,
            Kind kind,
            int root,
            @Nullable Topology topology,
            List<TaggedValues<T>> batches,
            boolean givenAway) {
        Peers peers = groups.peers(kind, root, topology);
        if (!context.sharesMemory()) {
            try {
                return moveBytes(signature, kind, peers, root, topology, batches, givenAway);
            } catch (IOException e) {
                throw new CollectiveException(
                        "A value could not be serialized or read back in " + signature, e);
            }
        }
        List<TaggedValues<T>> received = new ArrayList<>(peers.sources().length);
        context.rendezvous(
                signature,
                copiesInParallel ? batches : copyForEach(kind, peers, batches, givenAway),
                kind.isNeighbor() ? peers : null,
                rendezvous -> {
                    for (int slot = 0; slot < peers.sources().length; slot++) {
                        int source = peers.sources()[slot];
                        received.add(
                                source < 0
                                        ? new TaggedValues<>()
                                        : take(
                                                slot,
                                                kind,
                                                peers,
                                                rendezvous.offer(source),
                                                givenAway));
                    }
                });
        return received;
    }

    /** Returns what each send slot's rank takes and then, in a broadcast, the root's own values. */
    private List<TaggedValues<T>> copyForEach(
            Kind kind, Peers peers, List<TaggedValues<T>> batches, boolean givenAway) {
        List<TaggedValues<T>> offer = new ArrayList<>(peers.destinations().length + 1);
        for (int to : peers.destinations()) {
            TaggedValues<T> batch = batches.get(kind.sendsBlocks() ? offer.size() : 0);
            offer.add(
                    to < 0 || (givenAway && takesOriginal(kind, to))
                            ? batch
                            : kind == Kind.BROADCAST
                                    ? batch.withoutValues()
                                    : batch.copy(serializer));
        }
        if (kind == Kind.BROADCAST) {
            offer.addAll(batches);
        }
        return offer;
    }

    private TaggedValues<T> take(
            int slot, Kind kind, Peers peers, List<TaggedValues<T>> offer, boolean givenAway) {
        if (copiesInParallel) {
            TaggedValues<T> batch = sentTo(slot, kind, peers, offer);
            return serializer.isImmutableType()
                            || (givenAway && takesOriginal(kind, peers.sources()[slot]))
                    ? batch
                    : batch.copy(serializer);
        }
        int own = peers.sourceSlot(slot);
        if (kind == Kind.BROADCAST) {
            // The root alone would copy for all, so each rank takes a share of the values.
            int takers = offer.size() - 1;
            TaggedValues<T> original = offer.get(takers);
            long count = original.size();
            for (TaggedValues<T> copy : offer) {
                if (copy != original) {
                    original.copyTo(
                            copy,
                            (int) (count * own / takers),
                            (int) (count * (own + 1) / takers),
                            serializer);
                }
            }
        }
        return offer.get(own);
    }

    /** Tells whether values that are given away need no copy between this rank and a peer. */
    private boolean takesOriginal(Kind kind, int peer) {
        return hasOneTaker(kind) || (peer == groups.self() && !kind.isNeighbor());
    }

    /** Picks, from a source's batches, the one for this receive slot. */
    private TaggedValues<T> sentTo(
            int slot, Kind kind, Peers peers, List<TaggedValues<T>> batches) {
        return batches.get(kind.sendsBlocks() ? peers.sourceSlot(slot) : 0);
    }

    private static boolean hasOneTaker(Kind kind) {
        return kind.sendsBlocks() || kind == Kind.GATHER;
    }

    /** Tells whether this is the one receive slot that this rank fills itself. */
    private boolean isOwn(int slot, Kind kind, Peers peers) {
        return peers.sources()[slot] == groups.self() && !kind.isNeighbor();
    }

    /** Makes the collective twice: for the batches' sizes, and for their bytes. */
    private List<TaggedValues<T>> moveBytes(
            Signature signature,
            Kind kind,
            Peers peers,
            int root,
            @Nullable Topology topology,
            List<TaggedValues<T>> batches,
            boolean givenAway)
            throws IOException {
        boolean keepsOwn = givenAway || serializer.isImmutableType();
        DataOutputSerializer out = outgoing.get();
        out = out == null ? outgoing.keep(new DataOutputSerializer(256)) : out;
        int[] sent = new int[peers.destinations().length == 0 ? 0 : batches.size()];
        out.clear();
        for (int slot = 0; slot < sent.length; slot++) {
            int before = out.length();
            boolean staysHere =
                    hasOneTaker(kind)
                            && !kind.isNeighbor()
                            && peers.destinations()[slot] == groups.self();
            if (!(keepsOwn && staysHere)) {
                codec.writeAll(batches.get(slot), out);
            }
            sent[slot] = out.length() - before;
        }
        int[] sizes = new int[peers.sources().length];
        run(signature, kind, Buffer.of(sent), Buffer.of(sizes), root, topology);

        long total = Arrays.stream(sizes).asLongStream().sum();
        checkArgument(
                total < Integer.MAX_VALUE - 8,
                "The values of %s total %s bytes, which is past an array's limit",
                signature,
                total);
        byte[] in = incoming.scratch((int) total);
        Buffer<byte[]> send = Buffer.of(out.getSharedBuffer()).slice(0, out.length());
        Buffer<byte[]> receive = Buffer.of(in).slice(0, (int) total);
        run(
                signature,
                kind,
                kind.sendsBlocks() ? send.blocks(sent) : send,
                kind.receivesBlocks() ? receive.blocks(sizes) : receive,
                root,
                topology);

        List<TaggedValues<T>> received = new ArrayList<>(sizes.length);
        for (int slot = 0, at = 0; slot < sizes.length; at += sizes[slot++]) {
            received.add(
                    keepsOwn && isOwn(slot, kind, peers)
                            ? sentTo(slot, kind, peers, batches)
                            : codec.readAll(new DataInputDeserializer(in, at, sizes[slot])));
        }
        return received;
    }

    private <A> void run(
            Signature signature,
            Kind kind,
            Buffer<A> send,
            Buffer<A> receive,
            int root,
            @Nullable Topology topology) {
        Call<?> call = Calls.check(kind, groups, send, receive, null, root, topology);
        if (kind == Kind.BROADCAST && call.root() == groups.self() && !groups.isInter()) {
            // A broadcast has one buffer, so the root first gives itself the data.
            System.arraycopy(send.array(), 0, receive.array(), 0, send.length());
            call = Calls.check(kind, groups, receive, receive, null, root, null);
        }
        context.run(call.declaredAs(signature));
    }
}
