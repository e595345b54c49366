package io.flinkcollectives.examples.support;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.io.File;
import java.io.IOException;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.xy.XYLineAndShapeRenderer;
import org.jfree.chart.ui.RectangleInsets;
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
        NumberAxis steps = new NumberAxis("step");
        steps.setStandardTickUnits(NumberAxis.createIntegerTickUnits());
        NumberAxis range = new NumberAxis(label);
        range.setAutoRangeIncludesZero(false);
        XYLineAndShapeRenderer line = new XYLineAndShapeRenderer(true, values.length <= 60);
        line.setSeriesPaint(0, new Color(0x1f77b4));
        line.setSeriesStroke(0, new BasicStroke(2));
        XYPlot plot = new XYPlot(new XYSeriesCollection(series), steps, range, line);
        save(file, new JFreeChart(title, TITLE_FONT, plot, false), 800, 500);
    }

    private static void save(File file, JFreeChart chart, int width, int height)
            throws IOException {
        chart.setBackgroundPaint(Color.WHITE);
        chart.setPadding(new RectangleInsets(8, 8, 8, 16));
        ChartUtils.saveChartAsPNG(file, chart, width, height);
        Example.print("wrote %s", file);
    }
}
