package io.flinkcollectives.it.operators;

import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.util.function.ThrowingRunnable;

/** The failures of one chaos job. Each point fails once, after a seeded number of visits. */
final class Faults {
    /** Where a job fails. */
    enum Point {
        SOURCE,
        INTAKE,
        CONDUCTOR,
        RANK,
        SNAPSHOT,
        SINK,
        TASK_MANAGER
    }

    private final Map<Point, AtomicLong> visitsLeft = new EnumMap<>(Point.class);
    private final Set<Point> struck = ConcurrentHashMap.newKeySet();
    private final TestCluster cluster;
    private final String jobName;
    private final List<CompletableFuture<?>> kills = new CopyOnWriteArrayList<>();

    /** Set when any task has heard of an aborted checkpoint. */
    volatile boolean checkpointAborted;

    Faults(TestCluster cluster, String jobName) {
        this.cluster = cluster;
        this.jobName = jobName;
    }

    void arm(Point point, long visits) {
        visitsLeft.put(point, new AtomicLong(visits));
    }

    Set<Point> struck() {
        return struck;
    }

    void visit(Point point) {
        AtomicLong left = visitsLeft.get(point);
        if (left == null || left.decrementAndGet() != 0) {
            return;
        }
        struck.add(point);
        switch (point) {
            case INTAKE -> interrupt(": Intake");
            case CONDUCTOR -> interrupt(": Conductor");
            case TASK_MANAGER ->
                    kills.add(
                            CompletableFuture.runAsync(
                                    ThrowingRunnable.unchecked(cluster::replaceTaskManager),
                                    Faults::startOutsideTheJob));
            default ->
                    throw new IllegalStateException(
                            "Injected failure at " + point + " of " + jobName);
        }
    }

    private static void startOutsideTheJob(Runnable task) {
        Thread thread = new Thread(task);
        thread.setContextClassLoader(Faults.class.getClassLoader());
        thread.start();
    }

    /** These operators run no user code, but a task whose thread is interrupted fails. */
    private static void interrupt(String role) {
        Thread.getAllStackTraces().keySet().stream()
                .filter(
                        thread ->
                                thread.getName().contains(role)
                                        && thread.getName().matches(".*\\)#\\d+")
                                        && !thread.getName().contains(" for "))
                .findAny()
                .ifPresent(Thread::interrupt);
    }

    void awaitKills() {
        kills.forEach(CompletableFuture::join);
    }

    /** Passes records on, and fails at the sink's and the snapshots' points. */
    static final class Tripwire
            implements MapFunction<Long, Long>, CheckpointedFunction, CheckpointListener {
        private static final long serialVersionUID = 1L;

        private final Shared<Faults> faults;

        Tripwire(Shared<Faults> faults) {
            this.faults = faults;
        }

        @Override
        public Long map(Long value) {
            faults.get().visit(Point.SINK);
            return value;
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) {
            faults.get().visit(Point.SNAPSHOT);
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {}

        @Override
        public void notifyCheckpointComplete(long checkpoint) {}

        @Override
        public void notifyCheckpointAborted(long checkpoint) {
            faults.get().checkpointAborted = true;
        }
    }
}
