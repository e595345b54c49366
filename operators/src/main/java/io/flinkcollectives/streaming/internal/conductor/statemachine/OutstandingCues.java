package io.flinkcollectives.streaming.internal.conductor.statemachine;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.OptionalLong;

/** Follows the cues that are outstanding, and sizes cues so that a barrier never waits long. */
final class OutstandingCues {
    private static final long TARGET_MILLIS = 50;
    private static final long MAX_ROUNDS = 1 << 16;

    private record Sent(long rounds, long time) {}

    private final Deque<Sent> outstanding = new ArrayDeque<>();

    /** How many reports each rank has made. Its first says what it restored. */
    private long[] reports = {};

    private int withoutFirstReport = -1;
    private long acknowledged;
    private int atNext;
    private long lastTime;
    private long roundsPerCue = 1;
    private boolean unfinished;

    void form(int size) {
        reports = new long[size];
        withoutFirstReport = size;
    }

    /** Tells whether all ranks have joined and said what they hold. */
    boolean allReady() {
        return withoutFirstReport == 0;
    }

    boolean isFirstReport(int rank) {
        return reports[rank] == 0;
    }

    void report(int rank, boolean loopsOn, long now) {
        long cue = reports[rank]++;
        if (cue == 0) {
            withoutFirstReport--;
            unfinished = loopsOn;
        } else if (cue == acknowledged + 1 && ++atNext == reports.length) {
            acknowledged++;
            atNext = (int) Arrays.stream(reports).filter(count -> count > acknowledged + 1).count();
            unfinished = loopsOn;
            resize(outstanding.remove(), now);
        }
    }

    private void resize(Sent cue, long now) {
        long millis = now - Math.max(cue.time, lastTime);
        lastTime = now;
        if (cue.rounds > 0 && millis > 2 * TARGET_MILLIS) {
            roundsPerCue = Math.max(1, cue.rounds * TARGET_MILLIS / millis);
        } else if (cue.rounds >= roundsPerCue && millis < TARGET_MILLIS / 2) {
            roundsPerCue = Math.min(MAX_ROUNDS, 2 * cue.rounds);
        }
    }

    void sent(long rounds, long now) {
        outstanding.add(new Sent(rounds, now));
    }

    int outstanding() {
        return outstanding.size();
    }

    /** Returns since when the Ranks have worked on their current cue, if they have one. */
    OptionalLong busySince() {
        return outstanding.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(Math.max(outstanding.element().time, lastTime));
    }

    long roundsPerCue() {
        return roundsPerCue;
    }

    /** Tells whether the Ranks have stopped in the middle of a loop, and wait to go on. */
    boolean unfinished() {
        return unfinished;
    }
}
