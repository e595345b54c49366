package io.flinkcollectives.it.support;

import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Lets a job's functions reach an object of the test, since a MiniCluster is in the same JVM. */
public final class Shared<T> implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Map<UUID, WeakReference<Object>> OBJECTS = new ConcurrentHashMap<>();

    private final UUID id = UUID.randomUUID();

    /** The test's own handle keeps the object alive. */
    private transient T object;

    public Shared(T object) {
        this.object = object;
        OBJECTS.put(id, new WeakReference<>(object));
    }

    @SuppressWarnings("unchecked")
    public T get() {
        if (object == null) {
            object = (T) OBJECTS.get(id).get();
        }
        return object;
    }
}
