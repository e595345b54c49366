package io.flinkcollectives.streaming.internal.checkpoint;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.PieceInput;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.DataInput;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * What one subtask wrote to a checkpoint. Its head holds three ints: the format version, the
 * subtask's rank and its group's size. From format 2 on, the name of the writer's role follows.
 *
 * @param sections the pieces of each {@link Section}
 */
public record StatePartition(int version, int rank, int size, List<RecordLog<byte[]>> sections) {
    private static final int VERSION = 2;

    /** Who writes. A Rank and a Receiver have the same uid, each on its route. */
    public enum Role {
        RANK,
        SENDER,
        RECEIVER
    }

    static byte[] head(Role role, int rank, int size) throws IOException {
        DataOutputSerializer head = new DataOutputSerializer(32);
        head.writeInt(VERSION);
        head.writeInt(rank);
        head.writeInt(size);
        head.writeUTF(role.name());
        return head.getCopyOfBuffer();
    }

    /** Takes the head from the start of what was read. */
    static StatePartition of(List<RecordLog<byte[]>> sections, Role role) throws IOException {
        DataInputView head = stream(sections.get(0).take(1));
        int version = head.readInt();
        checkState(
                version >= 1 && version <= VERSION,
                "The checkpoint has format version %s, but this flink-collectives reads only up to"
                        + " version %s",
                version,
                VERSION);
        StatePartition partition =
                new StatePartition(version, head.readInt(), head.readInt(), sections);
        checkState(
                version == 1 || head.readUTF().equals(role.name()),
                "The checkpoint is of this operator on the other route. Set collectives.route and"
                        + " the runtime mode as they were, or give it a new uid.");
        return partition;
    }

    public static List<RecordLog<byte[]>> emptySections(RecordStore store) {
        return Arrays.stream(Section.values())
                .map(section -> store.newLog(BytePrimitiveArraySerializer.INSTANCE))
                .toList();
    }

    /** Adds so many bytes to a log, in at least one piece. */
    public static void copy(DataInput in, long length, RecordLog<byte[]> pieces)
            throws IOException {
        long left = length;
        do {
            byte[] piece = new byte[(int) Math.min(left, FrozenBytes.PIECE_BYTES)];
            in.readFully(piece);
            pieces.add(piece);
            left -= piece.length;
        } while (left > 0);
    }

    /** Reads pieces as one stream, whose {@code available} is 0 only at its end. */
    public static DataInputViewStreamWrapper stream(Iterable<byte[]> pieces) {
        Iterator<byte[]> rest = pieces.iterator();
        return new DataInputViewStreamWrapper(
                new PieceInput(() -> rest.hasNext() ? rest.next() : null));
    }

    @SuppressWarnings("EnumOrdinal") // The order is that of the format.
    public RecordLog<byte[]> section(Section section) {
        return sections.get(section.ordinal());
    }

    public DataInputViewStreamWrapper read(Section section) {
        return stream(section(section).peek());
    }

    public void clear() {
        sections.forEach(RecordLog::clear);
    }
}
