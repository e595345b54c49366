package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.support.AtOnce;
import io.flinkcollectives.it.support.Committed;
import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** An unaligned barrier overtakes what waits for a slow reader, wherever behind a Rank that is. */
class SlowReaderITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 2 * AtOnce.CASES);

    private static final int RECORDS = 100_000;
    private static final OutputTag<Long> LATE = new OutputTag<>("late", Types.LONG);

    /** One of Flink's buffers holds more. */
    private static final int FEW = 1_000;

    private enum Reader {
        BEHIND_AN_EDGE,
        BEHIND_ANOTHER_COLLECTIVE,
        OF_LATE_RECORDS
    }

    @TempDir static Path checkpoints;

    @TestFactory
    Stream<DynamicTest> checkpointsCompleteWhileFewRecordsAreReadAndAFailoverLosesNone() {
        return AtOnce.test(List.of(Reader.values()), SlowReaderITCase::run);
    }

    private static void run(Reader reader) throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        2,
                        "execution.checkpointing.interval=100 ms",
                        "execution.checkpointing.unaligned.enabled=true",
                        "execution.checkpointing.dir=" + checkpoints.toUri(),
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.delay=10 ms");
        Shared<AtomicInteger> read = new Shared<>(new AtomicInteger());
        Shared<AtomicBoolean> slow = new Shared<>(new AtomicBoolean(true));
        DataStream<Long> input =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {RECORDS + 1, RECORDS + 1},
                        (rank, index, out) -> {
                            if (index == RECORDS) {
                                return !slow.get().get();
                            }
                            out.emitWatermark(
                                    new org.apache.flink.api.common.eventtime.Watermark(
                                            reader == Reader.OF_LATE_RECORDS ? 10 : -1));
                            out.collect(2 * index + rank, 0);
                            return true;
                        });
        DataStream<Long> results =
                switch (reader) {
                    case BEHIND_AN_EDGE -> inRounds(input).rebalance();
                    case BEHIND_ANOTHER_COLLECTIVE -> inRounds(inRounds(input));
                    case OF_LATE_RECORDS -> {
                        SingleOutputStreamOperator<Long> onTime =
                                Collectives.on(input, Rounds.eventTime(Duration.ofMillis(1)))
                                        .sideOutputLateData(LATE)
                                        .barrier();
                        yield onTime.getSideOutput(LATE).union(onTime).rebalance();
                    }
                };
        Committed<Long> committed =
                new Committed<Long>()
                        .collect(
                                results.map(
                                        record -> {
                                            read.get().incrementAndGet();
                                            LockSupport.parkNanos(slow.get().get() ? 5_000_000 : 0);
                                            return record;
                                        },
                                        Types.LONG),
                                "results");

        try (RunningJob job = new RunningJob(CLUSTER, env, null)) {
            job.await(() -> read.get().get() > FEW / 5);
            int before = read.get().get();
            for (int i = 0; i < 2; i++) {
                CLUSTER.flink().triggerCheckpoint(job.id()).get();
            }
            assertThat(read.get().get() - before).isLessThan(2 * FEW);
            job.interrupt(": Conductor", 0);
            slow.get().set(false);
            CLUSTER.await(job.id());
        }

        List<Long> all = committed.entries().stream().map(Committed.Entry::value).sorted().toList();
        assertThat(all)
                .hasSize(2 * RECORDS)
                .isEqualTo(LongStream.range(0, 2 * RECORDS).boxed().toList());
    }

    private static DataStream<Long> inRounds(DataStream<Long> input) {
        return Collectives.on(input, Rounds.count(10)).barrier();
    }
}
