package io.flinkcollectives.streaming.internal.keyed;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.junit.jupiter.api.Test;

class KeyMergerTest {
    private static KeyedFold<Tuple2<Long, String>, Long, String> concatenation() {
        return new KeyedFold<>(
                record -> record.f0,
                Types.LONG,
                RecordFold.of(new Concatenate()),
                Types.STRING,
                new SerializerConfigImpl());
    }

    private static final class Concatenate
            implements AggregateFunction<Tuple2<Long, String>, String, String> {
        @Override
        public String createAccumulator() {
            return "";
        }

        @Override
        public String add(Tuple2<Long, String> record, String text) {
            return text + record.f1;
        }

        @Override
        public String getResult(String text) {
            return text;
        }

        @Override
        public String merge(String left, String right) {
            return left + right;
        }
    }

    /** Each hash code is that of three keys, of which one is a small number. */
    private static long key(SplittableRandom random, int keys) {
        long high = random.nextInt(3);
        return high << 32 | (random.nextInt(keys) ^ high);
    }

    @Property(tries = 24, seed = "15")
    void equalsASequentialFoldOnAnyHeap(
            @ForAll long seed,
            @ForAll KeyMerger.Yield yields,
            @ForAll boolean cumulative,
            @ForAll @IntRange(min = 18, max = 26) int heapBits)
            throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        KeyedFold<?, Long, String> fold = concatenation();
        HeapBudget budget = new HeapBudget(1L << heapBits);
        Path directory = Files.createTempDirectory("keys");
        try (RecordStore store = new RecordStore(new File[] {directory.toFile()}, budget)) {
            KeyTotals<Long, String> totals =
                    cumulative ? new KeyTotals<>(fold.serializer(), store) : null;
            KeyMerger<Long, String> merger = new KeyMerger<>(fold, yields, store, totals);
            Map<Long, String> oracle = new HashMap<>();
            for (int round = 0; round < 6; round++) {
                if (!cumulative) {
                    oracle.clear();
                }
                RecordLog<KeyTable<Long, String>> blocks = store.newLog(fold.serializer());
                BlockWriter<Long, String> writer =
                        new BlockWriter<>(fold.serializer(), 16 << 10, blocks::add);
                List<Long> keys = new ArrayList<>();
                List<String> prefixes = new ArrayList<>();
                for (int left = random.nextInt(round % 2 == 0 ? 12_000 : 40); left > 0; left--) {
                    long key = key(random, 4000);
                    keys.add(key);
                    prefixes.add(oracle.get(key));
                    oracle.merge(key, left + ";", String::concat);
                    writer.add(key, left + ";");
                }
                writer.flush();
                List<String> merged = new ArrayList<>();
                long bytes = blocks.bytes();
                merger.merge(
                        blocks.take(blocks.size()),
                        bytes,
                        (key, text) ->
                                merged.add(
                                        yields == KeyMerger.Yield.TOTALS
                                                ? key + "=" + text
                                                : text));
                blocks.forgetTaken();
                if (yields == KeyMerger.Yield.TOTALS) {
                    Collections.sort(merged);
                }
                assertThat(merged)
                        .isEqualTo(
                                switch (yields) {
                                    case TOTALS ->
                                            keys.stream()
                                                    .distinct()
                                                    .map(key -> key + "=" + oracle.get(key))
                                                    .sorted()
                                                    .toList();
                                    case TOTAL_FOR_EACH -> keys.stream().map(oracle::get).toList();
                                    case PREFIX_FOR_EACH -> prefixes;
                                });
                if (totals != null && random.nextBoolean()) {
                    Map<Long, String> saved = new HashMap<>();
                    for (RecordLog<byte[]> run : totals.logs()) {
                        for (byte[] block : run.peek()) {
                            SortedRun.read(block, fold.serializer(), saved::put);
                        }
                    }
                    assertThat(saved).isEqualTo(oracle);
                }
            }
            if (!cumulative) {
                assertThat(store.spilledBytes()).isZero();
            }
        } finally {
            Files.delete(directory);
        }
        assertThat(budget.used()).isZero();
    }

    @Test
    void aTableKnowsThatItsFoldsGrow() {
        KeyedFold<Tuple2<Long, String>, Long, String> fold = concatenation();
        KeyTable<Long, String> table = null;
        for (long i = 0; i < 20_000; i++) {
            table = fold.add(table, Tuple2.of(i % 100, "0123456789"));
        }
        assertThat(table.heapBytes()).isBetween(200_000L, 250_000L);
    }

    @Test
    void keysOfDifferentClassesStayApart() {
        KeyTable<Object, String> table = new KeyTable<>(1);
        List<Object> keys =
                List.of(1, 1L, 1L << 32, (short) 1, "\u0001", -1, -1L, 0xFFFFFFFFL, 0L, 0);
        for (Object key : keys) {
            assertThat(table.indexOf(key)).isEqualTo(-1);
            table.put(key, "", 0);
        }
        assertThat(keys.stream().map(table::indexOf))
                .isEqualTo(IntStream.range(0, keys.size()).boxed().toList());
    }
}
