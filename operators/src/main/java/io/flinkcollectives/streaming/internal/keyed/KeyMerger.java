package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Merges the folds of each key, in the order in which they come. If they do not fit the heap, it
 * divides them by their keys' hashes, as a grace hash join does, and merges part after part. If
 * they outgrow the heap as they merge, it divides what it has by then.
 */
final class KeyMerger<K, A> {
    private static final int LEAST_BITS = 2;
    private static final int MOST_BITS = 6;
    private static final long UNLIMITED = Long.MAX_VALUE;

    /** Stands for {@code all} folds of a merge that ran out of room after the first few. */
    private record Rest<K, A>(RecordLog<KeyTable<K, A>> folds, int merged, int all) {}

    /** What comes out. */
    enum Yield {
        /** Each key once, with its total. */
        TOTALS,
        /** For each fold, in order, a copy of its key's total. */
        TOTAL_FOR_EACH,
        /** For each fold, in order, the merger of its key's earlier folds. */
        PREFIX_FOR_EACH
    }

    private final KeyedFold<?, K, A> fold;
    private final KeyTableSerializer<K, A> serializer;
    private final Yield yields;
    private final RecordStore store;
    private final RecordLog<KeyTable<K, A>> emptyLog;
    private final @Nullable KeyTotals<K, A> earlier;

    /** Makes a merger that goes on from the totals of {@code earlier} rounds, and updates them. */
    KeyMerger(
            KeyedFold<?, K, A> fold,
            Yield yields,
            RecordStore store,
            @Nullable KeyTotals<K, A> earlier) {
        this.fold = fold;
        this.serializer = fold.serializer();
        this.yields = yields;
        this.store = store;
        this.emptyLog = store.newLog(serializer);
        this.earlier = earlier;
    }

    /** Takes blocks of so many bytes. Answers for each fold may come with null for their keys. */
    void merge(Iterable<KeyTable<K, A>> blocks, long bytes, FoldSink<K, A> out) throws IOException {
        merge(blocks, bytes, 0, out);
    }

    /** Returns how much heap some folds may take, and how much what they are merged into. */
    static long room(RecordStore store) {
        return Math.max(2 * BlockWriter.BLOCK_BYTES, ByKey.tableBytes(store));
    }

    private void merge(
            Iterable<KeyTable<K, A>> blocks, long bytes, int usedBits, FoldSink<K, A> out)
            throws IOException {
        long room = room(store);
        if (bytes > room && usedBits < Integer.SIZE) {
            divide(blocks, 2 * bytes / room, usedBits, out);
            return;
        }
        Rest<K, A> rest = mergeOnHeap(blocks, usedBits < Integer.SIZE ? room : UNLIMITED, out);
        if (rest != null) {
            long[] answered = {yields == Yield.PREFIX_FOR_EACH ? rest.merged : 0};
            divide(
                    rest.folds.take(rest.folds.size()),
                    2L * rest.all / Math.max(1, rest.merged),
                    usedBits,
                    (key, answer) -> {
                        if (answered[0]-- <= 0) {
                            out.add(key, answer);
                        }
                    });
            rest.folds.forgetTaken();
        }
    }

    private void divide(
            Iterable<KeyTable<K, A>> blocks, long wantedParts, int usedBits, FoldSink<K, A> out)
            throws IOException {
        int wanted = Long.SIZE - Long.numberOfLeadingZeros(wantedParts);
        int bits =
                Math.min(
                        Integer.SIZE - usedBits, Math.max(LEAST_BITS, Math.min(MOST_BITS, wanted)));
        long blockBytes = BlockWriter.blockBytes(store, 1 << bits);
        List<RecordLog<KeyTable<K, A>>> parts =
                Stream.generate(emptyLog::sibling).limit(1 << bits).toList();
        List<BlockWriter<K, A>> writers =
                parts.stream().map(part -> writerOf(part, blockBytes)).toList();
        IntQueue route = new IntQueue(store);
        long count = 0;
        for (KeyTable<K, A> block : blocks) {
            for (int i = 0; i < block.size(); i++, count++) {
                int part = (KeyTable.hashOf(block.key(i)) << usedBits) >>> (Integer.SIZE - bits);
                // The block may stay on the heap, and must not keep alive what its fold grows into.
                A value = block.value(i);
                writers.get(part)
                        .add(block.key(i), fold.grows() ? serializer.copyFold(value) : value);
                if (yields != Yield.TOTALS) {
                    route.add(part);
                }
            }
        }
        for (BlockWriter<K, A> writer : writers) {
            writer.flush();
        }
        // A part's answers take the place of its folds.
        for (int i = 0; i < parts.size(); i++) {
            RecordLog<KeyTable<K, A>> part = parts.get(i);
            BlockWriter<K, A> answers = writers.get(i);
            long partBytes = part.bytes();
            merge(
                    part.take(part.size()),
                    partBytes,
                    usedBits + bits,
                    yields == Yield.TOTALS ? out : (key, answer) -> answers.add(null, answer));
            answers.flush();
            part.forgetTaken();
        }
        if (yields != Yield.TOTALS) {
            restoreOrder(parts, route, count, out);
        }
    }

    private BlockWriter<K, A> writerOf(RecordLog<KeyTable<K, A>> log, long blockBytes) {
        return new BlockWriter<>(
                serializer, blockBytes, block -> BlockWriter.addAsPage(block, log));
    }

    @SuppressWarnings("NullAway")
    private void restoreOrder(
            List<RecordLog<KeyTable<K, A>>> answers, IntQueue route, long count, FoldSink<K, A> out)
            throws IOException {
        AnswerReader<K, A> reader =
                new AnswerReader<>(answers, new IntQueue.Reader(route.take())::next);
        for (long left = count; left > 0; left--) {
            out.add(null, reader.next());
        }
        route.forgetTaken();
        answers.forEach(RecordLog::forgetTaken);
    }

    /** Returns null, unless the totals outgrow the room. */
    private @Nullable Rest<K, A> mergeOnHeap(
            Iterable<KeyTable<K, A>> blocks, long room, FoldSink<K, A> out) throws IOException {
        List<KeyTable<K, A>> loaded = new ArrayList<>();
        blocks.forEach(loaded::add);
        int[] indexes = new int[loaded.stream().mapToInt(KeyTable::size).sum()];
        KeyTable<K, A> table = new KeyTable<>(indexes.length / 2);
        int at = 0;
        for (KeyTable<K, A> block : loaded) {
            for (int i = 0; i < block.size(); i++) {
                table.prefetch(block, i);
                int index = table.indexOf(block.key(i));
                indexes[at++] = index < 0 ? table.put(block.key(i), null, 0) : index;
            }
        }
        boolean measures = fold.grows() && table.size() > 1 && room != UNLIMITED;
        if (earlier != null
                && !earlier.lend(table, measures ? table.heapBytes() + room : UNLIMITED)) {
            return setAside(loaded, indexes, 0, table);
        }
        FoldSizes<A> sizes = new FoldSizes<>(serializer.foldSizes());
        at = 0;
        for (KeyTable<K, A> block : loaded) {
            for (int i = 0; i < block.size(); i++) {
                table.prefetchFolds(indexes, at);
                int index = indexes[at++];
                if (yields == Yield.PREFIX_FOR_EACH) {
                    out.add(table.key(index), serializer.copyFold(table.value(index)));
                }
                A left = table.value(index);
                table.set(index, fold.mergeFolds(left, block.value(i)));
                if (measures && left != null && sizes.note(index, table.value(index)) > room) {
                    return setAside(loaded, indexes, at, table);
                }
            }
        }
        for (int i = 0; earlier != null && i < table.size(); i++) {
            earlier.put(serializer.keys.copy(table.key(i)), serializer.copyFold(table.value(i)));
        }
        if (yields == Yield.TOTALS) {
            table.forEach(out);
        } else if (yields == Yield.TOTAL_FOR_EACH) {
            for (int i = 0; i < indexes.length; i++) {
                table.prefetchFolds(indexes, i);
                out.add(table.key(indexes[i]), serializer.copyFold(table.value(indexes[i])));
            }
        }
        return null;
    }

    /**
     * Each fold keeps its place, for its answer. Those that were merged are now empty: their total
     * is among the earlier ones, or else in the place of the first.
     */
    private Rest<K, A> setAside(
            List<KeyTable<K, A>> loaded, int[] indexes, int merged, KeyTable<K, A> table)
            throws IOException {
        for (int i = 0; earlier != null && i < table.size(); i++) {
            if (merged > 0 || table.value(i) != null) {
                earlier.put(
                        serializer.keys.copy(table.key(i)), serializer.copyFold(table.value(i)));
                table.set(i, null);
            }
        }
        RecordLog<KeyTable<K, A>> folds = emptyLog.sibling();
        BlockWriter<K, A> writer = writerOf(folds, BlockWriter.BLOCK_BYTES);
        int at = 0;
        for (KeyTable<K, A> block : loaded) {
            for (int i = 0; i < block.size(); i++, at++) {
                writer.add(block.key(i), at < merged ? table.value(indexes[at]) : block.value(i));
                table.set(indexes[at], null);
            }
        }
        writer.flush();
        return new Rest<>(folds, merged, indexes.length);
    }
}
