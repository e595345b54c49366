package io.flinkcollectives.examples.anomalies;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.SideInput;
import java.io.IOException;
import java.util.Locale;
import java.util.Objects;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * Holds the requests of a window's newest slide against their tenant's in the rest of it. No
 * request leaves its rank, however busy its tenant is: the ranks exchange three sums for each
 * tenant.
 */
final class Detector implements CollectiveFunction<Request, String> {
    private static final long serialVersionUID = 1L;

    /** Fewer requests say too little of what is normal. */
    static final int LEAST_HISTORY = 20;

    private static final int COUNT = 0;
    private static final int SUM = 1;
    private static final int SQUARES = 2;
    private static final int WIDTH = 3;

    private final int tenants;
    private final long slideMillis;
    private final SideInput<Threshold> thresholds;
    private final ValueStateDescriptor<Boolean> wasSilent =
            new ValueStateDescriptor<>("silent", Types.BOOLEAN);
    private final ValueStateDescriptor<Long> seen = new ValueStateDescriptor<>("seen", Types.LONG);

    Detector(int tenants, long slideMillis, SideInput<Threshold> thresholds) {
        this.tenants = tenants;
        this.slideMillis = slideMillis;
        this.thresholds = thresholds;
    }

    @Override
    public void process(Iterable<Request> requests, RoundContext context, Collector<String> out)
            throws IOException {
        TimeWindow window = context.window().orElseThrow();
        long newFrom = window.getEnd() - slideMillis;
        long[] sums = new long[WIDTH * tenants];
        for (Request request : requests) {
            if (request.time() < newFrom) {
                int at = WIDTH * request.tenant();
                sums[at + COUNT]++;
                sums[at + SUM] += request.latency();
                sums[at + SQUARES] += request.latency() * request.latency();
            }
        }
        context.communicator().allReduce(Buffer.of(sums), Buffer.of(sums), Ops.sum());

        double[] limits = new double[tenants];
        context.sideInput(thresholds).forEach(each -> limits[each.tenant()] = each.deviations());
        long count = Objects.requireNonNullElse(context.rankState(seen, Long::sum).value(), 0L);
        for (Request request : requests) {
            if (request.time() >= newFrom) {
                count++;
                int at = WIDTH * request.tenant();
                if (sums[at + COUNT] >= LEAST_HISTORY) {
                    double mean = (double) sums[at + SUM] / sums[at + COUNT];
                    double deviation =
                            Math.sqrt((double) sums[at + SQUARES] / sums[at + COUNT] - mean * mean);
                    if (request.latency() > mean + limits[request.tenant()] * deviation) {
                        out.collect(slow(request, mean, deviation));
                    }
                }
            }
        }
        context.rankState(seen, Long::sum).update(count);
        noticeSilence(window, context, out);
    }

    private void noticeSilence(TimeWindow window, RoundContext context, Collector<String> out)
            throws IOException {
        boolean silent = context.communicator().allReduce(context.recordCount(), Ops.sum()) == 0;
        ValueState<Boolean> before = context.groupState(wasSilent);
        if (silent
                && !Objects.requireNonNullElse(before.value(), false)
                && context.communicator().rank() == 0) {
            out.collect(silence(window.getStart(), window.getEnd()));
        }
        before.update(silent);
    }

    @Override
    public void endInput(RoundContext context, Collector<String> out) throws IOException {
        long own = Objects.requireNonNullElse(context.rankState(seen, Long::sum).value(), 0L);
        long all = context.communicator().allReduce(own, Ops.sum());
        if (context.communicator().rank() == 0) {
            out.collect(summary(all));
        }
    }

    static String slow(Request request, double mean, double deviation) {
        return String.format(
                Locale.ROOT,
                "%9.1f s  tenant %d took %d ms, against %.0f +- %.0f",
                request.time() / 1e3,
                request.tenant(),
                request.latency(),
                mean,
                deviation);
    }

    static String silence(long start, long end) {
        return String.format(
                Locale.ROOT, "%9.1f s  no request since %.1f s", end / 1e3, start / 1e3);
    }

    static String summary(long requests) {
        return "requests=" + requests;
    }
}
