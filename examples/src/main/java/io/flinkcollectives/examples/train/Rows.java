package io.flinkcollectives.examples.train;

import com.carrotsearch.hppc.DoubleArrayList;
import com.carrotsearch.hppc.IntArrayList;
import java.util.Arrays;

/**
 * Some labelled rows in a few arrays, which is how they travel, wait and are checkpointed.
 *
 * <p>Row r has the values from {@code starts[r]} up to {@code starts[r + 1]}. Where that is
 * smaller, rows are dense: each has a value for every index below the width, and no indices.
 *
 * @param heldOut whether they are only scored
 */
@SuppressWarnings("ArrayRecordComponent")
public record Rows(
        boolean heldOut, int width, double[] labels, int[] starts, int[] indices, double[] values) {
    int size() {
        return labels.length;
    }

    boolean isDense() {
        return indices.length == 0;
    }

    /** Returns the feature of a value in a row. */
    int index(int row, int entry) {
        return isDense() ? entry - starts[row] : indices[entry];
    }

    /** Returns these rows less a shift, which must be 0 for any feature that a row leaves out. */
    Rows minus(double[] shift) {
        double[] shifted = new double[values.length];
        for (int row = 0; row < size(); row++) {
            for (int i = starts[row]; i < starts[row + 1]; i++) {
                shifted[i] = values[i] - shift[index(row, i)];
            }
        }
        return new Rows(heldOut, width, labels, starts, indices, shifted);
    }

    /** Returns a row's product with weights that cover the width. */
    double dot(int row, double[] weights) {
        int start = starts[row];
        int end = starts[row + 1];
        double sum = 0;
        if (isDense()) {
            for (int j = 0; j < end - start; j++) {
                sum += weights[j] * values[start + j];
            }
        } else {
            for (int i = start; i < end; i++) {
                sum += weights[indices[i]] * values[i];
            }
        }
        return sum;
    }

    /** Adds a multiple of a row to the sums. */
    void addTo(double[] sums, int row, double factor) {
        int start = starts[row];
        int end = starts[row + 1];
        if (isDense()) {
            for (int j = 0; j < end - start; j++) {
                sums[j] += factor * values[start + j];
            }
        } else {
            for (int i = start; i < end; i++) {
                sums[indices[i]] += factor * values[i];
            }
        }
    }

    /** Collects rows, and can be used again. */
    static final class Builder {
        private final DoubleArrayList labels = new DoubleArrayList();
        private final IntArrayList starts = IntArrayList.from(0);
        private final IntArrayList indices = new IntArrayList();
        private final DoubleArrayList values = new DoubleArrayList();
        private int width;

        /** A row's indices must ascend. */
        void add(int index, double value) {
            indices.add(index);
            values.add(value);
            width = Math.max(width, index + 1);
        }

        void endRow(double label) {
            labels.add(label);
            starts.add(values.size());
        }

        Rows build(boolean heldOut) {
            long denseBytes = (long) Double.BYTES * width * labels.size();
            Rows rows =
                    denseBytes <= (long) (Double.BYTES + Integer.BYTES) * values.size()
                            ? dense(heldOut)
                            : new Rows(
                                    heldOut,
                                    width,
                                    labels.toArray(),
                                    starts.toArray(),
                                    indices.toArray(),
                                    values.toArray());
            // Clearing would also fill the lists with zeros.
            labels.elementsCount = 0;
            starts.elementsCount = 1;
            indices.elementsCount = 0;
            values.elementsCount = 0;
            width = 0;
            return rows;
        }

        private Rows dense(boolean heldOut) {
            double[] all = new double[width * labels.size()];
            for (int row = 0; row < labels.size(); row++) {
                for (int i = starts.buffer[row]; i < starts.buffer[row + 1]; i++) {
                    all[row * width + indices.buffer[i]] = values.buffer[i];
                }
            }
            int[] even = new int[starts.size()];
            Arrays.setAll(even, row -> row * width);
            return new Rows(heldOut, width, labels.toArray(), even, new int[0], all);
        }
    }
}
