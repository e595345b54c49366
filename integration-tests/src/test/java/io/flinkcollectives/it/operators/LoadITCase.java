package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.operators.LoadJob.Barriers;
import io.flinkcollectives.it.operators.LoadJob.Cut;
import io.flinkcollectives.it.operators.LoadJob.Input;
import io.flinkcollectives.it.operators.LoadJob.Probe;
import io.flinkcollectives.it.operators.LoadJob.Trouble;
import io.flinkcollectives.it.operators.LoadJob.Work;
import io.flinkcollectives.it.support.AtOnce;
import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Under load the backlog is level, checkpoints complete, and held sources show back-pressure. */
class LoadITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 2 * AtOnce.CASES);

    private static final int CHECKPOINTS = 2;

    @TempDir static Path directory;

    @TestFactory
    Stream<DynamicTest> eachTrouble() {
        return AtOnce.test(
                List.of(
                        new LoadJob(
                                Cut.COUNT_WITH_DELAY,
                                Work.ITERATE,
                                Trouble.SLOW_SINK,
                                Barriers.ALIGNED,
                                Input.SHUFFLED),
                        new LoadJob(
                                Cut.UNTIL,
                                Work.PROCESS,
                                Trouble.SLOW_RANK,
                                Barriers.UNALIGNED,
                                Input.SHUFFLED),
                        new LoadJob(
                                Cut.COUNT,
                                Work.SCAN,
                                Trouble.SILENT_RANK,
                                Barriers.ALIGNED,
                                Input.CHAINED),
                        new LoadJob(
                                Cut.COUNT,
                                Work.REDUCE,
                                Trouble.PAUSE,
                                Barriers.ALIGNED,
                                Input.SHUFFLED)),
                this::check);
    }

    @Tag("long")
    @TestFactory
    Stream<DynamicTest> everyCombination() {
        List<LoadJob> jobs = new ArrayList<>();
        for (Work work : Work.values()) {
            for (Cut cut : Cut.values()) {
                for (Trouble trouble : Trouble.values()) {
                    for (Barriers barriers : Barriers.values()) {
                        for (Input input : Input.values()) {
                            jobs.add(new LoadJob(cut, work, trouble, barriers, input));
                        }
                    }
                }
            }
        }
        String chosen = System.getProperty("load.jobs", ".*");
        return AtOnce.test(
                jobs.stream().filter(job -> job.toString().matches(chosen)).toList(), this::check);
    }

    private void check(LoadJob load) throws Exception {
        Shared<Probe> shared = new Shared<>(new Probe());
        Probe probe = shared.get();
        try (RunningJob job = new RunningJob(CLUSTER, load.build(shared, directory), null)) {
            CLUSTER.awaitAllTasksRunning(job.id());
            probe.silent = load.trouble() == Trouble.SILENT_RANK;
            probe.sparing = !holdsTheSource(load);
            probe.started = true;
            job.await(() -> probe.sent.get() > 1);
            if (load.trouble() == Trouble.PAUSE) {
                job.await(() -> probe.sent.get() > LoadJob.LEVEL);
                probe.silent = true;
            }
            if (holdsTheSource(load)) {
                awaitBackPressure(job, probe);
                probe.sparing = !load.isCapped();
            }
            awaitCheckpoints(job, probe);
            if (load.trouble() == Trouble.PAUSE) {
                probe.silent = false;
                awaitCheckpoints(job, probe);
            }
            if (load.isCapped()) {
                awaitCheckpointsAtAStandstill(job, probe);
            } else if (staysLevel(load)) {
                awaitLevelAtTenTimesTheLength(job, probe);
                awaitCheckpoints(job, probe);
            }
            probe.silent = false;
            CLUSTER.stop(job.id(), directory, true);
        }
        assertThat(shared.get().seen).hasValue(probe.sent.get() * load.copies());
    }

    private static boolean holdsTheSource(LoadJob load) {
        return load.trouble() == Trouble.SLOW_SINK
                ? load.cut() != Cut.END_OF_INPUT
                : load.waitsForAllRanks();
    }

    /** A whole input, and windows that wait for a silent source, pile up in plain Flink too. */
    private static boolean staysLevel(LoadJob load) {
        return load.cut() != Cut.END_OF_INPUT
                && switch (load.trouble()) {
                    case SLOW_SINK, PAUSE -> true;
                    case SLOW_RANK -> !(load.waitsForAllRanks() && load.barriersQueueBehindInput());
                    case SILENT_RANK -> !load.waitsForAllRanks() && !load.inEventTime();
                };
    }

    /** Counts from now, since an Intake also waits for its first link. */
    private static void awaitBackPressure(RunningJob job, Probe probe) throws Exception {
        long before = probe.sources.backPressuredMillis(0);
        job.await(() -> probe.sources.backPressuredMillis(0) > before + 20);
    }

    /**
     * A stall of the machine widens the lead for a while, so this waits for a level stretch. A
     * backlog that grows with the job's length has none so late.
     */
    private static void awaitLevelAtTenTimesTheLength(RunningJob job, Probe probe)
            throws Exception {
        long from = Math.max(probe.sent.get(), 9L * LoadJob.LEVEL);
        job.await(() -> probe.sent.get() >= Math.max(from, probe.lastExcess) + LoadJob.LEVEL);
    }

    private static void awaitCheckpointsAtAStandstill(RunningJob job, Probe probe)
            throws Exception {
        long before;
        do {
            before = probe.sent.get();
            assertThat(before).isLessThan(10L * LoadJob.LEVEL);
            awaitCheckpoints(job, probe);
        } while (probe.sent.get() > before);
    }

    private static void awaitCheckpoints(RunningJob job, Probe probe) throws Exception {
        int before = probe.checkpoints.size();
        job.await(() -> probe.checkpoints.size() >= before + CHECKPOINTS);
    }
}
