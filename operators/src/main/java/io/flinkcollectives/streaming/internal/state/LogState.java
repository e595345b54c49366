package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.util.function.SupplierWithException;

/**
 * A program's large state that rarely changes: logs of blocks, whose full pages are written once.
 */
public final class LogState {
    private final RecordLog<byte[]> restored;
    private SupplierWithException<List<RecordLog<byte[]>>, IOException> logs = List::of;

    public LogState(RecordStore store) {
        restored = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
    }

    /**
     * Returns the blocks of the old ranks that fell to this one, in order. The caller clears it.
     */
    public RecordLog<byte[]> restored() {
        return restored;
    }

    /** Names what each checkpoint asks for its logs. They may be cleared at any time after that. */
    public void keep(SupplierWithException<List<RecordLog<byte[]>>, IOException> supplier) {
        logs = supplier;
    }

    void freeze(FrozenState snapshot) throws IOException {
        for (RecordLog<byte[]> log : logs.get()) {
            log.peek()
                    .writeTo(
                            snapshot.section(Section.LOG_STATE),
                            BytePrimitiveArraySerializer.INSTANCE);
        }
    }

    void restore(StatePartition partition) throws IOException {
        for (Iterator<byte[]> blocks =
                        new RecordReader<>(
                                BytePrimitiveArraySerializer.INSTANCE,
                                partition.read(Section.LOG_STATE));
                blocks.hasNext(); ) {
            restored.add(blocks.next());
        }
        partition.section(Section.LOG_STATE).clear();
    }
}
