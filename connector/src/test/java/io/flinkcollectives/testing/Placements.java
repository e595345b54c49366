package io.flinkcollectives.testing;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** Ways to put ranks on nodes. Each gives the node of every rank. */
public final class Placements {
    private Placements() {}

    /** Reads a digit for each rank. */
    public static int[] parse(String digits) {
        return digits.chars().map(digit -> digit - '0').toArray();
    }

    public static int[] consecutive(int nodes, int each) {
        return IntStream.range(0, nodes * each).map(rank -> rank / each).toArray();
    }

    /** Deals the ranks out in turn. */
    public static int[] scattered(int nodes, int each) {
        return IntStream.range(0, nodes * each).map(rank -> rank % nodes).toArray();
    }

    /** Draws one rank on each node, or several: even or uneven, and consecutive or scattered. */
    public static int[] random(int size, Random random) {
        int nodes =
                random.nextInt(5) == 0 ? size : Math.min(size, 2 + random.nextInt(1 + size / 3));
        int[] placement =
                nodes == size || random.nextBoolean()
                        ? IntStream.range(0, size).map(rank -> rank % nodes).toArray()
                        : random.ints(size, 0, nodes).toArray();
        return random.nextBoolean() ? placement : Arrays.stream(placement).sorted().toArray();
    }
}
