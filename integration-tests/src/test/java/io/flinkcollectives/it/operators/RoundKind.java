package io.flinkcollectives.it.operators;

import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The kinds of round, each with what a sequential program would put in its rounds. */
enum RoundKind {
    END_OF_INPUT,
    COUNT_1,
    COUNT_3,
    COUNT_WITH_LONG_DELAY,
    UNTIL,
    EVENT_TIME,
    ONE_PROCESSING_TIME_WINDOW,
    SLIDING,
    INCLUDING_EMPTY,
    SLIDING_INCLUDING_EMPTY;

    /** How far apart event-time windows start. */
    static final long WINDOW = 10;

    /** Returns the size of its event-time windows, or 0. */
    long size() {
        return switch (this) {
            case EVENT_TIME, INCLUDING_EMPTY -> WINDOW;
            case SLIDING -> 35;
            case SLIDING_INCLUDING_EMPTY -> 15;
            default -> 0;
        };
    }

    boolean inEventTime() {
        return size() > 0;
    }

    /** Tells whether a record may be in several rounds. */
    boolean slides() {
        return size() > WINDOW;
    }

    /** Out of order within each run of four records, and with windows that stay empty. */
    static long timestamp(long index) {
        return (index ^ 3) * 3 + index / 8 * 25;
    }

    /** A watermark that no record from this index on is late for. */
    static long watermark(long nextIndex) {
        return timestamp(nextIndex | 3) - 1;
    }

    static long timestampOf(long value) {
        return timestamp(Kit.index(value));
    }

    /** The last millisecond of the tumbling window that a value's record is in. */
    static long windowEnd(long value) {
        return (timestampOf(value) / WINDOW + 1) * WINDOW - 1;
    }

    private static boolean isMarker(long value) {
        return Long.remainderUnsigned((value * 0x9E3779B97F4A7C15L) >>> 20, 3) == 0;
    }

    <T> Rounds<? super T> rounds(Kit<T> kit) {
        return switch (this) {
            case END_OF_INPUT -> Rounds.endOfInput();
            case COUNT_1 -> Rounds.count(1);
            case COUNT_3 -> Rounds.count(3);
            case COUNT_WITH_LONG_DELAY -> Rounds.count(3, Duration.ofHours(1));
            case UNTIL -> Rounds.<T>until(record -> isMarker(kit.unwrap().apply(record)));
            case EVENT_TIME -> Rounds.eventTime(Duration.ofMillis(WINDOW));
            case ONE_PROCESSING_TIME_WINDOW -> Rounds.processingTime(Duration.ofDays(365_000));
            case SLIDING -> Rounds.sliding(Duration.ofMillis(size()), Duration.ofMillis(WINDOW));
            case INCLUDING_EMPTY -> EVENT_TIME.rounds(kit).includingEmpty();
            case SLIDING_INCLUDING_EMPTY ->
                    Rounds.sliding(Duration.ofMillis(size()), Duration.ofMillis(WINDOW))
                            .includingEmpty();
        };
    }

    /** Returns the records by round and then by rank. */
    List<List<List<Long>>> cut(List<List<Long>> byRank) {
        return List.copyOf(numbered(byRank).values());
    }

    /** Returns the last millisecond of each event-time round. */
    List<Long> windowEnds(List<List<Long>> byRank) {
        return numbered(byRank).keySet().stream()
                .map(window -> window * WINDOW + size() - 1)
                .toList();
    }

    private long firstWindow(long value) {
        return Math.floorDiv(timestampOf(value) - size(), WINDOW) + 1;
    }

    private SortedMap<Long, List<List<Long>>> numbered(List<List<Long>> byRank) {
        SortedMap<Long, List<List<Long>>> rounds = new TreeMap<>();
        Function<Long, List<List<Long>>> empty =
                key -> Stream.<List<Long>>generate(ArrayList::new).limit(byRank.size()).toList();
        if (this == END_OF_INPUT) {
            rounds.put(0L, empty.apply(0L));
        }
        for (int rank = 0; rank < byRank.size(); rank++) {
            long markers = 0;
            for (int index = 0; index < byRank.get(rank).size(); index++) {
                long value = byRank.get(rank).get(index);
                long round =
                        switch (this) {
                            case END_OF_INPUT, ONE_PROCESSING_TIME_WINDOW -> 0;
                            case COUNT_1 -> index;
                            case COUNT_3, COUNT_WITH_LONG_DELAY -> index / 3;
                            case UNTIL -> markers;
                            default -> timestampOf(value) / WINDOW;
                        };
                for (long each = slides() ? firstWindow(value) : round; each <= round; each++) {
                    rounds.computeIfAbsent(each, empty).get(rank).add(value);
                }
                markers += isMarker(value) ? 1 : 0;
            }
        }
        if (slides()) {
            Comparator<Long> byPane =
                    Comparator.comparingLong(RoundKind::windowEnd)
                            .thenComparingLong(this::firstWindow);
            rounds.values().forEach(round -> round.forEach(records -> records.sort(byPane)));
        }
        if (name().endsWith("INCLUDING_EMPTY") && !rounds.isEmpty()) {
            LongStream.range(rounds.firstKey(), rounds.lastKey())
                    .forEach(window -> rounds.computeIfAbsent(window, empty));
        }
        return rounds;
    }

    static List<List<Long>> input(long... lengths) {
        return IntStream.range(0, lengths.length)
                .mapToObj(
                        rank ->
                                LongStream.range(0, lengths[rank])
                                        .mapToObj(index -> Kit.value(rank, index))
                                        .toList())
                .toList();
    }

    /**
     * Plays {@link #input}, with timestamps and watermarks. No watermark enters a gap after the
     * records so far, or the order in which ranks end would decide how many empty windows run.
     */
    static <T> ScriptedSource.Script<T> script(Kit<T> kit) {
        return (rank, index, out) -> {
            out.collect(kit.wrap().apply(Kit.value(rank, index)), timestamp(index));
            out.emitWatermark(
                    new org.apache.flink.api.common.eventtime.Watermark(
                            Math.min(watermark(index + 1), timestamp(index & ~3) + 2)));
            return true;
        };
    }
}
