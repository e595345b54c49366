package io.flinkcollectives.it.ml;

import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Keeps the Ranks' {@code tcpBytes} metrics, so that they can be read after the job. */
public final class TcpBytesReporter implements MetricReporterFactory, MetricReporter {
    static final String OPTION =
            "metrics.reporter.tcp.factory.class=" + TcpBytesReporter.class.getName();

    private static final Map<Gauge<?>, String> JOB_BY_GAUGE = new ConcurrentHashMap<>();

    static long bytesSentBy(JobID job) {
        return JOB_BY_GAUGE.entrySet().stream()
                .filter(entry -> entry.getValue().equals(job.toString()))
                .mapToLong(entry -> (Long) entry.getKey().getValue())
                .sum();
    }

    @Override
    public MetricReporter createMetricReporter(Properties properties) {
        return this;
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        if (name.equals("tcpBytes")) {
            JOB_BY_GAUGE.put((Gauge<?>) metric, group.getAllVariables().get("<job_id>"));
        }
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {}
}
