package io.flinkcollectives.internal.element;

import java.lang.ref.SoftReference;
import org.jspecify.annotations.Nullable;

/** Holds a buffer as large as a call's data, which the JVM may take back between calls. */
public final class Reclaimable<B> {
    private @Nullable SoftReference<B> kept;

    public @Nullable B get() {
        return kept == null ? null : kept.get();
    }

    public B keep(B buffer) {
        if (buffer != get()) {
            kept = new SoftReference<>(buffer);
        }
        return buffer;
    }
}
