package io.flinkcollectives.streaming.internal.storage;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** Iterates over parts in turn, and opens each only when it is reached. */
public final class Concatenation<T> implements RecordIterator<T> {
    private final Iterator<? extends Iterable<T>> parts;
    private final RecordIterator<T> none = RecordIterator.of(Collections.emptyIterator());
    private RecordIterator<T> part = none;
    private boolean partBegun;

    /** Set once the part has said that it has a next record, so that it is asked only once. */
    private boolean found;

    private long stampBeforePart = NO_STAMP;

    public Concatenation(Iterable<? extends Iterable<T>> parts) {
        this.parts = parts.iterator();
    }

    @Override
    public boolean hasNext() {
        while (!found && !part.hasNext()) {
            if (!parts.hasNext()) {
                return false;
            }
            stampBeforePart = stamp();
            partBegun = false;
            // Lets go of a large record before the next is read.
            part = none;
            part = RecordIterator.of(parts.next().iterator());
        }
        found = true;
        return true;
    }

    @Override
    public T next() {
        if (!found && !hasNext()) {
            throw new NoSuchElementException();
        }
        partBegun = true;
        found = false;
        return part.next();
    }

    @Override
    public boolean isCopy() {
        return partBegun && part.isCopy();
    }

    @Override
    public long stamp() {
        return partBegun ? part.stamp() : stampBeforePart;
    }
}
