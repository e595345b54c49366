package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.List;

/** What a {@link Model} runs. */
final class ModelJob {
    static final int ENDLESS = Integer.MAX_VALUE;

    /** The size of a window, a count's maximum delay, and the time between two timestamps. */
    static final long MILLIS = 1_000;

    /** The kinds of round. Every second record is a marker. */
    enum Kind {
        END_OF_INPUT(RoundRule.Type.END_OF_INPUT, 0),
        COUNT(RoundRule.Type.COUNT, 0),
        COUNT_WITH_DELAY(RoundRule.Type.COUNT, MILLIS),
        UNTIL(RoundRule.Type.UNTIL, 0),
        EVENT_TIME(RoundRule.Type.EVENT_TIME, MILLIS),
        PROCESSING_TIME(RoundRule.Type.PROCESSING_TIME, MILLIS);

        final RoundRule.Type type;
        final long millis;

        Kind(RoundRule.Type type, long millis) {
            this.type = type;
            this.millis = millis;
        }
    }

    /** What may go wrong with a checkpoint. */
    enum Fault {
        NONE,
        /** Flink aborts it, and tells the Conductor at any later time. */
        ABORT,
        /** Flink aborts it, and never tells the Conductor. */
        LOST_ABORT,
        /** The last Intake skips the first one, and nobody is told. */
        SKIP
    }

    final Kind kind;
    final List<Integer> records;
    int ranks;
    int count = 1;
    int steps = 1;
    int checkpoints;
    int ticks;
    Fault fault = Fault.NONE;
    boolean blocks;
    boolean sharedUpstream;
    boolean twoGroups;

    /** Makes a job with an Intake for each number of records, and as many ranks. */
    ModelJob(Kind kind, Integer... records) {
        this.kind = kind;
        this.records = List.of(records);
        this.ranks = records.length;
    }

    ModelJob ranks(int size) {
        ranks = size;
        return this;
    }

    ModelJob count(int records) {
        count = records;
        return this;
    }

    /** Makes each round a loop that takes so many cues. */
    ModelJob steps(int cues) {
        steps = cues;
        return this;
    }

    ModelJob checkpoints(int number, Fault possible) {
        checkpoints = number;
        fault = possible;
        return this;
    }

    /** Lets the clock jump by a window so many times, at any moment. */
    ModelJob ticks(int number) {
        ticks = number;
        return this;
    }

    /** Flink blocks a channel behind a barrier, as in EXACTLY_ONCE. */
    ModelJob blocking() {
        blocks = true;
        return this;
    }

    /** One held Intake stops the records of all. */
    ModelJob sharedUpstream() {
        sharedUpstream = true;
        return this;
    }

    /** Makes the last Intake and the last rank a second group. */
    ModelJob twoGroups() {
        twoGroups = true;
        return this;
    }

    RoundRule rule() {
        return new RoundRule(
                kind.type, kind.type == RoundRule.Type.COUNT ? count : 1, kind.millis, 0);
    }

    long units(long recordCount) {
        return kind.type == RoundRule.Type.COUNT
                ? recordCount
                : kind == Kind.UNTIL ? recordCount / 2 : 0;
    }

    int firstSize() {
        return twoGroups ? ranks - 1 : ranks;
    }

    IntakeId id(int intake) {
        int first = twoGroups ? records.size() - 1 : records.size();
        return intake < first ? new IntakeId(0, intake, first) : new IntakeId(1, 0, 1);
    }

    int indexOf(IntakeId id) {
        return id.side() == 0 ? id.index() : records.size() - 1;
    }

    int rankOf(int intake) {
        return id(intake).side() == 0 ? id(intake).rank(firstSize()) : ranks - 1;
    }

    @Override
    public String toString() {
        return "%s(%d) of %s on %d ranks, %d steps, %d checkpoints with %s%s%s%s"
                .formatted(
                        kind,
                        count,
                        records,
                        ranks,
                        steps,
                        checkpoints,
                        fault,
                        blocks ? ", blocking" : "",
                        sharedUpstream ? ", shared upstream" : "",
                        twoGroups ? ", two groups" : "");
    }
}
