package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;

/**
 * Sums direct buffers where they lie, as frameworks' gradients need. Any other op goes through
 * tiles.
 *
 * <p>Java 17 vectorises these loops only in this form. The mask shows it that an offset fits an
 * int. It cannot tell whether buffers overlap, so each group of four is read before it is written;
 * with eight, the body is too large to be unrolled, and stays scalar.
 */
final class DirectSums {
    /** The most that one loop takes, in whole groups. */
    private static final int MASK = (1 << 20) - 4;

    private DirectSums() {}

    static boolean takes(Object data) {
        return data instanceof NioView<?> view
                && view.isNative
                && view.type.bytes() >= Integer.BYTES;
    }

    /** Sums all but the last few of a range, and returns how many that was. */
    static int sum(
            NioView<?> left,
            int leftAt,
            NioView<?> right,
            int rightAt,
            NioView<?> out,
            int outAt,
            int length) {
        int done = 0;
        for (int count; (count = Math.min(length - done, MASK) & MASK) > 0; done += count) {
            Buffer a = from(left, leftAt + done, count);
            Buffer b = from(right, rightAt + done, count);
            Buffer c = from(out, outAt + done, count);
            switch (out.type.code()) {
                case 'D' -> sum((DoubleBuffer) a, (DoubleBuffer) b, (DoubleBuffer) c, count);
                case 'F' -> sum((FloatBuffer) a, (FloatBuffer) b, (FloatBuffer) c, count);
                case 'J' -> sum((LongBuffer) a, (LongBuffer) b, (LongBuffer) c, count);
                default -> sum((IntBuffer) a, (IntBuffer) b, (IntBuffer) c, count);
            }
        }
        return done;
    }

    /** A loop with an offset of its own stays scalar. */
    private static Buffer from(NioView<?> view, int at, int count) {
        return at == 0 ? view.buffer : view.buffer.slice(at, count);
    }

    private static void sum(DoubleBuffer left, DoubleBuffer right, DoubleBuffer out, int length) {
        for (int i = 0; i < (length & MASK); i += 4) {
            double a = left.get(i) + right.get(i);
            double b = left.get(i + 1) + right.get(i + 1);
            double c = left.get(i + 2) + right.get(i + 2);
            double d = left.get(i + 3) + right.get(i + 3);
            out.put(i, a).put(i + 1, b).put(i + 2, c).put(i + 3, d);
        }
    }

    private static void sum(FloatBuffer left, FloatBuffer right, FloatBuffer out, int length) {
        for (int i = 0; i < (length & MASK); i += 4) {
            float a = left.get(i) + right.get(i);
            float b = left.get(i + 1) + right.get(i + 1);
            float c = left.get(i + 2) + right.get(i + 2);
            float d = left.get(i + 3) + right.get(i + 3);
            out.put(i, a).put(i + 1, b).put(i + 2, c).put(i + 3, d);
        }
    }

    private static void sum(LongBuffer left, LongBuffer right, LongBuffer out, int length) {
        for (int i = 0; i < (length & MASK); i += 4) {
            long a = left.get(i) + right.get(i);
            long b = left.get(i + 1) + right.get(i + 1);
            long c = left.get(i + 2) + right.get(i + 2);
            long d = left.get(i + 3) + right.get(i + 3);
            out.put(i, a).put(i + 1, b).put(i + 2, c).put(i + 3, d);
        }
    }

    private static void sum(IntBuffer left, IntBuffer right, IntBuffer out, int length) {
        for (int i = 0; i < (length & MASK); i += 4) {
            int a = left.get(i) + right.get(i);
            int b = left.get(i + 1) + right.get(i + 1);
            int c = left.get(i + 2) + right.get(i + 2);
            int d = left.get(i + 3) + right.get(i + 3);
            out.put(i, a).put(i + 1, b).put(i + 2, c).put(i + 3, d);
        }
    }
}
