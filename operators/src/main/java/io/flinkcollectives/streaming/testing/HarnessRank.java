package io.flinkcollectives.streaming.testing;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.IterateProgram;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.state.LogState;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.state.RescalingWarnings;
import io.flinkcollectives.streaming.internal.state.Shares;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    record Saved(
            byte[] groupState,
            byte[] rankState,
            byte[] loopState,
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

    Saved save() throws Exception {
        return new Saved(
                groupState().toBytes(),
                rankState().toBytes(),
                services.loopState().toBytes(),
                keyed == null ? null : keyed.snapshot(),
                round);
    }

    void restore(List<Saved> old, @Nullable KeySelector<IN, ?> key) throws Exception {
        Saved first = old.get(0);
        groupState().restore(first.groupState, classLoader);
        inherit(rankState(), old.stream().map(Saved::rankState).toList());
        if (old.size() > 1
                && old.stream().allMatch(rank -> Arrays.equals(rank.loopState, first.loopState))) {
            services.loopState().restore(first.loopState, classLoader);
        } else {
            inherit(services.loopState(), old.stream().map(Saved::loopState).toList());
        }
        if (first.looping != null) {
            begin(first.looping.number(), loopRecords(old, key), first.looping.window());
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
    private List<IN> loopRecords(List<Saved> old, @Nullable KeySelector<IN, ?> key)
            throws Exception {
        List<Records<IN>> all =
                old.stream()
                        .map(rank -> (Records<IN>) requireNonNull(rank.looping).records())
                        .toList();
        long total = all.stream().mapToLong(Records::size).sum();
        List<IN> own = new ArrayList<>();
        long index = 0;
        for (int oldRank = 0; oldRank < all.size(); oldRank++) {
            for (IN record : all.get(oldRank)) {
                int owner =
                        all.size() == size()
                                ? oldRank
                                : key != null
                                        ? services.keyedState().rankOf(key.getKey(record))
                                        : EvenSplit.of(index++, size(), total);
                if (owner == rank()) {
                    own.add(record);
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

    void begin(long number, List<IN> records, @Nullable TimeWindow window) {
        Records<IN> copies;
        // A test may give one record to several ranks, and copying may change it.
        synchronized (HarnessRank.class) {
            copies = Records.of(records.stream().map(serializer::copy).toList());
        }
        round = new Round<>(number, copies, RecordBatch.NO_STAMP, window);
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
