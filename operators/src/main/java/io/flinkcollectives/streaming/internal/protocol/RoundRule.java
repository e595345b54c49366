package io.flinkcollectives.streaming.internal.protocol;

import java.io.Serializable;

/**
 * When rounds run.
 *
 * @param count the units that a rank brings to a round: records, or one marker
 * @param millis a window's size, or a count's maximum delay if it has one
 * @param slide how far apart windows start, which is their size if they tumble
 */
public record RoundRule(
        Type type, int count, long millis, long offset, long slide, boolean includesEmpty)
        implements Serializable {
    /** Begins what {@link #panes} says. */
    public static final String SLIDING = " for sliding windows of ";

    public RoundRule(Type type, int count, long millis, long offset) {
        this(type, count, millis, offset, millis, false);
    }

    /** The kinds of round. */
    public enum Type {
        END_OF_INPUT,
        COUNT,
        UNTIL,
        EVENT_TIME,
        PROCESSING_TIME
    }

    /** Returns the call that makes such rounds, for messages. */
    public String describe() {
        String size = millis + " ms";
        String from = offset == 0 ? ")" : ", offset " + offset + " ms)";
        String call =
                switch (type) {
                    case END_OF_INPUT -> "endOfInput()";
                    case COUNT -> "count(" + count + (millis == 0 ? "" : ", " + size) + ")";
                    case UNTIL -> "until(...)";
                    case EVENT_TIME ->
                            slides()
                                    ? "sliding(" + size + ", " + slide + " ms" + from
                                    : "eventTime(" + size + from;
                    case PROCESSING_TIME -> "processingTime(" + size + from;
                };
        return "Rounds." + call + (includesEmpty ? ".includingEmpty()" : "");
    }

    public boolean hasWindows() {
        return type == Type.EVENT_TIME || type == Type.PROCESSING_TIME;
    }

    public boolean slides() {
        return slide != millis;
    }

    /** Says how records are cut into panes, in words that stand in checkpoints. */
    public String panes() {
        return slides()
                ? SLIDING
                        + millis
                        + " ms, one every "
                        + slide
                        + " ms from "
                        + Math.floorMod(offset, slide)
                : "";
    }

    /** Tells whether a round needs records from every rank, so that a fast one must be held. */
    public boolean waitsForAll() {
        return type == Type.UNTIL || (type == Type.COUNT && millis == 0);
    }

    public boolean meetsWith(RoundRule other) {
        return (waitsForAll() && other.waitsForAll())
                || (type == other.type
                        && millis == other.millis
                        && offset == other.offset
                        && slide == other.slide
                        && includesEmpty == other.includesEmpty);
    }

    /** Returns the last start of a window up to this time, or the least long if it is earlier. */
    public long windowStart(long time) {
        long start = time - since(offset, time);
        return start <= time ? start : Long.MIN_VALUE;
    }

    /** Returns the first end of a window after this time, or the greatest long if it is later. */
    public long windowEnd(long time) {
        long end = time + (slide - sinceEnd(time));
        return end > time ? end : Long.MAX_VALUE;
    }

    /** Returns the end of the last window that a watermark closes, or the least long. */
    public long lastEnd(long watermark) {
        long time = watermark == Long.MAX_VALUE ? watermark : watermark + 1;
        long end = time - sinceEnd(time);
        return end <= time ? end : Long.MIN_VALUE;
    }

    private long sinceEnd(long time) {
        return since(slides() ? Math.floorMod(offset, slide) + millis : offset, time);
    }

    private long since(long boundary, long time) {
        return Math.floorMod(Math.floorMod(time, slide) - Math.floorMod(boundary, slide), slide);
    }

    /**
     * Tells whether a window ends between two watermarks, or a time that is in no window: a record
     * with such a time is late as soon as the watermark has passed it.
     */
    public boolean closesWindow(long from, long to) {
        return to > from
                && (to == Long.MAX_VALUE
                        || windowEnd(from + 1) - 1 <= to
                        || (slide > millis && since(offset, from + 1) >= millis));
    }
}
