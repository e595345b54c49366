package io.flinkcollectives.streaming.internal.keyed;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A fold is a key and a count, and leaps to 16 KiB when it meets another. */
class GrowingFoldsTest {
    private static final int KEYS = 400;
    private static final int LONGS = 2048;

    @TempDir File directory;
    private final HeapBudget budget = new HeapBudget(1 << 20);
    private int merges;
    private final ReduceFunction<long[]> leap =
            (left, right) -> {
                merges++;
                long[] sum = Arrays.copyOf(left, LONGS);
                sum[1] += right[1];
                return sum;
            };
    private final KeyedFold<long[], Long, long[]> fold =
            new KeyedFold<>(
                    record -> record[0],
                    Types.LONG,
                    RecordFold.of(leap),
                    PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO,
                    new SerializerConfigImpl());

    private RecordStore store() {
        return new RecordStore(new File[] {directory}, budget);
    }

    private KeyTable<Long, long[]> block(int foldsOfAKey) {
        KeyTable<Long, long[]> block = new KeyTable<>(4);
        for (long i = 0; i < (long) foldsOfAKey * KEYS; i++) {
            block.append(i % KEYS, new long[] {i % KEYS, 1}, 64);
        }
        return block;
    }

    @ParameterizedTest
    @EnumSource(KeyMerger.Yield.class)
    void aMergeThatOutgrowsTheHeapKeepsItsAnswers(KeyMerger.Yield yields) throws IOException {
        for (boolean cumulative : new boolean[] {false, true}) {
            try (RecordStore store = store()) {
                KeyTotals<Long, long[]> totals =
                        cumulative ? new KeyTotals<>(fold.serializer(), store) : null;
                for (int round = 0; round < 2; round++) {
                    List<Long> counts = new ArrayList<>();
                    KeyTable<Long, long[]> block = block(3);
                    new KeyMerger<>(fold, yields, store, totals)
                            .merge(
                                    List.of(block),
                                    block.heapBytes(),
                                    (key, answer) -> {
                                        if (yields != KeyMerger.Yield.TOTALS && answer != null) {
                                            assertThat(answer[0]).isEqualTo(counts.size() % KEYS);
                                        }
                                        counts.add(answer == null ? 0 : answer[1]);
                                    });
                    assertThat(counts).hasSize(yields == KeyMerger.Yield.TOTALS ? KEYS : 3 * KEYS);
                    for (int i = 0; i < counts.size(); i++) {
                        assertThat(counts.get(i))
                                .isEqualTo(
                                        (cumulative ? 3L * round : 0)
                                                + (yields == KeyMerger.Yield.PREFIX_FOR_EACH
                                                        ? i / KEYS
                                                        : 3));
                    }
                }
            }
            assertThat(budget.used()).isZero();
        }
    }

    @Test
    void fewTotalsAreHeldTogether() throws IOException {
        try (RecordStore store = store()) {
            KeyMerger<Long, long[]> merger =
                    new KeyMerger<>(
                            fold,
                            KeyMerger.Yield.TOTALS,
                            store,
                            new KeyTotals<>(fold.serializer(), store));
            for (int foldsOfAKey : new int[] {2, 1}) {
                merges = 0;
                KeyTable<Long, long[]> block = block(foldsOfAKey);
                merger.merge(
                        List.of(block),
                        block.heapBytes(),
                        (key, total) -> assertThat(merges--).isLessThan(KEYS / 8));
                assertThat(merges).isZero();
            }
        }
    }

    @Test
    void answersSpillAndComeBack() throws IOException {
        try (RecordStore store = store()) {
            AnswerTable<long[]> answers = new AnswerTable<>(fold.serializer(), store);
            for (int i = 0; i < KEYS; i++) {
                answers.add(new long[] {i, 1});
            }
            for (int i = 0; i < 3 * KEYS; i++) {
                long[] answer = answers.get(i % KEYS);
                assertThat(Arrays.copyOf(answer, 2)).containsExactly(i % KEYS, 1 + i / KEYS);
                answers.set(i % KEYS, fold.mergeFolds(answer, new long[] {0, 1}));
            }
            long[] longer = new long[2 * LONGS];
            longer[longer.length - 1] = 7;
            answers.set(KEYS - 1, longer);
            assertThat(answers.get(KEYS - 1)).isEqualTo(longer);
            assertThat(store.spilledBytes()).isGreaterThan(KEYS * LONGS * 6L);
            answers.clear();
            assertThat(store.spilledBytes()).isZero();
            assertThat(budget.used()).isZero();
        }
    }

    @Test
    void aTableCountsRareLeaps() {
        SplittableRandom random = new SplittableRandom(15);
        KeyTable<Long, long[]> table = fold.add(null, new long[] {0, 1});
        for (long key = 1; key <= 2000; key++) {
            fold.add(table, new long[] {key, 1});
            fold.add(table, new long[] {key, 1});
            for (int left = random.nextInt(10); left > 0; left--) {
                fold.add(table, new long[] {0, 1});
            }
        }
        assertThat(table.heapBytes()).isBetween(2000L * LONGS * 5, 2000L * LONGS * 12);
    }
}
