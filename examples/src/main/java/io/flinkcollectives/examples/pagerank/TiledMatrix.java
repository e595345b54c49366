package io.flinkcollectives.examples.pagerank;

import java.util.Arrays;

/**
 * One rank's edges, as a sparse matrix in tiles whose sources and targets fit a core's cache. An
 * edge is one int: its two offsets in the tile.
 */
final class TiledMatrix {
    private static final int TARGET_BITS = 16;
    private static final int SOURCE_BITS = Integer.SIZE - TARGET_BITS;
    private static final int TARGET_MASK = (1 << TARGET_BITS) - 1;

    private final int columns;
    private final int[][] tiles;
    private final double[] degrees;

    TiledMatrix(Iterable<byte[]> records, Numbering vertices) {
        int size = vertices.ids().length;
        columns = (size >>> SOURCE_BITS) + 1;
        degrees = new double[size];
        int[] counts = new int[Math.multiplyExact(columns, (size >>> TARGET_BITS) + 1)];
        Edges.unpack(
                records,
                (ends, count) -> {
                    for (int i = 0; i < count; i += 2) {
                        int source = vertices.numberOf(ends[i]);
                        counts[tile(source, vertices.numberOf(ends[i + 1]))]++;
                        degrees[source]++;
                    }
                });
        tiles = Arrays.stream(counts).mapToObj(int[]::new).toArray(int[][]::new);
        Arrays.fill(counts, 0);
        Edges.unpack(
                records,
                (ends, count) -> {
                    for (int i = 0; i < count; i += 2) {
                        int source = vertices.numberOf(ends[i]);
                        int target = vertices.numberOf(ends[i + 1]);
                        int tile = tile(source, target);
                        tiles[tile][counts[tile]++] =
                                source << TARGET_BITS | (target & TARGET_MASK);
                    }
                });
    }

    private int tile(int source, int target) {
        return (target >>> TARGET_BITS) * columns + (source >>> SOURCE_BITS);
    }

    /** Returns how many of these edges leave each vertex. */
    double[] degrees() {
        return degrees;
    }

    /** Sets each vertex's sum to that of the values at the sources of its edges. */
    void multiply(double[] values, double[] sums) {
        Arrays.fill(sums, 0);
        for (int tile = 0; tile < tiles.length; tile++) {
            add(
                    tiles[tile],
                    values,
                    (tile % columns) << SOURCE_BITS,
                    sums,
                    (tile / columns) << TARGET_BITS);
        }
    }

    private static void add(int[] edges, double[] values, int sources, double[] sums, int targets) {
        for (int edge : edges) {
            sums[targets + (edge & TARGET_MASK)] += values[sources + (edge >>> TARGET_BITS)];
        }
    }
}
