package io.flinkcollectives.streaming;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.graph.DirectGraph;
import io.flinkcollectives.streaming.internal.graph.GroupInput;
import io.flinkcollectives.streaming.internal.graph.RouteChoice;
import io.flinkcollectives.streaming.internal.graph.ShuffleGraph;
import io.flinkcollectives.streaming.internal.program.FunctionSetup;
import io.flinkcollectives.streaming.internal.program.ProcessProgram;
import io.flinkcollectives.streaming.internal.program.Redistribution;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Either;

/**
 * Two groups, each with its own parallelism, that meet in the same rounds. Their communicator is an
 * inter-communicator.
 *
 * @param <A> the type of the first group's records
 * @param <B> the type of the second group's records
 */
public final class ConnectedCollectiveStreams<A, B> {
    private final GroupInput<?, A> firstGroup;
    private final GroupInput<?, B> secondGroup;

    private final FunctionSetup firstSetup;
    private final FunctionSetup secondSetup;

    ConnectedCollectiveStreams(
            GroupInput<?, A> first,
            FunctionSetup firstSetup,
            GroupInput<?, B> second,
            FunctionSetup secondSetup) {
        checkArgument(
                first.rule().meetsWith(second.rule()),
                "Connected groups need rounds of one kind and duration, but have %s and %s",
                first.rule().describe(),
                second.rule().describe());
        this.firstGroup = first;
        this.secondGroup = second;
        // The groups agree on one watermark.
        this.firstSetup = firstSetup.keepingStamps(secondSetup.keepsStamps());
        this.secondSetup = secondSetup.keepingStamps(firstSetup.keepsStamps());
    }

    /** Emits all records of the other group on every rank. */
    public Outputs<B, A> allGather() {
        firstSetup.checkUnused("allGather");
        secondSetup.checkUnused("allGather");
        TypeInformation<Either<A, B>> either = Types.EITHER(firstGroup.type(), secondGroup.type());
        GroupInput<?, Either<A, B>> lefts =
                firstGroup.map(either, (value, round, rank) -> Either.Left(value));
        GroupInput<?, Either<A, B>> rights =
                secondGroup.map(either, (value, round, rank) -> Either.Right(value));
        Redistribution<Either<A, B>, B> toFirst =
                new Redistribution<>(Kind.ALL_GATHER, 0, null, null, either, Either::right);
        Redistribution<Either<A, B>, A> toSecond =
                new Redistribution<>(Kind.ALL_GATHER, 0, null, null, either, Either::left);
        return new Outputs<>(
                RouteChoice.shuffles(firstGroup)
                        ? ShuffleGraph.crossed(
                                "allGather",
                                lefts,
                                toFirst,
                                secondGroup.type(),
                                rights,
                                toSecond,
                                firstGroup.type())
                        : DirectGraph.pair(
                                "allGather",
                                lefts,
                                toFirst.direct(),
                                secondGroup.type(),
                                rights,
                                toSecond.direct(),
                                firstGroup.type()));
    }

    /** Runs a function on each group. For lambdas, call {@code returns} on the outputs. */
    public <X, Y> Outputs<X, Y> process(
            CollectiveFunction<A, X> first, CollectiveFunction<B, Y> second) {
        StreamExecutionEnvironment environment = firstGroup.environment();
        return new Outputs<>(
                DirectGraph.pair(
                        "process",
                        firstGroup,
                        new ProcessProgram<>(environment.clean(first), firstSetup),
                        CollectiveStream.outputType(first, firstGroup.type()),
                        secondGroup,
                        new ProcessProgram<>(environment.clean(second), secondSetup),
                        CollectiveStream.outputType(second, secondGroup.type())));
    }

    /**
     * What each group emits.
     *
     * @param <X> the type of the first group's results
     * @param <Y> the type of the second group's results
     */
    public static final class Outputs<X, Y> {
        private final Tuple2<SingleOutputStreamOperator<X>, SingleOutputStreamOperator<Y>> both;

        private Outputs(Tuple2<SingleOutputStreamOperator<X>, SingleOutputStreamOperator<Y>> both) {
            this.both = both;
        }

        public SingleOutputStreamOperator<X> first() {
            return both.f0;
        }

        public SingleOutputStreamOperator<Y> second() {
            return both.f1;
        }
    }
}
