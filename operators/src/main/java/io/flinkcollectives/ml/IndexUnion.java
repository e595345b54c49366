package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds the indices that any rank has. Call {@link #begin}, {@link #unite} and then, if need be,
 * the rest. It reuses its arrays, which grow with the indices given and not with the dimension.
 */
final class IndexUnion {
    /** From one index in so many, a bitmap is faster than a sort, and then shorter than a list. */
    private static final long FASTER_FROM = 256;

    private static final long SHORTER_FROM = Integer.SIZE;

    private final int dimension;
    private final IndexSorter sorter;
    private final IndexSorter allSorter;
    private @Nullable IndexBitmap bitmap;

    private int[] own = {};
    private int count;

    /** The sorted keys of this rank's indices, unless the bitmap is in use. */
    private long @Nullable [] keys;

    private int[] distinct = {};
    private int[] gathered = {};
    private int[] union = {};
    private boolean listed;
    private int[] places = {};

    IndexUnion(int dimension) {
        this.dimension = dimension;
        this.sorter = new IndexSorter(dimension);
        this.allSorter = new IndexSorter(dimension);
    }

    /** Takes this rank's first indices, and returns how many are distinct. */
    int begin(int[] indices, int itsCount) {
        own = indices;
        count = itsCount;
        distinct = withRoom(distinct, Math.min(count, dimension));
        if (count * FASTER_FROM < dimension) {
            keys = sorter.sort(own, count);
            return IndexSorter.distinct(keys, count, distinct);
        }
        return mark(own, count).size();
    }

    /** Returns the size of the union, given what {@link #begin} has returned on each rank. */
    int unite(Communicator communicator, int[] counts) {
        int ownCount = counts[communicator.rank()];
        long total = Arrays.stream(counts).asLongStream().sum();
        union = withRoom(union, (int) Math.min(total, dimension));
        if (total * SHORTER_FROM >= dimension) {
            IndexBitmap all = keys == null ? bitmap() : mark(own, count);
            all.unite(communicator);
            listed = false;
            return all.size();
        }
        if (keys == null) {
            bitmap().list(own, count, distinct);
        }
        gathered = withRoom(gathered, (int) total);
        communicator.allGather(
                Buffer.of(distinct).slice(0, ownCount), Buffer.of(gathered).blocks(counts));
        listed = true;
        if (keys != null && total * FASTER_FROM < dimension) {
            return IndexSorter.distinct(allSorter.sort(gathered, (int) total), (int) total, union);
        }
        int size = mark(gathered, (int) total).size();
        bitmap().list(gathered, (int) total, union);
        return size;
    }

    /** Returns an array that starts with the union, in ascending order. */
    int[] indices() {
        if (!listed) {
            bitmap().list(union);
        }
        return union;
    }

    /** Returns where each of this rank's indices is in the union. */
    int[] places() {
        places = withRoom(places, count);
        if (keys == null) {
            IndexBitmap all = bitmap();
            for (int i = 0; i < count; i++) {
                places[i] = all.place(own[i]);
            }
        } else {
            for (int i = 0, place = 0; i < count; i++) {
                while (union[place] != IndexSorter.index(keys[i])) {
                    place++;
                }
                places[IndexSorter.position(keys[i])] = place;
            }
        }
        return places;
    }

    private IndexBitmap mark(int[] indices, int length) {
        keys = null;
        bitmap().set(indices, length);
        return bitmap();
    }

    private IndexBitmap bitmap() {
        if (bitmap == null) {
            bitmap = new IndexBitmap(dimension);
        }
        return bitmap;
    }

    private static int[] withRoom(int[] array, int length) {
        return array.length >= length ? array : new int[Math.max(length, length + length / 2)];
    }
}
