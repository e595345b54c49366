package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.functions.SerializerFactory;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/** Named values that a Rank checkpoints: one of its kinds of state. */
public final class NamedStates {
    private static final class Cell<S> implements ValueState<S> {
        TypeSerializer<S> serializer;
        @Nullable S value;
        @Nullable TypeSerializerSnapshot<S> restoredFrom;
        @Nullable ValueStateDescriptor<S> descriptor;

        Cell(TypeSerializer<S> serializer) {
            this.serializer = serializer;
        }

        @Override
        public @Nullable S value() {
            return value != null || descriptor == null ? value : descriptor.getDefaultValue();
        }

        @Override
        public void update(@Nullable S next) {
            value = next;
        }

        @Override
        public void clear() {
            value = null;
        }
    }

    private final SerializerConfig serializers;
    private final Map<String, Cell<?>> cells = new TreeMap<>();

    public NamedStates(SerializerConfig serializers) {
        this.serializers = serializers;
    }

    @SuppressWarnings("unchecked")
    public <S> ValueState<S> get(ValueStateDescriptor<S> descriptor) {
        Cell<S> cell = (Cell<S>) cells.get(descriptor.getName());
        if (cell != null && cell.descriptor != null) {
            return cell;
        }
        checkArgument(
                !descriptor.getTtlConfig().isEnabled(),
                "The state '%s' has a time-to-live, which only keyed state supports",
                descriptor.getName());
        descriptor.initializeSerializerUnlessSet(
                new SerializerFactory() {
                    @Override
                    public <T> TypeSerializer<T> createSerializer(TypeInformation<T> type) {
                        return type.createSerializer(serializers).duplicate();
                    }
                });
        TypeSerializer<S> serializer = descriptor.getSerializer();
        if (cell == null) {
            cell = new Cell<>(serializer);
            cells.put(descriptor.getName(), cell);
        } else {
            checkCompatible(
                    requireNonNull(cell.restoredFrom),
                    serializer,
                    "state '" + descriptor.getName() + "'");
        }
        cell.serializer = serializer;
        cell.descriptor = descriptor;
        return cell;
    }

    /** Refuses a serializer that cannot take over the values that an older one read. */
    public static <S> void checkCompatible(
            TypeSerializerSnapshot<S> old, TypeSerializer<S> current, String what) {
        checkState(
                !current.snapshotConfiguration().resolveSchemaCompatibility(old).isIncompatible(),
                "The checkpoint holds the %s in a type that the job's present one is not compatible"
                        + " with",
                what);
    }

    /** Returns the names of the cells that hold a value. */
    public List<String> names() {
        return cells.entrySet().stream()
                .filter(entry -> entry.getValue().value != null)
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Returns a count, then each cell's name, serializer snapshot and value. */
    public byte[] toBytes() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(64);
        List<String> names = names();
        out.writeInt(names.size());
        for (String name : names) {
            out.writeUTF(name);
            write(requireNonNull(cells.get(name)), out);
        }
        return out.getCopyOfBuffer();
    }

    private static <S> void write(Cell<S> cell, DataOutputView out) throws IOException {
        TypeSerializerSnapshot.writeVersionedSnapshot(out, cell.serializer.snapshotConfiguration());
        cell.serializer.serialize(cell.value, out);
    }

    public void restore(byte[] bytes, ClassLoader classLoader) throws IOException {
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        for (int left = in.readInt(); left > 0; left--) {
            cells.put(in.readUTF(), read(in, classLoader));
        }
    }

    private static <S> Cell<S> read(DataInputView in, ClassLoader classLoader) throws IOException {
        TypeSerializerSnapshot<S> snapshot =
                TypeSerializerSnapshot.readVersionedSnapshot(in, classLoader);
        Cell<S> cell = new Cell<>(snapshot.restoreSerializer());
        cell.restoredFrom = snapshot;
        cell.value = cell.serializer.deserialize(in);
        return cell;
    }
}
