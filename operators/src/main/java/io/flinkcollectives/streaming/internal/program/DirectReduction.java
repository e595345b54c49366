package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.pending.FoldedRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.jspecify.annotations.Nullable;

/** Folds the partial values of many rounds in one communicator call. */
final class DirectReduction<T, M, R> implements Program<T, R> {
    private static final long serialVersionUID = 1L;

    private final Reduction<T, M, R> reduction;
    private transient @Nullable GroupCommunicator communicator;
    private transient @Nullable GroupValues<M> values;
    private transient @Nullable ValueState<M> carry;

    DirectReduction(Reduction<T, M, R> reduction) {
        this.reduction = reduction;
    }

    @Override
    public boolean keepsStamps() {
        return reduction.finishReadsRecords();
    }

    @Override
    public void join(RankServices services) {
        communicator = services.communicator();
        reduction.open(services.serializers(), communicator.size());
        values = communicator.values(reduction.partialType);
        carry =
                reduction.cumulative
                        ? services.groupState()
                                .get(new ValueStateDescriptor<>("carry", reduction.partialType))
                        : null;
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        if (rounds instanceof FoldedRounds<T> folded && !reduction.finishReadsRecords()) {
            runTotals(folded, out);
            return true;
        }
        List<@Nullable M> partials = new ArrayList<>(rounds.size());
        for (Round<T> round : rounds) {
            partials.add(reduction.prepare(round.records()));
        }
        List<@Nullable M> folded = exchange(partials);
        int rank = requireNonNull(communicator).rank();
        int size = communicator.size();
        for (int i = 0; i < rounds.size() && reduction.emitsOn(rank); i++) {
            Round<T> round = rounds.get(i);
            out.stamp(round.stamp());
            reduction.begin(round.number(), round.window());
            reduction.finish(
                    out.following(round.records(), round.stamp()), folded.get(i), rank, size, out);
        }
        return true;
    }

    /** The partial values of a {@link Total} are the rounds' folds. */
    @SuppressWarnings("unchecked")
    private void runTotals(FoldedRounds<T> rounds, Emitter<R> out) throws Exception {
        List<@Nullable M> totals = exchange((List<@Nullable M>) rounds.folds());
        int rank = requireNonNull(communicator).rank();
        int size = communicator.size();
        for (int i = 0; i < rounds.size() && reduction.emitsOn(rank); i++) {
            out.stamp(rounds.stamps()[i]);
            reduction.begin(rounds.number(i), null);
            reduction.finish(List.of(), totals.get(i), rank, size, out);
        }
    }

    private List<@Nullable M> exchange(List<@Nullable M> partials) throws IOException {
        if (reduction.kind == Kind.BARRIER) {
            return partials;
        }
        if (carry == null) {
            return fold(reduction.kind, partials);
        }
        // Every rank keeps the carry, so that it survives rescaling.
        List<@Nullable M> prefixes =
                reduction.kind == Kind.EXCLUSIVE_SCAN ? fold(reduction.kind, partials) : null;
        List<@Nullable M> totals = new ArrayList<>(fold(Kind.ALL_REDUCE, partials));
        // These may be large, and the carry and its copy need the room.
        partials.clear();
        List<@Nullable M> results = new ArrayList<>(totals.size());
        M running = carry.value();
        for (int i = 0; i < totals.size(); i++) {
            if (prefixes != null) {
                results.add(reduction.combine(reduction.copy(running), prefixes.get(i)));
            }
            running = reduction.combine(running, totals.set(i, null));
            if (prefixes == null) {
                results.add(reduction.copy(running));
            }
        }
        carry.update(running);
        return results;
    }

    private List<@Nullable M> fold(Kind kind, List<@Nullable M> partials) {
        return requireNonNull(values)
                .foldEach(
                        kind,
                        partials,
                        reduction.op,
                        reduction.root,
                        !reduction.finishReadsRecords());
    }

    @Override
    public void close() {
        values = null;
        carry = null;
    }
}
