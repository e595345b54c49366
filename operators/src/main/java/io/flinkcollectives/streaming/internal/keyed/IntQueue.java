package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.IntPrimitiveArraySerializer;

/** Numbers that are written, and then read once. They spill. */
final class IntQueue {
    static final TypeSerializer<int[]> ARRAYS = IntPrimitiveArraySerializer.INSTANCE;
    private static final int ARRAY_LENGTH = 4096;

    /** Reads the numbers of some arrays. */
    static final class Reader {
        private final Iterator<int[]> arrays;
        private int[] array = {};
        private int at;

        Reader(Iterable<int[]> arrays) {
            this.arrays = arrays.iterator();
        }

        /**
         * Returns the next number, which is an index of this table, and prefetches those to come.
         */
        int nextIn(KeyTable<?, ?> table) {
            table.prefetchFolds(array, at);
            return next();
        }

        int next() {
            while (at == array.length) {
                array = arrays.next();
                at = 0;
            }
            return array[at++];
        }
    }

    private final RecordLog<int[]> log;
    private final int[] open = new int[ARRAY_LENGTH];
    private int size;

    IntQueue(RecordStore store) {
        log = store.newLog(ARRAYS);
    }

    void add(int number) throws IOException {
        open[size++] = number;
        if (size == ARRAY_LENGTH) {
            flush();
        }
    }

    private void flush() throws IOException {
        log.add(Arrays.copyOf(open, size));
        size = 0;
    }

    /** Removes all numbers. They can be read until {@link #forgetTaken}. */
    Records<int[]> take() throws IOException {
        flush();
        return log.take(log.size());
    }

    void forgetTaken() {
        log.forgetTaken();
    }
}
