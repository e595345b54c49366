package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the heap that a record takes. It looks at every record, since no sample tells the size
 * of the next: at its objects, or at its serialized length if they tell nothing.
 */
public final class SizeEstimator<T> {
    private static final long OBJECT_BYTES = 24;

    /** What objects that cannot be walked are taken to need for each serialized byte. */
    private static final long USUAL_EXPANSION = 8;

    /** Objects that need more share most of it with other records, as a schema or a dictionary. */
    private static final long MAX_EXPANSION = 64;

    private static final long SAMPLE_EVERY = 64;

    private final TypeSerializer<T> serializer;
    private final int fixedLength;
    private final ObjectWalker walker = new ObjectWalker();
    private long length;
    private final PieceOutput counter = new PieceOutput(4096, (bytes, count) -> length += count);

    /** Walks that find up to this much are believed. Negative once one has failed. */
    private long believedBytes = 1024;

    private long known;

    /**
     * What records that cannot be walked were last seen to hold that no other shares, such as a
     * cache.
     */
    private long unsharedBytes;

    private @Nullable Set<Object> objectsOfLastRecord;
    private long recordsUntilSample;

    public SizeEstimator(TypeSerializer<T> serializer) {
        this.serializer = serializer;
        this.fixedLength = serializer.getLength();
    }

    /** Gives the next records a size that their Intake has found, until this is called with 0. */
    public void assume(long bytes) {
        known = bytes;
    }

    public long sizeOf(@Nullable T value) {
        if (known > 0) {
            return known;
        }
        if (fixedLength > 0 || value == null) {
            return OBJECT_BYTES + Math.max(0, fixedLength);
        }
        long flat = walker.sizeOfFlat(value);
        if (flat > 0) {
            return flat;
        }
        long walked = believedBytes < 0 ? ObjectWalker.UNKNOWN : walker.sizeOf(value);
        return walked <= believedBytes ? walked : check(value, walked);
    }

    /** Returns about how many objects the last estimate had to look at. */
    public long effort() {
        return believedBytes < 0 ? length / 8 : walker.objects();
    }

    private long check(T value, long walked) {
        length = 0;
        try {
            serializer.serialize(value, counter);
            counter.drain();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        boolean plausible = walked < ObjectWalker.UNKNOWN && walked <= MAX_EXPANSION * length;
        believedBytes = plausible ? Math.min(2 * walked, ObjectWalker.UNKNOWN - 1) : -1;
        return plausible
                ? walked
                : OBJECT_BYTES + Math.max(USUAL_EXPANSION * length, unsharedBytes(value));
    }

    /** Compares two records in a row, so rarely that this costs each about one object. */
    private long unsharedBytes(T value) {
        if (objectsOfLastRecord != null) {
            unsharedBytes = walker.sizeBeyond(value, objectsOfLastRecord);
            objectsOfLastRecord = null;
        } else if (recordsUntilSample-- == 0) {
            objectsOfLastRecord = Collections.newSetFromMap(new IdentityHashMap<>());
            walker.sizeBeyond(value, objectsOfLastRecord);
            recordsUntilSample = Math.max(SAMPLE_EVERY, walker.objects());
        }
        return unsharedBytes;
    }
}
