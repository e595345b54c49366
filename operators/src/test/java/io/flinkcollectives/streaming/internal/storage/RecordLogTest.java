package io.flinkcollectives.streaming.internal.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.common.typeutils.base.array.LongPrimitiveArraySerializer;
import org.apache.flink.util.IterableUtils;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordLogTest {
    private static final File[] TEMPORARY = {new File(System.getProperty("java.io.tmpdir"))};

    @Property(tries = 60, seed = "1")
    void behavesAsAQueueWhateverSpills(
            @ForAll long seed, @ForAll @IntRange(max = 200_000) int budget) {
        Assertions.assertTimeoutPreemptively(
                Duration.ofSeconds(60),
                () -> {
                    SplittableRandom random = new SplittableRandom(seed);
                    HeapBudget heap = new HeapBudget(4L * budget);
                    Deque<Optional<String>> oracle = new ArrayDeque<>();
                    try (RecordStore store = new RecordStore(TEMPORARY, heap)) {
                        RecordLog<String> log = store.newLog(StringSerializer.INSTANCE);
                        for (int step = 0; step < 40; step++) {
                            int count =
                                    random.nextInt(
                                            Math.min(oracle.size(), 1 << random.nextInt(12)) + 1);
                            Records<String> taken = log.take(count);
                            // What was taken stays readable while more is added, as in a loop.
                            for (int more = random.nextInt(1 << random.nextInt(10));
                                    more > 0;
                                    more--) {
                                String value =
                                        random.nextInt(20) == 0
                                                ? null
                                                : step
                                                        + "x"
                                                                .repeat(
                                                                        random.nextInt(
                                                                                1
                                                                                        << random
                                                                                                .nextInt(
                                                                                                        12)));
                                log.add(value);
                                oracle.add(Optional.ofNullable(value));
                            }
                            List<String> expected =
                                    Stream.generate(oracle::remove)
                                            .limit(count)
                                            .map(value -> value.orElse(null))
                                            .toList();
                            assertThat(IterableUtils.toStream(taken).toList())
                                    .isEqualTo(expected)
                                    .isEqualTo(IterableUtils.toStream(taken).toList());
                            log.forgetTaken();
                            assertThat(heap.used()).isLessThanOrEqualTo(budget);
                        }
                        assertThat(
                                        IterableUtils.toStream(log.peek())
                                                .map(Optional::ofNullable)
                                                .toList())
                                .isEqualTo(List.copyOf(oracle));
                        log.clear();
                        assertThat(store.spilledBytes()).isZero();
                        assertThat(heap.used()).isZero();
                    }
                });
    }

    @Test
    void closingGivesBackTheBudgetAndLeavesNoFile(@TempDir File directory) throws IOException {
        HeapBudget heap = new HeapBudget(5 << 20);
        try (RecordStore store = new RecordStore(new File[] {directory}, heap)) {
            RecordLog<byte[]> log = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
            for (int i = 0; i < 8; i++) {
                log.add(new byte[300_000]);
            }
            assertThat(store.spilledBytes()).isGreaterThan(1_400_000);
        }
        assertThat(heap.used()).isZero();
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void theOpenPagesOfManyLogsStayWithinTheBudget() throws IOException {
        int count = 200;
        long each = 1000;
        long heapBytes = 256 << 10;
        try (RecordStore store = new RecordStore(TEMPORARY, new HeapBudget(heapBytes))) {
            RecordLog<Long> first = store.newLog(LongSerializer.INSTANCE);
            List<RecordLog<Long>> logs = Stream.generate(first::sibling).limit(count).toList();
            for (long i = 0; i < count * each; i++) {
                logs.get((int) (i % count)).add(i);
            }
            long onHeap = count * each - store.spilledBytes() / (1 + Long.BYTES);
            assertThat(onHeap * first.estimator().sizeOf(0L)).isLessThan(heapBytes / 3);
            for (int log = 0; log < count; log++) {
                assertThat(logs.get(log).take(each))
                        .containsExactlyElementsOf(
                                LongStream.iterate(log, i -> i + count)
                                        .limit(each)
                                        .boxed()
                                        .toList());
                logs.get(log).forgetTaken();
            }
            assertThat(store.spilledBytes()).isZero();
        }
    }

    @Test
    void aRecordLargerThanTheBudgetIsCountedAndReadAlone() throws IOException {
        try (RecordStore store = new RecordStore(TEMPORARY, new HeapBudget(1 << 20))) {
            RecordLog<long[]> log = store.newLog(LongPrimitiveArraySerializer.INSTANCE);
            long[][] records = {{1}, {2}, LongStream.range(0, 300_000).toArray(), {3}};
            for (long[] record : records) {
                log.add(record);
            }
            assertThat(log.countWithin(1 << 20)).isEqualTo(2);
            assertThat(store.spilledBytes()).isEqualTo(1 + Integer.BYTES + 300_000 * Long.BYTES);
            assertThat(log.take(records.length)).containsExactly(records);
        }
    }
}
