package io.flinkcollectives.streaming.internal.graph;

import io.flinkcollectives.streaming.internal.conductor.ConductorOperator;
import io.flinkcollectives.streaming.internal.conductor.KeeperSource;
import io.flinkcollectives.streaming.internal.intake.IntakeOperator;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.rank.KeyedStateOperator;
import io.flinkcollectives.streaming.internal.rank.RankOperator;
import io.flinkcollectives.streaming.internal.rank.RankPlan;
import io.flinkcollectives.streaming.internal.state.Partitioning;
import io.flinkcollectives.streaming.internal.state.SideIdentity;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import io.flinkcollectives.streaming.internal.task.OperatorFactory;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.MultipleInputTransformation;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.streaming.api.transformations.TwoInputTransformation;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * Adds the operators of the direct route to a job.
 *
 * <pre>
 * upstream = Intake[P] --marks--> Conductor[1] --cues--> Rank[P] = downstream
 * </pre>
 *
 * <p>Flink keeps barriers aligned on rescale and broadcast edges even in unaligned checkpoints,
 * which it does not on a global one.
 */
public final class DirectGraph {
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

    private final String name;
    private final List<GroupInput<?, ?>> groups;
    private final List<Transformation<byte[]>> intakes = new ArrayList<>();
    private final List<Map<String, Transformation<byte[]>>> sideIntakes = new ArrayList<>();
    private final List<Program<?, ?>> programs;
    private final Transformation<byte[]> conductor;
    private final @Nullable Transformation<byte[]> keeper;
    private final List<RankInput> rankInputs = new ArrayList<>();
    private final List<Transformation<?>> ranks = new ArrayList<>();
    private final List<Transformation<?>> keyedStates = new ArrayList<>();
    private final Configuration keeperOptions = new Configuration();
    private final boolean readyMade;

    private DirectGraph(String name, List<GroupInput<?, ?>> groups, List<Program<?, ?>> programs) {
        Program<?, ?> program = programs.get(0);
        this.name = name;
        this.groups = groups;
        this.programs = programs;
        boolean kept = program.loops();
        this.readyMade = program.isReadyMade();
        RouteChoice.requireDirect(name, groups.get(0), readyMade);
        StreamExecutionEnvironment environment = groups.get(0).environment();
        for (GroupInput<?, ?> group : groups) {
            intakes.add(intake(group, intakes.size(), groups.size() == 1));
        }
        keeper = kept ? keeper(environment) : null;
        List<Boolean> sets = new ArrayList<>();
        for (Program<?, ?> each : programs) {
            sideIntakes.add(sideIntakes(each.sideInputs(), sideIntakes.size()));
            each.sideInputs().forEach(side -> sets.add(side.isSet()));
        }
        List<Transformation<byte[]>> inputs =
                Stream.of(
                                intakes.stream(),
                                Stream.ofNullable(keeper),
                                sideIntakes.stream().flatMap(byRole -> byRole.values().stream()))
                        .flatMap(some -> some)
                        .map(
                                from ->
                                        new DataStream<>(environment, from)
                                                .rescale()
                                                .getTransformation())
                        .toList();
        List<RoundRule> rules = groups.stream().map(GroupInput::rule).toList();
        boolean keyed = groups.stream().anyMatch(group -> Partitioning.of(group.input()) != null);
        OperatorFactory<byte[], byte[]> factory =
                new OperatorFactory<>(
                        ConductorOperator.class,
                        parameters -> new ConductorOperator(parameters, rules, keyed, kept, sets));
        if (!sets.isEmpty()) {
            MultipleInputTransformation<byte[]> many =
                    new MultipleInputTransformation<>(name, factory, BYTES, 1);
            inputs.forEach(many::addInput);
            conductor = many;
        } else if (inputs.size() == 1) {
            conductor = new OneInputTransformation<>(inputs.get(0), name, factory, BYTES, 1);
        } else {
            conductor =
                    new TwoInputTransformation<>(
                            inputs.get(0), inputs.get(1), name, factory, BYTES, 1);
        }
        environment.addOperator(conductor);

        conductor.setMaxParallelism(1);
        Deferred.beforeAll(environment, conductor, this::settle);
    }

    /** Takes in what may have been set since the operator was built. */
    private void settle() {
        RouteChoice.requireDirect(name, groups.get(0), readyMade);
        keeperOptions.addAll(
                Configuration.fromMap(groups.get(0).environment().getConfiguration().toMap()));
        Placement.inherit(
                intakes.get(0), Stream.concat(Stream.of(conductor), Stream.ofNullable(keeper)));
        for (int side = 0; side < ranks.size(); side++) {
            Placement.inherit(intakes.get(side), Stream.of(ranks.get(side)));
            Placement.colocate(ranks.get(side));
            identifySideIntakes(side);
            rankInputs.get(side).otherRank = ranks.size() == 2 ? ranks.get(1 - side) : null;
        }
        keyedStates.forEach(Placement::colocate);
    }

    /** Flink remembers by uid that an Intake has finished, which must not hold for a new side. */
    private void identifySideIntakes(int group) {
        String uid = ranks.get(group).getUid();
        if (uid != null) {
            Iterator<String> keys = SideIdentity.keys(programs.get(group).sideInputs()).iterator();
            sideIntakes
                    .get(group)
                    .values()
                    .forEach(intake -> intake.setUid(uid + "/SideInput/" + keys.next()));
        }
    }

    public static <T, R> SingleOutputStreamOperator<R> single(
            String name,
            GroupInput<?, T> group,
            Program<T, R> program,
            TypeInformation<R> outputType) {
        return new DirectGraph(name, List.of(group), List.of(program))
                .ranks(0, group, program, outputType);
    }

    public static <A, X, B, Y>
            Tuple2<SingleOutputStreamOperator<X>, SingleOutputStreamOperator<Y>> pair(
                    String name,
                    GroupInput<?, A> first,
                    Program<A, X> firstProgram,
                    TypeInformation<X> firstType,
                    GroupInput<?, B> second,
                    Program<B, Y> secondProgram,
                    TypeInformation<Y> secondType) {
        DirectGraph graph =
                new DirectGraph(name, List.of(first, second), List.of(firstProgram, secondProgram));
        return Tuple2.of(
                graph.ranks(0, first, firstProgram, firstType),
                graph.ranks(1, second, secondProgram, secondType));
    }

    private static <IN> Transformation<byte[]> intake(
            GroupInput<IN, ?> group, int side, boolean onlyGroup) {
        RoundRule rule = group.rule();
        FilterFunction<? super IN> marker = group.marker();
        Preparation<IN, ?, ?> preparation = group.preparation();
        OperatorFactory<IN, byte[]> factory =
                new OperatorFactory<>(
                        IntakeOperator.class,
                        parameters ->
                                new IntakeOperator<>(
                                        parameters, side, onlyGroup, rule, marker, preparation));
        Transformation<IN> input = group.input().getTransformation();
        if (Placement.followsLegacySource(input)) {
            factory.setChainingStrategy(ChainingStrategy.HEAD);
        }
        return group.operator(input, factory, BYTES);
    }

    /** Returns the Intakes of a group's side inputs, in order and by role. */
    private static Map<String, Transformation<byte[]>> sideIntakes(
            List<SideSpec<?>> sides, int group) {
        Map<String, Transformation<byte[]>> byRole = new LinkedHashMap<>();
        for (int number = 0; number < sides.size(); number++) {
            DataStream<?> stream = sides.get(number).input().stream();
            Transformation<byte[]> intake =
                    intake(
                            GroupInput.of(
                                    stream,
                                    new RoundRule(RoundRule.Type.END_OF_INPUT, 1, 0, 0),
                                    null),
                            IntakeId.sideOf(group, number),
                            false);
            Partitioning<?> partitioning = Partitioning.of(stream);
            if (partitioning != null && partitioning.copies()) {
                // Each Intake would get a copy.
                intake.setParallelism(1);
                intake.setMaxParallelism(1);
            }
            byRole.put("SideInput" + number, intake);
        }
        return byRole;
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
            int side,
            GroupInput<IN, T> group,
            Program<T, R> program,
            TypeInformation<R> outputType) {
        TypeInformation<?> keyType = program.keyType();
        KeyedStateOperator.Spec keyed =
                keyType == null ? null : new KeyedStateOperator.Spec(UUID.randomUUID(), keyType);
        RankPlan<IN, ?, T, R> plan =
                new RankPlan<>(
                        side,
                        group.rule(),
                        Partitioning.of(group.input()),
                        group.preparation(),
                        group.lateTag(),
                        program,
                        keyed);
        Transformation<byte[]> intake = intakes.get(side);
        RankInput cues =
                new RankInput(
                        group.environment(),
                        new DataStream<>(group.environment(), conductor)
                                .broadcast()
                                .getTransformation(),
                        intake,
                        this::settle);
        Transformation<R> rank =
                group.operator(
                        cues,
                        new OperatorFactory<>(
                                RankOperator.class,
                                parameters -> new RankOperator<>(parameters, plan)),
                        outputType);
        rankInputs.add(cues);
        ranks.add(rank);
        Composite<R> result =
                new Composite<>(group.environment(), rank).withParallel("Intake", intake);
        sideIntakes.get(side).forEach(result::withSingle);
        if (side == 0) {
            result.withSingle("Conductor", conductor);
        }
        if (keeper != null) {
            result.withSingle("Keeper", keeper);
        }
        if (keyed != null) {
            cues.keyedState = keyedState(group.environment(), rank, keyed);
            keyedStates.add(cues.keyedState);
            result.withParallel("KeyedState", cues.keyedState);
        }
        return result.name(name);
    }

    @SuppressWarnings("unchecked")
    private static Transformation<byte[]> keyedState(
            StreamExecutionEnvironment environment,
            Transformation<?> rank,
            KeyedStateOperator.Spec spec) {
        DataStream<byte[]> nothing =
                new DataStream<>(
                        environment,
                        new SideOutputTransformation<>(
                                rank, new OutputTag<>("flink-collectives-keyed-state", BYTES)));
        Transformation<byte[]> added =
                DataStreamUtils.reinterpretAsKeyedStream(
                                nothing, record -> record, (TypeInformation<Object>) spec.keyType())
                        .transform(
                                "keyed state",
                                BYTES,
                                new OperatorFactory<>(
                                        KeyedStateOperator.class,
                                        parameters -> new KeyedStateOperator(parameters, spec)))
                        .getTransformation();
        Parallelism.copy(rank, added);
        return added;
    }
}
