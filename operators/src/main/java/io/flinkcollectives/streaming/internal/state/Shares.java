package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.jspecify.annotations.Nullable;

/**
 * Carries the ranks' own values to another parallelism. How values merge is known only once the job
 * asks for them. Until then each is a <i>share</i>: a cell whose name says which rank of how many
 * held it. A checkpoint keeps it so, and it is that rank's plain value again at the old
 * parallelism.
 */
public final class Shares {
    private static final String SEPARATOR = "\0";

    record Share(String state, int rank, int size) {
        static final Comparator<Share> RANK_ORDER =
                Comparator.comparingDouble(share -> (double) share.rank / share.size);

        /** Returns null for a plain cell. */
        static @Nullable Share parse(String cell) {
            String[] parts = cell.split(SEPARATOR, 4);
            return parts.length == 4 && parts[0].isEmpty()
                    ? new Share(parts[3], Integer.parseInt(parts[1]), Integer.parseInt(parts[2]))
                    : null;
        }

        String cell() {
            return SEPARATOR + rank + SEPARATOR + size + SEPARATOR + state;
        }
    }

    private Shares() {}

    /** Returns the new rank that gets what an old one held. */
    public static int owner(int oldRank, int oldSize, int newSize) {
        return (int) ((long) oldRank * newSize / oldSize);
    }

    /** Moves an old rank's values, without a copy. {@link #settle} must follow. */
    public static void inherit(NamedStates heir, NamedStates old, int oldRank, int oldSize) {
        for (String cell : old.names()) {
            boolean plain = Share.parse(cell) == null;
            old.move(cell, heir, plain ? new Share(cell, oldRank, oldSize).cell() : cell);
        }
    }

    /** All ranks call this together, so that those without a share know of the others' too. */
    public static void settle(NamedStates own, Communicator group, ClassLoader classLoader)
            throws IOException {
        List<List<String>> all =
                group.values(Types.LIST(Types.STRING)).allGather(new ArrayList<>(own.names()));
        boolean strays = false;
        for (int rank = 0; rank < all.size(); rank++) {
            for (String cell : all.get(rank)) {
                Share share = requireNonNull(Share.parse(cell));
                strays |= owner(share.rank, share.size, group.size()) != rank;
                if (share.size != group.size()) {
                    own.markRescaled(share.state, share.size, group.size());
                }
            }
        }
        if (strays) {
            passToOwners(own, group, classLoader);
        }
        for (Share share : of(own)) {
            if (own.rescaledFrom(share.state) == 0) {
                own.move(share.cell(), own, share.state);
            }
        }
    }

    /** Returns the shares among these cells, in rank order. */
    static List<Share> of(NamedStates cells) {
        return cells.names().stream()
                .flatMap(cell -> Stream.ofNullable(Share.parse(cell)))
                .sorted(Share.RANK_ORDER)
                .toList();
    }

    /** A share that is rescaled a second time may have come with the wrong partition. */
    private static void passToOwners(NamedStates own, Communicator group, ClassLoader classLoader)
            throws IOException {
        List<byte[]> parcels = new ArrayList<>();
        for (int rank = 0; rank < group.size(); rank++) {
            NamedStates parcel = own.sibling();
            for (Share share : of(own)) {
                if (rank != group.rank() && owner(share.rank, share.size, group.size()) == rank) {
                    own.move(share.cell(), parcel, share.cell());
                }
            }
            parcels.add(parcel.toBytes());
        }
        for (byte[] parcel :
                group.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                        .allToAll(parcels)) {
            own.restore(parcel, classLoader);
        }
    }
}
