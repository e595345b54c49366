package io.flinkcollectives.examples.support;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.AxisLocation;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.LookupPaintScale;
import org.jfree.chart.renderer.PaintScale;
import org.jfree.chart.renderer.xy.XYBlockRenderer;
import org.jfree.chart.renderer.xy.XYLineAndShapeRenderer;
import org.jfree.chart.title.PaintScaleLegend;
import org.jfree.chart.ui.RectangleEdge;
import org.jfree.chart.ui.RectangleInsets;
import org.jfree.data.xy.DefaultXYZDataset;
import org.jfree.data.xy.XYSeries;
import org.jfree.data.xy.XYSeriesCollection;

/** Draws the examples' pictures as PNG files. */
public final class Charts {
    private static final Font TITLE_FONT = new Font(Font.SANS_SERIF, Font.BOLD, 16);

    private Charts() {}

    /** Draws one value for each step, from step 0. */
    public static void curve(File file, String title, String label, double[] values)
            throws IOException {
        XYSeries series = new XYSeries(label);
        for (int step = 0; step < values.length; step++) {
            series.add(step, values[step]);
        }
        NumberAxis range = new NumberAxis(label);
        range.setAutoRangeIncludesZero(false);
        XYLineAndShapeRenderer line = new XYLineAndShapeRenderer(true, values.length <= 60);
        line.setSeriesPaint(0, new Color(0x1f77b4));
        line.setSeriesStroke(0, new BasicStroke(2));
        XYPlot plot = new XYPlot(new XYSeriesCollection(series), wholeNumbers("step"), range, line);
        save(file, new JFreeChart(title, TITLE_FONT, plot, false), 800, 500);
    }

    /** Draws a square of values that are not negative, with row 0 at the bottom. */
    public static void heatMap(File file, String title, String label, double[][] rows)
            throws IOException {
        int side = rows.length;
        double[][] cells = {
            new double[side * side],
            new double[side * side],
            Arrays.stream(rows).flatMapToDouble(Arrays::stream).toArray()
        };
        Arrays.setAll(cells[0], cell -> cell % side);
        Arrays.setAll(cells[1], cell -> Math.floorDiv(cell, side));
        DefaultXYZDataset dataset = new DefaultXYZDataset();
        dataset.addSeries(label, cells);

        PaintScale colors = glow(Math.max(1e-3, Arrays.stream(cells[2]).max().orElseThrow()));
        XYBlockRenderer blocks = new XYBlockRenderer();
        blocks.setPaintScale(colors);
        XYPlot plot = new XYPlot(dataset, cellAxis("column", side), cellAxis("row", side), blocks);
        JFreeChart chart = new JFreeChart(title, TITLE_FONT, plot, false);
        chart.setAntiAlias(false);
        chart.setTextAntiAlias(true);
        PaintScaleLegend legend = new PaintScaleLegend(colors, new NumberAxis(label));
        legend.setPosition(RectangleEdge.RIGHT);
        legend.setAxisLocation(AxisLocation.TOP_OR_RIGHT);
        legend.setMargin(4, 16, 40, 0);
        chart.addSubtitle(legend);
        save(file, chart, 780, 690);
    }

    /** Goes from black through red and yellow to white. */
    private static PaintScale glow(double max) {
        LookupPaintScale scale = new LookupPaintScale(0, max, Color.BLACK);
        for (int level = 0; level < 3 * 255; level++) {
            scale.add(
                    max * level / (3 * 255),
                    new Color(channel(level), channel(level - 255), channel(level - 2 * 255)));
        }
        return scale;
    }

    private static int channel(int level) {
        return Math.max(0, Math.min(255, level));
    }

    private static NumberAxis cellAxis(String label, int cells) {
        NumberAxis axis = wholeNumbers(label);
        axis.setRange(-0.5, cells - 0.5);
        return axis;
    }

    private static NumberAxis wholeNumbers(String label) {
        NumberAxis axis = new NumberAxis(label);
        axis.setStandardTickUnits(NumberAxis.createIntegerTickUnits());
        return axis;
    }

    private static void save(File file, JFreeChart chart, int width, int height)
            throws IOException {
        chart.setBackgroundPaint(Color.WHITE);
        chart.setPadding(new RectangleInsets(8, 8, 8, 16));
        ChartUtils.saveChartAsPNG(file, chart, width, height);
        Example.print("wrote %s", file);
    }
}
