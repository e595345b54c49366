package io.flinkcollectives.internal.call;

import io.flinkcollectives.internal.element.View;

/** Walks the memory of some ranges of an array or a view, one stretch without gaps at a time. */
final class Stretches {
    private final Object data;
    private final int bytes;
    private final long[] ranges;
    private int range = -1;
    private int next;
    private int rangeEnd;
    private long start;
    private long end;

    /** Takes ranges that are not empty, in ascending order. */
    Stretches(Object data, long... ranges) {
        this.data = data;
        this.bytes = View.typeOf(data).bytes();
        this.ranges = ranges;
    }

    /** Returns a range as its start above its end in one long. */
    static long range(int at, int count) {
        return (long) at << 32 | (at + count);
    }

    static int start(long range) {
        return (int) (range >>> 32);
    }

    static int end(long range) {
        return (int) range;
    }

    private boolean advance() {
        if (next == rangeEnd) {
            if (++range == ranges.length) {
                return false;
            }
            next = start(ranges[range]);
            rangeEnd = end(ranges[range]);
        }
        int count = Math.min(View.runOf(data, next), rangeEnd - next);
        start = View.addressOf(data, next);
        end = start + (long) count * bytes;
        next += count;
        return true;
    }

    /** Tells whether two walks in one base have a byte in common. It uses both up. */
    boolean overlaps(Stretches other) {
        boolean more = advance() && other.advance();
        while (more && (end <= other.start || other.end <= start)) {
            more = end <= other.start ? advance() : other.advance();
        }
        return more;
    }

    /** Tells whether two ranges of one type are the same elements, under whatever names. */
    static boolean same(Object data, int at, Object other, int otherAt, int count) {
        if (data == other) {
            return at == otherAt;
        }
        if (count == 0 || View.baseOf(data) != View.baseOf(other)) {
            return false;
        }
        for (int i = 0; i < count; ) {
            if (View.addressOf(data, at + i) != View.addressOf(other, otherAt + i)) {
                return false;
            }
            int run = Math.min(View.runOf(data, at + i), View.runOf(other, otherAt + i));
            i += Math.min(run, count - i);
        }
        return View.isSwapped(data) == View.isSwapped(other);
    }
}
