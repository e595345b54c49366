package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Moves a redistribution's records over Flink's edge, along the same route as over links. */
final class ShuffledRedistribution<T, R> implements Shuffled<T, R> {
    private static final long serialVersionUID = 1L;

    private final Redistribution<T, R> operator;

    ShuffledRedistribution(Redistribution<T, R> operator) {
        this.operator = operator;
    }

    @Override
    public int root() {
        return operator.root;
    }

    @Override
    public boolean broadcasts() {
        return operator.kind == Kind.ALL_GATHER || operator.kind == Kind.BROADCAST;
    }

    @Override
    public boolean poolsRecords() {
        return operator.kind == Kind.GATHER
                || operator.kind == Kind.ALL_GATHER
                || operator.kind == Kind.ALL_TO_ALL;
    }

    @Override
    public int onlySource() {
        return operator.onlySource();
    }

    private Peers peers(int rank, int size) {
        return Peers.of(operator.kind, rank, size, operator.root, operator.topology(size));
    }

    @Override
    public void send(
            Records<T> records, int rank, int size, SerializerConfig serializers, Outbox out)
            throws IOException {
        // In state of format 1, the root's pending records may be on another subtask.
        int source = onlySource() == Preparation.EVERY_SOURCE ? rank : onlySource();
        int[] destinations = peers(Math.min(source, size - 1), size).destinations();
        TypeSerializer<T> serializer = operator.type.createSerializer(serializers).duplicate();
        List<List<Sink<T>>> slots = new ArrayList<>();
        for (int slot = 0; slot < (operator.kind.sendsBlocks() ? destinations.length : 1); slot++) {
            int own = slot;
            IntStream targets =
                    operator.kind.sendsBlocks()
                            ? IntStream.of(destinations[slot])
                            : Arrays.stream(destinations).distinct();
            slots.add(
                    (broadcasts() ? IntStream.of(EVERYONE) : targets.filter(to -> to >= 0))
                            .mapToObj(to -> out.open(to, source, own, serializer))
                            .toList());
        }
        long index = 0;
        for (RecordIterator<T> rest = records.iterator(); !slots.isEmpty() && rest.hasNext(); ) {
            T record = rest.next();
            for (Sink<T> stream :
                    slots.get(operator.slot(record, index++, records.size(), slots.size()))) {
                stream.accept(record, rest.stamp());
            }
        }
    }

    @Override
    public void receive(
            Inbox in, int rank, int size, SerializerConfig serializers, Emitter<R> out) {
        // The senders of an all-gather may be another group.
        Peers peers = operator.kind == Kind.ALL_GATHER ? peers(0, in.senders()) : peers(rank, size);
        TypeSerializer<T> serializer = operator.type.createSerializer(serializers).duplicate();
        for (int slot = 0; slot < peers.sources().length; slot++) {
            for (T record :
                    out.following(
                            in.read(
                                    peers.sources()[slot],
                                    operator.kind.sendsBlocks() ? peers.sourceSlot(slot) : 0,
                                    serializer),
                            in.stamp())) {
                out.collect(operator.finish.apply(record));
            }
        }
    }
}
