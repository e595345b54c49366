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
        ValueMove move = new ValueMove(signature, kind, root, topology, peers, givenAway);
        try {
            return context.sharesMemory() ? moveObjects(move, batches) : moveBytes(move, batches);
        } catch (IOException e) {
            throw new CollectiveException(
                    "A value could not be serialized or read back in " + signature, e);
        }
    }

    private record ValueMove(
            Signature signature,
            Kind kind,
            int root,
            @Nullable Topology topology,
            Peers peers,
            boolean givenAway) {
        /** Picks a send slot's batch. */
        <B> B pick(List<B> batches, int slot) {
            return batches.get(kind.sendsBlocks() ? slot : 0);
        }

        boolean hasOneTaker() {
            return kind.sendsBlocks() || kind == Kind.GATHER;
        }
    }

    private List<TaggedValues<T>> moveObjects(ValueMove move, List<TaggedValues<T>> batches) {
        int[] sources = move.peers.sources();
        List<TaggedValues<T>> received = new ArrayList<>(sources.length);
        context.rendezvous(
                move.signature,
                copiesInParallel ? batches : copyForEach(move, batches),
                move.kind.isNeighbor() ? move.peers : null,
                others -> {
                    for (int slot = 0; slot < sources.length; slot++) {
                        received.add(
                                sources[slot] < 0
                                        ? new TaggedValues<>()
                                        : take(move, slot, others.offer(sources[slot])));
                    }
                });
        return received;
    }

    /** Returns what each send slot's rank takes and then, in a broadcast, the root's own values. */
    private List<TaggedValues<T>> copyForEach(ValueMove move, List<TaggedValues<T>> batches) {
        boolean broadcast = move.kind == Kind.BROADCAST;
        List<TaggedValues<T>> offer = new ArrayList<>(move.peers.destinations().length + 1);
        for (int to : move.peers.destinations()) {
            TaggedValues<T> batch = move.pick(batches, offer.size());
            offer.add(
                    to < 0 || needsNoCopy(move, to)
                            ? batch
                            : broadcast ? batch.withoutValues() : batch.copy(serializer));
        }
        if (broadcast) {
            offer.addAll(batches);
        }
        return offer;
    }

    private TaggedValues<T> take(ValueMove move, int slot, List<TaggedValues<T>> offer) {
        int own = move.peers.sourceSlot(slot);
        if (copiesInParallel) {
            TaggedValues<T> batch = move.pick(offer, own);
            return needsNoCopy(move, move.peers.sources()[slot]) ? batch : batch.copy(serializer);
        }
        if (move.kind == Kind.BROADCAST) {
            // The root alone would copy for all, so each rank takes a share of the values.
            int takers = offer.size() - 1;
            TaggedValues<T> original = offer.get(takers);
            int from = (int) ((long) original.size() * own / takers);
            int to = (int) ((long) original.size() * (own + 1) / takers);
            for (TaggedValues<T> copy : offer) {
                if (copy != original) {
                    original.copyTo(copy, from, to, serializer);
                }
            }
        }
        return offer.get(own);
    }

    private boolean needsNoCopy(ValueMove move, int peer) {
        return serializer.isImmutableType()
                || (move.givenAway && (move.hasOneTaker() || isSelf(move, peer)));
    }

    /** Tells whether a slot is the only one through which this rank sends to itself. */
    private boolean isSelf(ValueMove move, int peer) {
        return peer == groups.self() && !move.kind.isNeighbor();
    }

    /** Makes the collective twice: for the batches' sizes, and for their bytes. */
    private List<TaggedValues<T>> moveBytes(ValueMove move, List<TaggedValues<T>> batches)
            throws IOException {
        Peers peers = move.peers;
        boolean keepsOwn = move.givenAway || serializer.isImmutableType();
        DataOutputSerializer out = outgoing.get();
        out = out == null ? outgoing.keep(new DataOutputSerializer(256)) : out;
        int[] sent = new int[peers.destinations().length == 0 ? 0 : batches.size()];
        out.clear();
        for (int slot = 0; slot < sent.length; slot++) {
            int before = out.length();
            if (!(keepsOwn && move.hasOneTaker() && isSelf(move, peers.destinations()[slot]))) {
                codec.writeAll(batches.get(slot), out);
            }
            sent[slot] = out.length() - before;
        }
        int[] sizes = new int[peers.sources().length];
        run(move, Buffer.of(sent), Buffer.of(sizes));

        long total = Arrays.stream(sizes).asLongStream().sum();
        checkArgument(
                total < Integer.MAX_VALUE - 8,
                "The values of %s total %s bytes, which is past an array's limit",
                move.signature,
                total);
        byte[] in = incoming.scratch((int) total);
        Buffer<byte[]> send = Buffer.of(out.getSharedBuffer()).slice(0, out.length());
        Buffer<byte[]> receive = Buffer.of(in).slice(0, (int) total);
        run(
                move,
                move.kind.sendsBlocks() ? send.blocks(sent) : send,
                move.kind.receivesBlocks() ? receive.blocks(sizes) : receive);

        List<TaggedValues<T>> received = new ArrayList<>(sizes.length);
        for (int slot = 0, at = 0; slot < sizes.length; at += sizes[slot++]) {
            received.add(
                    keepsOwn && isSelf(move, peers.sources()[slot])
                            ? move.pick(batches, peers.sourceSlot(slot))
                            : codec.readAll(new DataInputDeserializer(in, at, sizes[slot])));
        }
        return received;
    }

    private <A> void run(ValueMove move, Buffer<A> send, Buffer<A> receive) {
        Call<?> call =
                Calls.check(move.kind, groups, send, receive, null, move.root, move.topology);
        if (move.kind == Kind.BROADCAST && call.root() == groups.self() && !groups.isInter()) {
            // A broadcast has one buffer, so the root first gives itself the data.
            System.arraycopy(send.array(), 0, receive.array(), 0, send.length());
            call = Calls.check(move.kind, groups, receive, receive, null, move.root, null);
        }
        context.run(call.declaredAs(move.signature));
    }
}
