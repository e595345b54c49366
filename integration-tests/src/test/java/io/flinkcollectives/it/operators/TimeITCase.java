package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.IterableUtils;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Watermarks, idleness, late records and rounds by the clock. */
class TimeITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(2, 2);

    private static void emit(SourceOutput<Long> out, long step) {
        if (step < 0) {
            out.emitWatermark(new org.apache.flink.api.common.eventtime.Watermark(-step));
        } else {
            out.collect(step, step);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "tcp"})
    void lateRecordsGoToTheSideOutputAndResultsCarryTheWindowsLastMillisecond(String link)
            throws Exception {
        // Records are their own timestamps; a negative step is a watermark.
        long[] steps = {3, 14, 1, -11, 5, 12, 11, -20, 13, 47, -21, 20, 22};
        StreamExecutionEnvironment env = TestCluster.environment(1, "collectives.link=" + link);
        OutputTag<Long> lateTag = new OutputTag<>("late") {};
        DataStream<Long> input =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {steps.length},
                        (rank, index, out) -> {
                            emit(out, steps[(int) index]);
                            return true;
                        });
        SingleOutputStreamOperator<String> rounds =
                Collectives.on(input, Rounds.eventTime(Duration.ofMillis(10), Duration.ofMillis(2)))
                        .sideOutputLateData(lateTag)
                        .process(
                                (records, context, out) ->
                                        out.collect(
                                                context.round()
                                                        + " "
                                                        + context.window().orElseThrow().getStart()
                                                        + " "
                                                        + IterableUtils.toStream(records).toList()),
                                Types.STRING);
        Results<String> results = Results.of(rounds);
        Results<Long> late = Results.of(rounds.getSideOutput(lateTag));
        CLUSTER.run(env);
        assertThat(results.all())
                .containsExactly(
                        "0 -8 [1]", "1 2 [3]", "2 12 [14, 12, 13]", "3 22 [22]", "4 42 [47]");
        assertThat(results.entries().get(0))
                .extracting(Results.Entry::timestamp)
                .containsExactly(1L, 11L, 21L, 31L, 51L);
        assertThat(late.all()).containsExactly(5L, 11L, 20L);
    }

    @Test
    void anIdleRankHoldsNoWindowBack() throws Exception {
        long[] steps = {1, 2, -9, 15};
        StreamExecutionEnvironment env = TestCluster.environment(2);
        DataStream<Long> input =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {9, 9},
                        (rank, index, out) -> {
                            if (rank == 1 && index == 0) {
                                out.markIdle();
                            } else if (rank == 0 && index < steps.length) {
                                emit(out, steps[(int) index]);
                            } else {
                                return false;
                            }
                            return true;
                        });
        Results<Long> sums =
                Results.of(
                        Collectives.on(input, Rounds.eventTime(Duration.ofMillis(10)))
                                .allReduce(Ops.sum()));
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(job, () -> sums.size() == 2);
        CLUSTER.cancel(job);
        assertThat(sums.byRank()).containsExactly(List.of(3L), List.of(3L));
    }

    @Test
    void anIdleCollectiveHoldsNoWindowBackDownstream() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        DataStream<Long> idle =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {2},
                        (rank, index, out) -> {
                            out.markIdle();
                            return false;
                        });
        DataStream<Long> busy =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {3},
                        (rank, index, out) -> {
                            emit(out, index == 0 ? 4 : -9);
                            return index == 0;
                        });
        DataStream<Long> both = Collectives.on(idle, Rounds.count(1)).allGather().union(busy);
        Results<Long> sums =
                Results.of(
                        both.windowAll(TumblingEventTimeWindows.of(Duration.ofMillis(10)))
                                .reduce(Long::sum));
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(job, () -> sums.size() == 1);
        CLUSTER.cancel(job);
        assertThat(sums.all()).containsExactly(4L);
    }

    static Stream<Rounds<Object>> roundsByTheClock() {
        return Stream.of(
                Rounds.count(4, Duration.ofMillis(20)),
                Rounds.processingTime(Duration.ofMillis(20)));
    }

    @ParameterizedTest
    @MethodSource("roundsByTheClock")
    void aSilentRankDoesNotStopAnUnboundedStream(Rounds<Object> rounds) throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        DataStream<Long> input =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {2_000, 1},
                        (rank, index, out) -> {
                            if (rank == 0 && index < 1_001) {
                                out.collect(index);
                            }
                            return rank == 0 && index < 1_001;
                        });
        Results<Long> gathered = Results.of(Collectives.on(input, rounds).allGather());
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(job, () -> gathered.size() == 2 * 1_001);
        CLUSTER.cancel(job);
        assertThat(gathered.byRank()).containsOnly(LongStream.range(0, 1_001).boxed().toList());
    }

    @ParameterizedTest
    @EnumSource(RoundKind.class)
    void aWindowDownstreamSeesNoLateRecord(RoundKind kind) throws Exception {
        long[] lengths = {3_000, 500, 1_700};
        StreamExecutionEnvironment env = TestCluster.environment(3);
        OutputTag<Long> lateTag = new OutputTag<>("late") {};
        DataStream<Long> input =
                ScriptedSource.add(env, Types.LONG, lengths, RoundKind.script(Kit.LONG));
        SingleOutputStreamOperator<Long> counts =
                Collectives.on(input, kind.rounds(Kit.LONG))
                        .allGather()
                        .map(record -> 1L, Types.LONG)
                        .windowAll(TumblingEventTimeWindows.of(Duration.ofMillis(7)))
                        .sideOutputLateData(lateTag)
                        .reduce(Long::sum);
        Results<Long> results = Results.of(counts);
        Results<Long> late = Results.of(counts.getSideOutput(lateTag));
        CLUSTER.run(env);
        assertThat(late.all()).isEmpty();
        assertThat(results.all().stream().mapToLong(Long::longValue).sum())
                .isEqualTo(
                        3L
                                * kind.cut(RoundKind.input(lengths)).stream()
                                        .mapToInt(round -> Operator.flat(round).size())
                                        .sum());
    }

    @Test
    void eventTimeNeedsTimestamps() {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        Collectives.on(env.fromSequence(1, 3), Rounds.eventTime(Duration.ofSeconds(1))).allGather();
        assertThatThrownBy(() -> CLUSTER.run(env))
                .hasStackTraceContaining("a record without a timestamp");
    }
}
