package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.ConnectedCollectiveStreams;
import io.flinkcollectives.streaming.RichCollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.flink.util.IterableUtils;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Collectives among Flink's other operators, and among each other. */
class ShapesITCase {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster(2, 3, TestCluster.SPREAD_TASKS);

    private static final long COUNT = 60_000;
    private static final long SUM = COUNT * (COUNT + 1) / 2;

    private static long sum(List<Long> values) {
        return values.stream().mapToLong(Long::longValue).sum();
    }

    private static DataStream<Long> sums(DataStream<Long> input, int count) {
        return Collectives.on(input, Rounds.count(count)).allReduce(Ops.sum());
    }

    /** Nearly all goes to one rank, far past its window, which starves the others upstream. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                TestCluster.RARE_CHECKPOINTS,
                "execution.checkpointing.interval=20 ms",
                "execution.checkpointing.unaligned.enabled=true"
            })
    void behindASkewedKeyBy(String option, @TempDir Path directory) throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        3,
                        "execution.checkpointing.interval=20 ms",
                        option,
                        "execution.checkpointing.dir=" + directory.toUri());
        DataStream<Long> skewed =
                env.fromSequence(1, 5 * COUNT)
                        .keyBy(value -> value % 50 == 0 ? value : 0, Types.LONG);
        Results<Long> results = Results.of(sums(skewed, 2));
        CLUSTER.run(env);
        assertThat(results.byRank()).hasSize(3).containsOnly(results.byRank().get(0));
        assertThat(sum(results.byRank().get(0))).isEqualTo(5 * COUNT * (5 * COUNT + 1) / 2);
    }

    @Test
    @SuppressWarnings("deprecation")
    void behindALegacySource() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        Results<Long> results =
                Results.of(
                        sums(
                                env.fromCollection(
                                                LongStream.rangeClosed(1, COUNT).boxed().toList())
                                        .map(value -> value, Types.LONG),
                                3));
        CLUSTER.run(env);
        assertThat(sum(results.all())).isEqualTo(SUM);
    }

    @Test
    void behindRebalanceUnionAndACustomPartitioner() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(3);
        DataStream<Long> one = env.fromSequence(1, COUNT).setParallelism(1);
        Results<Long> rebalanced =
                Results.of(
                        Collectives.on(one.rebalance(), Rounds.count(7))
                                .allReduce(Ops.sum())
                                .setParallelism(4));
        Results<Long> united =
                Results.of(sums(env.fromSequence(1, 10).union(env.fromSequence(11, COUNT)), 100));
        Results<Long> placed =
                Results.of(
                        Collectives.on(
                                        one.partitionCustom(
                                                (key, size) -> (int) (key % size), value -> value),
                                        Rounds.endOfInput())
                                .barrier()
                                .setParallelism(2));
        CLUSTER.run(env);
        assertThat(rebalanced.byRank())
                .hasSize(4)
                .allMatch(results -> sum(results) == SUM && results.size() == (COUNT / 4 + 6) / 7);
        assertThat(united.byRank()).hasSize(3).allMatch(results -> sum(results) == SUM);
        assertThat(placed.byRank().get(1))
                .isEqualTo(
                        LongStream.rangeClosed(1, COUNT)
                                .filter(value -> value % 2 == 1)
                                .boxed()
                                .toList());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "collectives.link=auto",
                "collectives.link=tcp",
                "pipeline.operator-chaining.enabled=false"
            })
    void inSeriesAsSiblingsAndInADiamond(String option, @TempDir Path directory) throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        3,
                        option,
                        "execution.checkpointing.interval=30 ms",
                        "execution.checkpointing.dir=" + directory.toUri());
        DataStream<Long> input = env.fromSequence(1, COUNT);
        DataStream<Long> left = Collectives.on(sums(input, 1), Rounds.count(3)).gather(1);
        DataStream<Long> right =
                Collectives.on(input, Rounds.count(1_000))
                        .allToAll((value, size) -> (int) (value % 2));
        Results<Long> total =
                Results.of(
                        Collectives.on(sums(left.union(right), 5), Rounds.endOfInput())
                                .reduce(Ops.sum(), 2));
        CLUSTER.run(env);
        assertThat(total.byRank())
                .containsExactly(List.of(), List.of(), List.of(3 * (3 * SUM + SUM)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "collectives.link=auto",
                "collectives.link=tcp",
                "collectives.route=shuffle",
                "execution.runtime-mode=BATCH"
            })
    void twoGroupsGetEachOthersRecords(String option) throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2, option);
        DataStream<String> words =
                ScriptedSource.of(env, Types.STRING, List.of(List.of("a", "b"), List.of("c")));
        DataStream<Long> numbers =
                ScriptedSource.of(
                        env, Types.LONG, List.of(List.of(1L), List.of(), List.of(2L, 3L)));
        ConnectedCollectiveStreams.Outputs<Long, String> outputs =
                Collectives.on(words, Rounds.endOfInput())
                        .connect(Collectives.on(numbers, Rounds.endOfInput()))
                        .allGather();
        Results<Long> first = Results.of(outputs.first());
        Results<String> second = Results.of(outputs.second());
        CLUSTER.run(env);
        assertThat(first.byRank()).hasSize(2).containsOnly(List.of(1L, 2L, 3L));
        assertThat(second.byRank()).hasSize(3).containsOnly(List.of("a", "b", "c"));
    }

    @Test
    void twoGroupsShareAnInterCommunicatorAcrossSlotSharingGroups() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        DataStream<Long> workers =
                ScriptedSource.of(
                        env, Types.LONG, List.of(List.of(1L, 10L), List.of(2L, 20L), List.of(3L)));
        DataStream<Long> servers =
                ScriptedSource.of(
                                env, Types.LONG, List.of(List.of(100L, 200L, 300L), List.of(400L)))
                        .slotSharingGroup("servers");
        CollectiveFunction<Long, String> otherGroupsSum =
                (records, context, out) -> {
                    Communicator both = context.communicator();
                    long own = IterableUtils.toStream(records).mapToLong(Long::longValue).sum();
                    out.collect(
                            both.size()
                                    + "+"
                                    + both.remoteSize()
                                    + ": "
                                    + both.allReduce(own, Ops.sum())
                                    + " "
                                    + both.local().allReduce(own, Ops.sum()));
                };
        ConnectedCollectiveStreams.Outputs<String, String> outputs =
                Collectives.on(workers, Rounds.count(1))
                        .connect(Collectives.on(servers, Rounds.count(2)))
                        .process(otherGroupsSum, otherGroupsSum);
        Results<String> first = Results.of(outputs.first().returns(Types.STRING));
        Results<String> second = Results.of(outputs.second().returns(Types.STRING));
        CLUSTER.run(env);
        assertThat(first.byRank()).hasSize(3).containsOnly(List.of("3+2: 700 6", "3+2: 300 30"));
        assertThat(second.byRank()).hasSize(2).containsOnly(List.of("2+3: 6 700", "2+3: 30 300"));
    }

    /** The autoscaler and reactive mode change one vertex alone. */
    @ParameterizedTest
    @CsvSource({"2, 5", "5, 2", "3, 1", "1, 4"})
    void withTheRanksParallelismOverriddenAlone(int intakes, int ranks) throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(intakes);
        Results<Long> results =
                Results.of(
                        Collectives.on(env.fromSequence(1, COUNT), Rounds.count(3))
                                .allReduce(Ops.sum())
                                .name("sum"));
        JobGraph graph = env.getStreamGraph().getJobGraph();
        IterableUtils.toStream(graph.getVertices())
                .filter(vertex -> vertex.getName().startsWith("sum ->"))
                .findFirst()
                .orElseThrow()
                .setParallelism(ranks);
        CLUSTER.await(CLUSTER.flink().submitJob(graph).get().getJobID());
        assertThat(results.byRank()).hasSize(ranks).containsOnly(results.byRank().get(0));
        assertThat(sum(results.byRank().get(0))).isEqualTo(SUM);
    }

    @Test
    void withTheAdaptiveSchedulerShortOfSlots() throws Exception {
        try (TestCluster small =
                new TestCluster(
                        1,
                        3,
                        "jobmanager.scheduler=Adaptive",
                        "jobmanager.adaptive-scheduler.resource-stabilization-timeout=100 ms",
                        "jobmanager.adaptive-scheduler.submission.resource-stabilization-timeout=100"
                            + " ms")) {
            StreamExecutionEnvironment env = TestCluster.environment(8);
            Results<Long> results = Results.of(sums(env.fromSequence(1, COUNT), 10));
            small.run(env);
            assertThat(results.byRank())
                    .hasSizeLessThan(4)
                    .isNotEmpty()
                    .allMatch(sums -> sum(sums) == SUM);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "tcp"})
    void noPayloadCrossesAFlinkEdge(String link) throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(4, "collectives.link=" + link);
        DataStream<double[]> megabytes =
                env.fromSequence(1, 64)
                        .map(
                                value ->
                                        DoubleStream.generate(() -> value).limit(1 << 17).toArray(),
                                PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO);
        Results<Double> results =
                Results.of(
                        Collectives.on(megabytes, Rounds.count(1))
                                .allReduce(Ops.sum())
                                .map(sum -> sum[sum.length - 1], Types.DOUBLE));
        JobID job = CLUSTER.submit(env);
        CLUSTER.await(job);
        // Both edges touch the Conductor. The other tasks also count what bypasses them.
        long onEdges =
                IterableUtils.toStream(
                                CLUSTER.flink()
                                        .getExecutionGraph(job)
                                        .get()
                                        .getAllExecutionVertices())
                        .filter(task -> task.getTaskNameWithSubtaskIndex().contains("Conductor"))
                        .map(task -> task.getCurrentExecutionAttempt().getIOMetrics())
                        .mapToLong(bytes -> bytes.getNumBytesIn() + bytes.getNumBytesOut())
                        .sum();
        assertThat(results.byRank())
                .allMatch(
                        sums ->
                                sums.stream().mapToDouble(Double::doubleValue).sum()
                                        == 64 * 65 / 2);
        assertThat(onEdges)
                .as("bytes on all edges, for 64 records of 1 MiB")
                .isBetween(1L, 128L << 10);
    }

    @Test
    void aRichFunctionIsOpenedAndClosedAndHasSideOutputs() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        Shared<AtomicInteger> closed = new Shared<>(new AtomicInteger());
        SingleOutputStreamOperator<Integer> main =
                Collectives.on(env.fromSequence(1, 4), Rounds.endOfInput())
                        .process(new Rich(closed));
        Results<Integer> subtasks = Results.of(main);
        Results<String> side = Results.of(main.getSideOutput(Rich.SIDE));
        CLUSTER.run(env);
        assertThat(subtasks.all()).containsExactly(0, 1);
        assertThat(side.all()).containsExactly("rank 0", "rank 1");
        assertThat(closed.get()).hasValue(2);
    }

    private static final class Rich extends RichCollectiveFunction<Long, Integer> {
        static final OutputTag<String> SIDE = new OutputTag<>("side", Types.STRING);

        private final Shared<AtomicInteger> closed;
        private int subtask = -1;

        Rich(Shared<AtomicInteger> closed) {
            this.closed = closed;
        }

        @Override
        public void open(OpenContext context) {
            subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        }

        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<Integer> out) {
            out.collect(subtask);
            context.output(SIDE, "rank " + context.communicator().rank());
        }

        @Override
        public void close() {
            closed.get().incrementAndGet();
        }
    }
}
