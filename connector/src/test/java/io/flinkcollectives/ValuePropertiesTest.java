package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.RandomGroup;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** Every value form against the sequential oracle. */
class ValuePropertiesTest {
    /** Not a POJO, so Kryo carries it. */
    private static final class Trace {
        private final ArrayList<Long> steps = new ArrayList<>();

        Trace(long step) {
            steps.add(step);
        }

        @Override
        public String toString() {
            return steps.toString();
        }
    }

    /** A type with an op. The ops on mutable types change their arguments. */
    private record Form<T>(TypeInformation<T> type, LongFunction<T> make, ReduceFunction<T> op) {}

    private static final Form<?>[] FORMS = {
        new Form<>(Types.STRING, value -> value + ";", String::concat),
        new Form<>(
                Types.GENERIC(Trace.class),
                Trace::new,
                (left, right) -> {
                    left.steps.addAll(right.steps);
                    right.steps.clear();
                    return left;
                }),
        new Form<>(
                Types.LIST(Types.LONG),
                value -> new ArrayList<>(List.of(value)),
                (left, right) -> {
                    right.addAll(0, left);
                    left.clear();
                    return right;
                }),
        new Form<>(Types.LONG, value -> value * value, Ops.sum()),
        new Form<Object>(
                longArrays(), value -> new long[] {value | 1, value, 3}, Elements.MATRICES.op())
    };

    @SuppressWarnings("unchecked")
    private static TypeInformation<Object> longArrays() {
        return (TypeInformation<Object>) Types.PRIMITIVE_ARRAY(Types.LONG);
    }

    @Property(tries = 120, seed = "3", shrinking = ShrinkingMode.OFF)
    void valuesMatchTheOracle(@ForAll long seed) {
        RandomGroup group = new RandomGroup(seed);
        List<ValueCall<?>> calls =
                group.exchanges(3).stream()
                        .filter(exchange -> exchange.kind() != Kind.BARRIER)
                        .<ValueCall<?>>map(
                                exchange ->
                                        new ValueCall<>(
                                                exchange,
                                                group.pick(FORMS),
                                                group.pick(new Integer[] {0, 0, 1, 2, 3})))
                        .toList();
        group.run((communicator, rank) -> calls.forEach(call -> call.check(communicator, rank)));
    }

    /** One call, in which every {@code nullEvery}-th value is null, if that is not 0. */
    private record ValueCall<T>(Exchange exchange, Form<T> form, int nullEvery) {
        T value(int rank, int block) {
            return nullEvery > 0 && (rank + block) % nullEvery == 0
                    ? null
                    : form.make.apply(1000L * (rank + 2) + block);
        }

        List<T> inputs(int rank) {
            int blocks = exchange.kind().sendsBlocks() ? exchange.destinations(rank).length : 1;
            return IntStream.range(0, blocks).mapToObj(block -> value(rank, block)).toList();
        }

        void check(Communicator communicator, int rank) {
            List<T> inputs = inputs(rank);
            List<T> results =
                    call(communicator.values(form.type), inputs, exchange.rootArgument(rank));
            assertThat(text(results))
                    .as("rank %s of %s", rank, this)
                    .isEqualTo(text(expected(rank)));
            // Results belong to the caller, so changing them must show nowhere else.
            results.forEach(result -> combine(combine(result, value(-1, 0)), value(-1, 1)));
            assertThat(text(inputs)).as("the inputs of %s", this).isEqualTo(text(inputs(rank)));
        }

        List<T> expected(int rank) {
            List<T> parts =
                    exchange.sources(rank).stream()
                            .map(from -> value(from.rank(), from.block()))
                            .toList();
            if (exchange.kind().receivesBlocks()) {
                return parts;
            }
            T result = exchange.kind() == Kind.EXCLUSIVE_SCAN ? value(-1, 0) : null;
            for (T part : parts) {
                result = combine(result, part);
            }
            return Collections.singletonList(result);
        }

        T combine(T left, T right) {
            try {
                return left == null ? right : right == null ? left : form.op.reduce(left, right);
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        }

        List<T> call(Communicator.Values<T> values, List<T> inputs, int root) {
            T input = inputs.isEmpty() ? null : inputs.get(0);
            return switch (exchange.kind()) {
                case GATHER -> values.gather(input, root);
                case ALL_GATHER -> values.allGather(input);
                case ALL_TO_ALL -> values.allToAll(inputs);
                case NEIGHBOR_ALL_GATHER -> values.neighborAllGather(input, exchange.topology());
                case NEIGHBOR_ALL_TO_ALL -> values.neighborAllToAll(inputs, exchange.topology());
                default ->
                        Collections.singletonList(
                                switch (exchange.kind()) {
                                    case BROADCAST -> values.broadcast(input, root);
                                    case SCATTER ->
                                            values.scatter(inputs.isEmpty() ? null : inputs, root);
                                    case REDUCE -> values.reduce(input, form.op, root);
                                    case ALL_REDUCE -> values.allReduce(input, form.op);
                                    case REDUCE_SCATTER -> values.reduceScatter(inputs, form.op);
                                    case SCAN -> values.scan(input, form.op);
                                    default -> values.exclusiveScan(input, value(-1, 0), form.op);
                                });
            };
        }

        static String text(List<?> values) {
            return Arrays.deepToString(values.toArray());
        }
    }
}
