package io.flinkcollectives.streaming.internal.keyed;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Takes keys and their folds, and may keep and change them. Null is the empty fold. */
@FunctionalInterface
interface FoldSink<K, A> {
    void add(K key, @Nullable A fold) throws IOException;
}
