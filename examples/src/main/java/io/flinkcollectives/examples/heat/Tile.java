package io.flinkcollectives.examples.heat;

import io.flinkcollectives.Topology;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A rectangle of the plate, with a halo one cell wide. Its four sides are numbered as a Cartesian
 * rank's slots: the row before, the row after, the column before and the column after.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Tile(int firstRow, int firstColumn, double[][] cells) {
    /** The explicit scheme is stable up to 0.25. */
    private static final double DIFFUSIVITY = 0.2;

    /** Where a rank's tile lies on a plate with so many cells a side. */
    record Area(int firstRow, int endRow, int firstColumn, int endColumn) {
        static Area of(int side, Topology.Cartesian grid, int rank) {
            int[] tiles = grid.dimensions();
            int[] at = grid.coordinates(rank);
            return new Area(
                    side * at[0] / tiles[0],
                    side * (at[0] + 1) / tiles[0],
                    side * at[1] / tiles[1],
                    side * (at[1] + 1) / tiles[1]);
        }
    }

    /** Cuts a rank's tile from a plate with so many cells a side, and heats it under the spots. */
    static Tile of(int side, Topology.Cartesian grid, int rank, List<Spot> spots) {
        Tile tile = cold(side, grid, rank);
        for (int row = 1; row <= tile.rows(); row++) {
            for (int column = 1; column <= tile.columns(); column++) {
                for (Spot spot : spots) {
                    if (spot.covers(
                            (tile.firstColumn + column - 0.5) / side,
                            (tile.firstRow + row - 0.5) / side)) {
                        tile.cells[row][column] =
                                Math.max(tile.cells[row][column], spot.temperature());
                    }
                }
            }
        }
        return tile;
    }

    static Tile cold(int side, Topology.Cartesian grid, int rank) {
        Area area = Area.of(side, grid, rank);
        return new Tile(
                area.firstRow,
                area.firstColumn,
                new double[area.endRow - area.firstRow + 2][area.endColumn - area.firstColumn + 2]);
    }

    /** Returns the parts of its rows that lie in an area. */
    List<Diffusion.Strip> strips(Area area) {
        int from = Math.max(firstColumn, area.firstColumn);
        int to = Math.min(firstColumn + columns(), area.endColumn);
        return IntStream.range(
                        Math.max(firstRow, area.firstRow), Math.min(firstRow + rows(), area.endRow))
                .filter(row -> from < to)
                .mapToObj(
                        row ->
                                new Diffusion.Strip(
                                        row,
                                        from,
                                        Arrays.copyOfRange(
                                                cells[row - firstRow + 1],
                                                from - firstColumn + 1,
                                                to - firstColumn + 1)))
                .toList();
    }

    void set(Diffusion.Strip strip) {
        double[] values = strip.temperatures();
        System.arraycopy(
                values,
                0,
                cells[strip.row() - firstRow + 1],
                strip.firstColumn() - firstColumn + 1,
                values.length);
    }

    int rows() {
        return cells.length - 2;
    }

    int columns() {
        return cells[0].length - 2;
    }

    /** Returns a row from 0, without its halo. */
    double[] row(int row) {
        return Arrays.copyOfRange(cells[row + 1], 1, columns() + 1);
    }

    int[] sideLengths() {
        return new int[] {columns(), columns(), rows(), rows()};
    }

    /** Returns the outermost cells, side after side. */
    double[] edges() {
        double[] edges = new double[2 * columns() + 2 * rows()];
        System.arraycopy(cells[1], 1, edges, 0, columns());
        System.arraycopy(cells[rows()], 1, edges, columns(), columns());
        for (int row = 0; row < rows(); row++) {
            edges[2 * columns() + row] = cells[row + 1][1];
            edges[2 * columns() + rows() + row] = cells[row + 1][columns()];
        }
        return edges;
    }

    /** Fills the halo, side after side. */
    void setHalo(double[] halo) {
        System.arraycopy(halo, 0, cells[0], 1, columns());
        System.arraycopy(halo, columns(), cells[rows() + 1], 1, columns());
        for (int row = 0; row < rows(); row++) {
            cells[row + 1][0] = halo[2 * columns() + row];
            cells[row + 1][columns() + 1] = halo[2 * columns() + rows() + row];
        }
    }

    /** Returns the tile one step later, with a halo of zeros. */
    Tile diffused() {
        double[][] next = new double[rows() + 2][columns() + 2];
        for (int row = 1; row <= rows(); row++) {
            double[] before = cells[row - 1];
            double[] here = cells[row];
            double[] after = cells[row + 1];
            for (int column = 1; column < here.length - 1; column++) {
                double around =
                        before[column] + after[column] + here[column - 1] + here[column + 1];
                next[row][column] = here[column] + DIFFUSIVITY * (around - 4 * here[column]);
            }
        }
        return new Tile(firstRow, firstColumn, next);
    }
}
