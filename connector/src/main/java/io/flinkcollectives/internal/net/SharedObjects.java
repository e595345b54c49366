package io.flinkcollectives.internal.net;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;

/** Lets the ranks of one node find an object that they share. It forgets what all have found. */
public final class SharedObjects {
    private record Key(UUID group, Object name) {}

    private record Entry(Object value, int missing) {}

    private record Held(Object value, int users) {}

    private final Map<UUID, Held> held = new HashMap<>();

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

    /** Returns the one object that a group's ranks here hold until each has released it. */
    @SuppressWarnings("unchecked")
    public synchronized <T> T acquire(UUID group, Supplier<T> create) {
        Held before = held.get(group);
        Held now =
                before == null
                        ? new Held(create.get(), 1)
                        : new Held(before.value, before.users + 1);
        held.put(group, now);
        return (T) now.value;
    }

    /** Tells whether the caller was the last, and then drops what a failed group left behind. */
    public synchronized boolean release(UUID group) {
        if (held.computeIfPresent(
                        group,
                        (key, before) ->
                                before.users == 1 ? null : new Held(before.value, before.users - 1))
                != null) {
            return false;
        }
        entries.keySet().removeIf(key -> key.group.equals(group));
        return true;
    }
}
