package io.flinkcollectives.internal.communicator;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Kind;
import io.flinkcollectives.internal.call.Route;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Reclaimable;
import io.flinkcollectives.internal.element.Tiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** Moves parcels along a collective's route: by reference within a JVM, else as bytes. */
final class Courier<T> {

    private final Context context;
    private final Team team;
    private final TypeSerializer<T> serializer;
    private final ValueCodec<T> codec;
    private final Reclaimable<DataOutputSerializer> outgoing = new Reclaimable<>();
    private final Tiles<byte[]> incoming = new Tiles<>(Primitive.of(new byte[0]));

    Courier(Context context, Class<T> type, TypeSerializer<T> serializer) {
        this.codec = new ValueCodec<>(type, serializer);
        this.context = context;
        this.team = context.team();
        this.serializer = serializer;
    }

    /**
     * Returns a parcel for each receive slot, all of them the caller's own.
     *
     * @param parcels one for each send slot, or one for all
     * @param givenAway whether the caller is done with the values, so that they need no copy
     */
    List<Parcel<T>> move(
            Signature signature,
            Kind kind,
            int root,
            @Nullable Topology topology,
            List<Parcel<T>> parcels,
            boolean givenAway) {
        Route route = Route.of(kind, team, root, topology);
        if (!context.meets()) {
            try {
                return moveBytes(signature, kind, route, root, topology, parcels, givenAway);
            } catch (IOException e) {
                throw new CollectiveException(
                        "A value could not be serialized or read back in " + signature, e);
            }
        }
        List<Parcel<T>> received = new ArrayList<>(route.sources().length);
        context.meet(
                signature,
                parcels,
                kind.isNeighbor() ? route : null,
                attendee -> {
                    for (int slot = 0; slot < route.sources().length; slot++) {
                        int source = route.sources()[slot];
                        if (source < 0) {
                            received.add(new Parcel<>());
                            continue;
                        }
                        Parcel<T> parcel = sentTo(slot, kind, route, attendee.offer(source));
                        boolean onlyTaker = hasOneTaker(kind) || isOwn(slot, kind, route);
                        received.add(
                                serializer.isImmutableType() || (givenAway && onlyTaker)
                                        ? parcel
                                        : parcel.copy(serializer));
                    }
                });
        return received;
    }

    /** Picks, from a source's parcels, the one for this receive slot. */
    private Parcel<T> sentTo(int slot, Kind kind, Route route, List<Parcel<T>> parcels) {
        return parcels.get(kind.sendsBlocks() ? route.sourceSlot(slot) : 0);
    }

    private static boolean hasOneTaker(Kind kind) {
        return kind.sendsBlocks() || kind == Kind.GATHER;
    }

    /** Tells whether this is the one receive slot that this rank fills itself. */
    private boolean isOwn(int slot, Kind kind, Route route) {
        return route.sources()[slot] == team.self() && !kind.isNeighbor();
    }

    /** Makes the collective twice: for the parcels' sizes, and for their bytes. */
    private List<Parcel<T>> moveBytes(
            Signature signature,
            Kind kind,
            Route route,
            int root,
            @Nullable Topology topology,
            List<Parcel<T>> parcels,
            boolean givenAway)
            throws IOException {
        boolean keepsOwn = givenAway || serializer.isImmutableType();
        DataOutputSerializer out = outgoing.get();
        out = out == null ? outgoing.keep(new DataOutputSerializer(256)) : out;
        int[] sent = new int[route.destinations().length == 0 ? 0 : parcels.size()];
        out.clear();
        for (int slot = 0; slot < sent.length; slot++) {
            int before = out.length();
            boolean staysHere =
                    hasOneTaker(kind)
                            && !kind.isNeighbor()
                            && route.destinations()[slot] == team.self();
            if (!(keepsOwn && staysHere)) {
                parcels.get(slot).write(codec, out);
            }
            sent[slot] = out.length() - before;
        }
        int[] sizes = new int[route.sources().length];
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

        List<Parcel<T>> received = new ArrayList<>(sizes.length);
        for (int slot = 0, at = 0; slot < sizes.length; at += sizes[slot++]) {
            received.add(
                    keepsOwn && isOwn(slot, kind, route)
                            ? sentTo(slot, kind, route, parcels)
                            : Parcel.read(codec, new DataInputDeserializer(in, at, sizes[slot])));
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
        Call<?> call = Calls.check(kind, team, send, receive, null, root, topology);
        if (kind == Kind.BROADCAST && call.root() == team.self() && !team.isInter()) {
            // A broadcast has one buffer, so the root first gives itself the data.
            System.arraycopy(send.array(), 0, receive.array(), 0, send.length());
            call = Calls.check(kind, team, receive, receive, null, root, null);
        }
        context.run(call.declaredAs(signature));
    }
}
