package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.Rounds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The shuffle route emits each result once, or refuses a restore that it cannot get right. */
class ShuffleRestoreITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 4);

    @TempDir Path directory;

    private final Shared<AtomicInteger> allowed = new Shared<>(new AtomicInteger());
    private final Shared<AtomicInteger> read = new Shared<>(new AtomicInteger());

    private static StreamExecutionEnvironment environment(int parallelism) {
        return TestCluster.environment(parallelism, "collectives.route=shuffle");
    }

    /** Each script plays as many ones as are allowed, and then waits. */
    private DataStream<Long> ones(StreamExecutionEnvironment env, long... lengths) {
        Shared<AtomicInteger> limit = allowed;
        Shared<AtomicInteger> count = read;
        return ScriptedSource.add(
                        env,
                        Types.LONG,
                        lengths,
                        (script, step, out) -> {
                            if (step >= limit.get().get()) {
                                return false;
                            }
                            out.collect(1L);
                            count.get().incrementAndGet();
                            return true;
                        })
                .uid("source");
    }

    private String runAndStop(
            StreamExecutionEnvironment env, String from, int records, boolean drain)
            throws Exception {
        JobID job = CLUSTER.submit(env, from);
        CLUSTER.awaitWhileRunning(job, () -> read.get().get() == records);
        return CLUSTER.stop(job, directory, drain);
    }

    @Test
    void aSenderThatFinishedEarlyAddsNoResultAfterARestore() throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        2,
                        "collectives.route=shuffle",
                        "execution.checkpointing.interval=50 ms",
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.attempts=1",
                        "restart-strategy.fixed-delay.delay=0 ms");
        Shared<AtomicBoolean> failed = new Shared<>(new AtomicBoolean());
        allowed.get().set(2);
        Results<Recipes.Moments> results =
                Results.of(
                        Recipes.meanAndVariance(ones(env, 2, 3))
                                .filter(new FailsAfterCommit(failed)));
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(
                job,
                () -> {
                    for (var task :
                            CLUSTER.flink()
                                    .getExecutionGraph(job)
                                    .get()
                                    .getAllExecutionVertices()) {
                        if (task.getExecutionState() == ExecutionState.FINISHED) {
                            return true;
                        }
                    }
                    return false;
                });
        allowed.get().set(3);
        CLUSTER.await(job);
        assertThat(failed.get()).isTrue();
        assertThat(results.all()).containsExactly(new Recipes.Moments(5, 1, 0));
    }

    /** Fails once, when a checkpoint that holds a result has completed. */
    private static final class FailsAfterCommit
            implements FilterFunction<Recipes.Moments>, CheckpointedFunction, CheckpointListener {
        private final Shared<AtomicBoolean> failed;
        private boolean seen;
        private long holdsResult = Long.MAX_VALUE;

        FailsAfterCommit(Shared<AtomicBoolean> failed) {
            this.failed = failed;
        }

        @Override
        public boolean filter(Recipes.Moments result) {
            seen = true;
            return true;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {}

        @Override
        public void snapshotState(FunctionSnapshotContext context) {
            holdsResult = seen ? Math.min(holdsResult, context.getCheckpointId()) : holdsResult;
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            if (checkpoint >= holdsResult && !failed.get().getAndSet(true)) {
                throw new IllegalStateException("planned");
            }
        }
    }

    @Test
    void aDrainedJobResumesWithItsNewRecordsAlone() throws Exception {
        String savepoint = null;
        // Parallelism, records allowed in each script so far, and the count that comes out.
        for (int[] run : new int[][] {{2, 1, 2}, {3, 1, 0}, {4, 3, 4}}) {
            StreamExecutionEnvironment env = environment(run[0]);
            allowed.get().set(run[1]);
            Results<Recipes.Moments> results =
                    Results.of(
                            Recipes.meanAndVariance(ones(env, 9, 9).rebalance()).uid("mean"),
                            "results");
            savepoint = runAndStop(env, savepoint, 2 * run[1], true);
            assertThat(results.all())
                    .isEqualTo(
                            run[2] == 0 ? List.of() : List.of(new Recipes.Moments(run[2], 1, 0)));
        }
    }

    @Test
    void pendingRecordsThatBelongToARankAreNotGivenToAnother() throws Exception {
        List<Function<DataStream<Long>, SingleOutputStreamOperator<Long>>> operators =
                List.of(
                        input ->
                                Collectives.on(
                                                input.keyBy(one -> one, Types.LONG),
                                                Rounds.endOfInput())
                                        .scan(Ops.sum()),
                        input -> Collectives.on(input, Rounds.endOfInput()).scatter(1));
        for (var operator : operators) {
            Function<Integer, StreamExecutionEnvironment> job =
                    parallelism -> {
                        StreamExecutionEnvironment env = environment(parallelism);
                        operator.apply(ones(env, 2, 2, 2, 2)).uid("operator");
                        return env;
                    };
            read.get().set(0);
            allowed.get().set(1);
            String savepoint = runAndStop(job.apply(4), null, 4, false);
            allowed.get().set(2);
            assertThatThrownBy(() -> CLUSTER.await(CLUSTER.submit(job.apply(2), savepoint)))
                    .hasStackTraceContaining("Restore at parallelism 4");
        }
    }

    @Test
    void theFinalWatermarkFollowsTheResultOfAnIdleInput() throws Exception {
        StreamExecutionEnvironment env = environment(1);
        DataStream<Long> idle =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {1},
                        (script, step, out) -> {
                            out.collect(7L, 5);
                            out.markIdle();
                            return true;
                        });
        Results<Long> windows =
                Results.of(
                        Collectives.on(idle, Rounds.endOfInput())
                                .allGather()
                                .windowAll(TumblingEventTimeWindows.of(Duration.ofSeconds(1)))
                                .reduce(Long::sum));
        CLUSTER.run(env);
        assertThat(windows.all()).containsExactly(7L);
    }
}
