package io.flinkcollectives.it.operators;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Committed;
import io.flinkcollectives.it.support.Committed.Entry;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** Operators whose output can be checked without knowing which records met in a round. */
enum Witness {
    /** Every rank emits every record. */
    ORIGINS,
    /** Every rank emits the sum so far. */
    TOTAL,
    /** Each rank emits its own records after a loop, and spoils them if the state is wrong. */
    LOOP;

    static final int STEPS = 3;

    /** A value, and the round and rank that it was in. */
    public record Seen(long round, int rank, long value) {}

    /** The kind is null for rounds by the clock. */
    record Input(List<Long> values, boolean keyed, RoundKind kind, boolean rescaled) {
        boolean inEventTime() {
            return kind != null && kind.inEventTime();
        }

        List<List<Long>> windows() {
            return kind.cut(List.of(values)).stream().map(Operator::flat).toList();
        }
    }

    DataStream<Seen> build(CollectiveStream<long[]> stream, Kit.Hook hook) {
        TypeInformation<Seen> type = TypeInformation.of(Seen.class);
        return switch (this) {
            case ORIGINS ->
                    stream.withOrigin()
                            .allGather()
                            .map(each -> new Seen(each.round, each.rank, each.value[0]), type);
            case TOTAL ->
                    stream.cumulative()
                            .allReduce(
                                    (left, right) -> {
                                        hook.run();
                                        left[0] += right[0];
                                        return left;
                                    })
                            .map(sum -> new Seen(0, 0, sum[0]), type);
            case LOOP -> stream.iterate(STEPS, new SummingLoop(hook));
        };
    }

    void check(Committed<Seen> committed, Input input) {
        List<Entry<Seen>> first = committed.entries(0);
        if (this == LOOP) {
            checkRecords(
                    committed.entries().stream()
                            .sorted(Comparator.comparing(entry -> entry.value().round))
                            .toList(),
                    input);
            return;
        }
        int mostRanks = first.stream().mapToInt(Entry::parallelism).max().orElseThrow();
        for (int other = 1; other < mostRanks; other++) {
            int rank = other;
            assertThat(committed.entries(rank).stream().map(Entry::value))
                    .as("rank %s beside rank 0", rank)
                    .isEqualTo(
                            first.stream()
                                    .filter(entry -> rank < entry.parallelism())
                                    .map(Entry::value)
                                    .toList());
        }
        List<Seen> seen = first.stream().map(Entry::value).toList();
        if (this == ORIGINS) {
            assertThat(seen)
                    .isSortedAccordingTo(
                            Comparator.comparing(Seen::round).thenComparing(Seen::rank));
            checkRecords(first, input);
        } else if (input.inEventTime()) {
            long[] sums =
                    input.windows().stream()
                            .mapToLong(window -> window.stream().mapToLong(Long::longValue).sum())
                            .toArray();
            Arrays.parallelPrefix(sums, Long::sum);
            assertThat(seen.stream().mapToLong(Seen::value).toArray()).isEqualTo(sums);
        } else {
            assertThat(seen).doesNotHaveDuplicates();
            assertThat(seen.get(seen.size() - 1).value)
                    .isEqualTo(input.values.stream().mapToLong(Long::longValue).sum());
        }
    }

    private void checkRecords(List<Entry<Seen>> entries, Input input) {
        assertThat(entries.stream().map(entry -> entry.value().value).sorted())
                .isEqualTo(
                        (input.inEventTime() ? Operator.flat(input.windows()) : input.values)
                                .stream().sorted().toList());
        if (this == ORIGINS) {
            assertThat(entries)
                    .as("records with their own timestamps")
                    .allMatch(
                            entry ->
                                    entry.timestamp()
                                            == RoundKind.timestampOf(entry.value().value));
        }
        if (input.keyed) {
            assertThat(entries)
                    .as("records on the rank of their key")
                    .allMatch(
                            entry ->
                                    entry.value().rank
                                            == Kit.owner(entry.value().value, entry.parallelism()));
        }
        if (input.inEventTime()) {
            List<List<Long>> windows = input.windows();
            List<Long> ends = input.kind.windowEnds(List.of(input.values));
            assertThat(entries)
                    .as("one round for each window")
                    .allMatch(
                            entry ->
                                    windows.get((int) entry.value().round)
                                            .contains(entry.value().value));
            assertThat(entries)
                    .as("results at the end of their window")
                    .allMatch(
                            entry ->
                                    this == ORIGINS
                                            || entry.timestamp()
                                                    .equals(ends.get((int) entry.value().round)));
        } else if (!input.rescaled) {
            assertThat(
                            entries.stream()
                                    .map(Entry::value)
                                    .collect(
                                            groupingBy(
                                                    seen ->
                                                            List.of(
                                                                    Kit.script(seen.value),
                                                                    seen.rank),
                                                    mapping(
                                                            seen -> Kit.index(seen.value),
                                                            toList()))))
                    .allSatisfy((path, indexes) -> assertThat(indexes).isSorted());
        }
    }

    private record SummingLoop(Kit.Hook hook) implements IterationFunction<long[], Long, Seen> {
        private static long total(Iterable<long[]> records, RoundContext context) {
            long own = 0;
            for (long[] record : records) {
                own += record[0];
            }
            return context.communicator().allReduce(own, Ops.sum());
        }

        @Override
        public Long initialize(Iterable<long[]> records, RoundContext context) {
            return 0L;
        }

        @Override
        public Long step(Long state, Iterable<long[]> records, RoundContext context) {
            hook.run();
            return state + total(records, context);
        }

        @Override
        public boolean isConverged(Long state) {
            return false;
        }

        @Override
        public void finish(
                Long state, Iterable<long[]> records, RoundContext context, Collector<Seen> out) {
            long error = state - STEPS * total(records, context);
            for (long[] record : records) {
                out.collect(
                        new Seen(
                                context.round(), context.communicator().rank(), record[0] + error));
            }
        }
    }
}
