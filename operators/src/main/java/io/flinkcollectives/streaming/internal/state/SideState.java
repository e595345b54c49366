package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.core.memory.DataOutputView;

/**
 * The records of a group's side inputs, which are equal on all its ranks. A checkpoint holds:
 *
 * <pre>
 * for each side input: whether it is a set, its serializer's snapshot, two counts,
 *                      the records that a looping round has taken, and the others
 * </pre>
 */
public final class SideState {
    /** What is kept after the last round, for a job that goes on from a drained savepoint. */
    private static final long BYTES_AFTER_END = 64 << 20;

    private final List<Side<?>> sides = new ArrayList<>();
    private boolean inRound;

    public SideState(List<SideSpec<?>> specs, RecordStore store, SerializerConfig serializers) {
        specs.forEach(spec -> sides.add(new Side<>(spec, store, serializers)));
    }

    private static final class Side<B> {
        final SideSpec<B> spec;
        final RecordLog<B> log;
        Records<B> visible = none();

        Side(SideSpec<B> spec, RecordStore store, SerializerConfig serializers) {
            this.spec = spec;
            this.log = store.newLog(spec.type().createSerializer(serializers).duplicate());
        }

        static <B> Records<B> none() {
            return Records.of(List.of());
        }

        void beginRound() {
            if (!spec.isSet()) {
                visible = log.take(log.size());
            } else if (visible.size() < log.size()) {
                visible = log.peek();
            }
        }

        void endRound() {
            if (!spec.isSet()) {
                visible = none();
                log.forgetTaken();
            }
        }

        void write(FrozenBytes bytes) throws IOException {
            Records<B> taken = spec.isSet() ? none() : visible;
            DataOutputView out = bytes.out();
            out.writeBoolean(spec.isSet());
            TypeSerializerSnapshot.writeVersionedSnapshot(
                    out, log.serializer().snapshotConfiguration());
            out.writeLong(taken.size());
            out.writeLong(log.size());
            taken.writeTo(bytes, log.serializer());
            log.peek().writeTo(bytes, log.serializer());
        }

        void add(RecordIterator<B> records, long count) throws IOException {
            for (long i = 0; i < count; i++) {
                log.add(records.next(), records.stamp());
            }
        }
    }

    /** Returns where the records of a side input go, once all ranks have them. */
    @SuppressWarnings("unchecked")
    public <B> RecordLog<B> log(SideInput<B> input) {
        return (RecordLog<B>) side(input).log;
    }

    /** Returns what the present round sees. */
    @SuppressWarnings("unchecked")
    public <B> Records<B> visible(SideInput<B> input) {
        return (Records<B>) side(input).visible;
    }

    private Side<?> side(SideInput<?> input) {
        for (Side<?> side : sides) {
            if (side.spec.input().equals(input)) {
                return side;
            }
        }
        throw new IllegalArgumentException(
                "This operator does not have that side input. Pass it to withBroadcast or"
                        + " withBroadcastSet before process or iterate.");
    }

    /** Fixes what the round sees, unless a loop has done that before. */
    public void beginRound() {
        for (Side<?> side : sides) {
            if (!inRound || side.spec.isSet()) {
                side.beginRound();
            }
        }
        inRound = true;
    }

    public void endRound() {
        inRound = false;
        sides.forEach(Side::endRound);
    }

    /** No round will come to take the records, and a side input may run for ever. */
    public void trimAfterEnd() {
        for (Side<?> side : sides) {
            if (!side.spec.isSet() && side.log.bytes() > BYTES_AFTER_END) {
                side.log.clear();
            }
        }
    }

    public long bytes() {
        return sides.stream().mapToLong(side -> side.log.bytes()).sum();
    }

    public void write(FrozenBytes bytes) throws IOException {

        for (Side<?> side : sides) {
            side.write(bytes);
        }
    }

    /** Side inputs are told apart by their order, so a job may add some behind the others. */
    public void restore(DataInputViewStreamWrapper in, boolean looping, ClassLoader classLoader)
            throws IOException {
        inRound = looping;
        for (int index = 0; in.available() > 0; index++) {
            restore(index, in, classLoader);
        }
    }

    @SuppressWarnings("unchecked")
    private <B> void restore(int index, DataInputViewStreamWrapper in, ClassLoader classLoader)
            throws IOException {
        boolean isSet = in.readBoolean();
        TypeSerializerSnapshot<B> snapshot =
                TypeSerializerSnapshot.readVersionedSnapshot(in, classLoader);
        long taken = in.readLong();
        long others = in.readLong();
        if (taken + others == 0) {
            return;
        }
        checkState(
                index < sides.size() && sides.get(index).spec.isSet() == isSet,
                "The checkpoint holds records of side input %s, from %s, which the job no longer"
                        + " has in that place. Keep the side inputs and their order, or give the"
                        + " operator a new uid.",
                index,
                isSet ? "withBroadcastSet" : "withBroadcast");
        Side<B> side = (Side<B>) sides.get(index);
        NamedStates.checkCompatible(snapshot, side.log.serializer(), "side input " + index);
        RecordIterator<B> records = new RecordReader<>(snapshot.restoreSerializer(), in);
        side.add(records, taken);
        side.visible = side.log.take(taken);
        side.add(records, others);
    }
}
