package io.flinkcollectives.it.operators;

import io.flinkcollectives.it.support.Shared;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** The failures of one job. An armed point fails once, at a given visit. */
final class Faults {
    /** Where a job fails. */
    enum Point {
        SOURCE,
        INTAKE,
        CONDUCTOR,
        USER_FUNCTION,
        SNAPSHOT,
        SINK,
        TASK_MANAGER,
        /** Behind the last result, so that the last round runs again. */
        END_OF_OUTPUT,
        /** Once a checkpoint behind the last result is complete, so that nothing runs again. */
        FINAL_CHECKPOINT;

        /** Tells whether it runs no code of the test, which must then strike from outside. */
        boolean isExternal() {
            return this == INTAKE || this == CONDUCTOR || this == TASK_MANAGER;
        }

        boolean isAfterTheLastRound() {
            return this == END_OF_OUTPUT || this == FINAL_CHECKPOINT;
        }
    }

    private final Map<Point, AtomicLong> visitsLeft = new ConcurrentHashMap<>();
    private final Set<Point> struck = ConcurrentHashMap.newKeySet();
    private final Set<Long> completedCheckpoints = ConcurrentHashMap.newKeySet();

    /** Each of two groups may have a source that waits. */
    private final Set<CountDownLatch> awaitingAbort = ConcurrentHashMap.newKeySet();

    void arm(Point point, long visits) {
        struck.remove(point);
        visitsLeft.put(point, new AtomicLong(visits));
    }

    Set<Point> struck() {
        return struck;
    }

    void visit(Point point) {
        AtomicLong left = visitsLeft.get(point);
        if (left != null && left.decrementAndGet() == 0) {
            struck.add(point);
            throw new IllegalStateException("Injected failure at " + point);
        }
    }

    int completedCheckpoints() {
        return completedCheckpoints.size();
    }

    void awaitAbortedCheckpoint() throws InterruptedException {
        CountDownLatch abort = new CountDownLatch(1);
        awaitingAbort.add(abort);
        abort.await();
    }

    /** Passes results on, reports checkpoints, and visits the points that lie behind a Rank. */
    static <T> DataStream<T> tripwire(DataStream<T> results, Shared<Faults> faults) {
        return results.transform("tripwire", results.getType(), new Tripwire<>(faults))
                .setParallelism(results.getParallelism());
    }

    private static final class Tripwire<T> extends AbstractStreamOperator<T>
            implements OneInputStreamOperator<T, T> {
        private static final long serialVersionUID = 1L;

        private final Shared<Faults> faults;
        private boolean finished;
        private long finalCheckpoint = Long.MAX_VALUE;

        Tripwire(Shared<Faults> faults) {
            this.faults = faults;
        }

        @Override
        public void processElement(StreamRecord<T> record) {
            faults.get().visit(Point.SINK);
            output.collect(record);
        }

        @Override
        public void finish() {
            faults.get().visit(Point.END_OF_OUTPUT);
            finished = true;
        }

        @Override
        public void snapshotState(StateSnapshotContext context) {
            faults.get().visit(Point.SNAPSHOT);
            if (finished) {
                finalCheckpoint = Math.min(finalCheckpoint, context.getCheckpointId());
            }
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            faults.get().completedCheckpoints.add(checkpoint);
            if (checkpoint >= finalCheckpoint) {
                faults.get().visit(Point.FINAL_CHECKPOINT);
            }
        }

        @Override
        public void notifyCheckpointAborted(long checkpoint) {
            faults.get().awaitingAbort.forEach(CountDownLatch::countDown);
        }
    }
}
