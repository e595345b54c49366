package io.flinkcollectives.internal.values;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.element.Reclaimable;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** Moves batches of values to a collective's peers: by reference within a JVM, else as bytes. */
final class ValueExchange<T> {

    /** A larger broadcast is announced, and then streams through the nodes as a buffer. */
    private static final int ANNOUNCE_FROM_BYTES = 16 << 10;

    private final Context context;
    private final Groups groups;
    private final TypeSerializer<T> serializer;
    private final ValueCodec<T> codec;

    /** Whether several threads may copy one value. Avro, for one, changes what it copies. */
    private final boolean copiesInParallel;

    private final boolean ofArrays;

    private final Reclaimable<DataOutputSerializer> outgoing = new Reclaimable<>();
    private final Arena incoming = new Arena();

    /** The ranks of this one's group on its node, and its place among them. */
    private final int mates;

    private final int place;

    ValueExchange(
            Context context,
            TypeInformation<T> type,
            TypeSerializer<T> serializer,
            ValueCodec<T> codec) {
        this.codec = codec;
        this.ofArrays = type instanceof PrimitiveArrayTypeInfo;
        this.copiesInParallel = serializer.isImmutableType() || ofArrays;
        this.context = context;
        this.groups = context.groups();
        this.serializer = serializer;
        int[] here = Arrays.stream(groups.own()).filter(this::isHere).toArray();
        this.mates = here.length;
        this.place = Arrays.binarySearch(here, groups.self());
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
        return context.sharesMemory()
                ? moveObjects(move, batches)
                : moveBetweenNodes(move, batches);
    }

    private boolean isHere(int peer) {
        return peer >= 0 && groups.node(peer) == groups.node(groups.self());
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
                offer(move, batches),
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

    private List<TaggedValues<T>> offer(ValueMove move, List<TaggedValues<T>> batches) {
        return copiesInParallel ? batches : copyForEach(move, batches);
    }

    /** Returns what each send slot's rank takes and then, in a broadcast, the root's own values. */
    private List<TaggedValues<T>> copyForEach(ValueMove move, List<TaggedValues<T>> batches) {
        boolean broadcast = move.kind == Kind.BROADCAST;
        List<TaggedValues<T>> offer = new ArrayList<>(move.peers.destinations().length + 1);
        for (int to : move.peers.destinations()) {
            TaggedValues<T> batch = move.pick(batches, offer.size());
            offer.add(
                    !isHere(to) || needsNoCopy(move, to)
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
            TaggedValues<T> original = offer.get(offer.size() - 1);
            int from = (int) ((long) original.size() * place / mates);
            int to = (int) ((long) original.size() * (place + 1) / mates);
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

    /** Takes the batches of this rank's own node as objects, and the others as bytes. */
    private List<TaggedValues<T>> moveBetweenNodes(ValueMove move, List<TaggedValues<T>> batches) {
        int[] sources = move.peers.sources();
        int rootIndex = move.kind.isRooted() ? groups.rootIndex(move.root) : 0;
        Parcel[] sent = serialize(move, batches);
        boolean mayAnnounce =
                move.kind == Kind.BROADCAST && !groups.isInter() && groups.nodeCount() > 2;

        if (mayAnnounce && sent.length > 0 && sent[0].length() >= ANNOUNCE_FROM_BYTES) {
            sent = new Parcel[] {announce(sent[0].length()), sent[0]};
        }
        List<TaggedValues<T>> received = new ArrayList<>(Collections.nCopies(sources.length, null));
        MoveCargo.MoveOffer<T> offer =
                new MoveCargo.MoveOffer<>(
                        move.peers,
                        offer(move, batches),
                        sent,
                        new Parcel[sources.length + 1],
                        received);
        context.meet(
                move.signature,
                cost ->
                        Facts.ofValues(
                                move.kind,
                                groups.nodeMap(move.kind, rootIndex, move.topology),
                                rootIndex,
                                Runs.FoldOrder.COMMUTATIVE,
                                0,
                                cost),
                offer,
                (id, facts, offers, crossing) -> {
                    incoming.begin(facts.nodes());
                    crossing.run(new MoveCargo<>(id, offers, incoming, ofArrays ? codec : null));
                    for (int slot = 0; slot < sources.length; slot++) {
                        if (isHere(sources[slot])) {
                            received.set(
                                    slot, take(move, slot, offers.apply(sources[slot]).local()));
                        }
                    }
                    if (mayAnnounce && place == 0) {
                        shareBulk(rootIndex, offers, facts.nodes().ranks(facts.nodes().own()));
                    }
                });
        Parcel[] parcels = offer.received();
        if (mayAnnounce && parcels[1] != null) {
            Buffer<byte[]> bytes =
                    Buffer.of(parcels[1].array()).slice(parcels[1].at(), parcels[1].length());
            context.run(
                    Calls.check(Kind.BROADCAST, groups, bytes, bytes, null, move.root, null)
                            .declaredAs(move.signature));
            parcels[0] = parcels[1];
        }
        for (int slot = 0; slot < sources.length; slot++) {
            if (received.get(slot) == null) {
                received.set(
                        slot,
                        sources[slot] < 0 ? new TaggedValues<>() : codec.decode(parcels[slot]));
            }
        }
        return received;
    }

    /** Returns a parcel for each batch, which is empty if no other node gets it. */
    private Parcel[] serialize(ValueMove move, List<TaggedValues<T>> batches) {
        int[] destinations = move.peers.destinations();
        Parcel[] parcels = new Parcel[destinations.length == 0 ? 0 : batches.size()];
        Arrays.fill(parcels, Parcel.EMPTY);
        DataOutputSerializer out = outgoing.get();
        out = out == null ? outgoing.keep(new DataOutputSerializer(256)) : out;
        out.clear();
        for (int slot = 0; slot < destinations.length; slot++) {
            if (destinations[slot] >= 0 && !isHere(destinations[slot])) {
                parcels[move.kind.sendsBlocks() ? slot : 0] =
                        codec.encode(move.pick(batches, slot), out);
                if (!move.kind.sendsBlocks()) {
                    break;
                }
            }
        }
        // The output may have grown, and the arrays that it has left need not be kept.
        for (int slot = 0; slot < parcels.length; slot++) {
            parcels[slot] =
                    new Parcel(out.getSharedBuffer(), parcels[slot].at(), parcels[slot].length());
        }
        return parcels;
    }

    /** No batch is as short as this. */
    private static Parcel announce(int bytes) {
        return new Parcel(
                ByteBuffer.allocate(Integer.BYTES).putInt(bytes).array(), 0, Integer.BYTES);
    }

    /**
     * Gives all of this node's ranks the one place of an announced broadcast, as a second parcel.
     */
    private void shareBulk(int root, IntFunction<MoveCargo.MoveOffer<T>> offers, int[] ranks) {
        Parcel first =
                isHere(root)
                        ? offers.apply(root).sent()[0]
                        : offers.apply(groups.self()).received()[0];
        if (first.length() == Integer.BYTES) {
            Parcel bulk =
                    isHere(root)
                            ? offers.apply(root).sent()[1]
                            : incoming.allocate(ByteBuffer.wrap(first.array()).getInt(first.at()));
            for (int rank : ranks) {
                offers.apply(rank).received()[1] = bulk;
            }
        }
    }
}
