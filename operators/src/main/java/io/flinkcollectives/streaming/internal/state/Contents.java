package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.io.IOException;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * What an operator's pending rounds are. A checkpoint says so, and a job that would take them for
 * something else is refused.
 *
 * @param entries what is stored of a round, in words
 * @param onlySource the one rank whose records are kept, or {@link Preparation#EVERY_SOURCE}
 */
public record Contents(RoundRule.Type rounds, String entries, int onlySource) {
    private static final String RECORDS = "records";

    /** Format 1 does not say. */
    static final String UNKNOWN = "";

    public static Contents of(RoundRule rule, Preparation<?, ?, ?> preparation, int onlySource) {
        RecordFold<?, ?> fold = preparation.recordFold();
        return new Contents(
                rule.type(), (fold == null ? RECORDS : fold.contents()) + rule.panes(), onlySource);
    }

    void checkRounds(Contents saved) {
        checkState(
                saved.rounds == rounds,
                "The checkpoint holds %s rounds, but the job now has %s rounds",
                saved.rounds,
                rounds);
    }

    /** Refuses a segment that this job would misread. A job without pending records may change. */
    void check(Contents saved, Segment segment) {
        if (!segment.hasRecords()) {
            return;
        }
        if (!saved.entries.equals(UNKNOWN)) {
            refuseUnless(saved.entries.equals(entries), saved.entries, entries);
            refuseUnless(saved.onlySource == onlySource, saved.sources(), sources());
        } else if (entries.contains(RoundRule.SLIDING)) {
            refuseUnless(false, "tumbling windows", entries);
        } else if (entries.equals(RECORDS)) {
            refuseUnless(
                    segment.entries() == 0 || segment.entries() >= segment.records(),
                    "partial results",
                    entries);
            refuseUnless(
                    segment.entries() > 0
                            || segment.records() == 0
                            || onlySource != Preparation.EVERY_SOURCE,
                    "the records of one root",
                    sources());
        } else {
            refuseUnless(segment.entries() <= 1, "records", entries);
        }
    }

    private String sources() {
        return onlySource == Preparation.EVERY_SOURCE
                ? "the records of all ranks"
                : "the records of the root " + onlySource;
    }

    private static void refuseUnless(boolean fits, String saved, String needed) {
        checkState(
                fits,
                "The checkpoint's pending rounds hold %s, but the job now needs %s. Restore the job"
                        + " as it was and stop it with --drain, or give the operator a new uid.",
                saved,
                needed);
    }

    void write(DataOutputView out) throws IOException {
        out.writeUTF(rounds.name());
        out.writeUTF(entries);
        out.writeInt(onlySource);
    }

    static Contents read(DataInputView in) throws IOException {
        return new Contents(RoundRule.Type.valueOf(in.readUTF()), in.readUTF(), in.readInt());
    }
}
