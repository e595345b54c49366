package io.flinkcollectives.streaming.internal.recipes;

import com.datadoghq.sketch.ddsketch.DDSketchWithExactSummaryStatistics;
import com.datadoghq.sketch.ddsketch.encoding.ByteArrayInput;
import com.datadoghq.sketch.ddsketch.encoding.GrowingByteArrayOutput;
import com.datadoghq.sketch.ddsketch.mapping.CubicallyInterpolatedMapping;
import com.datadoghq.sketch.ddsketch.mapping.IndexMapping;
import com.datadoghq.sketch.ddsketch.store.UnboundedSizeDenseStore;
import java.io.IOException;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.types.CopyableValue;

/**
 * A DDSketch as a Flink value. Sketches merge without loss, so the result does not depend on the
 * order of the records or on their ranks.
 *
 * <p>Checkpoints hold this class's name, and for each value a version byte, a length, and the
 * sketch in the encoding that DDSketch's implementations share.
 */
public final class QuantileSketch implements CopyableValue<QuantileSketch> {
    private static final long serialVersionUID = 1L;

    /** Sketches of different mappings do not merge, so a new mapping is a new version. */
    private static final int VERSION = 1;

    private static final IndexMapping MAPPING = new CubicallyInterpolatedMapping(0.001);

    private DDSketchWithExactSummaryStatistics sketch =
            new DDSketchWithExactSummaryStatistics(MAPPING, UnboundedSizeDenseStore::new);

    void add(double value) {
        if (!Double.isFinite(value)) {
            throw new IllegalArgumentException("quantiles needs finite numbers, but got " + value);
        }
        sketch.accept(value);
    }

    void addAll(QuantileSketch other) {
        sketch.mergeWith(other.sketch);
    }

    double quantile(double probability) {
        if (sketch.isEmpty()) {
            return Double.NaN;
        }
        if (probability == 0 || probability == 1) {
            return probability == 0 ? sketch.getMinValue() : sketch.getMaxValue();
        }
        return sketch.getValueAtQuantile(probability);
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        GrowingByteArrayOutput encoded = GrowingByteArrayOutput.withDefaultInitialCapacity();
        sketch.encode(encoded, false);
        out.writeByte(VERSION);
        out.writeInt(encoded.numWrittenBytes());
        out.write(encoded.backingArray(), 0, encoded.numWrittenBytes());
    }

    @Override
    public void read(DataInputView in) throws IOException {
        int version = in.readUnsignedByte();
        if (version != VERSION) {
            throw new IOException(
                    "The quantile sketch has version "
                            + version
                            + ", but this release reads only version "
                            + VERSION);
        }
        byte[] encoded = new byte[in.readInt()];
        in.readFully(encoded);
        sketch =
                DDSketchWithExactSummaryStatistics.decode(
                        ByteArrayInput.wrap(encoded), UnboundedSizeDenseStore::new, MAPPING);
    }

    @Override
    public int getBinaryLength() {
        return -1;
    }

    @Override
    public void copyTo(QuantileSketch target) {
        target.sketch = sketch.copy();
    }

    @Override
    public QuantileSketch copy() {
        QuantileSketch copy = new QuantileSketch();
        copyTo(copy);
        return copy;
    }

    @Override
    public void copy(DataInputView source, DataOutputView target) throws IOException {
        target.writeByte(source.readByte());
        int length = source.readInt();
        target.writeInt(length);
        target.write(source, length);
    }
}
