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
 * the format version, the subtask's rank and its group's size.
 *
 * @param blocks the other blocks
 */
public record StatePartition(int rank, int size, RecordLog<byte[]> blocks) {
    private static final int VERSION = 1;

    /** Starts a subtask's share. */
    public static BlockStream begin(StateSnapshotContext context, int rank, int size)
            throws Exception {
        OperatorStateCheckpointOutputStream stream = context.getRawOperatorStateOutput();
        stream.startNewPartition();
        BlockStream out = new BlockStream(stream);
        out.next().writeInt(VERSION);
        out.next().writeInt(rank);
        out.next().writeInt(size);
        out.endBlock();
        return out;
    }

    /** Reads the shares that Flink dealt to this subtask, which may be any, in rank order. */
    public static List<StatePartition> readAll(
            StateInitializationContext context, RecordStore store) throws IOException {
        List<StatePartition> shares = new ArrayList<>();
        for (StatePartitionStreamProvider partition : context.getRawOperatorStateInputs()) {
            RecordLog<byte[]> blocks = BlockStream.read(partition.getStream(), store);
            DataInputView head = new BlockStream.Reader(blocks.take(1)).next();
            int version = head.readInt();
            checkState(
                    version == VERSION,
                    "The checkpoint has format version %s, but this flink-collectives reads only up"
                            + " to version %s",
                    version,
                    VERSION);
            shares.add(new StatePartition(head.readInt(), head.readInt(), blocks));
        }
        shares.sort(Comparator.comparingInt(StatePartition::rank));
        return shares;
    }
}
