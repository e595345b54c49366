package io.flinkcollectives.streaming.testing;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.functions.util.RuntimeUDFContext;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** One rank's copy of the program, and its state. It stands in for the Rank operator. */
final class HarnessRank<IN, OUT> implements AutoCloseable {
    private final Program<IN, OUT> program;
    private final ExecutionConfig config = new ExecutionConfig();
    private final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
    private final RankServices services;

    HarnessRank(Program<IN, OUT> program, GroupCommunicator world, ReadableConfig options) {
        this.program = program;
        config.configure(options, classLoader);
        SerializerConfig serializers = config.getSerializerConfig();
        this.services =
                new RankServices(
                        world,
                        serializers,
                        new RecordStore(
                                new File[] {new File(System.getProperty("java.io.tmpdir"))}),
                        new NamedStates(serializers),
                        new NamedStates(serializers),
                        new NamedStates(serializers));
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
    <S> @Nullable S copyOfValue(NamedStates cells, ValueStateDescriptor<S> descriptor)
            throws IOException {
        S value = cells.get(descriptor).value();
        descriptor.initializeSerializerUnlessSet(config);
        return value == null ? null : descriptor.getSerializer().copy(value);
    }

    void restore(byte[] groupState, byte[] rankState) throws IOException {
        groupState().restore(groupState, classLoader);
        rankState().restore(rankState, classLoader);
    }

    void open(int attempt) throws Exception {
        int size = services.communicator().size();
        program.open(
                new RuntimeUDFContext(
                        new TaskInfoImpl("harness", size, rank(), size, attempt),
                        classLoader,
                        config,
                        new HashMap<>(),
                        new HashMap<>(),
                        UnregisteredMetricsGroup.createOperatorMetricGroup()));
        program.join(services);
    }

    RecordingEmitter<OUT> run(
            long number,
            List<IN> records,
            @Nullable TimeWindow window,
            TypeInformation<IN> inputType,
            TypeInformation<OUT> outputType)
            throws Exception {
        TypeSerializer<IN> serializer =
                inputType.createSerializer(services.serializers()).duplicate();
        Records<IN> copies;
        // A test may give one record to several ranks, and copying may change it.
        synchronized (HarnessRank.class) {
            copies = Records.of(records.stream().map(serializer::copy).toList());
        }
        List<Round<IN>> round = List.of(new Round<>(number, copies, RecordBatch.NO_STAMP, window));
        RecordingEmitter<OUT> out = new RecordingEmitter<>(outputType, services.serializers());
        while (!program.run(round, out, false)) {
            // A loop has paused where a checkpoint could fall, and goes on.
        }
        return out;
    }

    @Override
    public void close() throws Exception {
        services.store().close();
        program.close();
    }
}
