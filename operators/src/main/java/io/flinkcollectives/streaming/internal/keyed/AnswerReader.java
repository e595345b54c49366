package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Reads the folds of several streams of blocks, each time from the stream that a route names. */
final class AnswerReader<K, A> {
    private final List<Iterator<KeyTable<K, A>>> streams;
    private final IntSupplier route;
    private final List<KeyTable<K, A>> blocks;
    private final int[] positions;

    /** Takes all that is in the logs. */
    AnswerReader(List<RecordLog<KeyTable<K, A>>> logs, IntSupplier route) {
        this.streams =
                logs.stream()
                        .<Iterator<KeyTable<K, A>>>map(log -> log.take(log.size()).iterator())
                        .toList();
        this.route = route;
        this.blocks = new ArrayList<>(Collections.nCopies(logs.size(), new KeyTable<>(0)));
        this.positions = new int[logs.size()];
    }

    @Nullable A next() {
        int stream = route.getAsInt();
        if (positions[stream] == blocks.get(stream).size()) {
            blocks.set(stream, streams.get(stream).next());
            positions[stream] = 0;
        }
        return blocks.get(stream).value(positions[stream]++);
    }
}
