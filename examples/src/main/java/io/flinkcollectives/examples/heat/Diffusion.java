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
 * Gives each rank a tile of the plate, and swaps the tiles' edges before every step. At another
 * parallelism the ranks cut the plate anew.
 */
public final class Diffusion implements IterationFunction<Spot, Tile, Diffusion.Strip> {
    private static final long serialVersionUID = 1L;

    /** A part of a row of the plate. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Strip(int row, int firstColumn, double[] temperatures) {}

    private final int side;

    public Diffusion(int side) {
        this.side = side;
    }

    @Override
    public Tile initialize(Iterable<Spot> spots, RoundContext context) {
        Communicator group = context.communicator();

        List<Spot> mine = new ArrayList<>();
        spots.forEach(mine::add);
        List<Spot> all = new ArrayList<>();
        group.values(Types.LIST(Types.POJO(Spot.class))).allGather(mine).forEach(all::addAll);
        return Tile.of(side, grid(group), group.rank(), all);
    }

    @Override
    public Tile rescale(List<Tile> oldTiles, Iterable<Spot> spots, RoundContext context) {
        Communicator group = context.communicator();
        Topology.Cartesian grid = grid(group);
        List<List<Strip>> byRank = new ArrayList<>();
        for (int rank = 0; rank < group.size(); rank++) {
            List<Strip> strips = new ArrayList<>();
            for (Tile old : oldTiles) {
                strips.addAll(old.strips(Tile.Area.of(side, grid, rank)));
            }
            byRank.add(strips);
        }
        Tile tile = Tile.cold(side, grid, group.rank());
        group.values(Types.LIST(Types.POJO(Strip.class)))
                .allToAll(byRank)
                .forEach(strips -> strips.forEach(tile::set));
        return tile;
    }

    private Topology.Cartesian grid(Communicator group) {
        Topology.Cartesian grid = Topology.grid(group.size(), 2);
        Example.check(
                side >= grid.dimensions()[0],
                "--size is too small for a grid of "
                        + Arrays.toString(grid.dimensions())
                        + " ranks");
        return grid;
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
