package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import java.util.Arrays;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class AggregatorArgumentsTest {
    @Test
    void sumsABufferThatHasBlocks() throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    float[] values = {1, 2, 3};
                    TensorAggregator.ofFloatBuffers()
                            .sum(world, List.of(Buffer.of(values).blocks(new int[] {2, 1})));
                    assertThat(values).containsExactly(2, 4, 6);
                });
    }

    @Test
    void namesANullTensor() throws Exception {
        LocalGroup.run(
                1,
                world ->
                        assertThatIllegalArgumentException()
                                .isThrownBy(
                                        () ->
                                                TensorAggregator.ofFloats()
                                                        .sum(
                                                                world,
                                                                Arrays.asList(new float[1], null)))
                                .withMessage("Tensor 1 is null"));
    }

    @Test
    void refusesTwoGroupsAndTakesThemMerged() throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    Communicator inter = world.splitInTwo(world.rank() == 0);
                    float[] values = {1};
                    for (ThrowingCallable call :
                            List.<ThrowingCallable>of(
                                    () -> TensorAggregator.ofFloats().sum(inter, List.of(values)),
                                    () ->
                                            SparseAggregator.ofFloats(9)
                                                    .sum(inter, new int[1], values))) {
                        assertThatIllegalArgumentException()
                                .isThrownBy(call)
                                .withMessageContaining("local() or merge()");
                    }
                    TensorAggregator.ofFloats().sum(inter.merge(), List.of(values));
                    assertThat(values).containsExactly(2);
                });
    }

    @Test
    void refusesToReadASparseSumThatWasOverwritten() throws Exception {
        LocalGroup.run(
                1,
                world -> {
                    SparseAggregator<float[]> aggregator = SparseAggregator.ofFloats(50);
                    SparseSum<float[]> users =
                            aggregator.sum(world, new int[] {30}, new float[] {1});
                    SparseSum<float[]> items =
                            aggregator.sum(world, new int[] {3}, new float[] {7});
                    for (ThrowingCallable read :
                            List.<ThrowingCallable>of(
                                    () -> users.index(0),
                                    () -> users.value(0),
                                    () -> users.addTo(new float[50], 1),
                                    () -> users.addTo(0, new float[1], 1))) {
                        assertThatIllegalStateException()
                                .isThrownBy(read)
                                .withMessageContaining("overwritten");
                    }
                    assertThat(items.value(0)).isEqualTo(7);
                });
    }
}
