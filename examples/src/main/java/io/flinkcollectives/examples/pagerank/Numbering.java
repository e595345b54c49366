package io.flinkcollectives.examples.pagerank;

import com.carrotsearch.hppc.LongIntHashMap;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Numbers the distinct ids of a set from 0, in their order. */
final class Numbering {
    private final long least;

    /** For ids that lie close: a bit for each from the least, and the bits set before each word. */
    private long[] bits = new long[0];

    private int[] before = new int[0];

    /** For all others, at a cache miss each. */
    private @Nullable LongIntHashMap numbers;

    private final long[] ids;

    /** Goes through the ids twice. */
    Numbering(Consumer<Edges.IdConsumer> source) {
        LongSummaryStatistics all = new LongSummaryStatistics();
        source.accept(
                (some, count) -> all.combine(Arrays.stream(some, 0, count).summaryStatistics()));
        least = all.getMin();
        long words = all.getCount() == 0 ? 0 : (all.getMax() - least) / Long.SIZE + 1;
        // The bits then take no more memory than the ids do in a record.
        ids =
                words <= Math.min(all.getCount() / 3, 1 << 30)
                        ? mark(source, (int) words)
                        : hash(source);
    }

    private long[] mark(Consumer<Edges.IdConsumer> source, int words) {
        bits = new long[words];
        source.accept(
                (some, count) -> {
                    for (int i = 0; i < count; i++) {
                        long bit = some[i] - least;
                        bits[(int) (bit >>> 6)] |= 1L << bit;
                    }
                });
        before = new int[words + 1];
        for (int word = 0; word < words; word++) {
            before[word + 1] = Math.addExact(before[word], Long.bitCount(bits[word]));
        }
        long[] sorted = new long[before[words]];
        for (int word = 0, number = 0; word < words; word++) {
            for (long left = bits[word]; left != 0; left &= left - 1) {
                sorted[number++] =
                        least + (long) word * Long.SIZE + Long.numberOfTrailingZeros(left);
            }
        }
        return sorted;
    }

    private long[] hash(Consumer<Edges.IdConsumer> source) {
        LongIntHashMap map = new LongIntHashMap();
        source.accept(
                (some, count) -> {
                    for (int i = 0; i < count; i++) {
                        map.put(some[i], 0);
                    }
                });
        long[] sorted = map.keys().toArray();
        Arrays.sort(sorted);
        for (int number = 0; number < sorted.length; number++) {
            map.put(sorted[number], number);
        }
        numbers = map;
        return sorted;
    }

    long[] ids() {
        return ids;
    }

    /** The id must be one of the set. */
    int numberOf(long id) {
        if (numbers != null) {
            return numbers.get(id);
        }
        long bit = id - least;
        int word = (int) (bit >>> 6);
        return before[word] + Long.bitCount(bits[word] & ((1L << bit) - 1));
    }
}
