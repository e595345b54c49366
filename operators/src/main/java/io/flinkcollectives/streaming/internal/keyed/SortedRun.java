package io.flinkcollectives.streaming.internal.keyed;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Serialized totals, sorted by their keys' hashes, in blocks that are read one at a time. An entry
 * is the hash, the length of the rest, the key and the total. Checkpoints hold these blocks.
 */
final class SortedRun<K, A> {
    private static final int BLOCK_BYTES = 32 << 10;
    private static final int HEAD_BYTES = 2 * Integer.BYTES;

    private final KeyTableSerializer<K, A> serializer;
    private final RecordLog<byte[]> log;

    /** Keys with one hash are in one block. */
    private int[] firstHashes = new int[4];

    private List<Records<byte[]>> pages = List.of();
    private @Nullable DataOutputSerializer open;
    private int lastHash;
    private final HashFilter filter;
    private long entries;

    private SortedRun(KeyTableSerializer<K, A> serializer, RecordStore store, long mostEntries) {
        this.filter = new HashFilter(mostEntries, store);
        this.serializer = serializer;
        this.log = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
    }

    /** Returns the hash and the index of each chosen key, in one number, sorted. */
    static long[] byHash(KeyTable<?, ?> table, BitSet chosen) {
        long[] sorted =
                chosen.stream()
                        .mapToLong(index -> (long) KeyTable.hashOf(table.key(index)) << 32 | index)
                        .toArray();
        Arrays.sort(sorted);
        return sorted;
    }

    static <K, A> SortedRun<K, A> of(
            KeyTable<K, A> table,
            BitSet chosen,
            KeyTableSerializer<K, A> serializer,
            RecordStore store)
            throws IOException {
        SortedRun<K, A> run = new SortedRun<>(serializer, store, chosen.cardinality());
        DataOutputSerializer entry = new DataOutputSerializer(64);
        for (long key : byHash(table, chosen)) {
            entry.clear();
            serializer.keys.serialize(table.key((int) key), entry);
            Nullables.write(table.value((int) key), serializer.folds, entry);
            run.append((int) (key >> 32), entry.getSharedBuffer(), 0, entry.length());
        }
        return run.end();
    }

    /** Passes on the keys and totals of a block that this serializer, or a like one, wrote. */
    static <K, A> void read(byte[] block, KeyTableSerializer<K, A> serializer, FoldSink<K, A> out)
            throws IOException {
        for (Cursor<K, A> entry = new Cursor<>(List.of(block), serializer);
                entry.exists();
                entry.advance()) {
            out.add(entry.key(), entry.totalAfterKey());
        }
    }

    RecordLog<byte[]> log() {
        return log;
    }

    long bytes() {
        return log.bytes();
    }

    private void append(int hash, byte[] bytes, int from, int length) throws IOException {
        if (open == null) {
            open = new DataOutputSerializer(256);
        }
        if (open.length() >= BLOCK_BYTES && hash != lastHash) {
            endBlock(open);
        }
        if (open.length() == 0) {
            int block = (int) log.size();
            firstHashes =
                    block < firstHashes.length
                            ? firstHashes
                            : Arrays.copyOf(firstHashes, 2 * block);
            firstHashes[block] = hash;
        }
        lastHash = hash;
        filter.add(hash);
        entries++;
        open.writeInt(hash);
        open.writeInt(length);
        open.write(bytes, from, length);
    }

    private void append(Cursor<K, A> entry) throws IOException {
        append(entry.hash(), entry.block.array(), entry.at + HEAD_BYTES, entry.length());
        entry.advance();
    }

    private void endBlock(DataOutputSerializer block) throws IOException {
        log.add(block.getCopyOfBuffer());
        log.seal();
        block.clear();
    }

    private SortedRun<K, A> end() throws IOException {
        endBlock(requireNonNull(open));
        open = null;
        pages = log.pages();
        return this;
    }

    /** Merges this run and a newer one into a third, and frees both. */
    SortedRun<K, A> overriddenBy(SortedRun<K, A> newer) throws IOException {
        filter.free();
        newer.filter.free();
        SortedRun<K, A> merged = new SortedRun<>(serializer, log.store(), entries + newer.entries);
        Cursor<K, A> old = new Cursor<>(log.peek(), serializer);
        Cursor<K, A> next = new Cursor<>(newer.log.peek(), serializer);
        while (old.exists() || next.exists()) {
            if (!next.exists() || (old.exists() && old.hash() < next.hash())) {
                merged.append(old);
            } else if (!old.exists() || next.hash() < old.hash()) {
                merged.append(next);
            } else {
                int hash = next.hash();
                Set<K> overridden = new HashSet<>();
                while (next.has(hash)) {
                    overridden.add(next.key());
                    merged.append(next);
                }
                while (old.has(hash)) {
                    if (overridden.contains(old.key())) {
                        old.advance();
                    } else {
                        merged.append(old);
                    }
                }
            }
        }
        log.clear();
        newer.log.clear();
        return merged.end();
    }

    /**
     * Sets the totals of those {@code missing} keys that are here, which are then not missing.
     * Gives up, and returns false, when the table is larger than the limit.
     */
    boolean find(KeyTable<K, A> table, long[] byHash, BitSet missing, long limit)
            throws IOException {
        Cursor<K, A> entry = new Cursor<>(List.of(), serializer);
        int loaded = -1;
        for (long key : byHash) {
            int hash = (int) (key >> 32);
            int found =
                    missing.get((int) key) && filter.mayHave(hash)
                            ? Arrays.binarySearch(firstHashes, 0, pages.size(), hash)
                            : -1;
            int block = found < 0 ? -found - 2 : found;
            if (block < 0) {
                continue;
            }
            if (block != loaded) {
                entry = new Cursor<>(pages.get(block), serializer);
                loaded = block;
            }
            for (; entry.exists() && entry.hash() <= hash; entry.advance()) {
                int index = entry.hash() == hash ? table.indexOf(entry.key()) : -1;
                if (index >= 0 && missing.get(index)) {
                    table.set(index, entry.totalAfterKey());
                    missing.clear(index);
                    table.grow(serializer.sizeOf(null, table.value(index)));
                    if (table.heapBytes() > limit) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    /** A position among the entries of some blocks. */
    private static final class Cursor<K, A> {
        private final Iterator<byte[]> blocks;
        private final KeyTableSerializer<K, A> serializer;
        private final DataInputDeserializer in = new DataInputDeserializer();
        private ByteBuffer block = ByteBuffer.allocate(0);
        private int at;

        Cursor(Iterable<byte[]> blocks, KeyTableSerializer<K, A> serializer) {
            this.blocks = blocks.iterator();
            this.serializer = serializer;
        }

        boolean exists() {
            if (at == block.limit() && blocks.hasNext()) {
                block = ByteBuffer.wrap(blocks.next());
                at = 0;
            }
            return at < block.limit();
        }

        boolean has(int hash) {
            return exists() && hash() == hash;
        }

        int hash() {
            return block.getInt(at);
        }

        int length() {
            return block.getInt(at + Integer.BYTES);
        }

        K key() throws IOException {
            in.setBuffer(block.array(), at + HEAD_BYTES, length());
            return serializer.keys.deserialize(in);
        }

        @Nullable A totalAfterKey() throws IOException {
            return Nullables.read(serializer.folds, in);
        }

        void advance() {
            at += HEAD_BYTES + length();
        }
    }
}
