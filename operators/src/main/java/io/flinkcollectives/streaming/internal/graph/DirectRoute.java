package io.flinkcollectives.streaming.internal.graph;

import io.flinkcollectives.streaming.internal.conductor.ConductorOperator;
import io.flinkcollectives.streaming.internal.conductor.KeeperSource;
import io.flinkcollectives.streaming.internal.intake.IntakeOperator;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.ProcessProgram;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.rank.RankOperator;
import io.flinkcollectives.streaming.internal.rank.RankPlan;
import io.flinkcollectives.streaming.internal.task.OperatorFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.jspecify.annotations.Nullable;

/**
 * Builds the direct route.
 *
 * <pre>
 * upstream = Intake[P] --notes--> Conductor[1] --cues--> Rank[P] = downstream
 * </pre>
 *
 * <p>Flink keeps barriers aligned on rescale and broadcast edges even in unaligned checkpoints,
 * which it does not on a global one.
 */
public final class DirectRoute {
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

    private final String name;
    private final List<Feed<?, ?>> feeds;
    private final List<Transformation<byte[]>> intakes = new ArrayList<>();
    private final Transformation<byte[]> conductor;
    private final @Nullable Transformation<byte[]> keeper;
    private final List<RankInput> rankInputs = new ArrayList<>();
    private final List<Transformation<?>> ranks = new ArrayList<>();
    private final Configuration keeperOptions = new Configuration();
    private final boolean readyMade;

    private DirectRoute(String name, List<Feed<?, ?>> feeds, Program<?, ?> program) {
        this.name = name;
        this.feeds = feeds;
        boolean kept = program.loops();
        this.readyMade = !kept && !(program instanceof ProcessProgram);
        Routes.requireDirect(name, feeds.get(0), readyMade);
        StreamExecutionEnvironment environment = feeds.get(0).environment();
        for (Feed<?, ?> feed : feeds) {
            intakes.add(intake(feed, intakes.size()));
        }
        keeper = kept ? keeper(environment) : null;
        DataStream<byte[]> notes =
                Stream.concat(intakes.stream(), Stream.ofNullable(keeper))
                        .map(from -> new DataStream<>(environment, from).rescale())
                        .reduce(DirectRoute::union)
                        .orElseThrow();
        List<RoundRule> rules = feeds.stream().map(Feed::rule).toList();
        OperatorFactory<byte[], byte[]> factory =
                new OperatorFactory<>(
                        ConductorOperator.class,
                        parameters -> new ConductorOperator(parameters, rules, kept));
        conductor = feeds.get(0).operator(notes.getTransformation(), factory, BYTES);
        conductor.setParallelism(1);
        conductor.setMaxParallelism(1);
        Deferred.beforeAll(environment, conductor, this::settle);
    }

    /** Takes in what may have been set since the operator was built. */
    private void settle() {
        Routes.requireDirect(name, feeds.get(0), readyMade);
        keeperOptions.addAll(
                Configuration.fromMap(feeds.get(0).environment().getConfiguration().toMap()));
        Placement.inherit(
                intakes.get(0), Stream.concat(Stream.of(conductor), Stream.ofNullable(keeper)));
        for (int side = 0; side < ranks.size(); side++) {
            Placement.inherit(intakes.get(side), Stream.of(ranks.get(side)));
            Placement.colocate(ranks.get(side));
            rankInputs.get(side).otherRank = ranks.size() == 2 ? ranks.get(1 - side) : null;
        }
    }

    public static <T, R> SingleOutputStreamOperator<R> single(
            String name, Feed<?, T> feed, Program<T, R> program, TypeInformation<R> outputType) {
        return new DirectRoute(name, List.of(feed), program).ranks(0, feed, program, outputType);
    }

    public static <A, X, B, Y>
            Tuple2<SingleOutputStreamOperator<X>, SingleOutputStreamOperator<Y>> pair(
                    String name,
                    Feed<?, A> first,
                    Program<A, X> firstProgram,
                    TypeInformation<X> firstType,
                    Feed<?, B> second,
                    Program<B, Y> secondProgram,
                    TypeInformation<Y> secondType) {
        DirectRoute route = new DirectRoute(name, List.of(first, second), firstProgram);
        return Tuple2.of(
                route.ranks(0, first, firstProgram, firstType),
                route.ranks(1, second, secondProgram, secondType));
    }

    @SuppressWarnings("unchecked")
    private static DataStream<byte[]> union(DataStream<byte[]> first, DataStream<byte[]> second) {
        return first.union(second);
    }

    private static <IN> Transformation<byte[]> intake(Feed<IN, ?> feed, int side) {
        RoundRule rule = feed.rule();
        FilterFunction<? super IN> marker = feed.marker();
        Preparation<IN, ?, ?> preparation = feed.preparation();
        OperatorFactory<IN, byte[]> factory =
                new OperatorFactory<>(
                        IntakeOperator.class,
                        parameters ->
                                new IntakeOperator<>(parameters, side, rule, marker, preparation));
        Transformation<IN> input = feed.input().getTransformation();
        if (Placement.followsLegacySource(input)) {
            factory.setChainingStrategy(ChainingStrategy.HEAD);
        }
        return feed.operator(input, factory, BYTES);
    }

    private Transformation<byte[]> keeper(StreamExecutionEnvironment environment) {
        Transformation<byte[]> keeper =
                environment
                        .fromSource(
                                new KeeperSource(keeperOptions),
                                WatermarkStrategy.noWatermarks(),
                                "keeper",
                                BYTES)
                        .forceNonParallel()
                        .getTransformation();
        keeper.setBufferTimeout(0);
        return keeper;
    }

    private <IN, T, R> SingleOutputStreamOperator<R> ranks(
            int side, Feed<IN, T> feed, Program<T, R> program, TypeInformation<R> outputType) {
        RankPlan<IN, ?, T, R> plan =
                new RankPlan<>(side, feed.rule(), feed.preparation(), feed.lateTag(), program);
        Transformation<byte[]> intake = intakes.get(side);
        RankInput cues =
                new RankInput(
                        feed.environment(),
                        new DataStream<>(feed.environment(), conductor)
                                .broadcast()
                                .getTransformation(),
                        intake,
                        this::settle);
        Transformation<R> rank =
                feed.operator(
                        cues,
                        new OperatorFactory<>(
                                RankOperator.class,
                                parameters -> new RankOperator<>(parameters, plan)),
                        outputType);
        rankInputs.add(cues);
        ranks.add(rank);
        Composite<R> result =
                new Composite<>(feed.environment(), rank).withParallel("Intake", intake);
        if (side == 0) {
            result.withSingle("Conductor", conductor);
        }
        if (keeper != null) {
            result.withSingle("Keeper", keeper);
        }
        return result.name(name);
    }
}
