package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/**
 * How a rank's input becomes what its program reads. Records are stored as entries, folded on
 * arrival if the first stage folds; later stages apply when the round runs.
 *
 * @param <IN> the type of the input
 * @param <E> the type of the stored entries
 * @param <T> the type that the program reads
 */
public record Preparation<IN, E, T>(
        TypeInformation<IN> inputType,
        @Nullable RecordFold<IN, E> recordFold,
        TypeInformation<E> entryType,
        @Nullable View<E, T> view,
        TypeInformation<T> type)
        implements Serializable {

    /** Stands where one rank could be named whose records alone count. */
    public static final int EVERY_SOURCE = -1;

    /** The stages that apply when a round runs. */
    @FunctionalInterface
    public interface View<E, T> extends Serializable {
        Records<T> apply(Records<E> entries, long round, int rank);
    }

    /** A stage that works record by record. */
    @FunctionalInterface
    public interface Mapper<T, R> extends Serializable {
        R apply(T record, long round, int rank);
    }

    public static <T> Preparation<T, T, T> of(TypeInformation<T> type) {
        return new Preparation<>(type, null, type, null, type);
    }

    /** Tells whether a rank only counts its records, as another's alone are needed. */
    public static boolean drops(int onlySource, int rank) {
        return onlySource != EVERY_SOURCE && onlySource != rank;
    }

    /** Tells whether this is the fold of a reduction, which must be able to merge anyway. */
    public boolean isReduction() {
        return recordFold != null && view == null;
    }

    /** Returns this preparation for an input that its own fold has been over. */
    public Preparation<E, E, T> afterEarlyFold() {
        return new Preparation<>(
                entryType, requireNonNull(recordFold).ofFolds(), entryType, view, type);
    }

    public boolean isPlain() {
        return recordFold == null && view == null;
    }

    @SuppressWarnings("unchecked")
    public List<Round<T>> apply(List<Round<E>> rounds, int rank) {
        View<E, T> stages = view;
        return stages == null
                ? (List<Round<T>>) (List<?>) rounds
                : rounds.stream()
                        .map(
                                round ->
                                        round.with(
                                                stages.apply(
                                                        round.records(), round.number(), rank)))
                        .toList();
    }

    public <R> Preparation<IN, E, R> map(TypeInformation<R> resultType, Mapper<T, R> mapper) {
        return then(
                resultType,
                (records, round, rank) -> records.map(record -> mapper.apply(record, round, rank)));
    }

    @SuppressWarnings("unchecked")
    public <R> Preparation<IN, ?, R> fold(RecordFold<T, R> next, TypeInformation<R> resultType) {
        if (isPlain()) {
            return new Preparation<>(
                    inputType, (RecordFold<IN, R>) next, resultType, null, resultType);
        }
        if (next.isDivisible()) {
            // One fold of all might not fit the heap, so the program merges these.
            return map(resultType, (record, round, rank) -> requireNonNull(next.add(null, record)));
        }
        return then(
                resultType,
                (records, round, rank) -> {
                    R folded = null;
                    for (T record : records) {
                        folded = next.add(folded, record);
                    }
                    return Records.of(folded == null ? List.of() : List.of(folded));
                });
    }

    @SuppressWarnings("unchecked")
    private <R> Preparation<IN, E, R> then(TypeInformation<R> resultType, View<T, R> next) {
        View<E, T> before = view;
        View<E, R> both =
                before == null
                        ? (View<E, R>) next
                        : (entries, round, rank) ->
                                next.apply(before.apply(entries, round, rank), round, rank);
        return new Preparation<>(inputType, recordFold, entryType, both, resultType);
    }
}
