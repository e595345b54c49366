package io.flinkcollectives.streaming.internal.pending;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/**
 * Windows against Flink's own assigner. A record is a list of one number, and all lists get
 * spoiled.
 */
class PendingWindowsTest {
    private static final File[] TEMPORARY = {new File(System.getProperty("java.io.tmpdir"))};

    private int merges;

    private List<Integer> join(List<Integer> left, List<Integer> right) {
        merges++;
        left.addAll(right);
        right.clear();
        return left;
    }

    /** One rank, and beside it what Flink's window operator would do. */
    private final class Trial implements AutoCloseable {
        RoundRule rule;
        final boolean folds;
        final Communicator alone;
        final HeapBudget budget;
        final NavigableMap<TimeWindow, List<Integer>> open = new TreeMap<>(DueWindows.BY_END);
        final List<Map.Entry<TimeWindow, List<Integer>>> expected = new ArrayList<>();
        final List<Map.Entry<TimeWindow, List<Integer>>> results = new ArrayList<>();
        final List<Integer> expectedLate = new ArrayList<>();
        final List<Integer> late = new ArrayList<>();
        RecordStore store;
        PendingWindows<List<Integer>, List<Integer>> pending;
        long watermark = Long.MIN_VALUE;
        int records;

        Trial(RoundRule rule, boolean folds, long heapBytes, Communicator alone) {
            this.rule = rule;
            this.folds = folds;
            this.alone = alone;
            this.budget = new HeapBudget(heapBytes);
            start();
        }

        private void start() {
            store = new RecordStore(TEMPORARY, budget);
            pending =
                    new PendingWindows<>(
                            rule,
                            new OpenRound<>(
                                    store.newLog(new ListSerializer<>(IntSerializer.INSTANCE)),
                                    folds
                                            ? RecordFold.of(
                                                    (ReduceFunction<List<Integer>>)
                                                            PendingWindowsTest.this::join)
                                            : null,
                                    false),
                            (record, stamp, marker) -> late.addAll(record));
        }

        void add(long time) throws Exception {
            int record = records++;
            pending.add(new ArrayList<>(List.of(record)), time, false);
            List<TimeWindow> windows =
                    SlidingEventTimeWindows.of(
                                    Duration.ofMillis(rule.millis()),
                                    Duration.ofMillis(rule.slide()),
                                    Duration.ofMillis(rule.offset()))
                            .assignWindows(record, time, null)
                            .stream()
                            .filter(window -> window.maxTimestamp() > watermark)
                            .toList();
            windows.forEach(
                    window -> open.computeIfAbsent(window, key -> new ArrayList<>()).add(record));
            if (windows.isEmpty() && time <= watermark) {
                expectedLate.add(record);
            }
        }

        void watermark(long time) {
            watermark = Math.max(watermark, time);
            pending.watermark(watermark);
            while (!open.isEmpty() && open.firstKey().maxTimestamp() <= watermark) {
                expected.add(open.pollFirstEntry());
            }
        }

        void run(int limit) throws IOException {
            pending.release(
                    new Cue.Run(
                            List.of(), List.of(), true, 0, 0, watermark, false, false, false, false,
                            List.of()),
                    alone);
            for (int left = limit; left > 0 && pending.dueRounds() > 0; ) {
                List<Round<List<Integer>>> batch = new ArrayList<>();
                for (int size = pending.batchSize(left); batch.size() < size; left--) {
                    batch.add(pending.take(0));
                }
                for (Round<List<Integer>> round : batch) {
                    List<Integer> all = new ArrayList<>();
                    for (List<Integer> entry : round.records()) {
                        all.addAll(entry);
                        entry.clear();
                    }
                    results.add(Map.entry(round.window(), all));
                }
                pending.forgetTaken();
            }
        }

        void restore(boolean failover) throws IOException {
            List<Segment> segments = new ArrayList<>();
            List<List<Integer>> saved = new ArrayList<>();
            PendingRounds.Position position = pending.position();
            pending.write(
                    new Segment.SegmentWriter<>() {
                        @Override
                        public void segment(Segment segment) {
                            segments.add(segment);
                        }

                        @Override
                        public void entries(Records<List<Integer>> entries) {
                            entries.forEach(entry -> saved.add(new ArrayList<>(entry)));
                        }
                    });
            store.close();
            start();
            pending.restore(position.restored(false, failover));
            RecordIterator<List<Integer>> entries = RecordIterator.of(saved.iterator());
            for (Segment segment : segments) {
                pending.restore(segment, entries);
            }
            watermark = failover ? watermark : Long.MIN_VALUE;
        }

        void finish() throws IOException {
            watermark(Long.MAX_VALUE);
            run(Integer.MAX_VALUE);
            assertThat(late).isEqualTo(expectedLate);
            assertThat(pending.bytes()).isZero();
            assertThat(store.spilledBytes()).isZero();
        }

        @Override
        public void close() {
            store.close();
        }
    }

    private static RoundRule anyRule(Random random, boolean includesEmpty) {
        int slide = 1 + random.nextInt(12);
        return new RoundRule(
                RoundRule.Type.EVENT_TIME,
                1,
                1 + random.nextInt(60),
                random.nextInt(slide),
                slide,
                includesEmpty);
    }

    private static List<String> pairs(List<Map.Entry<TimeWindow, List<Integer>>> rounds) {
        return rounds.stream()
                .flatMap(
                        round ->
                                round.getValue().stream()
                                        .map(record -> round.getKey() + " " + record))
                .sorted()
                .toList();
    }

    @Property(tries = 200, seed = "1", shrinking = ShrinkingMode.OFF)
    void windowsAndLateRecordsAreFlinksThroughBacklogsSpillsAndFailovers(
            @ForAll long seed, @ForAll boolean folds, @ForAll boolean includesEmpty)
            throws Exception {
        Random random = new Random(seed);
        LocalGroup.run(
                1,
                alone -> {
                    try (Trial trial =
                            new Trial(
                                    anyRule(random, includesEmpty),
                                    folds,
                                    random.nextBoolean() ? 1 << 30 : 1 << 14,
                                    alone)) {
                        for (long now = -100, step = 0; step < 150; step++) {
                            now += random.nextInt(20) == 0 ? 150 : random.nextInt(4);
                            trial.add(now - random.nextInt(random.nextInt(5) == 0 ? 80 : 5));
                            switch (random.nextInt(12)) {
                                case 0, 1, 2, 3 -> trial.watermark(now - 5);
                                case 4, 5, 6 -> trial.run(random.nextInt(20));
                                case 7 -> trial.restore(true);
                                default -> {}
                            }
                        }
                        trial.finish();
                        assertThat(pairs(trial.results)).isEqualTo(pairs(trial.expected));
                        List<TimeWindow> windows =
                                trial.results.stream().map(Map.Entry::getKey).toList();
                        if (includesEmpty) {
                            assertThat(windows.get(0)).isEqualTo(trial.expected.get(0).getKey());
                            for (int i = 1; i < windows.size(); i++) {
                                assertThat(windows.get(i).getEnd())
                                        .isEqualTo(
                                                windows.get(i - 1).getEnd() + trial.rule.slide());
                            }
                        } else {
                            assertThat(windows)
                                    .isEqualTo(
                                            trial.expected.stream()
                                                    .map(Map.Entry::getKey)
                                                    .toList());
                        }
                    }
                });
    }

    @Property(tries = 100, seed = "2", shrinking = ShrinkingMode.OFF)
    void aRecordIsInEachOfItsWindowsOnceThoughEventTimeBeginsAfresh(
            @ForAll long seed, @ForAll boolean folds) throws Exception {
        Random random = new Random(seed);
        LocalGroup.run(
                1,
                alone -> {
                    try (Trial trial = new Trial(anyRule(random, false), folds, 1 << 30, alone)) {
                        for (int leg = 0; leg < 4; leg++) {
                            for (long now = random.nextInt(50), step = 0;
                                    step < 30;
                                    step++, now += random.nextInt(9)) {
                                trial.add(now);
                                trial.watermark(now - 10);
                                trial.run(random.nextInt(2));
                            }
                            trial.restore(false);
                            if (random.nextBoolean()) {
                                trial.run(Integer.MAX_VALUE);
                                assertThat(new HashSet<>(pairs(trial.results)))
                                        .as("what was due")
                                        .containsAll(pairs(trial.expected));
                            }
                        }
                        trial.finish();
                        assertThat(pairs(trial.results)).isEqualTo(pairs(trial.expected));
                    }
                });
    }

    private static RoundRule includingEmpty(long size) {
        return new RoundRule(RoundRule.Type.EVENT_TIME, 1, size, 0, size, true);
    }

    @Property(tries = 200, seed = "3", shrinking = ShrinkingMode.OFF)
    void anotherSizeLeavesNoSilenceOutAndReportsNoFalseOne(@ForAll long seed) throws Exception {
        Random random = new Random(seed);
        LocalGroup.run(
                1,
                alone -> {
                    try (Trial trial = new Trial(includingEmpty(10), false, 1 << 30, alone)) {
                        long[] times = {15, 60 + random.nextInt(40), 200};
                        trial.add(times[0]);
                        trial.watermark(19);
                        trial.run(1);
                        trial.watermark(19 + random.nextInt(40));
                        trial.run(random.nextInt(4));
                        trial.rule = includingEmpty(1 + random.nextInt(70));
                        trial.restore(false);
                        trial.add(times[1]);
                        for (long now = 60; now < times[2]; now += random.nextInt(30)) {
                            trial.watermark(now);
                            trial.run(random.nextInt(3));
                            if (random.nextInt(4) == 0) {
                                trial.restore(true);
                            }
                        }
                        trial.add(times[2]);
                        trial.finish();
                        assertThat(pairs(trial.results)).isEqualTo(pairs(trial.expected));
                        long covered = 10;
                        for (Map.Entry<TimeWindow, List<Integer>> round : trial.results) {
                            TimeWindow window = round.getKey();
                            assertThat(window.getStart())
                                    .as("the start of %s", round)
                                    .isBetween(round.getValue().isEmpty() ? covered : 0, covered);
                            covered = window.getEnd();
                        }
                    }
                });
    }

    @Example
    void emptyWindowsAreRefusedBesidePendingOnesOfAnotherSize() throws Exception {
        for (long size : new long[] {4, 5, 20, 25}) {
            LocalGroup.run(
                    1,
                    alone -> {
                        try (Trial trial = new Trial(includingEmpty(10), false, 1 << 30, alone)) {
                            trial.add(37);
                            trial.rule = includingEmpty(size);
                            assertThatThrownBy(() -> trial.restore(false))
                                    .hasMessageContainingAll(
                                            "[30, 40)", "includingEmpty", "--drain");
                        }
                    });
        }
    }

    @Example
    void aSlideCostsThreeMergesAndKeepsTheOrder() throws Exception {
        LocalGroup.run(
                1,
                alone -> {
                    try (Trial trial =
                            new Trial(
                                    new RoundRule(RoundRule.Type.EVENT_TIME, 1, 60, 0, 1, false),
                                    true,
                                    1 << 30,
                                    alone)) {
                        for (int time = 0; time < 600; time++) {
                            trial.add(time);
                            trial.watermark(time);
                            trial.run(1);
                        }
                        trial.finish();
                        assertThat(trial.results).isEqualTo(trial.expected);
                        assertThat(merges).isLessThanOrEqualTo(3 * trial.results.size());
                    }
                });
    }
}
