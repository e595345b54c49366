package io.flinkcollectives.examples.support;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A vector of which each rank holds one stretch, its shard, in the order of the ranks. */
public final class Shards {
    private final Communicator group;
    private final int[] counts;
    private final int[] starts;

    private Shards(int[] counts, Communicator group) {
        this.group = group;
        this.counts = counts;
        starts = new int[counts.length + 1];
        for (int rank = 0; rank < counts.length; rank++) {
            starts[rank + 1] = Math.addExact(starts[rank], counts[rank]);
        }
    }

    public static Shards even(int length, Communicator group) {
        return new Shards(evenLengths(length, group.size()), group);
    }

    public static int[] evenLengths(int length, int ranks) {
        return IntStream.range(0, ranks).map(r -> (length + r) / ranks).toArray();
    }

    /** Every rank names the length of its own shard. */
    public static Shards of(int ownLength, Communicator group) {
        int[] counts = new int[group.size()];
        group.allGather(Buffer.of(new int[] {ownLength}), Buffer.of(counts));
        return new Shards(counts, group);
    }

    /** Returns the length of the whole vector. */
    public int length() {
        return starts[counts.length];
    }

    /** Returns where this rank's shard starts. */
    public int first() {
        return starts[group.rank()];
    }

    public double[] newShard() {
        return new double[counts[group.rank()]];
    }

    public void allGather(double[] shard, double[] whole) {
        group.allGather(Buffer.of(shard), Buffer.of(whole).blocks(counts));
    }

    /** Sums all ranks' whole vectors, and returns this rank's shard of that. */
    public double[] reduceScatter(double[] whole) {
        double[] shard = newShard();
        group.reduceScatter(Buffer.of(whole).blocks(counts), Buffer.of(shard), Ops.sum());
        return shard;
    }

    public double dot(double[] left, double[] right) {
        double sum = 0;
        for (int j = 0; j < left.length; j++) {
            sum += left[j] * right[j];
        }
        return group.allReduce(sum, Ops.sum());
    }

    /** Returns this rank's shard after rescaling, given the old shards that fell to it. */
    public double[] recut(Stream<double[]> oldShards) {
        double[] held = oldShards.flatMapToDouble(Arrays::stream).toArray();
        Shards old = of(held.length, group);
        double[] shard = newShard();
        group.allToAll(
                Buffer.of(held).blocks(old.overlaps(this)), Buffer.of(shard).blocks(overlaps(old)));
        return shard;
    }

    /** Returns how much of this rank's shard lies in each shard of another cut. */
    private int[] overlaps(Shards other) {
        int end = starts[group.rank() + 1];
        return IntStream.range(0, counts.length)
                .map(r -> Math.min(end, other.starts[r + 1]) - Math.max(first(), other.starts[r]))
                .map(count -> Math.max(0, count))
                .toArray();
    }
}
