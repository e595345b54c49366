package io.flinkcollectives.streaming.internal.graph;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.ReadyMade;
import io.flinkcollectives.streaming.internal.program.Shuffled;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.shuffle.Envelopes;
import io.flinkcollectives.streaming.internal.shuffle.ReceiverOperator;
import io.flinkcollectives.streaming.internal.shuffle.SenderOperator;
import io.flinkcollectives.streaming.internal.state.Partitioning;
import io.flinkcollectives.streaming.internal.task.OperatorFactory;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/** Adds the operators of the shuffle route to a job. */
public final class ShuffleGraph {
    private ShuffleGraph() {}

    public static <T, R> SingleOutputStreamOperator<R> single(
            String name,
            GroupInput<?, T> group,
            ReadyMade<T, R> operator,
            TypeInformation<R> outputType) {
        Transformation<Tuple4<Integer, Integer, Integer, byte[]>> sender =
                sender(group, operator.shuffled());
        return receiver(name, group, sender, sender, operator.shuffled(), outputType);
    }

    /** Builds two groups, each of which gets what the other sends. */
    public static <T, X, Y>
            Tuple2<SingleOutputStreamOperator<X>, SingleOutputStreamOperator<Y>> crossed(
                    String name,
                    GroupInput<?, T> first,
                    ReadyMade<T, X> firstOperator,
                    TypeInformation<X> firstType,
                    GroupInput<?, T> second,
                    ReadyMade<T, Y> secondOperator,
                    TypeInformation<Y> secondType) {
        Transformation<Tuple4<Integer, Integer, Integer, byte[]>> firstSender =
                sender(first, firstOperator.shuffled());
        Transformation<Tuple4<Integer, Integer, Integer, byte[]>> secondSender =
                sender(second, secondOperator.shuffled());
        return Tuple2.of(
                receiver(
                        name,
                        first,
                        firstSender,
                        secondSender,
                        firstOperator.shuffled(),
                        firstType),
                receiver(
                        name,
                        second,
                        secondSender,
                        firstSender,
                        secondOperator.shuffled(),
                        secondType));
    }

    private static <IN, T> Transformation<Tuple4<Integer, Integer, Integer, byte[]>> sender(
            GroupInput<IN, T> group, Shuffled<T, ?> operator) {
        RoundRule rule = group.rule();
        Preparation<IN, ?, T> preparation = group.preparation();
        boolean keyed = Partitioning.of(group.input()) != null;
        OperatorFactory<IN, Tuple4<Integer, Integer, Integer, byte[]>> factory =
                new OperatorFactory<>(
                        SenderOperator.class,
                        parameters ->
                                new SenderOperator<>(
                                        parameters, rule, preparation, operator, keyed));
        Transformation<Tuple4<Integer, Integer, Integer, byte[]>> sender =
                Parallelism.ofInput(
                                group.input(),
                                input ->
                                        new DataStream<>(
                                                group.environment(),
                                                group.operator(
                                                        input.getTransformation(),
                                                        factory,
                                                        Envelopes.TYPE)))
                        .getTransformation();
        if (operator.root() > 0) {
            // Flink might choose a group that has no such rank.
            sender.setParallelism(sender.getParallelism());
        }
        return sender;
    }

    private static <R> SingleOutputStreamOperator<R> receiver(
            String name,
            GroupInput<?, ?> group,
            Transformation<?> ownSender,
            Transformation<Tuple4<Integer, Integer, Integer, byte[]>> from,
            Shuffled<?, R> operator,
            TypeInformation<R> outputType) {
        DataStream<Tuple4<Integer, Integer, Integer, byte[]>> sent =
                new DataStream<>(group.environment(), from);
        DataStream<Tuple4<Integer, Integer, Integer, byte[]>> edge =
                operator.broadcasts()
                        ? sent.broadcast()
                        : sent.partitionCustom(new ToDestination(), new Addressing());
        boolean oneGroup = ownSender.equals(from);
        AtomicReference<Transformation<R>> built = new AtomicReference<>();
        Runnable settle =
                () -> {
                    RouteChoice.requireShuffle(name, group);
                    Parallelism.unchainSingleReaders(
                            new DataStream<>(group.environment(), requireNonNull(built.get())));
                };
        Transformation<R> receiver =
                group.operator(
                        Deferred.after(
                                settle, Parallelism.tied(edge, ownSender).getTransformation()),
                        new OperatorFactory<>(
                                ReceiverOperator.class,
                                parameters ->
                                        new ReceiverOperator<>(parameters, operator, oneGroup)),
                        outputType);
        built.set(receiver);
        Parallelism.copy(ownSender, receiver);
        return new Composite<>(group.environment(), receiver)
                .withParallel("Sender", ownSender)
                .name(name);
    }

    private static final class Addressing
            implements KeySelector<Tuple4<Integer, Integer, Integer, byte[]>, Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public Integer getKey(Tuple4<Integer, Integer, Integer, byte[]> envelope) {
            return envelope.f0;
        }
    }

    /** If the two ends' parallelism differs, the receiver gets the envelope and says so. */
    private static final class ToDestination implements Partitioner<Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public int partition(Integer destination, int receivers) {
            return destination % receivers;
        }
    }
}
