package io.flinkcollectives.streaming.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import java.util.Collections;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;

/** Side inputs, time and the end of the input, in the harness. */
class HarnessInputsTest {
    private static final SideInput<String> NEWS = CollectiveHarness.sideInput(Types.STRING);
    private static final SideInput<String> TABLE = CollectiveHarness.sideInput(Types.STRING);

    private static String seen(RoundContext context) {
        return String.join("", context.sideInput(NEWS))
                + "|"
                + String.join("", context.sideInput(TABLE));
    }

    private static final class Report implements CollectiveFunction<Long, String> {
        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<String> out) {
            out.collect(seen(context));
        }

        @Override
        public void endInput(RoundContext context, Collector<String> out) {
            out.collect(seen(context) + context.communicator().allReduce(1, Ops.sum()));
        }
    }

    private static final class Loop implements IterationFunction<Long, String, String> {
        @Override
        public String initialize(Iterable<Long> records, RoundContext context) {
            return "";
        }

        @Override
        public String step(String state, Iterable<Long> records, RoundContext context) {
            return state + seen(context) + " ";
        }

        @Override
        public boolean isConverged(String state) {
            return false;
        }

        @Override
        public void finish(
                String state, Iterable<Long> records, RoundContext context, Collector<String> out) {
            for (Timestamped<Long> record : context.timestamped(records)) {
                context.setTimestamp(record.timestamp());
                out.collect(state);
            }
        }
    }

    private static List<List<Long>> empty(int ranks) {
        return Collections.nCopies(ranks, List.of());
    }

    @Test
    void roundsSeeWhatIsNewAndAllOfASetAndTheEndComesOnce() throws Exception {
        try (var harness = CollectiveHarness.process(2, new Report(), Types.LONG, Types.STRING)) {
            harness.withBroadcast(NEWS).withBroadcastSet(TABLE);
            harness.broadcast(TABLE, List.of("x", "y")).broadcast(NEWS, List.of("a", "b"));
            assertThat(harness.round(empty(2)).all()).containsExactly("ab|xy", "ab|xy");
            assertThatThrownBy(() -> harness.broadcast(TABLE, List.of("z")))
                    .hasMessageContaining("before the first round");
            harness.broadcast(NEWS, List.of("c")).restore(harness.checkpoint(), 3);
            assertThat(harness.round(empty(3)).all()).containsExactly("c|xy", "c|xy", "c|xy");
            harness.broadcast(NEWS, List.of("d"));
            assertThat(harness.endInput().all()).containsExactly("d|xy3", "d|xy3", "d|xy3");
            harness.restore(harness.checkpoint(), 1);
            assertThat(harness.endInput().all()).isEmpty();
        }
    }

    @Test
    void aLoopKeepsItsSideRecordsAndTimestampsThroughRescaling() throws Exception {
        try (var harness =
                CollectiveHarness.iterate(
                        2, 2, new Loop(), Types.LONG, Types.STRING, Types.STRING)) {
            harness.withBroadcast(NEWS).withBroadcastSet(TABLE).keepingTimestamps();
            harness.broadcast(NEWS, List.of("a")).pauseAt(1);
            harness.timestampedRound(
                    List.of(List.of(new Timestamped<>(1L, 7)), List.of(new Timestamped<>(2L, 5))));
            harness.broadcast(NEWS, List.of("b")).restore(harness.checkpoint(), 1);
            assertThat(harness.resume().timestampedByRank().get(0))
                    .containsExactly(
                            new Timestamped<>("a| a| ", 7), new Timestamped<>("a| a| ", 5));
            assertThat(harness.round(List.of(List.of(1L))).all()).containsExactly("b| b| ");
        }
    }

    @Test
    void aFunctionReadsTheWatermarkAndASideRecordsTimestamp() throws Exception {
        CollectiveFunction<Long, Long> function =
                (records, context, out) -> {
                    out.collect(context.watermark());
                    context.timestamped(context.sideInput(NEWS))
                            .forEach(record -> out.collect(record.timestamp()));
                };
        try (var harness = CollectiveHarness.process(1, function, Types.LONG, Types.LONG)) {
            harness.withBroadcast(NEWS).watermark(4);
            harness.broadcastTimestamped(NEWS, List.of(new Timestamped<>("a", 3)));
            assertThat(
                            harness.timestampedRound(List.of(List.of(new Timestamped<>(1L, 9))))
                                    .timestampedByRank()
                                    .get(0))
                    .containsExactly(new Timestamped<>(4L, 9), new Timestamped<>(3L, 9));
        }
    }

    @Test
    void aWindowIsClosedByItsWatermarkAndNoRoundFollowsTheEnd() throws Exception {
        CollectiveFunction<Long, Long> function =
                (records, context, out) -> out.collect(context.watermark());
        try (var harness = CollectiveHarness.process(1, function, Types.LONG, Types.LONG)) {
            assertThat(harness.round(empty(1), new TimeWindow(0, 10)).all()).containsExactly(9L);
            assertThat(harness.watermark(25).round(empty(1), new TimeWindow(10, 20)).all())
                    .containsExactly(25L);
            harness.endInput();
            assertThatThrownBy(() -> harness.round(empty(1))).hasMessageContaining("has ended");
            harness.restore(harness.checkpoint());
            assertThat(harness.round(empty(1)).all()).containsExactly(Long.MIN_VALUE);
        }
    }

    @Test
    void aMissingCallIsNamed() throws Exception {
        assertRefused((records, context, out) -> context.sideInput(NEWS), "withBroadcast");
        assertRefused((records, context, out) -> context.setTimestamp(1), "keepingTimestamps");
        assertRefused(
                (records, context, out) -> context.timestamped(List.of(1)).forEach(record -> {}),
                "Only a round's records");
    }

    @Test
    void aCheckpointWithOtherSideInputsIsRefused() throws Exception {
        try (var before = CollectiveHarness.process(1, new Report(), Types.LONG, Types.STRING);
                var after = CollectiveHarness.process(1, new Report(), Types.LONG, Types.STRING)) {
            before.withBroadcast(NEWS).withBroadcastSet(TABLE).broadcast(TABLE, List.of("x"));
            after.withBroadcastSet(TABLE).withBroadcast(NEWS);
            assertThatThrownBy(() -> after.restore(before.checkpoint()))
                    .hasMessageContaining("side input #0 from withBroadcast,");
        }
    }

    private static void assertRefused(CollectiveFunction<Long, Long> function, String message)
            throws Exception {
        try (var harness = CollectiveHarness.process(1, function, Types.LONG, Types.LONG)) {
            assertThatThrownBy(() -> harness.round(empty(1))).hasMessageContaining(message);
        }
    }
}
