package io.flinkcollectives.streaming.internal.storage;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** Iterates over parts in turn, and opens each only when it is reached. */
public final class Concatenation<T> implements RecordIterator<T> {
    private final Iterator<? extends Iterable<T>> parts;
    private Iterator<T> part = Collections.emptyIterator();
    private boolean partBegun;
    private long stampBeforePart = NO_STAMP;

    public Concatenation(Iterable<? extends Iterable<T>> parts) {
        this.parts = parts.iterator();
    }

    @Override
    public boolean hasNext() {
        while (!part.hasNext()) {
            if (!parts.hasNext()) {
                return false;
            }
            stampBeforePart = stamp();
            partBegun = false;
            // Lets go of a large record before the next is read.
            part = Collections.emptyIterator();
            part = parts.next().iterator();
        }
        return true;
    }

    @Override
    public T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        partBegun = true;
        return part.next();
    }

    @Override
    public long stamp() {
        if (!partBegun) {
            return stampBeforePart;
        }
        return part instanceof RecordIterator<T> stamped ? stamped.stamp() : NO_STAMP;
    }
}
