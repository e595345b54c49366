package io.flinkcollectives.internal.values;

import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.element.Reclaimable;
import io.flinkcollectives.internal.link.Parcel;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * The room for one call's parcels. The other ranks of the node may read them after the call has
 * returned here, so it is used again only once all of them have come to a later call.
 */
final class Arena {
    private static final int MAX_KEPT_BYTES = 256 << 20;

    private final Reclaimable<byte[]> kept = new Reclaimable<>();
    private final Reclaimable<DataOutputSerializer> keptOutput = new Reclaimable<>();
    private boolean reuses;
    private int used;
    private long wanted;

    /** Starts a call, for which the ranks of this node that take part have met. */
    void begin(NodeMap nodes) {
        NodeMap everyone = nodes.groups().nodeMap();
        reuses = nodes.ranks(nodes.own()).length == everyone.ranks(everyone.own()).length;
        if (reuses) {
            byte[] array = kept.get();
            if (wanted > (array == null ? 0 : array.length) && wanted < MAX_KEPT_BYTES) {
                kept.keep(new byte[(int) (wanted + wanted / 8)]);
            }
            DataOutputSerializer out = keptOutput.get();
            if (out != null) {
                out.clear();
            }
            used = 0;
            wanted = 0;
        }
    }

    Parcel allocate(int bytes) {
        byte[] array = reuses ? kept.get() : null;
        wanted += reuses ? bytes : 0;
        if (array == null || array.length - used < bytes) {
            return new Parcel(new byte[bytes], 0, bytes);
        }
        used += bytes;
        return new Parcel(array, used - bytes, bytes);
    }

    /** Returns an output to append to. */
    DataOutputSerializer output() {
        DataOutputSerializer out = keptOutput.get();
        return !reuses
                ? new DataOutputSerializer(256)
                : out != null && out.length() < MAX_KEPT_BYTES
                        ? out
                        : keptOutput.keep(new DataOutputSerializer(256));
    }
}
