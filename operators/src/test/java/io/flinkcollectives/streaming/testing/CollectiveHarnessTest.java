package io.flinkcollectives.streaming.testing;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RichCollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.testing.OneThreadAtATime;
import java.io.IOException;
import java.io.NotSerializableException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class CollectiveHarnessTest {
    private static final ValueStateDescriptor<Long> TOTAL =
            new ValueStateDescriptor<>("total", Types.LONG);
    private static final ValueStateDescriptor<Long> OWN =
            new ValueStateDescriptor<>("own", Types.LONG);
    private static final OutputTag<String> NOTES = new OutputTag<>("notes", Types.STRING);
    private static final List<String> EVENTS = new CopyOnWriteArrayList<>();

    /** Emits the running total of all ranks, and refuses a negative record. */
    private static class RunningTotal extends RichCollectiveFunction<Long, Long> {
        private int roundsOfThisCopy;

        @Override
        public void open(OpenContext context) {
            TaskInfo task = getRuntimeContext().getTaskInfo();
            EVENTS.add(
                    "open "
                            + task.getIndexOfThisSubtask()
                            + "/"
                            + task.getNumberOfParallelSubtasks());
        }

        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<Long> out)
                throws IOException {
            long own = 0;
            for (long record : records) {
                checkArgument(record >= 0, "negative record");
                own += record;
            }
            ValueState<Long> total = context.groupState(TOTAL);
            total.update(
                    Objects.requireNonNullElse(total.value(), 0L)
                            + context.communicator().allReduce(own, Ops.sum()));
            out.collect(total.value());
            context.output(NOTES, context.round() + ":" + roundsOfThisCopy++);
        }

        @Override
        public void close() {
            EVENTS.add("close");
        }
    }

    private static CollectiveHarness<Long, Long> harness(
            int size, CollectiveFunction<Long, Long> function) throws IOException {
        return CollectiveHarness.process(size, function, Types.LONG, Types.LONG);
    }

    @ParameterizedTest
    @EnumSource(CollectiveOptions.LinkMode.class)
    void runsARichFunctionWithStateAndSideOutputs(CollectiveOptions.LinkMode link)
            throws Exception {
        EVENTS.clear();
        try (var harness =
                harness(2, new RunningTotal())
                        .withOptions(new Configuration().set(CollectiveOptions.LINK, link))) {
            assertThat(harness.round(List.of(List.of(1L, 2L), List.of())).byRank())
                    .containsExactly(List.of(3L), List.of(3L));
            RoundOutput<Long> second = harness.round(List.of(List.of(10L), List.of(20L)));
            assertThat(second.all()).containsExactly(33L, 33L);
            assertThat(second.sideOutput(NOTES)).containsExactly(List.of("1:1"), List.of("1:1"));
            assertThat(harness.groupState(TOTAL)).containsExactly(33L, 33L);
            assertThat(harness.rankState(OWN)).containsExactly(null, null);
        }
        assertThat(EVENTS).containsExactlyInAnyOrder("open 0/2", "open 1/2", "close", "close");
    }

    @Test
    void ranksShareNoSerializerAndNoRecord() throws Exception {
        TypeInformation<long[]> type = OneThreadAtATime.of(TypeInformation.of(long[].class));
        OutputTag<long[]> side = new OutputTag<>("side", type);
        CollectiveFunction<long[], long[]> echo =
                (records, context, out) -> {
                    for (long[] record : records) {
                        out.collect(record);
                        context.output(side, record);
                    }
                };
        List<List<long[]>> oneForAll =
                Collections.nCopies(4, Collections.nCopies(200, new long[] {7}));
        try (var harness = CollectiveHarness.process(4, echo, type, type)) {
            assertThat(harness.round(oneForAll).byRank())
                    .usingRecursiveComparison()
                    .isEqualTo(oneForAll);
        }
    }

    @Test
    void throwsTheFirstCauseAndRestoresOnMoreRanks() throws Exception {
        try (var harness = harness(2, new RunningTotal())) {
            harness.round(List.of(List.of(1L), List.of(2L)));
            CollectiveHarness.Checkpoint checkpoint = harness.checkpoint();
            harness.round(List.of(List.of(100L), List.of()));
            assertThatThrownBy(() -> harness.round(List.of(List.of(), List.of(-1L))))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessage("negative record");
            assertThatThrownBy(harness::checkpoint).hasMessageContaining("has failed");
            harness.restore(checkpoint, 3);
            RoundOutput<Long> output = harness.round(List.of(List.of(), List.of(), List.of(4L)));
            assertThat(output.all()).containsExactly(7L, 7L, 7L);
            assertThat(output.sideOutput(NOTES)).containsOnly(List.of("1:0"));
        }
    }

    @Test
    void rankStateReturnsToItsRankAndRefusesRescaling() throws Exception {
        try (var harness =
                harness(
                        2,
                        (records, context, out) ->
                                context.rankState(OWN).update(context.recordCount()))) {
            harness.round(List.of(List.of(), List.of(5L, 5L)));
            CollectiveHarness.Checkpoint checkpoint = harness.checkpoint();
            harness.round(List.of(List.of(5L), List.of()));
            harness.restore(checkpoint, 1);
            assertThatThrownBy(() -> harness.round(List.of(List.of())))
                    .hasMessageContaining("[own]");
            harness.restore(checkpoint);
            assertThat(harness.rankState(OWN)).containsExactly(0L, 2L);
        }
    }

    @Test
    void aSkippedCallIsAnErrorAndNotAHang() throws Exception {
        CollectiveFunction<Long, Long> skipsWhenEmpty =
                (records, context, out) ->
                        records.forEach(
                                record ->
                                        out.collect(
                                                context.communicator()
                                                        .allReduce(record, Ops.sum())));
        try (var harness = harness(2, skipsWhenEmpty)) {
            assertThatThrownBy(() -> harness.round(List.of(List.of(1L), List.of())))
                    .isInstanceOf(CollectiveException.class)
                    .hasMessageContaining("allReduce");
        }
    }

    @Test
    void throwsWhatOpenThrowsOnOneRank() throws Exception {
        RunningTotal failing =
                new RunningTotal() {
                    @Override
                    public void open(OpenContext context) {
                        checkState(
                                getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0,
                                "no model file");
                    }
                };
        try (var harness = harness(2, failing)) {
            assertThatThrownBy(() -> harness.round(List.of(List.of(), List.of())))
                    .hasMessage("no model file");
        }
    }

    @Test
    void keepsASplitCommunicatorAndCopiesRecordsAndResults() throws Exception {
        CollectiveFunction<long[], long[]> sumsHalves =
                new CollectiveFunction<>() {
                    private transient Communicator half;

                    @Override
                    public void process(
                            Iterable<long[]> records, RoundContext context, Collector<long[]> out) {
                        half =
                                half == null
                                        ? context.communicator()
                                                .split(context.communicator().rank() / 2, 0)
                                        : half;
                        long[] record = records.iterator().next();
                        half.allReduce(Buffer.of(record), Buffer.of(record), Ops.sum());
                        out.collect(record);
                        record[0] = context.window().orElseThrow().getStart();
                        out.collect(record);
                    }
                };
        TypeInformation<long[]> type = TypeInformation.of(long[].class);
        List<List<long[]>> ones = Collections.nCopies(3, List.of(new long[] {1}));
        try (var harness = CollectiveHarness.process(3, sumsHalves, type, type)) {
            for (long start : new long[] {50, 60}) {
                assertThat(harness.round(ones, new TimeWindow(start, start + 10)).all())
                        .extracting(result -> result[0])
                        .containsExactly(2L, start, 2L, start, 1L, start);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"100, 1024", "3, 8", "0, 1"})
    void iteratesUntilAllRanksHaveConverged(int maxSteps, long expected) throws Exception {
        IterationFunction<Long, Long, Long> doubling =
                new IterationFunction<>() {
                    @Override
                    public Long initialize(Iterable<Long> records, RoundContext context) {
                        return records.iterator().next();
                    }

                    @Override
                    public Long step(Long state, Iterable<Long> records, RoundContext context) {
                        return 2 * state;
                    }

                    @Override
                    public boolean isConverged(Long state) {
                        return state >= 1000;
                    }

                    @Override
                    public void finish(
                            Long state,
                            Iterable<Long> records,
                            RoundContext context,
                            Collector<Long> out) {
                        out.collect(state);
                    }
                };
        try (var harness =
                CollectiveHarness.iterate(
                        2, maxSteps, doubling, Types.LONG, Types.LONG, Types.LONG)) {
            assertThat(harness.round(List.of(List.of(1L), List.of(500L))).all())
                    .containsExactly(expected, 500 * expected);
        }
    }

    @Test
    void refusesBadArguments() throws Exception {
        Object handle = new Object();
        assertThatThrownBy(
                        () ->
                                harness(
                                        1,
                                        (records, context, out) ->
                                                out.collect((long) handle.hashCode())))
                .isInstanceOf(NotSerializableException.class);
        assertThatThrownBy(() -> harness(0, new RunningTotal())).hasMessageContaining("size");
        try (var harness = harness(2, new RunningTotal())) {
            assertThatThrownBy(() -> harness.round(List.of(List.of())))
                    .hasMessageContaining("1 lists of records for 2 ranks");
        }
    }
}
