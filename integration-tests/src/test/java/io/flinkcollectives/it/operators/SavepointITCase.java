package io.flinkcollectives.it.operators;

import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Savepoints with rounds pending, of jobs that run without checkpointing. */
class SavepointITCase {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster(2, 3, TestCluster.SPREAD_TASKS);

    private static final long[] LENGTHS = {300, 90, 200, 150, 10};

    @TempDir Path directory;

    /** How far each script may play. */
    private final Shared<AtomicLongArray> limits =
            new Shared<>(new AtomicLongArray(LENGTHS.length));

    private final Shared<AtomicLongArray> played =
            new Shared<>(new AtomicLongArray(LENGTHS.length));

    private DataStream<Long> input(StreamExecutionEnvironment env) {
        Shared<AtomicLongArray> limit = limits;
        Shared<AtomicLongArray> position = played;
        return ScriptedSource.add(
                        env,
                        Types.LONG,
                        LENGTHS,
                        (script, index, out) -> {
                            if (index >= limit.get().get(script)) {
                                return false;
                            }
                            out.collect(Kit.value(script, index), RoundKind.timestamp(index));
                            position.get().set(script, index + 1);
                            return true;
                        })
                .uid("source");
    }

    /** Plays this share of every script, and stops with a savepoint unless that is all of it. */
    private String runUpTo(double share, StreamExecutionEnvironment env, String from)
            throws Exception {
        IntStream.range(0, LENGTHS.length)
                .forEach(script -> limits.get().set(script, (long) (LENGTHS[script] * share)));
        JobID job = CLUSTER.submit(env, from);
        if (share == 1) {
            CLUSTER.await(job);
            return null;
        }
        CLUSTER.awaitWhileRunning(
                job, () -> played.get().toString().equals(limits.get().toString()));
        return CLUSTER.stop(job, directory, false);
    }

    @ParameterizedTest
    @EnumSource(RoundKind.class)
    void from3To2To5RanksNoRecordIsLostOrCountedTwice(RoundKind kind) throws Exception {
        List<Long> gathered = new ArrayList<>();
        List<Long> broadcast = new ArrayList<>();
        Results<Long> sums = null;
        Results<Long> counts = null;
        String savepoint = null;
        int[] parallelisms = {3, 2, 5};
        for (int phase = 0; phase < 3; phase++) {
            StreamExecutionEnvironment env = TestCluster.environment(parallelisms[phase]);
            DataStream<Long> input = input(env);
            CollectiveStream<Long> stream = Collectives.on(input, kind.rounds(Kit.LONG));
            Results<Long> all = Results.of(stream.allGather().uid("gather"), "all");

            Results<Long> roots =
                    Results.of(
                            Collectives.on(
                                            input.partitionCustom(
                                                    (value, size) ->
                                                            value.intValue() / 1_000_000 == 1
                                                                    ? 1
                                                                    : 0,
                                                    value -> value),
                                            kind.rounds(Kit.LONG))
                                    .broadcast(1)
                                    .uid("broadcast"),
                            "roots");
            sums = Results.of(stream.cumulative().allReduce(Ops.sum()).uid("sum"), "sums");
            counts =
                    Results.of(
                            stream.process(SavepointITCase::countAll, Types.LONG).uid("count"),
                            "counts");
            savepoint = runUpTo((phase + 1) / 3.0, env, savepoint);
            assertThat(all.byRank()).hasSize(parallelisms[phase]).containsOnly(all.byRank().get(0));
            gathered.addAll(all.byRank().get(0));
            broadcast.addAll(roots.byRank().get(0));
        }
        List<Long> expected =
                Operator.flat(
                        kind.cut(RoundKind.input(LENGTHS)).stream().map(Operator::flat).toList());
        assertThat(gathered).containsExactlyInAnyOrderElementsOf(expected);
        assertThat(broadcast)
                .isEqualTo(
                        Operator.flat(
                                kind.cut(RoundKind.input(LENGTHS)).stream()
                                        .map(round -> round.get(1))
                                        .toList()));
        assertThat(sums.byRank())
                .allMatch(
                        each ->
                                each.get(each.size() - 1)
                                        == expected.stream().mapToLong(Long::longValue).sum());
        assertThat(counts.byRank()).allMatch(each -> each.get(each.size() - 1) == expected.size());
    }

    private static void countAll(Iterable<Long> records, RoundContext context, Collector<Long> out)
            throws IOException {
        ValueState<Long> count =
                context.groupState(new ValueStateDescriptor<>("count", Types.LONG));
        count.update(
                Objects.requireNonNullElse(count.value(), 0L)
                        + context.communicator().allReduce(context.recordCount(), Ops.sum()));
        out.collect(count.value());
    }

    @Test
    void theShuffleRouteRescalesItsPendingRecords() throws Exception {
        String savepoint = null;
        Results<Long> all = null;
        for (int phase = 0; phase < 3; phase++) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(
                            new int[] {3, 2, 5}[phase], "collectives.route=shuffle");
            all =
                    Results.of(
                            Collectives.on(input(env), Rounds.endOfInput()).gather(1).uid("gather"),
                            "all");
            savepoint = runUpTo((phase + 1) / 3.0, env, savepoint);
        }
        assertThat(all.byRank().get(1))
                .containsExactlyInAnyOrderElementsOf(Operator.flat(RoundKind.input(LENGTHS)));
    }

    @Test
    void rankStateRefusesAnotherParallelismAndLosesNothing() throws Exception {
        List<Results<Long>> results = new ArrayList<>();
        Function<Integer, StreamExecutionEnvironment> build =
                parallelism -> {
                    StreamExecutionEnvironment env = TestCluster.environment(parallelism);
                    results.add(
                            Results.of(
                                    ((SingleOutputStreamOperator<Long>)
                                                    Operator.PROCESS.build(
                                                            Collectives.on(
                                                                    input(env), Rounds.count(3)),
                                                            Kit.LONG,
                                                            parallelism,
                                                            () -> {}))
                                            .uid("process"),
                                    "results"));
                    return env;
                };
        String savepoint = runUpTo(0.7, build.apply(5), null);
        assertThatThrownBy(() -> runUpTo(1, build.apply(4), savepoint))
                .hasStackTraceContaining("rankState [count] of 5 ranks");
        runUpTo(1, build.apply(5), savepoint);
        assertThat(
                        IntStream.range(0, 5)
                                .mapToObj(
                                        rank ->
                                                Operator.flat(
                                                        List.of(
                                                                results.get(0).byRank().get(rank),
                                                                results.get(2).byRank().get(rank))))
                                .toList())
                .isEqualTo(
                        Operator.PROCESS.expect(
                                RoundKind.COUNT_3.cut(RoundKind.input(LENGTHS)), 5));
    }

    /** Without checkpointing Flink does not align barriers, and here records flow at full speed. */
    @RepeatedTest(3)
    void aSavepointOfARunningJobWithoutCheckpointingIsExact() throws Exception {
        Shared<AtomicLong> end = new Shared<>(new AtomicLong(Long.MAX_VALUE));
        Shared<AtomicLong> latest = new Shared<>(new AtomicLong());
        List<Results<Long>> results = new ArrayList<>();
        Supplier<StreamExecutionEnvironment> build =
                () -> {
                    StreamExecutionEnvironment env = TestCluster.environment(3);
                    long length = end.get().get();
                    DataStream<Long> input =
                            ScriptedSource.add(
                                            env,
                                            Types.LONG,
                                            new long[] {length, length, length},
                                            (rank, index, out) -> {
                                                out.collect(index);
                                                latest.get().accumulateAndGet(index, Math::max);
                                                return true;
                                            })
                                    .uid("source");
                    results.add(
                            Results.of(
                                    Collectives.on(input, Rounds.count(1))
                                            .process(
                                                    (Iterable<Long> records,
                                                            RoundContext context,
                                                            Collector<Long> out) -> {
                                                        checkState(
                                                                records.iterator().next()
                                                                        == context.round(),
                                                                "A round has another round's"
                                                                        + " record");
                                                        if (context.round() == length - 1) {
                                                            out.collect(context.round());
                                                        }
                                                    },
                                                    Types.LONG)
                                            .uid("check"),
                                    "results"));
                    return env;
                };
        JobID job = CLUSTER.submit(build.get());
        CLUSTER.awaitAllTasksRunning(job);
        CLUSTER.awaitWhileRunning(job, () -> latest.get().get() > 20_000);
        String savepoint =
                CLUSTER.flink()
                        .triggerSavepoint(
                                job,
                                directory.toUri().toString(),
                                false,
                                SavepointFormatType.CANONICAL)
                        .get();
        end.get().set(latest.get().get() + 100);
        CLUSTER.cancel(job);
        CLUSTER.await(CLUSTER.submit(build.get(), savepoint));
        assertThat(results.get(1).all()).hasSize(3).containsOnly(end.get().get() - 1);
    }
}
