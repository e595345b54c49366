package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.util.function.ThrowingConsumer;

/** A ready-made operator's one round, cut in two where its exchange crosses a Flink edge. */
public interface Shuffled<T, R> extends Serializable {
    /** The destination of a {@link #broadcasts} operator's values. */
    int EVERYONE = -1;

    /** Takes the values of one stream. */
    interface Sink<V> extends ThrowingConsumer<V, IOException> {
        void accept(V value, long stamp) throws IOException;

        @Override
        default void accept(V value) throws IOException {
            accept(value, RecordIterator.NO_STAMP);
        }
    }

    /** Takes values for a destination. Each pair of {@code source} and {@code slot} is a stream. */
    interface Outbox {
        RecordStore store();

        /** Returns the operator's max parallelism. */
        int keyGroups();

        <V> Sink<V> open(int destination, int source, int slot, TypeSerializer<V> serializer);
    }

    /** Has all that was sent to this rank. */
    interface Inbox {
        RecordStore store();

        int senders();

        long round();

        /** Returns the round's timestamp, for {@link Emitter#following} what is read. */
        long stamp();

        <V> Iterable<V> read(int source, int slot, TypeSerializer<V> serializer);

        /**
         * Returns what the last round has left, if anything. A job that was drained has another.
         */
        <V> Iterable<V> carried(TypeSerializer<V> serializer);

        <V> void carry(Iterable<V> values, TypeSerializer<V> serializer) throws IOException;
    }

    /** Tells whether all that is sent goes to every rank. */
    boolean broadcasts();

    /** Returns 0 for an operator without a root. */
    int root();

    /** Tells whether a record ends up in the same place, whichever rank brings it. */
    default boolean poolsRecords() {
        return false;
    }

    default int onlySource() {
        return Preparation.EVERY_SOURCE;
    }

    void send(Records<T> records, int rank, int size, SerializerConfig serializers, Outbox out)
            throws Exception;

    void receive(Inbox in, int rank, int size, SerializerConfig serializers, Emitter<R> out)
            throws Exception;
}
