package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** A queue of records in pages. A full page stays on the heap if the budget allows, or spills. */
public final class RecordLog<T> {
    /** Pages start small, since there may be a log for each of many windows or sources. */
    private static final long FIRST_PAGE_BYTES = 4 << 10;

    private static final long PAGE_BYTES = 256 << 10;

    private static final class Page {
        Object @Nullable [] values;
        RecordStore.@Nullable Extent extent;
        int count;
        int taken;
        long bytes;
        long reserved;

        Page(int capacity) {
            values = new Object[capacity];
        }
    }

    private final RecordStore store;
    private final TypeSerializer<T> serializer;
    private final SizeEstimator<T> sizer;
    private final Deque<Page> pages = new ArrayDeque<>();
    private final List<Page> spent = new ArrayList<>();
    private @Nullable Page open;
    private long pageBytes = FIRST_PAGE_BYTES;
    private int nextCapacity = 4;
    private long size;
    private long bytes;

    RecordLog(RecordStore store, TypeSerializer<T> serializer, SizeEstimator<T> sizer) {
        this.store = store;
        this.serializer = serializer;
        this.sizer = sizer;
    }

    /** Returns an empty log for the same type, which shares this one's estimates. */
    public RecordLog<T> sibling() {
        return new RecordLog<>(store, serializer, sizer);
    }

    public long size() {
        return size;
    }

    /** Returns about how much heap the records would take, wherever they are. */
    public long bytes() {
        return bytes;
    }

    public void add(T value) throws IOException {
        Page page = open;
        if (page == null) {
            page = new Page(nextCapacity);
            open = page;
            pages.add(page);
        }
        Object[] values = requireNonNull(page.values);
        if (page.count == values.length) {
            values = Arrays.copyOf(values, 4 * page.count);
            page.values = values;
        }
        values[page.count++] = value;
        long valueBytes = sizer.sizeOf(value);
        page.bytes += valueBytes;
        bytes += valueBytes;
        size++;
        if (page.bytes >= pageBytes) {
            seal(page, values);
        }
    }

    private void seal(Page page, Object[] values) throws IOException {
        open = null;
        nextCapacity = page.count;
        pageBytes = Math.min(PAGE_BYTES, 2 * pageBytes);
        if (store.reserve(page.bytes)) {
            page.reserved = page.bytes;
        } else {
            // What was taken belongs to others now, who may be changing it.
            page.extent = store.spill(new Slice<T>(values, page.taken, page.count), serializer);
            page.values = null;
            page.count -= page.taken;
            page.taken = 0;
        }
    }

    /** Removes the first records. They can be read until {@link #forgetTaken}. */
    public Records<T> take(long count) {
        size -= count;
        Page first = pages.peek();
        if (first != null && count > 0 && count <= first.count - first.taken) {
            if (first.values == null && count < first.count) {
                first.values = store.load(requireNonNull(first.extent), serializer);
            }
            return takeFrom(first, (int) count);
        }
        List<Records<T>> parts = new ArrayList<>();
        for (long left = count; left > 0; left -= parts.get(parts.size() - 1).size()) {
            Page page = pages.element();
            parts.add(takeFrom(page, (int) Math.min(left, page.count - page.taken)));
        }
        return Records.of(count, () -> new Concatenation<>(parts));
    }

    private Records<T> takeFrom(Page page, int count) {
        Records<T> part = view(page, page.taken, page.taken + count);
        page.taken += count;
        if (page.taken == page.count) {
            spent.add(pages.remove());
            bytes -= page.bytes;
            if (open == page) {
                open = null;
                nextCapacity = page.count;
            }
            // The view keeps what it needs, and a batch may take many pages.
            page.values = null;
        }
        return part;
    }

    private Records<T> view(Page page, int from, int to) {
        if (page.values != null) {
            return new Slice<>(page.values, from, to);
        }
        RecordStore.Extent extent = requireNonNull(page.extent);
        return Records.of(
                to - from, () -> new Slice<T>(store.load(extent, serializer), from, to).iterator());
    }

    /** Returns all records without removing them. */
    public Records<T> peek() {
        List<Records<T>> parts =
                pages.stream().map(page -> view(page, page.taken, page.count)).toList();
        return Records.of(size, () -> new Concatenation<>(parts));
    }

    /** Frees the memory and the disk of the records that were taken. */
    public void forgetTaken() {
        for (Page page : spent) {
            if (page.extent != null) {
                store.free(page.extent);
            } else if (page.reserved > 0) {
                store.unreserve(page.reserved);
            }
        }
        spent.clear();
    }

    public void clear() {
        take(size);
        forgetTaken();
    }
}
