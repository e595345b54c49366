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

/** How {@code keyBy} or {@code partitionCustom} picks the Intake for a record. */
public final class KeyPartitioning<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** One for each stream of a union. */
    private final List<StreamPartitioner<T>> partitioners;

    private KeyPartitioning(List<StreamPartitioner<T>> partitioners) {
        this.partitioners = partitioners;
    }

    /** Returns null unless all of the input comes by key. */
    public static <T> @Nullable KeyPartitioning<T> of(DataStream<T> input) {
        List<StreamPartitioner<T>> found = new ArrayList<>();
        if (input instanceof KeyedStream<T, ?> keyed) {
            // A stream that is only reinterpreted as keyed has no partitioner to say so.
            found.add(new KeyGroupStreamPartitioner<>(keyed.getKeySelector(), 1));
        } else if (!collect(input.getTransformation(), found)) {
            return null;
        }
        return new KeyPartitioning<>(found);
    }

    @SuppressWarnings("unchecked")
    private static <T> boolean collect(Transformation<?> step, List<StreamPartitioner<T>> found) {
        if (step instanceof UnionTransformation) {
            return step.getInputs().stream().allMatch(input -> collect(input, found));
        }
        return step instanceof PartitionTransformation<?> edge
                && (edge.getPartitioner() instanceof KeyGroupStreamPartitioner
                        || edge.getPartitioner() instanceof CustomPartitionerWrapper)
                && found.add((StreamPartitioner<T>) edge.getPartitioner());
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
            int intake = partitioners.get(0).selectChannel(carrier);
            for (int other = 1; other < partitioners.size(); other++) {
                checkState(
                        partitioners.get(other).selectChannel(carrier) == intake,
                        "The input is a union of streams with different keys, so its pending"
                                + " records cannot follow theirs. Restore at the old parallelism.");
            }
            return new IntakeId(0, intake, layout.intakes()).rank(size);
        };
    }
}
