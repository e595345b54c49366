package io.flinkcollectives.examples.pagerank;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Shards;
import java.util.Arrays;

/** One rank's part of the graph: the edges that it has read, and the vertices that it owns. */
final class ShardedGraph {
    private final TiledMatrix matrix;
    private final Mirrors mirrors;
    private final Shards shards;
    private final long edges;
    private final double[] degrees;

    private final double[] atOwners;
    private final double[] atSources;
    private final double[] atTargets;

    ShardedGraph(Iterable<byte[]> records, Communicator group) {
        Numbering touched = new Numbering(out -> Edges.unpack(records, out));
        matrix = new TiledMatrix(records, touched);
        mirrors = new Mirrors(touched.ids(), group);
        shards = Shards.of(mirrors.owned().length, group);
        degrees = shards.newShard();
        mirrors.sum(matrix.degrees(), degrees);
        edges = group.allReduce((long) Arrays.stream(degrees).sum(), Ops.sum());
        atOwners = shards.newShard();
        atSources = new double[touched.ids().length];
        atTargets = new double[touched.ids().length];
    }

    Shards shards() {
        return shards;
    }

    long[] ids() {
        return mirrors.owned();
    }

    /** Returns the number of all ranks' edges. */
    long edges() {
        return edges;
    }

    /** Returns the sum of this shard's scores that no edge takes anywhere. */
    double dangling(double[] scores) {
        double sum = 0;
        for (int v = 0; v < scores.length; v++) {
            // Without a branch, which could not be predicted.
            sum += scores[v] * Math.max(0, 1 - degrees[v]);
        }
        return sum;
    }

    /**
     * Divides each score among its vertex's edges, and returns what each owned vertex receives. The
     * next call uses that array again.
     */
    double[] spread(double[] scores) {
        for (int v = 0; v < scores.length; v++) {
            atOwners[v] = scores[v] / Math.max(1, degrees[v]);
        }
        mirrors.copy(atOwners, atSources);
        matrix.multiply(atSources, atTargets);
        mirrors.sum(atTargets, atOwners);
        return atOwners;
    }
}
