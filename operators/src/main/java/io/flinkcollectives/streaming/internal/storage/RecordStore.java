package io.flinkcollectives.streaming.internal.storage;

import java.io.File;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;

/** One operator's account with the heap budget, and its spill files. One thread uses it. */
public final class RecordStore implements AutoCloseable {
    /** Growth is settled with the budget in steps, since all ranks of the JVM contend for it. */
    private static final long STEP_BYTES = 64 << 10;

    private final HeapBudget budget;
    private final SpillFiles files;
    final Set<RecordLog<?>> logsWithOpenPages = new LinkedHashSet<>();
    private long fullPageBytes;
    private long growingBytes;
    private long settledUpTo;
    private long step;
    private long takenForGrowth;
    private boolean closed;

    public RecordStore(File[] directories) {
        this(directories, HeapBudget.JVM);
    }

    public RecordStore(File[] directories, HeapBudget budget) {
        this.budget = budget;
        this.files = new SpillFiles(directories);
        budget.addUsers(1);
    }

    public <T> RecordLog<T> newLog(TypeSerializer<T> serializer) {
        return new RecordLog<>(this, serializer, new SizeEstimator<>(serializer));
    }

    public SpillFiles files() {
        return files;
    }

    public long spilledBytes() {
        return files.bytes();
    }

    /** Returns how much this operator may have under way, beside what it has counted here. */
    public long share() {
        return budget.share();
    }

    /** Reads an extent at once, which is faster, or a piece at a time if it is large. */
    <T> RecordReader<T> read(SpillFiles.Extent extent, TypeSerializer<T> serializer)
            throws IOException {
        return extent.length() <= share() / 8
                ? new RecordReader<>(
                        serializer, new DataInputDeserializer(extent.read(0, extent.length())))
                : new RecordReader<>(serializer, new DataInputViewStreamWrapper(extent.stream()));
    }

    /** A record larger than the share is refused: working on the next will need its room. */
    boolean reserve(long pageBytes) {
        boolean fits = pageBytes <= share() && budget.takeForFullPage(pageBytes);
        fullPageBytes += fits ? pageBytes : 0;
        return fits;
    }

    void unreserve(long pageBytes) {
        fullPageBytes -= pageBytes;
        budget.giveBack(pageBytes);
    }

    /**
     * Counts what an open page, a fold or a sort has grown or shrunk by. If it returns false, the
     * caller must spill, and count that too.
     */
    public boolean grow(long bytes) {
        growingBytes += bytes;
        return (growingBytes <= settledUpTo && growingBytes + 2 * step >= settledUpTo) || settle();
    }

    /** The first bytes come out of this operator's share, so that others cannot starve it. */
    private boolean settle() {
        long own = share() / 4;
        step = Math.min(STEP_BYTES, own / 2);
        long upTo = growingBytes + step;
        long more = Math.max(0, upTo - own) - takenForGrowth;
        if (more > 0 && !budget.takeForGrowth(more)) {
            return false;
        }
        if (more < 0) {
            budget.giveBack(-more);
        }
        takenForGrowth += more;
        settledUpTo = upTo;
        return true;
    }

    /** Seals the open pages that are worth writing to a checkpoint only once. */
    public void sealForCheckpoint() throws IOException {
        for (RecordLog<?> log : List.copyOf(logsWithOpenPages)) {
            log.sealUnlessSmall();
        }
    }

    void sealOpenPages() throws IOException {
        for (RecordLog<?> log : List.copyOf(logsWithOpenPages)) {
            log.seal();
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            budget.giveBack(fullPageBytes + takenForGrowth);
            budget.addUsers(-1);
            logsWithOpenPages.clear();
            files.close();
        }
    }
}
