package io.flinkcollectives.examples.heat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Topology;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.Collector;

/**
 * Gives each rank a tile of the plate, and swaps the tiles' edges before every step. The state
 * differs between ranks, so a savepoint restores only at the same parallelism.
 */
public final class Diffusion implements IterationFunction<Spot, Tile, Diffusion.Strip> {
    private static final long serialVersionUID = 1L;

    /** A part of a row of the finished plate. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Strip(int row, int firstColumn, double[] temperatures) {}

    private final int side;

    public Diffusion(int side) {
        this.side = side;
    }

    @Override
    public Tile initialize(Iterable<Spot> spots, RoundContext context) {
        Communicator group = context.communicator();
        Topology.Cartesian grid = Topology.grid(group.size(), 2);
        Example.check(
                side >= grid.dimensions()[0],
                "--size is too small for a grid of "
                        + Arrays.toString(grid.dimensions())
                        + " ranks");
        List<Spot> mine = new ArrayList<>();
        spots.forEach(mine::add);
        List<Spot> all = new ArrayList<>();
        group.values(Types.LIST(Types.POJO(Spot.class))).allGather(mine).forEach(all::addAll);
        return Tile.of(side, grid, group.rank(), all);
    }

    @Override
    public Tile step(Tile tile, Iterable<Spot> spots, RoundContext context) {
        Communicator group = context.communicator();
        double[] edges = tile.edges();
        // A side without a neighbour is left at 0, which keeps the plate's rim cold.
        double[] halo = new double[edges.length];
        group.neighborAllToAll(
                Buffer.of(edges).blocks(tile.sideLengths()),
                Buffer.of(halo).blocks(tile.sideLengths()),
                Topology.grid(group.size(), 2));
        tile.setHalo(halo);
        return tile.diffused();
    }

    @Override
    public boolean isConverged(Tile tile) {
        return false;
    }

    @Override
    public void finish(
            Tile tile, Iterable<Spot> spots, RoundContext context, Collector<Strip> out) {
        for (int row = 0; row < tile.rows(); row++) {
            out.collect(new Strip(tile.firstRow() + row, tile.firstColumn(), tile.row(row)));
        }
    }
}
