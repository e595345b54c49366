package io.flinkcollectives.it.support;

import static org.apache.commons.lang3.reflect.FieldUtils.readField;
import static org.apache.commons.lang3.reflect.MethodUtils.invokeMethod;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecution;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobResourceRequirements;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.taskexecutor.TaskExecutor;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job that a test disturbs from outside. Closing it cancels it, if it still runs. */
public final class RunningJob implements AutoCloseable {
    private final TestCluster cluster;
    private final JobGraph graph;

    /** Submits the job, from a savepoint unless that is null. */
    public RunningJob(TestCluster cluster, StreamExecutionEnvironment environment, String savepoint)
            throws Exception {
        this.cluster = cluster;
        graph = environment.getStreamGraph().getJobGraph();
        if (savepoint != null) {
            graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
        }
        // A task's thread has its name, and other jobs run in this JVM too.
        graph.getVertices().forEach(vertex -> vertex.setName(id() + " " + vertex.getName()));
        cluster.flink().submitJob(graph).get();
    }

    public JobID id() {
        return graph.getJobID();
    }

    public void await(Callable<Boolean> condition) throws Exception {
        cluster.awaitWhileRunning(id(), condition);
    }

    /** Returns how often Flink has restarted the job, by its tasks' attempt numbers. */
    public int restarts() throws Exception {
        return tasks("")
                .map(AccessExecutionVertex::getCurrentExecutionAttempt)
                .mapToInt(AccessExecution::getAttemptNumber)
                .max()
                .orElse(0);
    }

    public void awaitFinished(String namePart) throws Exception {
        cluster.awaitAllTasksRunning(id());
        await(
                () ->
                        tasks(namePart)
                                .allMatch(
                                        task ->
                                                task.getExecutionState()
                                                        == ExecutionState.FINISHED));
    }

    /** Fails a task that cannot end yet, by interrupting its thread, and waits for the restart. */
    public void interrupt(String namePart, int subtask) throws Exception {
        Thread victim;
        int attempt;
        do {
            AccessExecutionVertex task = awaitRunning(namePart, subtask);
            attempt = task.getCurrentExecutionAttempt().getAttemptNumber();
            String name = task.getTaskNameWithSubtaskIndex() + "#" + attempt;
            victim =
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> thread.getName().equals(name))
                            .findAny()
                            .orElse(null);
        } while (victim == null);
        victim.interrupt();
        awaitRestartAfter(attempt);
    }

    /** Replaces the TaskManager of a task that cannot end yet, and waits for the restart. */
    public void replaceTaskManager(String namePart, int subtask) throws Exception {
        AccessExecution task = awaitRunning(namePart, subtask).getCurrentExecutionAttempt();
        ResourceID host = task.getAssignedResourceLocation().getResourceID();
        List<ResourceID> hosts =
                ((List<?>) readField(cluster.flink(), "taskManagers", true))
                        .stream().map(each -> ((TaskExecutor) each).getResourceID()).toList();
        cluster.flink().terminateTaskManager(hosts.indexOf(host)).get();
        cluster.flink().startTaskManager();
        awaitRestartAfter(task.getAttemptNumber());
    }

    /** Has the adaptive scheduler restart the job, with all parallel operators at this size. */
    public void rescale(int parallelism) throws Exception {
        cluster.awaitAllTasksRunning(id());
        JobResourceRequirements.Builder sizes = JobResourceRequirements.newBuilder();
        graph.getVertices()
                .forEach(
                        vertex -> {
                            int size = vertex.getParallelism() == 1 ? 1 : parallelism;
                            sizes.setParallelismForJobVertex(vertex.getID(), size, size);
                        });
        dispatcher().updateJobResourceRequirements(id(), sizes.build()).get();
        await(
                () ->
                        tasks("")
                                .anyMatch(
                                        task ->
                                                task.getExecutionState() == ExecutionState.RUNNING
                                                        && task.getTaskNameWithSubtaskIndex()
                                                                .endsWith(
                                                                        "/" + parallelism + ")")));
    }

    public void awaitRestartAfter(int attempt) throws Exception {
        await(() -> restarts() > attempt);
    }

    private AccessExecutionVertex awaitRunning(String namePart, int subtask) throws Exception {
        AccessExecutionVertex[] found = {null};
        await(
                () -> {
                    tasks(namePart)
                            .filter(task -> task.getParallelSubtaskIndex() == subtask)
                            .filter(task -> task.getExecutionState() == ExecutionState.RUNNING)
                            .findFirst()
                            .ifPresent(task -> found[0] = task);
                    return found[0] != null;
                });
        return found[0];
    }

    private Stream<AccessExecutionVertex> tasks(String namePart) throws Exception {
        return StreamSupport.stream(
                        cluster.flink()
                                .getExecutionGraph(id())
                                .get()
                                .getAllExecutionVertices()
                                .spliterator(),
                        false)
                .<AccessExecutionVertex>map(task -> task)
                .filter(task -> task.getTaskNameWithSubtaskIndex().contains(namePart));
    }

    /** The MiniCluster of Flink 1.20 has no public way to rescale. */
    private DispatcherGateway dispatcher() throws Exception {
        return (DispatcherGateway)
                ((CompletableFuture<?>)
                                invokeMethod(cluster.flink(), true, "getDispatcherGatewayFuture"))
                        .get();
    }

    @Override
    public void close() {
        var unused = cluster.flink().cancelJob(id());
    }
}
