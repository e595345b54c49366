package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The Ranks of a {@link Model}. A cue runs one step, so that any two due rounds are a backlog. */
final class ModelRanks {
    private final ModelJob job;
    final int[] admitted;
    final List<Deque<Acknowledgement>> acknowledgements = new ArrayList<>();
    private final long[] pendingUnits;

    /** Each pending window's end, with its number of records. */
    private final NavigableMap<Long, Integer> windows = new TreeMap<>();

    private long closedUpTo = Long.MIN_VALUE;
    private long dueUpTo = Long.MIN_VALUE;
    private long dueRounds;
    private int stepsDone;
    long roundsRun;
    boolean lastCued;

    ModelRanks(ModelJob job) {
        this.job = job;
        admitted = new int[job.records.size()];
        pendingUnits = new long[job.ranks];
        IntStream.range(0, job.ranks).forEach(rank -> acknowledgements.add(new ArrayDeque<>()));
        acknowledge();
    }

    void follow(Cue.Run cue) {
        cue.admissions().forEach(admission -> admit(admission, cue.clock()));
        closedUpTo =
                Math.max(
                        closedUpTo,
                        job.kind == ModelJob.Kind.EVENT_TIME ? cue.watermark() : cue.clock() - 1);
        for (long round = 0; round < cue.rounds(); round++) {
            makeRoundDue();
        }
        if (cue.runsRounds()) {
            dueUpTo = cue.last() ? Long.MAX_VALUE - 1 : Math.min(closedUpTo, Long.MAX_VALUE - 1);
            if (cue.last() && !lastCued) {
                Model.check(
                        IntStream.range(0, job.ranks).allMatch(this::hasAllRecords),
                        "the last round needs all records");
                lastCued = true;
                dueRounds += job.rule().hasWindows() ? 0 : 1;
                Arrays.fill(pendingUnits, 0);
            }
            step();
        }
        acknowledge();
    }

    private void admit(Cue.Admission admission, long clock) {
        Model.check(!lastCued, "no record may come after the last round");
        int intake = job.indexOf(admission.origin());
        for (long left = admission.records(); left > 0; left--) {
            int index = admitted[intake]++;
            pendingUnits[job.rankOf(intake)] += job.units(index + 1L) - job.units(index);
            if (job.rule().hasWindows()) {
                long end =
                        job.rule()
                                .windowEnd(
                                        job.kind == ModelJob.Kind.EVENT_TIME
                                                ? index * ModelJob.MILLIS
                                                : clock);
                Model.check(end - 1 > closedUpTo, "a record before its watermark must not be late");
                windows.merge(end, 1, Integer::sum);
            }
        }
    }

    private void makeRoundDue() {
        Model.check(
                Arrays.stream(pendingUnits).anyMatch(units -> units > 0), "no round may be empty");
        for (int rank = 0; rank < job.ranks; rank++) {
            Model.check(
                    pendingUnits[rank] >= job.rule().count()
                            || hasAllRecords(rank)
                            || !job.rule().waitsForAll(),
                    "a rank may be short only at the end of its input");
            pendingUnits[rank] = Math.max(0, pendingUnits[rank] - job.rule().count());
        }
        dueRounds++;
    }

    private void step() {
        if (due() > 0 && ++stepsDone == job.steps) {
            stepsDone = 0;
            roundsRun++;
            if (windows.pollFirstEntry() == null) {
                dueRounds--;
            }
        }
    }

    long due() {
        return dueRounds + windows.headMap(dueUpTo + 1, true).size();
    }

    /** Tells whether records are here that time alone will give a round. */
    boolean waitsForTheClock() {
        return job.kind == ModelJob.Kind.PROCESSING_TIME
                ? !windows.isEmpty()
                : job.kind == ModelJob.Kind.COUNT_WITH_DELAY
                        && Arrays.stream(pendingUnits).sum() > 0;
    }

    /** Returns about how many records wait for their round to end. */
    long backlog() {
        return dueRounds * job.count
                + Arrays.stream(pendingUnits).max().orElseThrow()
                + windows.values().stream().mapToLong(Integer::longValue).sum();
    }

    private void acknowledge() {
        Long next = windows.higherKey(dueUpTo + 1);
        Acknowledgement now =
                new Acknowledgement(roundsRun, 0, 0, next == null ? Long.MAX_VALUE : next, due());
        acknowledgements.forEach(queue -> queue.add(now));
    }

    private boolean hasAllRecords(int rank) {
        return IntStream.range(0, admitted.length)
                .filter(intake -> job.rankOf(intake) == rank)
                .allMatch(intake -> admitted[intake] == job.records.get(intake));
    }
}
