package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.runtime.partitioner.ConfigurableStreamPartitioner;
import org.apache.flink.streaming.runtime.partitioner.CustomPartitionerWrapper;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/** How {@code keyBy}, {@code partitionCustom} or {@code broadcast} ties a record to an Intake. */
public final class Partitioning<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** One for each such stream of a union. The records of its other streams may go anywhere. */
    private final List<StreamPartitioner<T>> partitioners;

    private final boolean hasOneKey;

    private Partitioning(List<StreamPartitioner<T>> partitioners, boolean hasOneKey) {
        this.hasOneKey = hasOneKey;
        this.partitioners = partitioners;
    }

    /** Returns null if any Intake may get any record. */
    public static <T> @Nullable Partitioning<T> of(DataStream<T> input) {
        List<StreamPartitioner<T>> found = new ArrayList<>();
        if (input instanceof KeyedStream<T, ?> keyed) {
            // A stream that is only reinterpreted as keyed has no partitioner to say so.
            found.add(new KeyGroupStreamPartitioner<>(keyed.getKeySelector(), 1));
        } else {
            collect(input.getTransformation(), found);
        }
        return found.isEmpty()
                ? null
                : new Partitioning<>(
                        found, !(input.getTransformation() instanceof UnionTransformation));
    }

    @SuppressWarnings("unchecked")
    private static <T> void collect(Transformation<?> step, List<StreamPartitioner<T>> found) {
        if (step instanceof UnionTransformation) {
            step.getInputs().forEach(input -> collect(input, found));
        } else if (step instanceof PartitionTransformation<?> edge
                && (edge.getPartitioner() instanceof KeyGroupStreamPartitioner
                        || edge.getPartitioner() instanceof CustomPartitionerWrapper
                        || edge.getPartitioner().isBroadcast())) {
            found.add((StreamPartitioner<T>) edge.getPartitioner());
        }
    }

    /** Tells whether the input is one stream, and no union. */
    boolean hasOneKey() {
        return hasOneKey;
    }

    /** Tells whether every Intake gets a copy of some records. */
    public boolean copies() {
        return partitioners.stream().anyMatch(StreamPartitioner::isBroadcast);
    }

    /** Tells whether all keys of an old Intake go to one new Intake, the one that its rank does. */
    boolean onlyMerges(KeyLayout from, KeyLayout to) {
        return partitioners.stream().allMatch(KeyGroupStreamPartitioner.class::isInstance)
                && from.keyGroups() == to.keyGroups()
                && from.intakes() % to.intakes() == 0;
    }

    /** Returns the function from a record to its rank, in a group of this size. */
    ToIntFunction<T> toRank(KeyLayout layout, int size) {
        for (StreamPartitioner<T> partitioner : partitioners) {
            partitioner.setup(layout.intakes());
            if (partitioner instanceof ConfigurableStreamPartitioner keyGroups) {
                keyGroups.configure(layout.keyGroups());
            }
        }
        @SuppressWarnings("NullAway")
        SerializationDelegate<StreamRecord<T>> carrier = new SerializationDelegate<>(null);
        return record -> {
            carrier.setInstance(new StreamRecord<>(record));
            int intake =
                    hasOneKey ? partitioners.get(0).selectChannel(carrier) : agreedChannel(carrier);
            return new IntakeId(0, intake, layout.intakes()).rank(size);
        };
    }

    /** A pending record does not say which stream of a union it came from. */
    private int agreedChannel(SerializationDelegate<StreamRecord<T>> carrier) {
        String refusal =
                "The input is a union of streams with different keys, so its pending records cannot"
                        + " follow theirs. Restore at the old parallelism.";
        int[] channels;
        try {
            channels =
                    partitioners.stream()
                            .mapToInt(each -> each.selectChannel(carrier))
                            .distinct()
                            .toArray();
        } catch (RuntimeException e) {
            throw new IllegalStateException(refusal, e);
        }
        checkState(channels.length == 1, refusal);
        return channels[0];
    }
}
