package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.spi.CallMetrics;
import io.flinkcollectives.streaming.internal.state.RankState;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** A Rank's Flink metrics, in the group {@code collectives}. */
final class RankMetrics {
    private final MetricGroup group;
    private final Counter lateRecords;
    private volatile long rounds;
    private volatile long pendingBytes;
    private volatile long spilledBytes;

    RankMetrics(MetricGroup operator) {
        group = operator.addGroup("collectives");
        lateRecords = group.counter("lateRecords");
        group.gauge("rounds", (Gauge<Long>) () -> rounds);
        group.gauge("pendingBytes", (Gauge<Long>) () -> pendingBytes);
        group.gauge("spilledBytes", (Gauge<Long>) () -> spilledBytes);
    }

    void watch(CallMetrics calls) {
        group.gauge("callMillis", (Gauge<Long>) () -> calls.nanosInCalls() / 1_000_000);
        group.gauge("waitMillis", (Gauge<Long>) () -> calls.nanosWaited() / 1_000_000);
        group.gauge("tcpBytes", (Gauge<Long>) calls::bytesOverTcp);
        group.gauge("memoryBytes", (Gauge<Long>) calls::bytesThroughMemory);
    }

    void countLateRecord() {
        lateRecords.inc();
    }

    void update(RankState<?, ?> state, RecordStore store) {
        rounds = state.nextRound;
        pendingBytes = state.pending.bytes() + state.sideState.bytes();
        spilledBytes = store.spilledBytes();
    }
}
