package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** Rounds in event time, or in processing time by the Conductor's clock. */
public final class PendingWindows<IN, E> extends PendingRounds<IN, E> {
    private final RoundRule rule;
    private final boolean eventTime;
    private final OpenRound<IN, E> prototype;
    private final RecordBatch.Sink<IN> late;
    private final NavigableMap<Long, OpenRound<IN, E>> windows = new TreeMap<>();
    private final NavigableSet<Long> due = new TreeSet<>();
    private final List<RecordLog<E>> taken = new ArrayList<>();
    private @Nullable OpenRound<IN, E> recent;
    private long recentStart;
    private long clock;

    /** Windows that end by this time take no more records. */
    private long closedUpTo = Long.MIN_VALUE;

    private boolean agreed;

    public PendingWindows(RoundRule rule, OpenRound<IN, E> prototype, RecordBatch.Sink<IN> late) {
        this.rule = rule;
        this.eventTime = rule.type() == RoundRule.Type.EVENT_TIME;
        this.prototype = prototype;
        this.late = late;
    }

    @Override
    public void tick(long now) {
        clock = now;
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        long time = eventTime ? stamp : clock;
        OpenRound<IN, E> bucket = recent;
        if (bucket == null || Long.compareUnsigned(time - recentStart, rule.millis()) >= 0) {
            long start = rule.windowStart(time);
            if (window(start).maxTimestamp() <= closedUpTo) {
                late.add(record, stamp, false);
                return;
            }
            bucket = bucket(start);
            recent = bucket;
            recentStart = start;
        }
        bucket.add(record, stamp);
    }

    private OpenRound<IN, E> bucket(long start) {
        return windows.computeIfAbsent(start, key -> prototype.sibling());
    }

    private TimeWindow window(long start) {
        return new TimeWindow(
                start, start + rule.millis() < start ? Long.MAX_VALUE : start + rule.millis());
    }

    @Override
    public void release(Cue.Run cue, Communicator everyone) {
        long before = closedUpTo;
        closedUpTo = Math.max(before, eventTime ? cue.watermark() : cue.clock() - 1);
        if (cue.last() || !agreed || rule.closesWindow(before, closedUpTo)) {
            agreed = true;
            recent = null;
            long[] own =
                    windows.keySet().stream()
                            .takeWhile(
                                    start ->
                                            cue.last()
                                                    || window(start).maxTimestamp() <= closedUpTo)
                            .mapToLong(Long::longValue)
                            .toArray();
            for (long[] starts :
                    everyone.values(PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO)
                            .allGather(own)) {
                Arrays.stream(requireNonNull(starts)).forEach(due::add);
            }
        }
    }

    @Override
    public int batchSize(int limit) {
        int count = 0;
        long bytes = 0;
        for (Iterator<Long> starts = due.iterator();
                starts.hasNext() && count < limit && bytes < BATCH_BYTES;
                count++) {
            OpenRound<IN, E> bucket = windows.get(starts.next());
            bytes += bucket == null ? 0 : bucket.log.bytes();
        }
        return count;
    }

    @Override
    public Round<E> take(long number) throws IOException {
        long start = requireNonNull(due.pollFirst());
        OpenRound<IN, E> bucket = bucket(start);
        windows.remove(start);
        taken.add(bucket.log);
        long stamp = eventTime ? window(start).maxTimestamp() : bucket.stamp;
        return new Round<>(number, bucket.log.take(bucket.close()), stamp, window(start));
    }

    @Override
    public void forgetTaken() {
        taken.forEach(RecordLog::forgetTaken);
        taken.clear();
    }

    @Override
    public long waitingRounds() {
        return windows.size();
    }

    @Override
    public long bytes() {
        return windows.values().stream().mapToLong(bucket -> bucket.log.bytes()).sum();
    }

    /** The next attempt may have another clock, which must make no record late. */
    @Override
    public void writeProgress(DataOutputView out) throws IOException {
        out.writeLong(eventTime ? closedUpTo : Long.MIN_VALUE);
    }

    @Override
    public void readProgress(DataInputView in) throws IOException {
        closedUpTo = in.readLong();
    }

    @Override
    public void write(Segment.Sink<E> out) throws IOException {
        for (Map.Entry<Long, OpenRound<IN, E>> window : windows.entrySet()) {
            OpenRound<IN, E> bucket = window.getValue();
            Records<E> entries = bucket.entries(bucket.log.peek().iterator());
            out.accept(
                    new Segment(
                            Segment.Type.OPEN,
                            window.getKey(),
                            1,
                            entries.size(),
                            bucket.records,
                            bucket.stamp),
                    entries.iterator());
        }
    }

    @Override
    public void restore(Segment segment, Iterator<E> entries) throws IOException {
        OpenRound<IN, E> bucket = bucket(segment.window());
        bucket.count(segment.records(), segment.stamp());
        for (long i = 0; i < segment.entries(); i++) {
            bucket.restore(entries.next());
        }
    }
}
