package io.flinkcollectives.streaming.internal.protocol;

import java.io.Serializable;

/**
 * When rounds run.
 *
 * @param count the units that a rank brings to a round: records, or one marker
 * @param millis a window's size, or a count's maximum delay if it has one
 */
public record RoundRule(Type type, int count, long millis, long offset) implements Serializable {
    /** The kinds of round. */
    public enum Type {
        END_OF_INPUT,
        COUNT,
        UNTIL,
        EVENT_TIME,
        PROCESSING_TIME
    }

    public boolean hasWindows() {
        return type == Type.EVENT_TIME || type == Type.PROCESSING_TIME;
    }

    /** Tells whether a round needs records from every rank, so that a fast one must be held. */
    public boolean waitsForAll() {
        return type == Type.UNTIL || (type == Type.COUNT && millis == 0);
    }

    public boolean meetsWith(RoundRule other) {
        return (waitsForAll() && other.waitsForAll())
                || (type == other.type && millis == other.millis && offset == other.offset);
    }

    /** Returns the start of the window that holds this time, or the least long if it is earlier. */
    public long windowStart(long time) {
        long start = time - intoWindow(time);
        return start <= time ? start : Long.MIN_VALUE;
    }

    /** Returns the end of the window that holds this time, or the greatest long if it is later. */
    public long windowEnd(long time) {
        long end = time + (millis - intoWindow(time));
        return end > time ? end : Long.MAX_VALUE;
    }

    private long intoWindow(long time) {
        return Math.floorMod(Math.floorMod(time, millis) - Math.floorMod(offset, millis), millis);
    }

    /** Tells whether a window ends between two watermarks. */
    public boolean closesWindow(long from, long to) {
        return to > from && (to == Long.MAX_VALUE || windowEnd(from + 1) - 1 <= to);
    }
}
