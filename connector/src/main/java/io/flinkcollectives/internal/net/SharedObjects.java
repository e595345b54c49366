package io.flinkcollectives.internal.net;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;

/** Lets the ranks of one node find an object that they share. It forgets what all have found. */
public final class SharedObjects {
    private record Key(UUID group, Object name) {}

    private record Entry(Object value, int missing) {}

    private final Map<Key, Entry> entries = new HashMap<>();

    SharedObjects() {}

    @SuppressWarnings("unchecked")
    public synchronized <T> T share(UUID group, Object name, int parties, Supplier<T> create) {
        Key key = new Key(group, name);
        Entry entry = entries.remove(key);
        if (entry == null) {
            entry = new Entry(create.get(), parties);
        }
        if (entry.missing > 1) {
            entries.put(key, new Entry(entry.value, entry.missing - 1));
        }
        return (T) entry.value;
    }

    /** Drops what a failed group left behind. */
    public synchronized void forget(UUID group) {
        entries.keySet().removeIf(key -> key.group.equals(group));
    }
}
