package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import java.io.IOException;
import java.util.function.ObjLongConsumer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;

/**
 * Late records on their way to the side output. They wait here, so that a slow reader holds no
 * barrier up.
 */
public final class LateRecords<T> {
    private final RecordLog<T> log;

    public LateRecords(RecordLog<T> log) {
        this.log = log;
    }

    public void add(T record, long stamp) throws IOException {
        log.add(record, stamp);
    }

    public boolean isEmpty() {
        return log.size() == 0;
    }

    /** Removes the first record, and passes it on with its timestamp. */
    public void emitOne(ObjLongConsumer<T> out) {
        RecordIterator<T> first = log.take(1).iterator();
        out.accept(first.next(), first.stamp());
        log.forgetTaken();
    }

    public void freeze(FrozenState snapshot) throws IOException {
        if (!isEmpty()) {
            FrozenBytes section = snapshot.section(Section.LATE_RECORDS);
            TypeSerializerSnapshot.writeVersionedSnapshot(
                    section.out(), log.serializer().snapshotConfiguration());
            log.peek().writeTo(section, log.serializer());
        }
    }

    /** Any rank may emit any of them, so they stay where Flink has dealt them. */
    public void restore(StatePartition partition, ClassLoader classLoader) throws IOException {
        DataInputViewStreamWrapper in = partition.read(Section.LATE_RECORDS);
        if (in.available() > 0) {
            TypeSerializerSnapshot<T> saved =
                    TypeSerializerSnapshot.readVersionedSnapshot(in, classLoader);
            NamedStates.checkCompatible(saved, log.serializer(), "late records");
            for (RecordIterator<T> rest = new RecordReader<>(saved.restoreSerializer(), in);
                    rest.hasNext(); ) {
                add(rest.next(), rest.stamp());
            }
            partition.section(Section.LATE_RECORDS).clear();
        }
    }
}
