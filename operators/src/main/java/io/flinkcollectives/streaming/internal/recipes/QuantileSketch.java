package io.flinkcollectives.streaming.internal.recipes;

import com.datadoghq.sketch.ddsketch.DDSketchWithExactSummaryStatistics;
import com.datadoghq.sketch.ddsketch.encoding.ByteArrayInput;
import com.datadoghq.sketch.ddsketch.encoding.GrowingByteArrayOutput;
import com.datadoghq.sketch.ddsketch.mapping.CubicallyInterpolatedMapping;
import com.datadoghq.sketch.ddsketch.mapping.IndexMapping;
import com.datadoghq.sketch.ddsketch.store.UnboundedSizeDenseStore;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.types.CopyableValue;

/**
 * A DDSketch as a Flink value. Sketches merge without loss, so the result does not depend on the
 * order of the records or on their ranks.
 *
 * <p>Checkpoints hold this class's name, and for each value a version byte, a length, and the
 * sketch in the encoding that DDSketch's implementations share. In version 2 the {@link
 * ExtremeValues} follow; a sketch without any is version 1.
 */
public final class QuantileSketch implements CopyableValue<QuantileSketch> {
    private static final long serialVersionUID = 1L;

    /** Sketches of different mappings do not merge, so a new mapping is a new version. */
    private static final int VERSION = 1;

    private static final int VERSION_WITH_EXTREMES = 2;

    private static final IndexMapping MAPPING = new CubicallyInterpolatedMapping(0.001);

    private DDSketchWithExactSummaryStatistics sketch =
            new DDSketchWithExactSummaryStatistics(MAPPING, UnboundedSizeDenseStore::new);
    private ExtremeValues extremes = new ExtremeValues();

    void add(double value) {
        if (!ExtremeValues.covers(value)) {
            sketch.accept(value);
        } else if (Double.isNaN(value)) {
            throw new IllegalArgumentException("quantiles got NaN, which has no place in an order");
        } else {
            extremes.add(value);
        }
    }

    void addAll(QuantileSketch other) {
        sketch.mergeWith(other.sketch);
        extremes.addAll(other.extremes);
    }

    double quantile(double probability) {
        long count =
                (long) sketch.getCount()
                        + extremes.counts.values().stream().mapToLong(Long::longValue).sum();
        if (count == 0) {
            return Double.NaN;
        }
        if (probability == 0) {
            return sketch.isEmpty() ? extremes.min : Math.min(extremes.min, sketch.getMinValue());
        }
        if (probability == 1) {
            return sketch.isEmpty() ? extremes.max : Math.max(extremes.max, sketch.getMaxValue());
        }
        long index = (long) (probability * (double) (count - 1));
        // Extremes of one sign and size have no sketched value between them.
        Map<Double, Long> sketchedBelow = new HashMap<>();
        for (Map.Entry<Double, Long> extreme : extremes.counts.entrySet()) {
            double value = extreme.getKey();
            double bound =
                    Math.copySign(
                            Math.abs(value) > 1 ? Double.POSITIVE_INFINITY : Double.MIN_VALUE,
                            value);
            if (index < sketchedBelow.computeIfAbsent(bound, this::countSketchedBelow)) {
                break;
            }
            index -= extreme.getValue();
            if (index < sketchedBelow.computeIfAbsent(bound, this::countSketchedBelow)) {
                return value;
            }
        }
        return sketchedAt(index);
    }

    private double sketchedAt(long index) {
        return sketch.getValueAtQuantile(Math.min(1, (index + 0.5) / (sketch.getCount() - 1)));
    }

    private long countSketchedBelow(double bound) {
        long low = 0;
        for (long high = (long) sketch.getCount(); low < high; ) {
            long middle = (low + high) >>> 1;
            if (sketchedAt(middle) < bound) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        GrowingByteArrayOutput encoded = GrowingByteArrayOutput.withDefaultInitialCapacity();
        sketch.encode(encoded, false);
        out.writeByte(extremes.counts.isEmpty() ? VERSION : VERSION_WITH_EXTREMES);
        out.writeInt(encoded.numWrittenBytes());
        out.write(encoded.backingArray(), 0, encoded.numWrittenBytes());
        if (!extremes.counts.isEmpty()) {
            extremes.write(out);
        }
    }

    @Override
    public void read(DataInputView in) throws IOException {
        int version = in.readUnsignedByte();
        if (version != VERSION && version != VERSION_WITH_EXTREMES) {
            throw new IOException(
                    "The quantile sketch has version "
                            + version
                            + ", but this release reads only up to version "
                            + VERSION_WITH_EXTREMES);
        }
        byte[] encoded = new byte[in.readInt()];
        in.readFully(encoded);
        sketch =
                DDSketchWithExactSummaryStatistics.decode(
                        ByteArrayInput.wrap(encoded), UnboundedSizeDenseStore::new, MAPPING);
        extremes = version == VERSION ? new ExtremeValues() : ExtremeValues.read(in);
    }

    @Override
    public int getBinaryLength() {
        return -1;
    }

    @Override
    public void copyTo(QuantileSketch target) {
        target.sketch = sketch.copy();
        target.extremes = new ExtremeValues();
        target.extremes.addAll(extremes);
    }

    @Override
    public QuantileSketch copy() {
        QuantileSketch copy = new QuantileSketch();
        copyTo(copy);
        return copy;
    }

    @Override
    public void copy(DataInputView source, DataOutputView target) throws IOException {
        QuantileSketch passing = new QuantileSketch();
        passing.read(source);
        passing.write(target);
    }
}
