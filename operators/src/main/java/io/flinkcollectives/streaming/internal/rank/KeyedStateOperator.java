package io.flinkcollectives.streaming.internal.rank;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.Serializable;
import java.time.Duration;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.StateChangelogOptions;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * Has a keyed backend, and lends it to its Rank, whose own place for keyed state holds shared
 * files. It hangs on a side output of the Rank that carries nothing, so no result passes through
 * it.
 *
 * <p>It is chained to the Rank unless the job forbids that. It is then a task in the same slot,
 * whose barriers come while the Rank runs on. So the Rank takes the snapshots, and leaves them
 * here.
 */
public final class KeyedStateOperator extends TaskOperator<byte[], byte[]> {
    private static final long serialVersionUID = 1L;

    /** What a Rank and its operator for keyed state have in common. */
    public record Spec(UUID id, TypeInformation<?> keyType) implements Serializable {}

    private record Place(JobID job, UUID id, int subtask, int attempt) {
        static Place of(RuntimeContext context, Spec spec) {
            TaskInfo task = context.getTaskInfo();
            return new Place(
                    context.getJobInfo().getJobId(),
                    spec.id,
                    task.getIndexOfThisSubtask(),
                    task.getAttemptNumber());
        }
    }

    private static final Map<Place, CompletableFuture<KeyedStateOperator>> WAITING =
            new ConcurrentHashMap<>();

    private final transient CountDownLatch restored = new CountDownLatch(1);

    /** The snapshots that a Rank in another task has taken, by checkpoint. */
    private final transient NavigableMap<Long, OperatorSnapshotFutures> snapshots = new TreeMap<>();

    private final Spec spec;
    private boolean lent;
    private boolean chained;
    private boolean closed;

    public KeyedStateOperator(StreamOperatorParameters<byte[]> parameters, Spec spec) {
        super(parameters);
        this.spec = spec;
        Place place = Place.of(getRuntimeContext(), spec);
        meeting(place).complete(this);
        // Flink does not close an operator that it has restored as finished.
        ThrowingRunnable.unchecked(
                        () ->
                                getContainingTask()
                                        .getCancelables()
                                        .registerCloseable(() -> WAITING.remove(place)))
                .run();
    }

    private static CompletableFuture<KeyedStateOperator> meeting(Place place) {
        return WAITING.computeIfAbsent(place, absent -> new CompletableFuture<>());
    }

    /** Waits for the state of a Rank's keys, which stays usable until the Rank gives it back. */
    static KeyedStateOperator borrow(AbstractStreamOperator<?> rank, Spec spec, Duration patience)
            throws Exception {
        Place place = Place.of(rank.getRuntimeContext(), spec);
        KeyedStateOperator lender;
        try {
            lender = meeting(place).get(patience.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw new IllegalStateException(
                    "The operator KeyedState has not started in the slot of its Rank. Allow"
                            + " chaining, or give both one parallelism.",
                    e);
        } finally {
            WAITING.remove(place);
        }
        // If the restore fails, Flink cancels this task too, and reports that cause.
        lender.restored.await();
        lender.lendTo(rank);
        return lender;
    }

    private synchronized void lendTo(AbstractStreamOperator<?> rank) {
        checkState(!closed, "The operator KeyedState has closed before its Rank began");
        TaskInfo task = rank.getRuntimeContext().getTaskInfo();
        checkState(
                task.getNumberOfParallelSubtasks() == parallelism()
                        && task.getMaxNumberOfParallelSubtasks() == maxParallelism(),
                "The operator KeyedState must have the parallelism and the maximum parallelism of"
                        + " its Rank");
        chained = rank.getContainingTask() == getContainingTask();
        // That backend also works on its own task's thread.
        checkState(
                chained || !options().get(StateChangelogOptions.ENABLE_STATE_CHANGE_LOG),
                "withKeyedState needs operator chaining while state.changelog.enabled is set");
        lent = true;
    }

    KeyedStates.Backend backend() {
        return new KeyedStates.Backend(getKeyedStateBackend(), spec.keyType);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        keepMaxParallelism(context);
    }

    @Override
    public void open() {
        restored.countDown();
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) {
        throw new IllegalStateException("Unexpected record");
    }

    /** The Rank calls this as it takes its own snapshot. */
    synchronized void snapshotWithRank(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        if (!chained && !closed) {
            snapshots.put(
                    checkpointId, super.snapshotState(checkpointId, timestamp, options, factory));
            notifyAll();
        }
    }

    @Override
    public synchronized OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        // A task sends a barrier on just before it takes its snapshot.
        while (lent && !chained && !snapshots.containsKey(checkpointId)) {
            wait();
        }
        cancel(snapshots.headMap(checkpointId));
        OperatorSnapshotFutures taken = snapshots.remove(checkpointId);
        return taken != null
                ? taken
                : super.snapshotState(checkpointId, timestamp, options, factory);
    }

    private static void cancel(Map<Long, OperatorSnapshotFutures> skipped) throws Exception {
        for (OperatorSnapshotFutures snapshot : skipped.values()) {
            snapshot.cancel();
        }
        skipped.clear();
    }

    @Override
    public synchronized void notifyCheckpointComplete(long checkpointId) throws Exception {
        super.notifyCheckpointComplete(checkpointId);
    }

    @Override
    public synchronized void notifyCheckpointAborted(long checkpointId) throws Exception {
        super.notifyCheckpointAborted(checkpointId);
    }

    synchronized void giveBack() throws Exception {
        lent = false;
        notifyAll();
        if (closed) {
            close();
        }
    }

    /**
     * The last of the two to close frees the backend: RocksDB would crash the JVM if used after.
     */
    @Override
    public synchronized void close() throws Exception {
        closed = true;
        if (!lent) {
            IOUtils.closeAll(() -> cancel(snapshots), super::close);
        }
    }
}
