package io.flinkcollectives.streaming.internal.storage;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** Iterates over parts in turn, and opens each only when it is reached. */
public final class Concatenation<T> implements Iterator<T> {
    private final Iterator<? extends Iterable<T>> parts;
    private Iterator<T> part = Collections.emptyIterator();

    public Concatenation(Iterable<? extends Iterable<T>> parts) {
        this.parts = parts.iterator();
    }

    @Override
    public boolean hasNext() {
        while (!part.hasNext()) {
            if (!parts.hasNext()) {
                return false;
            }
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
        return part.next();
    }
}
