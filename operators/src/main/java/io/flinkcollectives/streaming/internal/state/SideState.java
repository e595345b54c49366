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
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.core.memory.DataOutputView;

/**
 * The records of a group's side inputs, which are equal on all its ranks. A checkpoint holds:
 *
 * <pre>
 * for each side input: its key, its sources' uids, whether it is a set, two counts, the length of
 *                      the rest, its serializer's snapshot, the records that a looping round has
 *                      taken, and the others
 * </pre>
 */
public final class SideState {
    /** What is kept after the last round, for a job that goes on from a drained savepoint. */
    private static final long BYTES_AFTER_END = 64 << 20;

    private final List<Side<?>> sides = new ArrayList<>();
    private final List<String> keys;
    private boolean inRound;

    public SideState(List<SideSpec<?>> specs, RecordStore store, SerializerConfig serializers) {
        keys = SideIdentity.keys(specs);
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
            Set<String> sources = spec.identity().sources();
            out.writeInt(sources.size());
            for (String source : sources) {
                out.writeUTF(source);
            }
            out.writeBoolean(spec.isSet());
            out.writeLong(taken.size());
            out.writeLong(log.size());
            bytes.writeWithLength(
                    rest -> {
                        TypeSerializerSnapshot.writeVersionedSnapshot(
                                rest.out(), log.serializer().snapshotConfiguration());
                        taken.writeTo(rest, log.serializer());
                        log.peek().writeTo(rest, log.serializer());
                    });
        }

        void restore(SavedSide saved, DataInputViewStreamWrapper in, ClassLoader classLoader)
                throws IOException {
            TypeSerializerSnapshot<B> snapshot =
                    TypeSerializerSnapshot.readVersionedSnapshot(in, classLoader);
            NamedStates.checkCompatible(snapshot, log.serializer(), "side input " + saved.key);
            RecordIterator<B> records = new RecordReader<>(snapshot.restoreSerializer(), in);
            add(records, saved.taken);
            visible = log.take(saved.taken);
            add(records, saved.others);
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

        for (int index = 0; index < sides.size(); index++) {
            bytes.out().writeUTF(keys.get(index));
            sides.get(index).write(bytes);
        }
    }

    /** What a checkpoint says of a side input, ahead of its records. */
    private record SavedSide(
            String key, Set<String> sources, boolean isSet, long taken, long others) {
        static SavedSide read(DataInputViewStreamWrapper in) throws IOException {
            String key = in.readUTF();
            Set<String> sources = new HashSet<>();
            for (int left = in.readInt(); left > 0; left--) {
                sources.add(in.readUTF());
            }
            return new SavedSide(key, sources, in.readBoolean(), in.readLong(), in.readLong());
        }

        boolean hasRecords() {
            return taken + others > 0;
        }
    }

    /** Drops the side inputs that the job no longer has. Its new ones start empty. */
    public void restore(DataInputViewStreamWrapper in, boolean looping, ClassLoader classLoader)
            throws IOException {
        inRound = looping;
        List<Side<?>> added = new ArrayList<>(sides);
        List<SavedSide> dropped = new ArrayList<>();
        while (in.available() > 0) {
            SavedSide saved = SavedSide.read(in);
            long length = in.readLong();
            int index = keys.indexOf(saved.key);
            if (index < 0) {
                dropped.add(saved);
                in.skipNBytes(length);
                continue;
            }
            Side<?> side = sides.get(index);
            added.remove(side);
            checkState(
                    side.spec.isSet() == saved.isSet,
                    "The checkpoint has side input %s from %s, but the job reads it the other way."
                            + " Keep that, or read a source with a new uid.",
                    saved.key,
                    saved.isSet ? "withBroadcastSet" : "withBroadcast");
            if (saved.hasRecords()) {
                side.restore(saved, in, classLoader);
            } else {
                in.skipNBytes(length);
            }
        }
        dropped.forEach(saved -> checkDroppable(saved, added, looping));
    }

    private void checkDroppable(SavedSide saved, List<Side<?>> added, boolean looping) {
        checkState(
                !looping || (saved.isSet ? saved.others : saved.taken) == 0,
                "A running loop reads side input %s, which the job no longer has. Keep it, or stop"
                        + " the old job with drain.",
                saved.key);
        checkState(
                !keys.contains(SideIdentity.nameOf(saved.key) + "#0"),
                "The job lacks side input %s, and only their order tells it from the others. Keep"
                        + " it, or give the operator a new uid.",
                saved.key);
        for (Side<?> side : added) {
            // The source does not play its records again.
            checkState(
                    !(side.spec.isSet() || saved.hasRecords())
                            || Collections.disjoint(saved.sources, side.spec.identity().sources()),
                    "Side input %s takes the place of %s, but would lack what their source has"
                            + " given so far. Keep the old name, or give the source a new uid.",
                    keys.get(sides.indexOf(side)),
                    saved.key);
        }
    }
}
