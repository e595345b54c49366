package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.KeyedCollectiveStream;
import io.flinkcollectives.streaming.Rounds;
import io.flinkcollectives.streaming.SideInput;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.IterableUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Restores savepoints of what format 1 could not hold: folds and totals by key, sliding panes,
 * keyed state and a side input. They are kept and written as {@link ReleasedSavepointITCase}
 * describes.
 */
class ReleasedKeysAndSidesITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 3);

    private static final String FOLDER = "keys-and-sides";
    private static final int RECORDS = 40;
    private static final int KEYS = 3;

    /** Record n has the timestamp n. The watermark had then closed the windows up to 20. */
    private static final int SAVED_AT = 25;

    private static final Duration TEN = Duration.ofMillis(10);

    private final Shared<AtomicInteger> played = new Shared<>(new AtomicInteger());
    private Results<Tuple2<Long, Long>> totals;
    private Results<Tuple2<Long, Long>> sliding;
    private Results<Tuple2<Long, Long>> paired;
    private Results<Tuple2<Long, Long>> weighted;

    private StreamExecutionEnvironment job(int parallelism, boolean pauses) {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        parallelism, "execution.checkpointing.data-inline-threshold=1 mb");
        Shared<AtomicInteger> count = played;
        DataStream<Long> input =
                ScriptedSource.add(
                                env,
                                Types.LONG,
                                new long[] {RECORDS},
                                (script, index, out) -> {
                                    if (pauses && index == SAVED_AT) {
                                        return false;
                                    }
                                    out.collect(index, index);
                                    out.emitWatermark(new Watermark(index));
                                    count.get().incrementAndGet();
                                    return true;
                                })
                        .setParallelism(1)
                        .uid("source");
        CollectiveStream<Long> tumbling = Collectives.on(input.rebalance(), Rounds.eventTime(TEN));
        totals = results("totals", byKey(tumbling).cumulative().reduce(Long::sum));
        paired = results("paired", byKey(tumbling).withAggregate(Long::sum));
        sliding =
                results(
                        "sliding",
                        byKey(
                                        Collectives.on(
                                                input.rebalance(),
                                                Rounds.sliding(TEN.multipliedBy(2), TEN)))
                                .reduce(Long::sum));

        SideInput<Long> weights = SideInput.of(env.fromData(2L, 5L).uid("weights"));
        ValueStateDescriptor<Long> sums = new ValueStateDescriptor<>("sums", Types.LONG);
        weighted =
                results(
                        "weighted",
                        Collectives.on(
                                        input.keyBy(value -> value % KEYS, Types.LONG),
                                        Rounds.eventTime(TEN))
                                .withBroadcastSet(weights)
                                .withKeyedState(Types.LONG)
                                .process(
                                        (records, context, out) -> {
                                            long weight =
                                                    IterableUtils.toStream(
                                                                    context.sideInput(weights))
                                                            .reduce(0L, Long::sum);
                                            for (long value : records) {
                                                ValueState<Long> sum =
                                                        context.keyedState(value % KEYS, sums);
                                                sum.update(
                                                        Objects.requireNonNullElse(sum.value(), 0L)
                                                                + value);
                                                out.collect(Tuple2.of(value, weight * sum.value()));
                                            }
                                        },
                                        Types.TUPLE(Types.LONG, Types.LONG)));
        return env;
    }

    private static KeyedCollectiveStream<Long, Long> byKey(CollectiveStream<Long> group) {
        return group.byKey(value -> value % KEYS, Types.LONG);
    }

    private static Results<Tuple2<Long, Long>> results(
            String uid, SingleOutputStreamOperator<Tuple2<Long, Long>> operator) {
        return Results.of(operator.uid(uid), uid + " results");
    }

    /** Returns the sum of the records with that one's key, in a range. */
    private static long sum(long like, long from, long to) {
        return LongStream.range(from, Math.min(to, RECORDS))
                .filter(value -> value % KEYS == like % KEYS)
                .sum();
    }

    private static List<Tuple2<Long, Long>> forEachKey(LongStream windowEnds, long size) {
        return windowEnds
                .boxed()
                .flatMap(
                        end ->
                                LongStream.range(0, KEYS)
                                        .mapToObj(
                                                key ->
                                                        Tuple2.of(
                                                                key,
                                                                sum(
                                                                        key,
                                                                        Math.max(0, end - size),
                                                                        end))))
                .toList();
    }

    private static List<Tuple2<Long, Long>> forEachRecordLeft(LongUnaryOperator result) {
        return LongStream.range(20, RECORDS)
                .mapToObj(value -> Tuple2.of(value, result.applyAsLong(value)))
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"2, 2", "2, 3"})
    void restoresWhole(int version, int parallelism) throws Exception {
        Path savepoint = Path.of("src/test/resources/savepoints", String.valueOf(version), FOLDER);
        CLUSTER.await(
                CLUSTER.submit(
                        job(parallelism, false), savepoint.toAbsolutePath().toUri().toString()));

        assertThat(played.get()).hasValue(RECORDS - SAVED_AT);
        assertThat(totals.all())
                .containsExactlyInAnyOrderElementsOf(forEachKey(LongStream.of(30, 40), RECORDS));
        assertThat(sliding.all())
                .containsExactlyInAnyOrderElementsOf(forEachKey(LongStream.of(30, 40, 50), 20));
        assertThat(paired.all())
                .containsExactlyInAnyOrderElementsOf(
                        forEachRecordLeft(
                                value -> sum(value, value / 10 * 10, value / 10 * 10 + 10)));
        assertThat(weighted.all())
                .containsExactlyInAnyOrderElementsOf(
                        forEachRecordLeft(value -> 7 * sum(value, 0, value + 1)));
    }

    @EnabledIfSystemProperty(named = "savepoints.write", matches = ".+")
    @Test
    void writesANewOne(@TempDir Path scratch) throws Exception {
        JobID job = CLUSTER.submit(job(2, true));
        CLUSTER.awaitWhileRunning(
                job,
                () ->
                        played.get().get() == SAVED_AT
                                && totals.size() == 2 * KEYS
                                && sliding.size() == 2 * KEYS
                                && paired.size() == 20
                                && weighted.size() == 20);
        ReleasedSavepointITCase.keep(CLUSTER.stop(job, scratch, false), FOLDER);
    }
}
