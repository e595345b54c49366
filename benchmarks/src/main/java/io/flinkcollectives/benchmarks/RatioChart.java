package io.flinkcollectives.benchmarks;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Paint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.List;
import java.util.Locale;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.AxisLocation;
import org.jfree.chart.axis.CategoryAxis;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.labels.ItemLabelAnchor;
import org.jfree.chart.labels.ItemLabelPosition;
import org.jfree.chart.labels.StandardCategoryItemLabelGenerator;
import org.jfree.chart.plot.CategoryPlot;
import org.jfree.chart.plot.PlotOrientation;
import org.jfree.chart.plot.ValueMarker;
import org.jfree.chart.renderer.category.BarRenderer;
import org.jfree.chart.renderer.category.StandardBarPainter;
import org.jfree.chart.ui.TextAnchor;
import org.jfree.data.category.DefaultCategoryDataset;

/** Draws one group's ratios as bars, with a line where we and the peer are level. */
final class RatioChart {
    private static final Color AHEAD = new Color(0x2B6CB0);
    private static final Color BEHIND = new Color(0xF6AD55);
    private static final ItemLabelPosition OUTSIDE =
            new ItemLabelPosition(ItemLabelAnchor.OUTSIDE3, TextAnchor.CENTER_LEFT);
    private static final ItemLabelPosition INSIDE =
            new ItemLabelPosition(ItemLabelAnchor.INSIDE3, TextAnchor.CENTER_RIGHT);

    private RatioChart() {}

    static void draw(List<Cell> group, Path folder) throws IOException {
        DefaultCategoryDataset ratios = new DefaultCategoryDataset();
        group.forEach(
                cell ->
                        ratios.addValue(
                                cell.ratio(), "ratio", cell.name() + " (" + cell.peer() + ")"));
        BarRenderer bars =
                new BarRenderer() {
                    @Override
                    public Paint getItemPaint(int row, int column) {
                        return group.get(column).ratio() >= 1 ? AHEAD : BEHIND;
                    }

                    /** The line would cross a label behind a short bar. */
                    @Override
                    public ItemLabelPosition getPositiveItemLabelPosition(int row, int column) {
                        return group.get(column).ratio() >= 1 ? OUTSIDE : INSIDE;
                    }
                };
        bars.setBarPainter(new StandardBarPainter());
        bars.setShadowVisible(false);
        bars.setDefaultItemLabelGenerator(
                new StandardCategoryItemLabelGenerator(
                        "{2}×",
                        new DecimalFormat("0.00", DecimalFormatSymbols.getInstance(Locale.ROOT))));
        bars.setDefaultItemLabelsVisible(true);
        bars.setPositiveItemLabelPositionFallback(OUTSIDE);

        NumberAxis ratioAxis =
                new NumberAxis("The peer's time over ours; past the line, we are faster");
        ratioAxis.setUpperMargin(0.1);
        CategoryAxis cellAxis = new CategoryAxis();
        cellAxis.setMaximumCategoryLabelWidthRatio(0.6f);
        cellAxis.setLowerMargin(0.02);
        cellAxis.setUpperMargin(0.02);
        CategoryPlot plot = new CategoryPlot(ratios, cellAxis, ratioAxis, bars);
        plot.setOrientation(PlotOrientation.HORIZONTAL);
        plot.setRangeAxisLocation(AxisLocation.BOTTOM_OR_LEFT);
        plot.setOutlineVisible(false);
        plot.addRangeMarker(new ValueMarker(1, Color.BLACK, new BasicStroke(1.5f)));

        String title = group.get(0).group();
        JFreeChart chart =
                new JFreeChart(title, new Font(Font.SANS_SERIF, Font.BOLD, 16), plot, false);
        chart.setBackgroundPaint(Color.WHITE);
        String name = title.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-") + ".png";
        ChartUtils.saveChartAsPNG(
                Files.createDirectories(folder).resolve(name).toFile(),
                chart,
                800,
                90 + 22 * group.size());
    }
}
