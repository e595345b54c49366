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
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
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
                    AtomicLong free = new AtomicLong(budget);
                    Deque<Optional<String>> oracle = new ArrayDeque<>();
                    try (RecordStore store = new RecordStore(TEMPORARY, free)) {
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
                            assertThat(free.get()).isNotNegative();
                        }
                        assertThat(
                                        IterableUtils.toStream(log.peek())
                                                .map(Optional::ofNullable)
                                                .toList())
                                .isEqualTo(List.copyOf(oracle));
                        log.clear();
                        assertThat(store.spilledBytes()).isZero();
                        assertThat(free).hasValue(budget);
                    }
                });
    }

    @Test
    void closingGivesBackTheBudgetAndLeavesNoFile(@TempDir File directory) throws IOException {
        AtomicLong free = new AtomicLong(1 << 20);
        try (RecordStore store = new RecordStore(new File[] {directory}, free)) {
            RecordLog<byte[]> log = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
            for (int i = 0; i < 8; i++) {
                log.add(new byte[300_000]);
            }
            assertThat(store.spilledBytes()).isGreaterThan(1_400_000);
        }
        assertThat(free).hasValue(1 << 20);
        assertThat(directory).isEmptyDirectory();
    }
}
