package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Merges the folds of each key, in the order in which they come. If they do not fit the heap, it
 * divides them by their keys' hashes, as a grace hash join does, and merges part after part.
 */
final class KeyMerger<K, A> {
    private static final int LEAST_BITS = 2;
    private static final int MOST_BITS = 6;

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

    private void merge(
            Iterable<KeyTable<K, A>> blocks, long bytes, int usedBits, FoldSink<K, A> out)
            throws IOException {
        long room =
                Math.max(
                        2 * BlockWriter.BLOCK_BYTES,
                        Math.min(RecordFold.MAX_DIVISIBLE_BYTES, store.share() / 2));
        if (bytes <= room || usedBits == Integer.SIZE) {
            mergeOnHeap(blocks, out);
            return;
        }
        int wanted = Long.SIZE - Long.numberOfLeadingZeros(2 * bytes / room);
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
                writers.get(part).add(block.key(i), block.value(i));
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

    private void mergeOnHeap(Iterable<KeyTable<K, A>> blocks, FoldSink<K, A> out)
            throws IOException {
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
        if (earlier != null) {
            earlier.lend(table);
        }
        at = 0;
        for (KeyTable<K, A> block : loaded) {
            for (int i = 0; i < block.size(); i++) {
                table.prefetchFolds(indexes, at);
                int index = indexes[at++];
                if (yields == Yield.PREFIX_FOR_EACH) {
                    out.add(table.key(index), serializer.copyFold(table.value(index)));
                }
                table.set(index, fold.mergeFolds(table.value(index), block.value(i)));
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
    }
}
