package io.flinkcollectives.streaming.internal.conductor.statemachine;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;

/** Follows the cues that not all Ranks have acknowledged. */
final class OutstandingCues {
    private record Sent(boolean runsRounds, boolean onlySideInputs, long time) {}

    private final Deque<Sent> outstanding = new ArrayDeque<>();

    /** How many acknowledgements each rank has sent. Its first says what it restored. */
    private long[] counts = {};

    /** For each of those cues, the most due rounds that a rank has reported. */
    private final Map<Long, Long> mostDue = new TreeMap<>();

    private int withoutFirst = -1;
    private long acknowledged;
    private int atNext;
    private int running;
    private long lastTime;
    private long roundsRun;
    private long lastRoundTime;
    private long dueRounds;

    void form(int size) {
        counts = new long[size];
        withoutFirst = size;
    }

    /** Tells whether all ranks have joined and said what they hold. */
    boolean allReady() {
        return withoutFirst == 0;
    }

    boolean isFirst(int rank) {
        return counts[rank] == 0;
    }

    void acknowledge(int rank, Acknowledgement latest, long now) {
        if (latest.roundsRun() > roundsRun) {
            roundsRun = latest.roundsRun();
            lastRoundTime = now;
        }
        long cue = counts[rank]++;
        if (cue > 0) {
            mostDue.merge(cue, latest.dueRounds(), Math::max);
        }
        if (cue == 0) {
            withoutFirst--;
            dueRounds = Math.max(dueRounds, latest.dueRounds());
        } else if (cue == acknowledged + 1 && ++atNext == counts.length) {
            acknowledged++;
            atNext = (int) Arrays.stream(counts).filter(count -> count > acknowledged + 1).count();
            lastTime = now;
            long due = requireNonNull(mostDue.remove(cue));
            if (outstanding.remove().runsRounds) {
                running--;
                dueRounds = due;
            }
        }
    }

    void sent(boolean runsRounds, boolean onlySideInputs, long now) {
        outstanding.add(new Sent(runsRounds, onlySideInputs, now));
        running += runsRounds ? 1 : 0;
    }

    int size() {
        return outstanding.size();
    }

    /** Tells whether there are no cues but those that a busy side input never stops causing. */
    boolean bringOnlySideInputs() {
        return outstanding.stream().allMatch(Sent::onlySideInputs);
    }

    /** Returns how many of the cues run rounds. The others only admit records, which is quick. */
    int running() {
        return running;
    }

    /** Returns since when the Ranks have worked on their current cue, if they have one. */
    OptionalLong busySince() {
        return outstanding.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(Math.max(outstanding.element().time, lastTime));
    }

    long roundsRun() {
        return roundsRun;
    }

    long lastRoundTime() {
        return lastRoundTime;
    }

    /** Tells whether the Ranks have stopped with due rounds left, and wait to go on. */
    boolean unfinished() {
        return dueRounds > 0;
    }

    /** Returns how many due rounds the Ranks had left when they last stopped. */
    long dueRounds() {
        return dueRounds;
    }
}
