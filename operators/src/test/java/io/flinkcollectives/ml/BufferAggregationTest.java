package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BufferAggregationTest {
    private static final int[] LENGTHS = {6, 0, 30_000, 300, 4998, 3};
    private static final double GAP = -7;

    private static <T> TensorAggregator<T> with(
            TensorAggregator<T> plain, Coding coding, String name) {
        return coding == null
                ? plain
                : coding == Coding.INT8 ? plain.withInt8(name) : plain.withBfloat16(name);
    }

    private static DoubleBuffer memory(int kind, int length) {
        return kind == 0
                ? DoubleBuffer.allocate(length)
                : ByteBuffer.allocateDirect(length * Double.BYTES)
                        .order(kind == 1 ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN)
                        .asDoubleBuffer();
    }

    /**
     * Each rank has other kinds of buffer. Every second is strided, with a gap after three values.
     */
    @ParameterizedTest
    @CsvSource({"AUTO,", "TCP,", "TCP, BFLOAT16", "TCP, INT8"})
    void buffersGetTheBitsThatArraysDo(CollectiveOptions.LinkMode link, Coding coding)
            throws Exception {
        var ofArrays = with(TensorAggregator.ofDoubles(), coding, "arrays");
        var ofBuffers = with(TensorAggregator.ofDoubleBuffers(), coding, "buffers");
        CollectiveFunction<Long, Boolean> compare =
                (records, context, out) -> {
                    int rank = context.communicator().rank();
                    Random random = new Random(rank + 10 * context.round());
                    List<double[]> arrays = new ArrayList<>();
                    List<DoubleBuffer> memories = new ArrayList<>();
                    List<Buffer<double[]>> buffers = new ArrayList<>();
                    for (int length : LENGTHS) {
                        int kind = rank + arrays.size();
                        double[] array = random.doubles(length, -1, 1).toArray();
                        DoubleBuffer memory = spread(array, kind);
                        arrays.add(array);
                        memories.add(memory);
                        buffers.add(
                                kind % 2 == 0
                                        ? Buffer.of(memory)
                                        : Buffer.of(memory).strided(length / 3, 3, 4));
                    }
                    ofArrays.average(context, arrays, rank);
                    var step = ofBuffers.startAverage(context, buffers, rank);
                    step.ready(2);
                    step.finish();
                    for (int i = 0; i < LENGTHS.length; i++) {
                        out.collect(memories.get(i).equals(spread(arrays.get(i), rank + i)));
                    }
                };
        try (var harness =
                CollectiveHarness.process(3, compare, Types.LONG, Types.BOOLEAN)
                        .withOptions(new Configuration().set(CollectiveOptions.LINK, link))) {
            for (int round = 0; round < 2; round++) {
                assertThat(harness.round(Collections.nCopies(3, List.of())).all())
                        .hasSize(3 * LENGTHS.length)
                        .containsOnly(true);
            }
        }
    }

    private static DoubleBuffer spread(double[] values, int kind) {
        boolean strided = kind % 2 == 1;
        DoubleBuffer memory = memory(kind % 3, strided ? values.length / 3 * 4 : values.length);
        for (int i = 0; i < values.length; i++) {
            memory.put(values[i]);
            if (strided && i % 3 == 2) {
                memory.put(GAP);
            }
        }
        return memory.flip();
    }

    @Test
    void twoViewsOfOneMemoryAreTiedAndInterleavedOnesAreNot() throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    ByteBuffer tied = ByteBuffer.allocateDirect(4).putFloat(0, 1);
                    float[] matrix = {1, 2, 3, 4};
                    TensorAggregator.ofFloatBuffers()
                            .withBucketBytes(1)
                            .sum(
                                    world,
                                    List.of(
                                            Buffer.of(tied.asFloatBuffer()),
                                            Buffer.of(matrix).strided(2, 1, 2),
                                            Buffer.of(matrix).slice(1, 3).strided(2, 1, 2),
                                            Buffer.of(tied.asFloatBuffer())));
                    assertThat(tied.getFloat(0)).isEqualTo(2);
                    assertThat(matrix).containsExactly(2, 4, 6, 8);
                });
    }

    private static void assertRefused(List<Buffer<float[]>> tensors, String message) {
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        1,
                                        world ->
                                                TensorAggregator.ofFloatBuffers()
                                                        .sum(world, tensors)))
                .hasMessageContaining(message);
    }

    @Test
    void refusesBuffersThatOverlapOrAreReadOnly() {
        Buffer<float[]> whole = Buffer.of(new float[9]);
        assertRefused(List.of(whole.slice(0, 5), whole.slice(4, 5)), "Tensors 0 and 1 overlap");
        assertRefused(
                List.of(whole.strided(2, 3, 4), whole.strided(3, 2, 3)), "Tensors 0 and 1 overlap");
        assertRefused(
                List.of(whole, Buffer.of(FloatBuffer.allocate(1).asReadOnlyBuffer())),
                "Tensor 1 is read-only");
    }
}
