package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.functions.ReduceFunction;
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
import org.apache.flink.util.FlinkRuntimeException;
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

    private record Rescaling(int from, int to) {}

    /** The states that some rank holds {@link Shares} of, until this rank takes its own. */
    private final Map<String, Rescaling> rescaled = new HashMap<>();

    private final SerializerConfig serializers;
    private final Map<String, Cell<?>> cells = new TreeMap<>();

    public NamedStates(SerializerConfig serializers) {
        this.serializers = serializers;
    }

    /** Returns an empty one of the same job. */
    public NamedStates sibling() {
        return new NamedStates(serializers);
    }

    /** Refuses a state that comes from another parallelism. */
    public <S> ValueState<S> get(ValueStateDescriptor<S> descriptor) {
        Rescaling rescaling = rescaled.get(descriptor.getName());
        if (rescaling != null) {
            throw new IllegalStateException(
                    String.format(
                            "The checkpoint holds the rankState [%s] of %s ranks, which cannot be"
                                + " given to %s ranks without a merge. Call rankState(descriptor,"
                                + " merge), or restore at parallelism %2$s, with setParallelism on"
                                + " the collective's result.",
                            descriptor.getName(), rescaling.from, rescaling.to));
        }
        return cell(descriptor.getName(), descriptor);
    }

    /** Folds the values that have come from another parallelism, in rank order. */
    public <S> ValueState<S> get(ValueStateDescriptor<S> descriptor, ReduceFunction<S> merge) {
        requireNonNull(merge, "merge");
        if (rescaled.containsKey(descriptor.getName())) {
            S merged = null;
            for (S share : takeShares(descriptor)) {
                try {
                    merged = merged == null ? share : merge.reduce(merged, share);
                } catch (Exception e) {
                    throw new FlinkRuntimeException(
                            "The merge of the rankState '" + descriptor.getName() + "' failed", e);
                }
            }
            cell(descriptor.getName(), descriptor).update(merged);
        }
        return cell(descriptor.getName(), descriptor);
    }

    /** Returns how many ranks a state comes from, or 0 unless its shares wait to be taken. */
    public int rescaledFrom(String name) {
        Rescaling rescaling = rescaled.get(name);
        return rescaling == null ? 0 : rescaling.from;
    }

    /** Removes the old ranks' values that fell to this rank, and returns them in rank order. */
    public <S> List<S> takeShares(ValueStateDescriptor<S> descriptor) {
        List<S> values = new ArrayList<>();
        for (Shares.Share share : Shares.of(this)) {
            if (share.state().equals(descriptor.getName())) {
                values.add(requireNonNull(cell(share.cell(), descriptor).value));
                cells.remove(share.cell());
            }
        }
        rescaled.remove(descriptor.getName());
        return values;
    }

    void markRescaled(String name, int from, int to) {
        rescaled.put(name, new Rescaling(from, to));
    }

    void move(String name, NamedStates target, String newName) {
        target.cells.put(newName, requireNonNull(cells.remove(name)));
    }

    @SuppressWarnings("unchecked")
    private <S> Cell<S> cell(String name, ValueStateDescriptor<S> descriptor) {
        Cell<S> cell = (Cell<S>) cells.get(name);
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
            cells.put(name, cell);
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

    public byte[] toBytes() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(64);
        write(out);
        return out.getCopyOfBuffer();
    }

    /** Writes a count, then each cell's name, serializer snapshot and value. */
    void write(DataOutputView out) throws IOException {
        List<String> names = names();
        out.writeInt(names.size());
        for (String name : names) {
            out.writeUTF(name);
            write(requireNonNull(cells.get(name)), out);
        }
    }

    private static <S> void write(Cell<S> cell, DataOutputView out) throws IOException {
        TypeSerializerSnapshot.writeVersionedSnapshot(out, cell.serializer.snapshotConfiguration());
        cell.serializer.serialize(cell.value, out);
    }

    public void restore(byte[] bytes, ClassLoader classLoader) throws IOException {
        restore(new DataInputDeserializer(bytes), classLoader);
    }

    void restore(DataInputView in, ClassLoader classLoader) throws IOException {
        for (int left = in.readInt(); left > 0; left--) {
            cells.put(in.readUTF(), read(in, classLoader));
        }
        if (in instanceof Closeable stream) {
            stream.close();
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
