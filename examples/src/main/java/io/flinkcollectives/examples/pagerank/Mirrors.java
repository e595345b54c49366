package io.flinkcollectives.examples.pagerank;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.examples.support.Example;
import java.util.Arrays;

/**
 * Each rank owns a range of vertex ids, and has a mirror of every vertex that its own edges touch.
 * Values go between the two in one all-to-all, so that no rank holds more than it uses.
 */
final class Mirrors {
    private static final int SAMPLES_PER_RANK = 64;

    private final Communicator group;

    /** This rank's mirrors of each rank's vertices, and each rank's mirrors of this one's. */
    private final int[] here;

    private final int[] there;

    private final long[] owned;

    /** For each mirror there, its place among the owned vertices, and a value on its way. */
    private final int[] places;

    private final double[] passing;

    /** Takes the ids of this rank's mirrors, in order. */
    Mirrors(long[] ids, Communicator group) {
        this.group = group;
        here = countByOwner(ids);
        there = new int[group.size()];
        group.allToAll(Buffer.of(here), Buffer.of(there));
        long[] mirrored = new long[Math.toIntExact(Arrays.stream(there).asLongStream().sum())];
        group.allToAll(Buffer.of(ids).blocks(here), Buffer.of(mirrored).blocks(there));
        Numbering numbering = new Numbering(out -> out.accept(mirrored, mirrored.length));
        owned = numbering.ids();
        places = new int[mirrored.length];
        Arrays.setAll(places, i -> numbering.numberOf(mirrored[i]));
        passing = new double[mirrored.length];
    }

    /** Cuts the ranges where a sample of all ranks' mirrors falls into equal parts. */
    private int[] countByOwner(long[] ids) {
        int ranks = group.size();
        long[] own = new long[SAMPLES_PER_RANK];
        Arrays.setAll(
                own, i -> ids.length == 0 ? -1 : ids[(int) ((long) i * ids.length / own.length)]);
        long[] all = new long[ranks * own.length];
        group.allGather(Buffer.of(own), Buffer.of(all));
        long[] sample = Arrays.stream(all).filter(id -> id >= 0).sorted().toArray();
        Example.check(sample.length > 0, "the input has no edges");
        int[] counts = new int[ranks];
        for (int rank = 0, start = 0; rank < ranks; start += counts[rank++]) {
            int end =
                    rank == ranks - 1
                            ? ids.length
                            : Arrays.binarySearch(
                                    ids, sample[(int) ((rank + 1L) * sample.length / ranks)]);
            counts[rank] = (end < 0 ? -end - 1 : end) - start;
        }
        return counts;
    }

    /** Returns the ids of the vertices that this rank owns, in order. */
    long[] owned() {
        return owned;
    }

    /** Gives each mirror its owner's value. */
    void copy(double[] ofOwned, double[] ofMirrors) {
        for (int i = 0; i < places.length; i++) {
            passing[i] = ofOwned[places[i]];
        }
        group.allToAll(Buffer.of(passing).blocks(there), Buffer.of(ofMirrors).blocks(here));
    }

    /** Gives each owned vertex the sum of its mirrors' values. */
    void sum(double[] ofMirrors, double[] ofOwned) {
        group.allToAll(Buffer.of(ofMirrors).blocks(here), Buffer.of(passing).blocks(there));
        Arrays.fill(ofOwned, 0);
        for (int i = 0; i < places.length; i++) {
            ofOwned[places[i]] += passing[i];
        }
    }
}
