package io.flinkcollectives.streaming.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StatePartitionStreamProvider;
import org.apache.flink.runtime.state.memory.MemCheckpointStreamFactory;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.jspecify.annotations.Nullable;

/** An operator that freezes its state at a barrier, and has it written in the background. */
public abstract class CheckpointedOperator<IN, OUT> extends TaskOperator<IN, OUT> {
    private static final long serialVersionUID = 1L;

    protected final transient RecordStore store;

    private final StatePartition.Role role;
    private final transient StateHandles handles;
    private final transient NavigableMap<Long, Upload> undecided = new TreeMap<>();
    private transient @Nullable Upload latest;
    private long fitsInMemory;

    protected CheckpointedOperator(
            StreamOperatorParameters<OUT> parameters, StatePartition.Role role) {
        super(parameters);
        this.role = role;
        this.store = newStore();
        this.handles = new StateHandles(subtask(), parallelism(), maxParallelism());
    }

    /**
     * Takes the partitions that Flink has dealt to this subtask, which may be any, in rank order.
     */
    protected abstract void restore(List<StatePartition> partitions) throws IOException;

    protected abstract FrozenState freeze(long checkpointId, boolean savepoint) throws IOException;

    /** Tells of a failure that is about to be thrown at a barrier. */
    protected void onFailure(Exception cause) throws InterruptedException {}

    @Override
    public final void initializeState(StateInitializationContext context) throws IOException {
        CloseableRegistry cancellation = getContainingTask().getCancelables();
        List<List<RecordLog<byte[]>>> read =
                StateHandles.readIncremental(
                        getContainingTask().getEnvironment(), getOperatorID(), store, cancellation);
        for (StatePartitionStreamProvider provider : context.getRawOperatorStateInputs()) {
            read.add(BlockStream.read(provider.getStream(), List.of(), store, cancellation));
        }
        List<StatePartition> partitions = new ArrayList<>();
        for (List<RecordLog<byte[]>> sections : read) {
            partitions.add(StatePartition.of(sections, role));
        }
        partitions.sort(Comparator.comparingInt(StatePartition::rank));
        restore(partitions);
    }

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory storage)
            throws Exception {
        OperatorSnapshotFutures futures =
                super.snapshotState(checkpointId, timestamp, options, storage);
        SnapshotType type = options.getCheckpointType();
        store.sealForCheckpoint();
        FrozenState snapshot = freeze(checkpointId, type.isSavepoint());
        List<List<FrozenBytes.FrozenPiece>> sections = snapshot.pieces();
        byte[] head = StatePartition.head(role, subtask(), parallelism());
        boolean inMemory = storage instanceof MemCheckpointStreamFactory;
        IOException tooLarge =
                inMemory ? tryInMemory(BlockStream.length(head, sections), storage) : null;
        if (tooLarge != null) {
            snapshot.release();
            return refuse(tooLarge, type, futures);
        }
        boolean follows =
                type.getSharingFilesStrategy()
                        == SnapshotType.SharingFilesStrategy.FORWARD_BACKWARD;
        Upload upload = new Upload(storage, head, sections, follows ? latest : null);
        Runnable release =
                () ->
                        mailbox()
                                .post(
                                        () -> {
                                            upload.forgetSnapshot();
                                            snapshot.release();
                                        });
        List<Extent> pages =
                sections.stream()
                        .flatMap(List::stream)
                        .filter(FrozenBytes.FrozenPiece::lasts)
                        .map(piece -> requireNonNull(piece.extent()))
                        .distinct()
                        .toList();
        boolean incremental =
                !type.isSavepoint()
                        && !inMemory
                        && !pages.isEmpty()
                        && options()
                                .getOptional(CheckpointingOptions.INCREMENTAL_CHECKPOINTS)
                                .orElse(true);
        if (incremental) {
            futures.setKeyedStateManagedFuture(
                    new UploadTask<>(
                            upload,
                            () -> upload.writeIncremental(checkpointId, pages, handles),
                            release));
            undecided.put(checkpointId, upload);
        } else {
            futures.setOperatorStateRawFuture(
                    new UploadTask<>(
                            upload, () -> StateHandles.whole(upload.writeWhole()), release));
        }
        if (!type.isSavepoint()) {
            latest = incremental ? upload : null;
        }
        return futures;
    }

    /**
     * The JobManager's storage tells its limit only by refusing a finished stream, which may have
     * filled the heap by then. So this tries streams of growing lengths, each once.
     */
    private @Nullable IOException tryInMemory(long length, CheckpointStreamFactory storage) {
        while (fitsInMemory < length) {
            long next = Math.min(length, 2 * fitsInMemory + FrozenBytes.PIECE_BYTES);
            try (CheckpointStateOutputStream out =
                    storage.createCheckpointStateOutputStream(CheckpointedStateScope.EXCLUSIVE)) {
                out.write(new byte[Math.toIntExact(next)]);
                out.closeAndGetHandle();
            } catch (IOException e) {
                return e;
            }
            fitsInMemory = next;
        }
        return null;
    }

    /** Fails a savepoint alone, and else the job for good: no restart would get further. */
    private OperatorSnapshotFutures refuse(
            IOException cause, SnapshotType type, OperatorSnapshotFutures futures)
            throws InterruptedException {
        CollectiveException refusal =
                new CollectiveException(
                        "The state of "
                                + getOperatorName()
                                + " is too large for the JobManager's memory, where checkpoints and"
                                + " savepoints go unless execution.checkpointing.dir is set. Set it"
                                + " to a directory that all TaskManagers can reach.",
                        cause);
        if (!type.isSavepoint()) {
            onFailure(refusal);
            throw new SuppressRestartsException(refusal);
        }
        futures.setOperatorStateRawFuture(
                new FutureTask<>(
                        () -> {
                            // Flink fails the job for most other reasons.
                            throw new CheckpointException(
                                    CheckpointFailureReason.TASK_CHECKPOINT_FAILURE, refusal);
                        }));
        return futures;
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) throws Exception {
        super.notifyCheckpointComplete(checkpointId);
        decide(checkpointId, true);
        undecided.headMap(checkpointId).clear();
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) throws Exception {
        super.notifyCheckpointAborted(checkpointId);
        decide(checkpointId, false);
    }

    private void decide(long checkpointId, boolean completed) {
        Upload upload = undecided.remove(checkpointId);
        if (upload != null) {
            upload.onOutcome(completed);
        }
    }

    @Override
    public void close() throws Exception {
        undecided.values().forEach(upload -> upload.onOutcome(false));
        undecided.clear();
        latest = null;
        super.close();
    }
}
