package io.flinkcollectives.streaming.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.SideInput;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;

/** A restore with other side inputs is right or refused. */
class ChangedSideInputsTest {
    private static final List<List<Long>> EMPTY = List.of(List.of());

    private final StreamExecutionEnvironment env = new StreamExecutionEnvironment();

    private record Loop(List<SideInput<String>> sides)
            implements IterationFunction<Long, String, String> {
        @Override
        public String initialize(Iterable<Long> records, RoundContext context) {
            return "";
        }

        @Override
        public String step(String state, Iterable<Long> records, RoundContext context) {
            return state;
        }

        @Override
        public boolean isConverged(String state) {
            return false;
        }

        @Override
        public void finish(
                String state, Iterable<Long> records, RoundContext context, Collector<String> out) {
            sides.forEach(side -> out.collect(String.join("", context.sideInput(side))));
        }
    }

    private SideInput<String> side(String uid) {
        return SideInput.of(env.fromData("").uid(uid).map(value -> value).rebalance());
    }

    private static CollectiveHarness<Long, String> harness(List<SideInput<String>> sets)
            throws Exception {
        var harness =
                CollectiveHarness.iterate(
                        1, 2, new Loop(sets), Types.LONG, Types.STRING, Types.STRING);
        sets.forEach(harness::withBroadcastSet);
        return harness;
    }

    /** Each old set holds its place among them. Returns what the new ones hold. */
    private static List<String> change(
            List<SideInput<String>> from, List<SideInput<String>> to, boolean inLoop)
            throws Exception {
        try (var before = harness(from);
                var after = harness(to)) {
            for (SideInput<String> set : from) {
                before.broadcast(set, List.of("" + from.indexOf(set)));
            }
            if (inLoop) {
                before.pauseAt(1).round(EMPTY);
            }
            after.restore(before.checkpoint());
            return (inLoop ? after.resume() : after.round(EMPTY)).all();
        }
    }

    @Test
    void setsAreKnownByUidOrName() throws Exception {
        assertThat(
                        change(
                                List.of(side("a"), side("b"), side("c")),
                                List.of(side("c"), side("d"), side("b").named("b")),
                                false))
                .containsExactly("2", "", "1");
        assertThat(
                        change(
                                List.of(side("a").named("x"), side("a").named("y")),
                                List.of(side("a").named("y"), side("a").named("x")),
                                true))
                .containsExactly("1", "0");
    }

    @Test
    void sideOutputsOfOneOperatorAreToldApart() throws Exception {
        var source = env.fromData("").uid("a");
        var x = SideInput.of(source.getSideOutput(new OutputTag<>("x", Types.STRING)));
        var y = SideInput.of(source.getSideOutput(new OutputTag<>("y", Types.STRING)));
        assertThat(change(List.of(x, y), List.of(y, x), false)).containsExactly("1", "0");
    }

    @Test
    void whatWouldBeWrongIsRefused() {
        assertThatThrownBy(() -> change(List.of(side("a")), List.of(), true))
                .hasMessageContaining("A running loop reads side input a");
        assertThatThrownBy(() -> change(List.of(side("a"), side("a")), List.of(side("a")), false))
                .hasMessageContaining("only their order");
        assertThatThrownBy(() -> change(List.of(side("a")), List.of(side("a").named("b")), false))
                .hasMessageContaining("would lack");
        assertThatThrownBy(() -> harness(List.of(side("a").named("x"), side("b").named("x"))))
                .hasMessageContaining("named x already");
    }

    @Test
    void aSideWhoseRecordsAreConsumedDoesNotBecomeASet() throws Exception {
        SideInput<String> side = side("a");
        try (var before = harness(List.of());
                var after = harness(List.of(side))) {
            before.withBroadcast(side).broadcast(side, List.of("x")).round(EMPTY);
            assertThatThrownBy(() -> after.restore(before.checkpoint()))
                    .hasMessageContaining("reads it the other way");
        }
    }
}
