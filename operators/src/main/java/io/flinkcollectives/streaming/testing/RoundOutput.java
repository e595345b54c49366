package io.flinkcollectives.streaming.testing;

import io.flinkcollectives.streaming.Timestamped;
import java.util.List;
import org.apache.flink.util.OutputTag;

/**
 * What the ranks emitted in one round.
 *
 * @param <OUT> the type of the results
 */
public final class RoundOutput<OUT> {
    private final List<RecordingEmitter<OUT>> ranks;

    RoundOutput(List<RecordingEmitter<OUT>> ranks) {
        this.ranks = ranks;
    }

    /** Returns each rank's results. */
    public List<List<OUT>> byRank() {
        return ranks.stream().map(RecordingEmitter::results).toList();
    }

    /** Returns each rank's results with their timestamps. */
    public List<List<Timestamped<OUT>>> timestampedByRank() {
        return ranks.stream().map(RecordingEmitter::timestamped).toList();
    }

    /** Returns all results, by rank and then in the order in which they were emitted. */
    public List<OUT> all() {
        return byRank().stream().flatMap(List::stream).toList();
    }

    /** Returns what each rank emitted to a side output. */
    public <X> List<List<X>> sideOutput(OutputTag<X> tag) {
        return ranks.stream().map(rank -> rank.sideOutput(tag)).toList();
    }
}
