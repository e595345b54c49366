package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.runtime.state.OperatorStateCheckpointOutputStream;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StatePartitionStreamProvider;
import org.apache.flink.runtime.state.StateSnapshotContext;

/**
 * What one subtask wrote to a checkpoint's raw operator state. Its first block holds three ints:
 * the format version, the subtask's rank and its group's size. From format 2 on, the name of the
 * writer's role follows.
 *
 * @param blocks the other blocks
 */
public record StatePartition(int version, int rank, int size, RecordLog<byte[]> blocks) {
    private static final int VERSION = 2;

    /** Who writes. A Rank and a Receiver have the same uid, each on its route. */
    public enum Role {
        RANK,
        SENDER,
        RECEIVER
    }

    /** Starts a subtask's partition. */
    public static BlockStream begin(StateSnapshotContext context, Role role, int rank, int size)
            throws Exception {
        OperatorStateCheckpointOutputStream stream = context.getRawOperatorStateOutput();
        stream.startNewPartition();
        BlockStream out = new BlockStream(stream);
        out.next().writeInt(VERSION);
        out.next().writeInt(rank);
        out.next().writeInt(size);
        out.next().writeUTF(role.name());
        out.endBlock();
        return out;
    }

    /** Reads the partitions that Flink dealt to this subtask, which may be any, in rank order. */
    public static List<StatePartition> readAll(
            StateInitializationContext context, Role role, RecordStore store) throws IOException {
        List<StatePartition> partitions = new ArrayList<>();
        for (StatePartitionStreamProvider provider : context.getRawOperatorStateInputs()) {
            RecordLog<byte[]> blocks = BlockStream.read(provider.getStream(), store);
            DataInputView head = new BlockStream.Reader(blocks.take(1)).next();
            int version = head.readInt();
            checkState(
                    version >= 1 && version <= VERSION,
                    "The checkpoint has format version %s, but this flink-collectives reads only up"
                            + " to version %s",
                    version,
                    VERSION);
            partitions.add(new StatePartition(version, head.readInt(), head.readInt(), blocks));
            checkState(
                    version == 1 || head.readUTF().equals(role.name()),
                    "The checkpoint is of this operator on the other route. Set collectives.route"
                            + " and the runtime mode as they were, or give it a new uid.");
        }
        partitions.sort(Comparator.comparingInt(StatePartition::rank));
        return partitions;
    }
}
