package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Op;
import io.flinkcollectives.Topology;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.graph.DirectGraph;
import io.flinkcollectives.streaming.internal.graph.GroupInput;
import io.flinkcollectives.streaming.internal.graph.RouteChoice;
import io.flinkcollectives.streaming.internal.graph.ShuffleGraph;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.program.AggregateScan;
import io.flinkcollectives.streaming.internal.program.Barrier;
import io.flinkcollectives.streaming.internal.program.Constant;
import io.flinkcollectives.streaming.internal.program.FunctionSetup;
import io.flinkcollectives.streaming.internal.program.IterateProgram;
import io.flinkcollectives.streaming.internal.program.ProcessProgram;
import io.flinkcollectives.streaming.internal.program.ReadyMade;
import io.flinkcollectives.streaming.internal.program.Redistribution;
import io.flinkcollectives.streaming.internal.program.Scan;
import io.flinkcollectives.streaming.internal.program.Total;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.functions.RichFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * A stream whose ranks meet in rounds. Records are ordered by round, then rank, then arrival.
 *
 * <p>{@code uid}, {@code name}, {@code setDescription}, {@code setParallelism}, {@code
 * setMaxParallelism} and {@code slotSharingGroup} on a result reach all the operators behind it.
 *
 * @param <T> the type of the records
 */
public final class CollectiveStream<T> {
    final GroupInput<?, T> group;
    final boolean cumulative;

    private final FunctionSetup setup;

    CollectiveStream(GroupInput<?, T> group, boolean cumulative) {
        this(group, cumulative, FunctionSetup.NONE);
    }

    private CollectiveStream(GroupInput<?, T> group, boolean cumulative, FunctionSetup setup) {
        this.group = group;
        this.cumulative = cumulative;
        this.setup = setup;
    }

    private <R> CollectiveStream<R> with(GroupInput<?, R> changed) {
        return new CollectiveStream<>(changed, cumulative, setup);
    }

    private CollectiveStream<T> with(FunctionSetup changed) {
        return new CollectiveStream<>(group, cumulative, changed);
    }

    /**
     * Lets {@code process} and {@code iterate} use {@link RoundContext#keyedState} for keys of this
     * type. They need not be the records' keys.
     */
    public CollectiveStream<T> withKeyedState(TypeInformation<?> keyType) {
        return with(setup.withKeyType(requireNonNull(keyType, "keyType")));
    }

    /**
     * Lets {@code process} and {@code iterate} read a side input: a round sees the records that
     * have arrived since the last one began. A silent side input holds nothing back.
     */
    public CollectiveStream<T> withBroadcast(SideInput<?> side) {
        return withSide(side, false);
    }

    /**
     * Lets {@code process} and {@code iterate} read a side input that ends: no round runs before it
     * has, and every round sees all of it.
     */
    public CollectiveStream<T> withBroadcastSet(SideInput<?> side) {
        return withSide(side, true);
    }

    private CollectiveStream<T> withSide(SideInput<?> side, boolean isSet) {
        checkArgument(
                side.stream().getExecutionEnvironment().equals(group.environment()),
                "The side input belongs to another execution environment");
        return with(setup.with(SideSpec.of(side, isSet)));
    }

    /**
     * Lets {@code process} and {@code iterate} use {@link RoundContext#setTimestamp}. The watermark
     * then waits for the pending records, so a result with its record's timestamp is not late.
     */
    public CollectiveStream<T> keepingTimestamps() {
        return with(setup.keepingStamps(true));
    }

    /** Sends records that are late for their event-time window here, instead of dropping them. */
    public CollectiveStream<T> sideOutputLateData(OutputTag<T> tag) {
        return with(group.withLateTag(tag));
    }

    /** Makes a reduction or a scan go on across rounds. */
    public CollectiveStream<T> cumulative() {
        return new CollectiveStream<>(group, true, setup);
    }

    /** Wraps each record with its round and rank. */
    public CollectiveStream<Ranked<T>> withOrigin() {
        return with(
                group.map(
                        Ranked.typeOf(group.type()),
                        (value, round, rank) -> new Ranked<>(round, rank, value)));
    }

    /** Folds each rank's records of a round into one as they arrive. An empty rank stays empty. */
    public <ACC, R> CollectiveStream<R> preAggregate(AggregateFunction<T, ACC, R> function) {
        return preAggregate(function, accumulatorType(function), resultType(function));
    }

    /** As {@link #preAggregate(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> CollectiveStream<R> preAggregate(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        AggregateFunction<T, ACC, R> clean = plain(function);
        return with(
                group.fold(RecordFold.of(clean), accumulatorType)
                        .map(
                                resultType,
                                (accumulator, round, rank) -> clean.getResult(accumulator)));
    }

    /** Makes this stream and another the two groups of an inter-communicator. */
    public <B> ConnectedCollectiveStreams<T, B> connect(CollectiveStream<B> other) {
        return new ConnectedCollectiveStreams<>(
                notCumulative("connect"), setup, other.notCumulative("connect"), other.setup);
    }

    /** Emits the fold of all records on every rank, or nothing if no rank has a record. */
    public SingleOutputStreamOperator<T> allReduce(ReduceFunction<T> op) {
        return total("allReduce", op, Total.EVERY_RANK);
    }

    /** Emits the aggregate of all records on every rank, or the empty result. */
    public <ACC, R> SingleOutputStreamOperator<R> allReduce(AggregateFunction<T, ACC, R> function) {
        return allReduce(function, accumulatorType(function), resultType(function));
    }

    /** As {@link #allReduce(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<R> allReduce(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return aggregate("allReduce", function, accumulatorType, resultType, Total.EVERY_RANK);
    }

    /** As {@link #allReduce(ReduceFunction)}, on the root alone. */
    public SingleOutputStreamOperator<T> reduce(ReduceFunction<T> op, int root) {
        return total("reduce", op, checkRoot(root));
    }

    /** As {@link #allReduce(AggregateFunction)}, on the root alone. */
    public <ACC, R> SingleOutputStreamOperator<R> reduce(
            AggregateFunction<T, ACC, R> function, int root) {
        return aggregate(
                "reduce",
                function,
                accumulatorType(function),
                resultType(function),
                checkRoot(root));
    }

    /** Folds primitive arrays, and emits block r of so many near-equal ones on rank r. */
    public SingleOutputStreamOperator<T> reduceScatter(Op<T> op) {
        Class<T> type = group.type().getTypeClass();
        checkArgument(
                type.isArray() && type.getComponentType().isPrimitive(),
                "reduceScatter needs primitive arrays, but the records are %s",
                group.type());
        return operator(
                "reduceScatter",
                group.fold(RecordFold.of(op), group.type()),
                Total.scattered(op, group.type(), cumulative),
                group.type());
    }

    /** Emits for each record the fold of all records up to and with it. */
    public SingleOutputStreamOperator<T> scan(ReduceFunction<T> op) {
        return operator(
                "scan", group, new Scan<>(plain(op), group.type(), null, cumulative), group.type());
    }

    /** Emits each record with the aggregate of all records up to and with it. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> scan(
            AggregateFunction<T, ACC, R> function) {
        return aggregateScan("scan", function, true);
    }

    /** Emits for each record the fold of {@code initial} and all records before it. */
    public SingleOutputStreamOperator<T> exclusiveScan(T initial, ReduceFunction<T> op) {
        Constant<T> start =
                new Constant<>(
                        requireNonNull(initial, "initial"),
                        group.type(),
                        group.environment().getConfig().getSerializerConfig());
        return operator(
                "exclusiveScan",
                group,
                new Scan<>(plain(op), group.type(), start, cumulative),
                group.type());
    }

    /** Emits each record with the aggregate of all records before it. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> exclusiveScan(
            AggregateFunction<T, ACC, R> function) {
        return aggregateScan("exclusiveScan", function, false);
    }

    /** Emits each record, on its own rank, with the fold of all ranks' records. */
    public SingleOutputStreamOperator<Tuple2<T, T>> withAggregate(ReduceFunction<T> op) {
        return whole().withAggregate(op);
    }

    /** Emits each record, on its own rank, with the aggregate of all ranks' records. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> withAggregate(
            AggregateFunction<T, ACC, R> function) {
        return whole().withAggregate(function);
    }

    /** As {@link #withAggregate(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> withAggregate(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return whole().withAggregate(function, accumulatorType, resultType);
    }

    private KeyedCollectiveStream<Integer, T> whole() {
        setup.checkUnused("withAggregate");
        return KeyedCollectiveStream.whole(this);
    }

    /** Folds the records of each key on their own. Unlike {@code keyBy}, it moves no record. */
    public <K> KeyedCollectiveStream<K, T> byKey(KeySelector<T, K> key) {
        return byKey(key, TypeExtractor.getKeySelectorTypes(key, group.type()));
    }

    /** As {@link #byKey(KeySelector)}, for a type that Flink cannot infer. */
    public <K> KeyedCollectiveStream<K, T> byKey(
            KeySelector<T, K> key, TypeInformation<K> keyType) {
        setup.checkUnused("byKey");
        return new KeyedCollectiveStream<>(this, key, keyType);
    }

    /** Emits the root's records on every rank. The other ranks' records are dropped. */
    public SingleOutputStreamOperator<T> broadcast(int root) {
        return routed(Kind.BROADCAST, checkRoot(root), null, null);
    }

    /** Emits all records on the root. */
    public SingleOutputStreamOperator<T> gather(int root) {
        return routed(Kind.GATHER, checkRoot(root), null, null);
    }

    /** Deals the root's records out in consecutive near-equal runs. The others' are dropped. */
    public SingleOutputStreamOperator<T> scatter(int root) {
        return routed(Kind.SCATTER, checkRoot(root), null, null);
    }

    /** Emits all records on every rank. */
    public SingleOutputStreamOperator<T> allGather() {
        return routed(Kind.ALL_GATHER, 0, null, null);
    }

    /** Emits each rank's own records, once every rank has arrived. */
    public SingleOutputStreamOperator<T> barrier() {
        return operator(
                "barrier", notCumulative("barrier"), new Barrier<>(group.type()), group.type());
    }

    /** Emits each record on the rank that the partitioner picks for it. */
    public SingleOutputStreamOperator<T> allToAll(Partitioner<? super T> toRank) {
        return routed(Kind.ALL_TO_ALL, 0, null, plain(toRank));
    }

    /** Emits the records of each rank's sources, by their position in the topology. */
    public SingleOutputStreamOperator<T> neighborAllGather(Topology.Factory topology) {
        return routed(Kind.NEIGHBOR_ALL_GATHER, 0, plain(topology), null);
    }

    /** Sends each record to the destination at the position that the partitioner picks. */
    public SingleOutputStreamOperator<T> neighborAllToAll(
            Topology.Factory topology, Partitioner<? super T> toNeighbor) {
        return routed(Kind.NEIGHBOR_ALL_TO_ALL, 0, plain(topology), plain(toNeighbor));
    }

    /** Runs a function on every rank in every round. */
    public <R> SingleOutputStreamOperator<R> process(CollectiveFunction<T, R> function) {
        return process(function, outputType(function, group.type()));
    }

    /** As {@link #process(CollectiveFunction)}, for lambdas. */
    public <R> SingleOutputStreamOperator<R> process(
            CollectiveFunction<T, R> function, TypeInformation<R> outputType) {
        return process("process", function, outputType);
    }

    <R> SingleOutputStreamOperator<R> process(
            String name, CollectiveFunction<T, R> function, TypeInformation<R> outputType) {
        return DirectGraph.single(
                name,
                notCumulative(name),
                new ProcessProgram<>(group.environment().clean(function), setup),
                outputType);
    }

    /** Loops over each round's records until all ranks have converged, or for {@code maxSteps}. */
    public <S, R> SingleOutputStreamOperator<R> iterate(
            int maxSteps, IterationFunction<T, S, R> function) {
        return iterate(
                maxSteps,
                function,
                TypeExtractor.createTypeInfo(
                        IterationFunction.class, function.getClass(), 1, group.type(), null),
                TypeExtractor.createTypeInfo(
                        IterationFunction.class, function.getClass(), 2, group.type(), null));
    }

    /** As {@link #iterate(int, IterationFunction)}, for types that Flink cannot infer. */
    public <S, R> SingleOutputStreamOperator<R> iterate(
            int maxSteps,
            IterationFunction<T, S, R> function,
            TypeInformation<S> stateType,
            TypeInformation<R> outputType) {
        checkArgument(maxSteps >= 0, "maxSteps must not be negative, but is %s", maxSteps);
        return DirectGraph.single(
                "iterate",
                notCumulative("iterate"),
                new IterateProgram<>(
                        group.environment().clean(function), maxSteps, stateType, setup),
                outputType);
    }

    static <T, R> TypeInformation<R> outputType(
            CollectiveFunction<T, R> function, TypeInformation<T> inputType) {
        return TypeExtractor.getUnaryOperatorReturnType(
                function,
                CollectiveFunction.class,
                0,
                1,
                new int[] {2, 0},
                inputType,
                "process",
                true);
    }

    private SingleOutputStreamOperator<T> total(String name, ReduceFunction<T> op, int root) {
        ReduceFunction<T> clean = plain(op);
        return operator(
                name,
                group.fold(RecordFold.of(clean), group.type()),
                Total.reduced(clean, group.type(), root, cumulative),
                group.type());
    }

    private <ACC, R> SingleOutputStreamOperator<R> aggregate(
            String name,
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType,
            int root) {
        AggregateFunction<T, ACC, R> clean = plain(function);
        return operator(
                name,
                group.fold(RecordFold.of(clean), accumulatorType),
                Total.aggregated(clean, accumulatorType, root, cumulative),
                resultType);
    }

    private <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> aggregateScan(
            String name, AggregateFunction<T, ACC, R> function, boolean inclusive) {
        return operator(
                name,
                group,
                new AggregateScan<>(
                        plain(function),
                        group.type(),
                        accumulatorType(function),
                        inclusive,
                        cumulative),
                Types.TUPLE(group.type(), resultType(function)));
    }

    private SingleOutputStreamOperator<T> routed(
            Kind kind,
            int root,
            Topology.@Nullable Factory topology,
            @Nullable Partitioner<? super T> partitioner) {
        return operator(
                kind.toString(),
                notCumulative(kind.toString()),
                new Redistribution<T, T>(
                        kind, root, topology, partitioner, group.type(), record -> record),
                group.type());
    }

    private <M, R> SingleOutputStreamOperator<R> operator(
            String name,
            GroupInput<?, M> input,
            ReadyMade<M, R> operator,
            TypeInformation<R> outputType) {
        setup.checkUnused(name);
        return readyMade(name, input, operator, outputType);
    }

    static <M, R> SingleOutputStreamOperator<R> readyMade(
            String name,
            GroupInput<?, M> input,
            ReadyMade<M, R> operator,
            TypeInformation<R> outputType) {
        return RouteChoice.shuffles(input)
                ? ShuffleGraph.single(name, input, operator, outputType)
                : DirectGraph.single(name, input, operator.direct(), outputType);
    }

    boolean shuffles() {
        return RouteChoice.shuffles(group);
    }

    private GroupInput<?, T> notCumulative(String operator) {
        checkArgument(
                !cumulative, "cumulative() works on reductions and scans, but not on %s", operator);
        return group;
    }

    <F> F plain(F function) {
        checkArgument(
                !(requireNonNull(function) instanceof RichFunction
                        || function instanceof CheckpointListener
                        || function instanceof CheckpointedFunction),
                "%s must not be a RichFunction here, nor take part in checkpoints; use process",
                function.getClass().getName());
        return group.environment().clean(function);
    }

    private static int checkRoot(int root) {
        checkArgument(root >= 0, "The root must not be negative, but is %s", root);
        return root;
    }

    <ACC> TypeInformation<ACC> accumulatorType(AggregateFunction<T, ACC, ?> function) {
        return TypeExtractor.getAggregateFunctionAccumulatorType(
                function, group.type(), null, false);
    }

    <R> TypeInformation<R> resultType(AggregateFunction<T, ?, R> function) {
        return TypeExtractor.getAggregateFunctionReturnType(function, group.type(), null, false);
    }
}
