package io.flinkcollectives.streaming.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.Collector;
import org.apache.flink.util.IterableUtils;
import org.junit.jupiter.api.Test;

/** Rank state, loops and keyed state at another parallelism. */
class RescalingTest {
    private static final ValueStateDescriptor<String> OWN =
            new ValueStateDescriptor<>("own", Types.STRING);
    private static final ValueStateDescriptor<Long> SUM =
            new ValueStateDescriptor<>("sum", Types.LONG);

    private static CollectiveHarness<Long, String> harness(
            int size, CollectiveFunction<Long, String> function) throws IOException {
        return CollectiveHarness.process(size, function, Types.LONG, Types.STRING);
    }

    private static List<List<Long>> none(int size) {
        return Collections.nCopies(size, List.of());
    }

    /** In round 0 each rank notes its number. */
    private static void note(Iterable<Long> records, RoundContext context, Collector<String> out)
            throws IOException {
        if (context.round() == 0) {
            context.rankState(OWN).update("<" + context.communicator().rank() + ">");
        }
    }

    @Property(tries = 40, seed = "14")
    void valuesMeetInRankOrderAfterAnyRescalingsInWhichTheyWereNotUsed(
            @ForAll @IntRange(min = 1, max = 6) int first,
            @ForAll @Size(min = 1, max = 3) List<@IntRange(min = 1, max = 6) Integer> sizes)
            throws Exception {
        try (var harness = harness(first, RescalingTest::note)) {
            harness.round(none(first));
            for (int size : sizes) {
                harness.restore(harness.checkpoint(), size);
                harness.round(none(size));
            }
            int last = sizes.get(sizes.size() - 1);
            String[] expected = new String[last];
            for (int rank = 0; rank < first; rank++) {
                int heir = rank * last / first;
                expected[heir] = Objects.requireNonNullElse(expected[heir], "") + "<" + rank + ">";
            }
            assertThat(
                            last == first
                                    ? harness.rankState(OWN)
                                    : harness.rankState(OWN, String::concat))
                    .containsExactly(expected);
        }
    }

    @Test
    void aRankThatGetsNoValueAlsoRefusesWithoutAMerge() throws Exception {
        try (var harness =
                harness(
                        1,
                        (records, context, out) -> {
                            if (context.communicator().rank() == context.round()) {
                                context.rankState(OWN).update("x");
                            }
                        })) {
            harness.round(none(1));
            harness.restore(harness.checkpoint(), 2);
            assertThatThrownBy(() -> harness.round(none(2)))
                    .hasMessageContainingAll("[own] of 1 ranks", "rankState(descriptor, merge)");
        }
    }

    /** Adds its packed records to its own sum in every step. */
    private static class Sums implements IterationFunction<Long, Long, String> {
        private transient long packed;
        transient String calls;

        @Override
        public void prepare(Iterable<Long> records, RoundContext context) {
            calls = Objects.requireNonNullElse(calls, "") + "prepare" + context.step();
            packed = IterableUtils.toStream(records).mapToLong(Long::longValue).sum();
        }

        @Override
        public Long initialize(Iterable<Long> records, RoundContext context) {
            calls += " initialize";
            return 0L;
        }

        @Override
        public Long step(Long sum, Iterable<Long> records, RoundContext context) {
            calls += " " + context.step();
            return sum + packed;
        }

        @Override
        public boolean isConverged(Long sum) {
            return false;
        }

        @Override
        public void finish(
                Long sum, Iterable<Long> records, RoundContext context, Collector<String> out) {
            out.collect(calls + " = " + context.communicator().allReduce(sum, Ops.sum()));
            calls = "";
        }
    }

    private static final class RescalingSums extends Sums {
        @Override
        public Long rescale(List<Long> old, Iterable<Long> records, RoundContext context) {
            calls += " rescale" + old;
            return old.stream().mapToLong(Long::longValue).sum();
        }
    }

    /** Runs two of three steps, and the last at each of the sizes in turn. */
    private static List<String> loop(Sums function, List<List<Long>> records, int... sizes)
            throws Exception {
        try (var harness =
                CollectiveHarness.iterate(
                        records.size(), 3, function, Types.LONG, Types.LONG, Types.STRING)) {
            assertThat(harness.pauseAt(2).round(records).all()).isEmpty();
            for (int size : sizes) {
                harness.restore(harness.checkpoint(), size);
            }
            return harness.resume().all();
        }
    }

    @Test
    void prepareRunsOnceARoundAndAfterEveryRestore() throws Exception {
        List<List<Long>> records = List.of(List.of(1L), List.of(2L));
        assertThat(loop(new Sums(), records)).containsOnly("prepare0 initialize 0 1 2 = 9");
        assertThat(loop(new Sums(), records, 2)).containsOnly("prepare2 2 = 9");
        try (var harness =
                CollectiveHarness.iterate(2, 1, new Sums(), Types.LONG, Types.LONG, Types.STRING)) {
            harness.round(records);
            assertThat(harness.round(List.of(List.of(5L), List.of())).all())
                    .containsOnly("prepare0 initialize 0 = 5");
        }
    }

    @Test
    void rescaleGetsTheStatesThatFellToItsRank() throws Exception {
        List<List<Long>> records = List.of(List.of(1L), List.of(2L), List.of(3L));
        assertThat(loop(new RescalingSums(), records, 2))
                .containsExactly("prepare2 rescale[2, 4] 2 = 18", "prepare2 rescale[6] 2 = 18");
        assertThat(loop(new RescalingSums(), records, 1, 4))
                .containsExactly(
                        "prepare2 rescale[2] 2 = 18",
                        "prepare2 rescale[4] 2 = 18",
                        "prepare2 rescale[6] 2 = 18",
                        "prepare2 rescale[] 2 = 18");
        assertThatThrownBy(() -> loop(new Sums(), records, 2))
                .hasMessageContainingAll("override rescale", "Sums");
        assertThat(loop(new Sums(), records, 2, 3)).containsOnly("prepare2 2 = 18");
    }

    @Test
    void anEqualStateGoesToAllRanksButOneRanksOnlyIfTheFunctionHasNoRescale() throws Exception {
        assertThat(loop(new RescalingSums(), List.of(List.of(1L), List.of(1L)), 3))
                .containsOnly("prepare2 2 = 8");
        assertThat(loop(new Sums(), List.of(List.of(1L)), 2)).containsOnly("prepare2 2 = 5");
        assertThat(loop(new RescalingSums(), List.of(List.of(1L)), 2))
                .containsExactly("prepare2 rescale[2] 2 = 3", "prepare2 rescale[] 2 = 3");
    }

    private static List<List<Long>> byKey(CollectiveHarness<?, ?> harness, int size, long keys) {
        return IntStream.range(0, size)
                .mapToObj(
                        rank ->
                                LongStream.range(0, keys)
                                        .boxed()
                                        .filter(key -> harness.rankOf(key) == rank)
                                        .toList())
                .toList();
    }

    private static void addKeys(Iterable<Long> records, RoundContext context, Collector<String> out)
            throws IOException {
        List<ValueState<Long>> sums = new ArrayList<>();
        records.forEach(key -> sums.add(context.keyedState(key, SUM)));
        Iterator<Long> keys = records.iterator();
        for (ValueState<Long> sum : sums) {
            sum.update(Objects.requireNonNullElse(sum.value(), 0L) + keys.next());
        }
    }

    @Test
    void keyedStateFollowsItsKeys() throws Exception {
        try (var harness = harness(3, RescalingTest::addKeys).withKeyedState(Types.LONG)) {
            for (int size : new int[] {2, 5, 1}) {
                harness.restore(harness.checkpoint(), size);
                harness.round(byKey(harness, size, 200));
            }
            assertThat(harness.<Long, Long>keyedState(SUM))
                    .hasSize(200)
                    .allSatisfy((key, sum) -> assertThat(sum).isEqualTo(3 * key));
        }
    }

    @Test
    void keyedStateExpiresAndAnExpiredListClearsOnlyItself() throws Exception {
        ListStateDescriptor<Long> rounds = new ListStateDescriptor<>("rounds", Types.LONG);
        rounds.enableTimeToLive(
                StateTtlConfig.newBuilder(Duration.ofMillis(10))
                        .disableCleanupInBackground()
                        .build());
        try (var harness =
                harness(
                                1,
                                (records, context, out) -> {
                                    for (long key : records) {
                                        context.keyedState(key, rounds).add(context.round());
                                    }
                                    Map<Long, Iterable<Long>> all = new TreeMap<>();
                                    context.forEachKey(
                                            rounds,
                                            (Long key, ListState<Long> list) ->
                                                    all.put(key, list.get()));
                                    all.forEach(
                                            (key, list) ->
                                                    out.collect(
                                                            key
                                                                    + ":"
                                                                    + IterableUtils.toStream(list)
                                                                            .toList()));
                                })
                        .withKeyedState(Types.LONG)) {
            harness.round(List.of(LongStream.range(0, 4).boxed().toList()));
            harness.setStateTtlProcessingTime(10);
            assertThat(harness.round(List.of(List.of(1L, 2L, 3L))).all())
                    .containsExactly("0:[]", "1:[1]", "2:[1]", "3:[1]");
            assertThat(harness.round(none(1)).all()).containsExactly("1:[1]", "2:[1]", "3:[1]");
        }
    }

    @Test
    void misusedKeyedStateNamesTheCause() throws Exception {
        try (var foreign = harness(2, RescalingTest::addKeys).withKeyedState(Types.LONG);
                var mistyped = harness(1, RescalingTest::addKeys).withKeyedState(Types.INT);
                var undeclared = harness(1, RescalingTest::addKeys)) {
            assertThatThrownBy(() -> foreign.round(List.of(List.of(7L), List.of(7L))))
                    .hasMessageContaining("The key 7 belongs to rank " + foreign.rankOf(7L));
            assertThatThrownBy(() -> mistyped.round(List.of(List.of(7L))))
                    .hasMessageContaining("is a java.lang.Long, but withKeyedState has Integer");
            assertThatThrownBy(() -> undeclared.round(List.of(List.of(7L))))
                    .hasMessageContaining("needs withKeyedState");
        }
    }
}
