package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.Topology;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import java.io.Serializable;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/** A ready-made operator whose exchange moves the records themselves. */
public final class Redistribution<T, R> implements ReadyMade<T, R> {
    private static final long serialVersionUID = 1L;

    /** Turns a record that has arrived into a result. */
    @FunctionalInterface
    public interface Finish<T, R> extends Serializable {
        R apply(T record);
    }

    final Kind kind;
    final int root;
    final TypeInformation<T> type;
    final Finish<T, R> finish;
    private final Topology.@Nullable Factory topology;
    private final @Nullable Partitioner<? super T> partitioner;

    public Redistribution(
            Kind kind,
            int root,
            Topology.@Nullable Factory topology,
            @Nullable Partitioner<? super T> partitioner,
            TypeInformation<T> type,
            Finish<T, R> finish) {
        this.kind = kind;
        this.root = root;
        this.topology = topology;
        this.partitioner = partitioner;
        this.type = type;
        this.finish = finish;
    }

    @Nullable Topology topology(int size) {
        return topology == null ? null : topology.create(size);
    }

    int onlySource() {
        return kind == Kind.BROADCAST || kind == Kind.SCATTER ? root : Preparation.EVERY_SOURCE;
    }

    /** Returns the send slot, of so many, for record {@code index} of this rank's {@code count}. */
    int slot(T record, long index, long count, int slots) {
        if (partitioner == null) {
            return kind == Kind.SCATTER ? EvenSplit.of(index, slots, count) : 0;
        }
        int slot = partitioner.partition(record, slots);
        if (slot < 0 || slot >= slots) {
            throw new IllegalArgumentException(
                    "The partitioner of "
                            + kind
                            + " returned "
                            + slot
                            + ", which is out of range for "
                            + slots
                            + " destinations");
        }
        return slot;
    }

    @Override
    public Program<T, R> direct() {
        return new DirectRedistribution<>(this);
    }

    @Override
    public Shuffled<T, R> shuffled() {
        return new ShuffledRedistribution<>(this);
    }
}
