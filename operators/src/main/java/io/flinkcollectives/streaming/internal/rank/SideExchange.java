package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import io.flinkcollectives.streaming.internal.state.SideState;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Gives all ranks, in one order, the records of a side input that a cue admits to any. */
final class SideExchange<B> implements RecordBatch.RecordSink<B> {
    private final RecordLog<B> admitted;
    private final RecordLog<B> shared;
    private final RecordExchange<B> exchange;

    SideExchange(
            SideSpec<B> spec,
            SideState state,
            GroupCommunicator group,
            SerializerConfig serializers) {
        this.shared = state.log(spec.input());
        this.admitted = shared.sibling();
        this.exchange =
                new RecordExchange<>(
                        group, spec.type(), serializers, shared.store(), Kind.ALL_GATHER, 0, null);
    }

    TypeSerializer<B> serializer() {
        return shared.serializer().duplicate();
    }

    @Override
    public void add(B record, long stamp, boolean marker) throws IOException {
        admitted.add(record, stamp);
    }

    /** All ranks of the group call this together. */
    void share() throws Exception {
        exchange.run(
                List.of(admitted.take(admitted.size())),
                true,
                (round, record, index, count, slots) -> 0,
                new RecordExchange.Arrivals<>() {
                    private long own;

                    @Override
                    public void stamp(int round, long stamp) {
                        own = stamp;
                    }

                    @Override
                    public void accept(int round, B record) throws IOException {
                        shared.add(record, own);
                    }
                });
        admitted.forgetTaken();
    }
}
