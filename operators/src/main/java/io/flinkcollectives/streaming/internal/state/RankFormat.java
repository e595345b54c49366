package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * The checkpoint of a Rank or a Sender. After the head of its {@link StatePartition} come:
 *
 * <pre>
 * header:   a {@link RankHeader}
 * entries:  their serializer's snapshot
 * segments: each a type code, its window if any, four longs, and its entries
 * </pre>
 *
 * In format 1 a segment has the start of a window, or 0, in place of the window.
 */
public final class RankFormat<E> {
    private final RoundRule rule;
    private final Contents contents;
    private final TypeSerializer<E> serializer;
    private final ClassLoader classLoader;

    public RankFormat(
            RoundRule rule,
            Contents contents,
            TypeSerializer<E> serializer,
            ClassLoader classLoader) {
        this.rule = rule;
        this.contents = contents;
        this.serializer = serializer;
        this.classLoader = classLoader;
    }

    public Contents contents() {
        return contents;
    }

    TypeSerializer<E> serializer() {
        return serializer;
    }

    ClassLoader classLoader() {
        return classLoader;
    }

    public void write(
            BlockStream out,
            RankHeader header,
            @Nullable Round<E> looping,
            PendingRounds<?, E> pending)
            throws IOException {
        header.write(out.next());
        TypeSerializerSnapshot.writeVersionedSnapshot(
                out.next(), serializer.snapshotConfiguration());
        if (looping != null) {
            Segment segment =
                    new Segment(Segment.Phase.LOOPING, null, 1, looping.records().size(), 0, 0);
            write(out, segment, looping.records().iterator());
        }
        pending.write((segment, entries) -> write(out, segment, entries));
        out.end();
    }

    private void write(BlockStream out, Segment segment, Iterator<E> entries) throws IOException {
        DataOutputView head = out.next();
        head.writeByte(segment.phase().code);
        Nullables.write(segment.window(), RankHeader.WINDOWS, head);
        head.writeLong(segment.rounds());
        head.writeLong(segment.entries());
        head.writeLong(segment.records());
        head.writeLong(segment.stamp());
        for (long left = segment.rounds() * segment.entries(); left > 0; left--) {
            Nullables.write(entries.next(), serializer, out.next());
        }
    }

    /** Reads the header of what an old subtask wrote. */
    public Saved open(StatePartition partition) throws IOException {
        return new Saved(partition);
    }

    /** One old subtask's checkpoint. */
    public final class Saved {
        public final RankHeader header;
        private final StatePartition partition;
        private final BlockStream.Reader in;

        private Saved(StatePartition partition) throws IOException {
            this.partition = partition;
            this.in = new BlockStream.Reader(partition.blocks().peek());
            this.header =
                    partition.version() == 1
                            ? RankHeader.readFormat1(in)
                            : RankHeader.read(in.next());
            contents.checkRounds(header.contents());
        }

        /** Passes the segments on, and keeps them. */
        void peek(Segment.SegmentSink<E> sink) throws IOException {
            new Saved(partition).read(sink);
        }

        /** Passes the segments on, once, and frees them. */
        public void readSegments(Segment.SegmentSink<E> sink) throws IOException {
            read(sink);
            partition.blocks().clear();
        }

        private void read(Segment.SegmentSink<E> sink) throws IOException {
            TypeSerializerSnapshot<E> snapshot =
                    TypeSerializerSnapshot.readVersionedSnapshot(in.next(), classLoader);
            Iterator<E> entries = null;
            while (in.hasNext()) {
                Segment segment = readSegment(in.next());
                contents.check(header.contents(), segment);
                if (entries == null && segment.rounds() * segment.entries() > 0) {
                    NamedStates.checkCompatible(snapshot, serializer, "pending records");
                    entries = in.values(snapshot.restoreSerializer());
                }
                sink.accept(segment, entries == null ? Collections.emptyIterator() : entries);
            }
        }

        private Segment readSegment(DataInputView head) throws IOException {
            int code = head.readByte();
            Segment.Phase phase =
                    Arrays.stream(Segment.Phase.values())
                            .filter(known -> known.code == code)
                            .findFirst()
                            .orElseThrow(
                                    () ->
                                            new IOException(
                                                    "The checkpoint is damaged: it has a segment of"
                                                            + " type "
                                                            + code));
            long start = partition.version() == 1 ? head.readLong() : 0;
            TimeWindow window =
                    partition.version() == 1 ? null : Nullables.read(RankHeader.WINDOWS, head);
            long rounds = head.readLong();
            long entries = head.readLong();
            long records = head.readLong();
            long stamp = head.readLong();
            if (partition.version() == 1 && rule.hasWindows() && phase == Segment.Phase.OPEN) {
                window = windowOfFormat1(start, stamp);
            }
            return new Segment(phase, window, rounds, entries, records, stamp);
        }

        /** Format 1 has no window's end, so it must be one of the job's present windows. */
        private TimeWindow windowOfFormat1(long start, long latestStamp) {
            long time = rule.type() == RoundRule.Type.EVENT_TIME ? latestStamp : start;
            checkState(
                    rule.windowStart(time) == start || rule.windowStart(time) == Long.MIN_VALUE,
                    "The checkpoint holds a window from %s that is not one of %s ms. To change the"
                        + " windows, first restore the job as it was, and take a new savepoint.",
                    start,
                    rule.millis());
            return new TimeWindow(rule.windowStart(time), rule.windowEnd(time));
        }
    }
}
