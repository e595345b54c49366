package io.flinkcollectives.streaming.internal.recipes;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Counts the values that a DDSketch has no bin for: infinite ones, and those at either end of a
 * double's range. Each is cut to 11 significant bits, which is within 0.1%.
 */
final class ExtremeValues {
    private static final int SIGNIFICANT_BITS = 11;

    final NavigableMap<Double, Long> counts = new TreeMap<>();
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;

    /** Tells whether a value is extreme, or NaN. */
    static boolean covers(double value) {
        double size = Math.abs(value);
        return !(size <= 0x1p1023 && (size >= 0x1p-1021 || size == 0));
    }

    void add(double value) {
        long bits = Double.doubleToLongBits(value);
        int significant =
                Math.min(53, Long.SIZE - Long.numberOfLeadingZeros(bits & Long.MAX_VALUE));
        int cut = Math.max(0, significant - SIGNIFICANT_BITS);
        counts.merge(Double.longBitsToDouble(bits >> cut << cut), 1L, Long::sum);
        min = Math.min(min, value);
        max = Math.max(max, value);
    }

    void addAll(ExtremeValues other) {
        other.counts.forEach((value, count) -> counts.merge(value, count, Long::sum));
        min = Math.min(min, other.min);
        max = Math.max(max, other.max);
    }

    void write(DataOutput out) throws IOException {
        out.writeDouble(min);
        out.writeDouble(max);
        out.writeInt(counts.size());
        for (Map.Entry<Double, Long> entry : counts.entrySet()) {
            out.writeDouble(entry.getKey());
            out.writeLong(entry.getValue());
        }
    }

    static ExtremeValues read(DataInput in) throws IOException {
        ExtremeValues values = new ExtremeValues();
        values.min = in.readDouble();
        values.max = in.readDouble();
        for (int left = in.readInt(); left > 0; left--) {
            values.counts.put(in.readDouble(), in.readLong());
        }
        return values;
    }
}
