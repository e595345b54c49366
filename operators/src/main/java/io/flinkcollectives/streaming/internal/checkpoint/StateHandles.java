package io.flinkcollectives.streaming.internal.checkpoint;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.filemerging.FileMergingSnapshotManager;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.DefaultOperatorStateBackend;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.OperatorStreamStateHandle;
import org.apache.flink.runtime.state.PlaceholderStreamStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;

/**
 * Flink's internal handles of a partition. One that refers to shared files passes for the keyed
 * state of an incremental backend, since Flink counts references for nothing else. It claims one
 * key group, so exactly one subtask gets it at any parallelism.
 */
final class StateHandles {
    private final UUID writer = UUID.randomUUID();
    private final int keyGroup;

    StateHandles(int subtask, int parallelism, int maxParallelism) {
        keyGroup =
                KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
                                maxParallelism, parallelism, subtask)
                        .getStartKeyGroup();
    }

    /** Returns the handle of a partition that stands alone, as raw operator state. */
    static OperatorStateHandle whole(StreamStateHandle partition) {
        return new OperatorStreamStateHandle(
                new HashMap<>(
                        Map.of(
                                DefaultOperatorStateBackend.DEFAULT_OPERATOR_STATE_NAME,
                                new OperatorStateHandle.StateMetaInfo(
                                        new long[] {0},
                                        OperatorStateHandle.Mode.SPLIT_DISTRIBUTE))),
                partition);
    }

    /** A reused file is only named, so that discarding this handle leaves it alone. */
    KeyedStateHandle incremental(
            long checkpointId, StreamStateHandle partition, SharedFiles shared) {
        List<HandleAndLocalPath> files = new ArrayList<>();
        long written = partition.getStateSize();
        for (StreamStateHandle file : shared.files()) {
            boolean reused = files.size() < shared.reused();
            written += reused ? 0 : file.getStateSize();
            files.add(
                    HandleAndLocalPath.of(
                            reused
                                    ? new PlaceholderStreamStateHandle(
                                            file.getStreamStateHandleID(),
                                            file.getStateSize(),
                                            FileMergingSnapshotManager.isFileMergingHandle(file))
                                    : file,
                            Integer.toString(files.size())));
        }
        return new IncrementalRemoteKeyedStateHandle(
                writer,
                KeyGroupRange.of(keyGroup, keyGroup),
                checkpointId,
                files,
                new ArrayList<>(),
                partition,
                written);
    }

    /** Only Flink's file merging restricts which files a later checkpoint may refer to. */
    static boolean mayReuse(StreamStateHandle file, CheckpointStreamFactory storage) {
        return !FileMergingSnapshotManager.isFileMergingHandle(file)
                || storage.couldReuseStateHandle(file);
    }

    /** Reads the incremental partitions that Flink has dealt to a subtask. */
    static List<List<RecordLog<byte[]>>> readIncremental(
            Environment task,
            OperatorID operator,
            RecordStore store,
            CloseableRegistry cancellation)
            throws IOException {
        List<List<RecordLog<byte[]>>> partitions = new ArrayList<>();
        for (KeyedStateHandle handle :
                task.getTaskStateManager()
                        .prioritizedOperatorState(operator)
                        .getJobManagerManagedKeyedState()) {
            checkState(
                    handle instanceof IncrementalRemoteKeyedStateHandle,
                    "The checkpoint holds another operator's keyed state under this uid. Give the"
                            + " collective a new uid.");
            IncrementalRemoteKeyedStateHandle partition =
                    (IncrementalRemoteKeyedStateHandle) handle;
            try (InputStream in = partition.getMetaDataStateHandle().openInputStream()) {
                partitions.add(
                        BlockStream.read(
                                in,
                                partition.getSharedState().stream()
                                        .map(HandleAndLocalPath::getHandle)
                                        .toList(),
                                store,
                                cancellation));
            }
        }
        return partitions;
    }
}
