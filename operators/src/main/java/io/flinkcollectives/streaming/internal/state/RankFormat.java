package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * The pending rounds of a Rank or a Sender in a checkpoint. The first section holds:
 *
 * <pre>
 * header:   a {@link RankHeader}
 * entries:  their serializer's snapshot
 * segments: each a type code, its window if any, and four longs
 * </pre>
 *
 * The segments' entries are a section of their own, so that a log's pages go there as they are. In
 * format 1 they follow each segment, which has the start of a window, or 0, in place of the window.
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
            FrozenState snapshot,
            RankHeader header,
            @Nullable Round<E> looping,
            PendingRounds<?, E> pending)
            throws IOException {
        DataOutputView structure = snapshot.section(Section.STRUCTURE).out();
        header.write(structure);
        TypeSerializerSnapshot.writeVersionedSnapshot(
                structure, serializer.snapshotConfiguration());
        Segment.SegmentWriter<E> out =
                new Segment.SegmentWriter<>() {
                    @Override
                    public void segment(Segment segment) throws IOException {
                        structure.writeByte(segment.phase().code);
                        Nullables.write(segment.window(), RankHeader.WINDOWS, structure);
                        structure.writeLong(segment.rounds());
                        structure.writeLong(segment.entries());
                        structure.writeLong(segment.records());
                        structure.writeLong(segment.stamp());
                    }

                    @Override
                    public void entries(Records<E> entries) throws IOException {
                        entries.writeTo(snapshot.section(Section.ENTRIES), serializer);
                    }
                };
        if (looping != null) {
            out.segment(
                    new Segment(Segment.Phase.LOOPING, null, 1, looping.records().size(), 0, 0));
            out.entries(looping.records());
        }
        pending.write(out);
    }

    /** Reads the header of what an old subtask wrote. */
    public Saved open(StatePartition partition) throws IOException {
        return new Saved(partition);
    }

    /** One old subtask's checkpoint. */
    public final class Saved {
        public final RankHeader header;
        final StatePartition partition;
        private final DataInputViewStreamWrapper in;

        private Saved(StatePartition partition) throws IOException {
            this.partition = partition;
            this.in = partition.read(Section.STRUCTURE);
            this.header =
                    partition.version() == 1
                            ? RankHeader.readFormat1(in, partition)
                            : RankHeader.read(in);
            contents.checkRounds(header.contents());
        }

        /** Passes the segments on, and keeps them. */
        void peek(Segment.SegmentSink<E> sink) throws IOException {
            new Saved(partition).read(sink);
        }

        /** Returns how many count or marker rounds are closed. */
        long closedRounds() throws IOException {
            long[] closed = {0};
            peek(
                    (segment, entries) -> {
                        closed[0] += segment.phase() == Segment.Phase.CLOSED ? segment.rounds() : 0;
                        for (long i = 0;
                                partition.version() == 1
                                        && i < segment.rounds() * segment.entries();
                                i++) {
                            entries.next();
                        }
                    });
            return closed[0];
        }

        /** Passes the segments on, once, and frees them. */
        public void readSegments(Segment.SegmentSink<E> sink) throws IOException {
            read(sink);
            partition.clear();
        }

        private void read(Segment.SegmentSink<E> sink) throws IOException {
            TypeSerializerSnapshot<E> snapshot =
                    TypeSerializerSnapshot.readVersionedSnapshot(in, classLoader);
            RecordIterator<E> entries = RecordIterator.of(Collections.emptyIterator());
            boolean begun = false;
            while (in.available() > 0) {
                Segment segment = readSegment(in);
                contents.check(header.contents(), segment);
                if (!begun && segment.rounds() * segment.entries() > 0) {
                    NamedStates.checkCompatible(snapshot, serializer, "pending records");
                    entries =
                            new RecordReader<>(
                                    snapshot.restoreSerializer(),
                                    partition.version() == 1
                                            ? in
                                            : partition.read(Section.ENTRIES));
                    begun = true;
                }
                sink.accept(
                        segment,
                        partition.version() == 1
                                ? RecordIterator.of(entries, stampOfFormat1(segment))
                                : entries);
            }
        }

        /** Format 1 has a timestamp only for each round. */
        private long stampOfFormat1(Segment segment) {
            return segment.phase() == Segment.Phase.LOOPING
                    ? requireNonNull(header.looping()).stamp()
                    : segment.stamp();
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
