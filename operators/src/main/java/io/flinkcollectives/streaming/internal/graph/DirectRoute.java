package io.flinkcollectives.streaming.internal.graph;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.internal.conductor.ConductorOperator;
import io.flinkcollectives.streaming.internal.conductor.KeeperSource;
import io.flinkcollectives.streaming.internal.intake.IntakeOperator;
import io.flinkcollectives.streaming.internal.pending.Preparation;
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
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.ReadableConfig;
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

    private DirectRoute(String name, List<Feed<?, ?>> feeds, boolean kept) {
        this.name = name;
        this.feeds = feeds;
        StreamExecutionEnvironment environment = feeds.get(0).environment();
        for (Feed<?, ?> feed : feeds) {
            Routes.requireDirect(name, feed, false);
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
        conductor =
                feeds.get(0)
                        .operator(
                                notes.getTransformation(),
                                factory.checkedBy(
                                        () -> Routes.requireDirect(name, feeds.get(0), true)),
                                BYTES);
        conductor.setParallelism(1);
        conductor.setMaxParallelism(1);
    }

    public static <T, R> SingleOutputStreamOperator<R> single(
            String name, Feed<?, T> feed, Program<T, R> program, TypeInformation<R> outputType) {
        return new DirectRoute(name, List.of(feed), program.loops())
                .ranks(0, feed, program, outputType);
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
        DirectRoute route = new DirectRoute(name, List.of(first, second), false);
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

    private static Transformation<byte[]> keeper(StreamExecutionEnvironment environment) {
        ReadableConfig job = environment.getConfiguration();
        Configuration options = new Configuration();
        Stream.of(
                        CollectiveOptions.PORT_RANGE,
                        CollectiveOptions.LINK,
                        HeartbeatManagerOptions.HEARTBEAT_TIMEOUT)
                .forEach(option -> copy(option, job, options));
        Transformation<byte[]> keeper =
                environment
                        .fromSource(
                                new KeeperSource(options),
                                WatermarkStrategy.noWatermarks(),
                                "keeper",
                                BYTES)
                        .forceNonParallel()
                        .getTransformation();
        keeper.setBufferTimeout(0);
        return keeper;
    }

    private static <V> void copy(ConfigOption<V> option, ReadableConfig from, Configuration to) {
        from.getOptional(option).ifPresent(value -> to.set(option, value));
    }

    private <IN, T, R> SingleOutputStreamOperator<R> ranks(
            int side, Feed<IN, T> feed, Program<T, R> program, TypeInformation<R> outputType) {
        RankPlan<IN, ?, T, R> plan =
                new RankPlan<>(side, feed.rule(), feed.preparation(), feed.lateTag(), program);
        Transformation<byte[]> cues =
                new DataStream<>(feed.environment(), conductor).broadcast().getTransformation();
        Transformation<R> rank =
                feed.operator(
                        cues,
                        new OperatorFactory<>(
                                RankOperator.class,
                                parameters -> new RankOperator<>(parameters, plan)),
                        outputType);
        Transformation<byte[]> intake = intakes.get(side);
        Composite<R> result =
                new Composite<>(feed.environment(), rank)
                        .withParallel("Intake", intake)
                        .onSlotSharingGroup(() -> Placement.colocate(intake, rank));
        if (side == 0) {
            result.withSingle("Conductor", conductor);
        }
        if (keeper != null) {
            result.withSingle("Keeper", keeper);
        }
        Placement.inherit(
                intake,
                side == 0 && (feeds.size() > 1 || keeper != null)
                        ? Stream.of(rank, conductor, keeper)
                        : feeds.size() > 1 ? Stream.of(rank) : Stream.empty());
        Placement.colocate(intake, rank);
        return result.name(name);
    }
}
