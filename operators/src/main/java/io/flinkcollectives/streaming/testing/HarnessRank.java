package io.flinkcollectives.streaming.testing;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.IterateProgram;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.state.LogState;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.state.RescalingWarnings;
import io.flinkcollectives.streaming.internal.state.Shares;
import io.flinkcollectives.streaming.internal.state.SideState;
import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.functions.util.RuntimeUDFContext;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** One rank's copy of the program, and its state. It stands in for the Rank operator. */
final class HarnessRank<IN, OUT> implements AutoCloseable {
    /** One rank's part of a checkpoint. */
    @SuppressWarnings("ArrayRecordComponent")
    record SavedRank(
            byte[] groupState,
            byte[] rankState,
            byte[] loopState,
            byte[] sideState,
            @Nullable KeyedStateHandle keyedState,
            @Nullable Round<?> looping) {}

    /** The group's keys. Without a type there is no keyed state. */
    record Keys(
            @Nullable TypeInformation<?> type,
            int groups,
            TtlTimeProvider clock,
            List<KeyedStateHandle> restored) {}

    private final Program<IN, OUT> program;
    private final TypeSerializer<IN> serializer;
    private final ExecutionConfig config = new ExecutionConfig();
    private final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
    private final RankServices services;
    private final @Nullable HeapKeyedState keyed;

    private @Nullable Round<IN> round;

    HarnessRank(
            Program<IN, OUT> program,
            TypeInformation<IN> inputType,
            Keys keys,
            LongSupplier watermark,
            GroupCommunicator world,
            ReadableConfig options)
            throws IOException {
        this.program = program;
        config.configure(options, classLoader);
        SerializerConfig serializers = config.getSerializerConfig();
        this.serializer = inputType.createSerializer(serializers).duplicate();
        RecordStore store =
                new RecordStore(new File[] {new File(System.getProperty("java.io.tmpdir"))});
        this.keyed =
                keys.type == null
                        ? null
                        : new HeapKeyedState(
                                keys.type, keys.groups, world, config, keys.clock, keys.restored);
        this.services =
                new RankServices(
                        world,
                        serializers,
                        store,
                        new NamedStates(serializers),
                        new NamedStates(serializers),
                        new NamedStates(serializers),
                        new LogState(store),
                        new KeyedStates(
                                keyed == null
                                        ? null
                                        : new KeyedStates.Backend(
                                                keyed.backend(), requireNonNull(keys.type)),
                                keys.groups,
                                world.rank(),
                                world.size()),
                        new SideState(program.sideInputs(), store, serializers),
                        round ->
                                Math.max(
                                        watermark.getAsLong(),
                                        round.window() == null ? Long.MIN_VALUE : round.stamp()),
                        RescalingWarnings.NONE);
    }

    int rank() {
        return services.communicator().rank();
    }

    NamedStates groupState() {
        return services.groupState();
    }

    NamedStates rankState() {
        return services.rankState();
    }

    /** A copy, since later rounds may change the value in place. */
    <S> @Nullable S copyOfValue(ValueState<S> state, ValueStateDescriptor<S> descriptor)
            throws IOException {
        S value = state.value();
        descriptor.initializeSerializerUnlessSet(config);
        return value == null ? null : descriptor.getSerializer().copy(value);
    }

    <K, S> Map<K, S> copyOfKeyedState(ValueStateDescriptor<S> descriptor) throws Exception {
        Map<K, S> values = new HashMap<>();
        services.keyedState()
                .forEachKey(
                        descriptor,
                        (K key, ValueState<S> state) -> {
                            S value = copyOfValue(state, descriptor);
                            if (value != null) {
                                values.put(key, value);
                            }
                        });
        return values;
    }

    SavedRank save() throws Exception {
        return new SavedRank(
                groupState().toBytes(),
                rankState().toBytes(),
                services.loopState().toBytes(),
                rank() == 0 ? sideBytes() : new byte[0],
                keyed == null ? null : keyed.snapshot(),
                round);
    }

    private byte[] sideBytes() throws IOException {
        FrozenBytes frozen = new FrozenBytes(services.store());
        services.sideState().write(frozen);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (FrozenBytes.FrozenPiece piece : frozen.pieces()) {
            piece.writeTo(bytes);
        }
        frozen.release();
        return bytes.toByteArray();
    }

    void restore(List<SavedRank> old, @Nullable KeySelector<IN, ?> key) throws Exception {
        SavedRank first = old.get(0);
        groupState().restore(first.groupState, classLoader);
        inherit(rankState(), old.stream().map(SavedRank::rankState).toList());
        if (old.size() > 1
                && old.stream().allMatch(rank -> Arrays.equals(rank.loopState, first.loopState))) {
            services.loopState().restore(first.loopState, classLoader);
        } else {
            inherit(services.loopState(), old.stream().map(SavedRank::loopState).toList());
        }
        services.sideState()
                .restore(
                        StatePartition.stream(List.of(first.sideState)),
                        first.looping != null,
                        classLoader);
        Round<?> looping = first.looping;
        if (looping != null) {
            begin(looping.number(), loopRecords(old, key), looping.stamp(), looping.window());
        }
    }

    private void inherit(NamedStates heir, List<byte[]> byOldRank) throws IOException {
        for (int oldRank = 0; oldRank < byOldRank.size(); oldRank++) {
            if (Shares.owner(oldRank, byOldRank.size(), size()) == rank()) {
                NamedStates old = heir.sibling();
                old.restore(byOldRank.get(oldRank), classLoader);
                Shares.inherit(heir, old, oldRank, byOldRank.size());
            }
        }
        Shares.settle(heir, services.communicator(), classLoader);
    }

    @SuppressWarnings("unchecked")
    private List<Timestamped<IN>> loopRecords(List<SavedRank> old, @Nullable KeySelector<IN, ?> key)
            throws Exception {
        List<Records<IN>> all =
                old.stream()
                        .map(rank -> (Records<IN>) requireNonNull(rank.looping).records())
                        .toList();
        long total = all.stream().mapToLong(Records::size).sum();
        List<Timestamped<IN>> own = new ArrayList<>();
        long index = 0;
        for (int oldRank = 0; oldRank < all.size(); oldRank++) {
            for (RecordIterator<IN> rest = all.get(oldRank).iterator(); rest.hasNext(); ) {
                IN record = rest.next();
                int owner =
                        all.size() == size()
                                ? oldRank
                                : key != null
                                        ? services.keyedState().rankOf(key.getKey(record))
                                        : EvenSplit.of(index++, size(), total);
                if (owner == rank()) {
                    own.add(new Timestamped<>(record, rest.stamp()));
                }
            }
        }
        return own;
    }

    private int size() {
        return services.communicator().size();
    }

    void open(int attempt) throws Exception {

        program.open(
                new RuntimeUDFContext(
                        new TaskInfoImpl("harness", size(), rank(), size(), attempt),
                        classLoader,
                        config,
                        new HashMap<>(),
                        new HashMap<>(),
                        UnregisteredMetricsGroup.createOperatorMetricGroup()));
        program.join(services);
    }

    void begin(
            long number, List<Timestamped<IN>> records, long stamp, @Nullable TimeWindow window) {
        List<IN> copies = copies(records.stream().map(Timestamped::value).toList(), serializer);
        List<Records<IN>> each = new ArrayList<>();
        for (int i = 0; i < copies.size(); i++) {
            List<IN> one = copies.subList(i, i + 1);
            long own = records.get(i).timestamp();
            each.add(Records.of(1, () -> RecordIterator.of(one.iterator(), own)));
        }
        round = new Round<>(number, Records.concat(each), stamp, window);
    }

    <B> void broadcast(SideInput<B> side, List<Timestamped<B>> records) throws IOException {
        RecordLog<B> log = services.sideState().log(side);
        List<B> copies =
                copies(records.stream().map(Timestamped::value).toList(), log.serializer());
        for (int i = 0; i < copies.size(); i++) {
            log.add(copies.get(i), records.get(i).timestamp());
        }
    }

    /** A test may give one record to several ranks, and copying may change it. */
    private static synchronized <V> List<V> copies(List<V> records, TypeSerializer<V> serializer) {
        return records.stream().map(serializer::copy).toList();
    }

    RecordingEmitter<OUT> endInput(long number, long stamp, TypeInformation<OUT> outputType)
            throws Exception {
        RecordingEmitter<OUT> out = new RecordingEmitter<>(outputType, services.serializers());
        program.endInput(new Round<>(number, Records.of(List.of()), stamp, null), out);
        return out;
    }

    /** Runs the round that has begun to its end, or a loop up to this step. */
    RecordingEmitter<OUT> run(int pause, TypeInformation<OUT> outputType) throws Exception {
        RecordingEmitter<OUT> out = new RecordingEmitter<>(outputType, services.serializers());
        if (program instanceof IterateProgram<?, ?, ?> loop) {
            loop.pauseAt(pause);
        }
        while (!program.run(List.of(requireNonNull(round)), out, false)) {
            if (program instanceof IterateProgram<?, ?, ?> loop && loop.steps() >= pause) {
                return out;
            }
        }
        round = null;
        return out;
    }

    boolean isPaused() {
        return round != null;
    }

    @Override
    public void close() throws Exception {
        services.store().close();
        IOUtils.closeAll(program::close, keyed);
    }
}
