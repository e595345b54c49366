package io.flinkcollectives.streaming.internal.recipes;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The sort's steps, with the ranks taking turns on one thread. */
class SortingTest {
    private static final Comparator<Tuple2<Integer, String>> BY_KEY =
            Comparator.comparing(record -> record.f0);
    private static final TypeSerializer<Tuple2<Integer, String>> SERIALIZER =
            Types.<Tuple2<Integer, String>>TUPLE(Types.INT, Types.STRING)
                    .createSerializer(new SerializerConfigImpl());

    @TempDir Path directory;
    private boolean spilled;

    enum Keys {
        RANDOM(i -> new SplittableRandom(i).nextInt()),
        EQUAL(i -> 7),
        PERIODIC(i -> i % 16),
        DESCENDING(i -> -i),
        ONE_FREQUENT(i -> i % 10 == 0 ? i : 5000);

        @SuppressWarnings("ImmutableEnumChecker")
        final IntUnaryOperator of;

        Keys(IntUnaryOperator of) {
            this.of = of;
        }
    }

    @ParameterizedTest
    @EnumSource(Keys.class)
    void isStableAndBalancedForUnevenRanks(Keys keys) throws IOException {
        List<List<Tuple2<Integer, String>>> ranges =
                sort(input(keys, 0, 70_000, 0, 9_000, 1_000), Long.MAX_VALUE);
        assertThat(ranges).allSatisfy(range -> assertThat(range.size()).isBetween(18_000, 22_000));
        assertThat(spilled).isFalse();
    }

    @ParameterizedTest
    @EnumSource(names = {"RANDOM", "EQUAL"})
    void spillsAndSplitsLargeRanges(Keys keys) throws IOException {
        sort(input(keys, 1000, 6_000, 8_000), 12 << 20);
        assertThat(spilled).isTrue();
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void takesRecordsLargerThanARange() throws IOException {
        assertThat(sort(input(Keys.DESCENDING, 2_200_000, 7), 4 << 20).get(0)).hasSize(7);
    }

    @ParameterizedTest
    @EnumSource(names = {"EQUAL", "PERIODIC"})
    void takesRecordsTooLargeToBeSampledAmongSmallOnes(Keys keys) throws IOException {
        List<List<Tuple2<Integer, String>>> input = input(keys, 0, 2_000, 3_000);
        for (List<Tuple2<Integer, String>> records : input) {
            for (int i = 0; i < records.size(); i += 400) {
                records.get(i).f1 += " ".repeat(200_000);
            }
        }
        assertThat(sort(input, 1 << 20)).allSatisfy(range -> assertThat(range).isNotEmpty());
    }

    @Test
    void partitionsFewRecordsExactly() throws IOException {
        for (int count = 0; count < 20; count++) {
            int fair = count / 3;
            assertThat(sort(input(Keys.EQUAL, 0, 0, count, 0), Long.MAX_VALUE))
                    .allSatisfy(range -> assertThat(range.size()).isBetween(fair, fair + 1));
        }
    }

    private static List<List<Tuple2<Integer, String>>> input(
            Keys keys, int padding, int... counts) {
        AtomicInteger next = new AtomicInteger();
        return Arrays.stream(counts)
                .mapToObj(
                        count ->
                                Stream.generate(next::getAndIncrement)
                                        .limit(count)
                                        .map(
                                                i ->
                                                        Tuple2.of(
                                                                keys.of.applyAsInt(i),
                                                                i + " ".repeat(padding)))
                                        .toList())
                .toList();
    }

    /** Returns each rank's range, having compared them with a sequential stable sort. */
    private List<List<Tuple2<Integer, String>>> sort(
            List<List<Tuple2<Integer, String>>> input, long heapBytes) throws IOException {
        int size = input.size();
        HeapBudget budget = new HeapBudget(heapBytes);
        List<RecordStore> stores =
                Stream.generate(() -> new RecordStore(new File[] {directory.toFile()}, budget))
                        .limit(size)
                        .toList();
        List<byte[]> samples = new ArrayList<>();
        List<RangeSorter<Tuple2<Integer, String>>> sorters = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            var sampler =
                    new RecordSampler<>(
                            SERIALIZER,
                            rank,
                            size,
                            (long) size * RecordSampler.SAMPLES_PER_RANGE,
                            1,
                            budget.share());
            for (var record : input.get(rank)) {
                sampler.add(record);
            }
            samples.add(sampler.toBytes());
            sorters.add(new RangeSorter<>(SERIALIZER, BY_KEY, stores.get(rank)));
        }
        // The last rank's messages come first, and must still end up behind the others'.
        for (int rank = size - 1; rank >= 0; rank--) {
            int source = rank;
            ThrowingConsumer<List<byte[]>, IOException> send =
                    messages -> {
                        for (int to = 0; to < messages.size(); to++) {
                            sorters.get(to).add(source, messages.get(to));
                        }
                    };
            var partitioner =
                    new RangePartitioner<>(
                            RecordSampler.read(samples, SERIALIZER),
                            SERIALIZER,
                            BY_KEY,
                            rank,
                            size,
                            1,
                            budget.share(),
                            send);
            for (var record : input.get(rank)) {
                partitioner.add(record);
            }
            send.accept(partitioner.takeMessages());
        }
        assertThat(budget.used()).isLessThanOrEqualTo(heapBytes / 4);
        spilled = stores.stream().anyMatch(store -> store.spilledBytes() > 0);
        List<List<Tuple2<Integer, String>>> ranges = new ArrayList<>();
        for (var sorter : sorters) {
            try (sorter) {
                List<Tuple2<Integer, String>> range = new ArrayList<>();
                sorter.emit(range::add);
                ranges.add(range);
            }
        }
        assertThat(ranges.stream().flatMap(List::stream).toList())
                .isEqualTo(input.stream().flatMap(List::stream).sorted(BY_KEY).toList());
        assertThat(budget.used()).isZero();
        return ranges;
    }
}
