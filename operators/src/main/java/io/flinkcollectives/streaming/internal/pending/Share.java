package io.flinkcollectives.streaming.internal.pending;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.records.RecordLog;
import io.flinkcollectives.streaming.internal.records.Store;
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
public record Share(int rank, int size, RecordLog<byte[]> blocks) {
    private static final int VERSION = 1;

    /** Starts a subtask's share. */
    public static Blocks begin(StateSnapshotContext context, int rank, int size) throws Exception {
        OperatorStateCheckpointOutputStream stream = context.getRawOperatorStateOutput();
        stream.startNewPartition();
        Blocks out = new Blocks(stream);
        out.next().writeInt(VERSION);
        out.next().writeInt(rank);
        out.next().writeInt(size);
        out.endBlock();
        return out;
    }

    /** Reads the shares that Flink dealt to this subtask, which may be any, in rank order. */
    public static List<Share> readAll(StateInitializationContext context, Store store)
            throws IOException {
        List<Share> shares = new ArrayList<>();
        for (StatePartitionStreamProvider partition : context.getRawOperatorStateInputs()) {
            RecordLog<byte[]> blocks = Blocks.read(partition.getStream(), store);
            DataInputView head = new Blocks.Reader(blocks.take(1)).next();
            int version = head.readInt();
            checkState(
                    version == VERSION,
                    "The checkpoint has format version %s, but this flink-collectives reads only up"
                            + " to version %s",
                    version,
                    VERSION);
            shares.add(new Share(head.readInt(), head.readInt(), blocks));
        }
        shares.sort(Comparator.comparingInt(Share::rank));
        return shares;
    }
}
