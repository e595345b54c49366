package io.flinkcollectives.streaming;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.graph.DirectRoute;
import io.flinkcollectives.streaming.internal.graph.Feed;
import io.flinkcollectives.streaming.internal.graph.Routes;
import io.flinkcollectives.streaming.internal.graph.ShuffleRoute;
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
    private final Feed<?, A> firstFeed;
    private final Feed<?, B> secondFeed;

    ConnectedCollectiveStreams(Feed<?, A> first, Feed<?, B> second) {
        checkArgument(
                first.rule().meetsWith(second.rule()),
                "Connected groups need rounds of one kind and duration, but have %s and %s",
                first.rule(),
                second.rule());
        this.firstFeed = first;
        this.secondFeed = second;
    }

    /** Emits all records of the other group on every rank. */
    public Outputs<B, A> allGather() {
        TypeInformation<Either<A, B>> either = Types.EITHER(firstFeed.type(), secondFeed.type());
        Feed<?, Either<A, B>> lefts =
                firstFeed.map(either, (value, round, rank) -> Either.Left(value));
        Feed<?, Either<A, B>> rights =
                secondFeed.map(either, (value, round, rank) -> Either.Right(value));
        Redistribution<Either<A, B>, B> toFirst =
                new Redistribution<>(Kind.ALL_GATHER, 0, null, null, either, Either::right);
        Redistribution<Either<A, B>, A> toSecond =
                new Redistribution<>(Kind.ALL_GATHER, 0, null, null, either, Either::left);
        return new Outputs<>(
                Routes.shuffles(firstFeed)
                        ? ShuffleRoute.crossed(
                                "allGather",
                                lefts,
                                toFirst,
                                secondFeed.type(),
                                rights,
                                toSecond,
                                firstFeed.type())
                        : DirectRoute.pair(
                                "allGather",
                                lefts,
                                toFirst.direct(),
                                secondFeed.type(),
                                rights,
                                toSecond.direct(),
                                firstFeed.type()));
    }

    /** Runs a function on each group. For lambdas, call {@code returns} on the outputs. */
    public <X, Y> Outputs<X, Y> process(
            CollectiveFunction<A, X> first, CollectiveFunction<B, Y> second) {
        StreamExecutionEnvironment environment = firstFeed.environment();
        return new Outputs<>(
                DirectRoute.pair(
                        "process",
                        firstFeed,
                        new ProcessProgram<>(environment.clean(first)),
                        CollectiveStream.outputType(first, firstFeed.type()),
                        secondFeed,
                        new ProcessProgram<>(environment.clean(second)),
                        CollectiveStream.outputType(second, secondFeed.type())));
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
