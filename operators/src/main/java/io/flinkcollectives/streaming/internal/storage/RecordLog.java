package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputView;
import org.jspecify.annotations.Nullable;

/**
 * A queue of records in pages. A page is sealed when it is full, or when the budget has no room for
 * the store's open pages. It then stays on the heap if the budget allows, or spills.
 */
public final class RecordLog<T> {
    /** A record of this size has a page to itself, so that it is only ever read alone. */
    private static final long PAGE_BYTES = 256 << 10;

    /** Smaller pages are joined as they spill, or their descriptions would fill the heap. */
    private static final long SMALL_PAGE_BYTES = 16 << 10;

    private static final long EMPTY_PAGE_BYTES = 96;

    private static final class Page {
        Object @Nullable [] values;
        @Nullable Extent extent;
        int count;
        int taken;
        long bytes;
        long reserved;
    }

    private final RecordStore store;
    private final TypeSerializer<T> serializer;
    private final SizeEstimator<T> estimator;
    private final Deque<Page> pages = new ArrayDeque<>(1);
    private final List<Page> spent = new ArrayList<>();
    private @Nullable Page open;

    /** What the store has counted for the open page, which may grow to this without asking. */
    private long openBytes;

    private int nextCapacity = 4;
    private long size;
    private long bytes;

    RecordLog(RecordStore store, TypeSerializer<T> serializer, SizeEstimator<T> estimator) {
        this.store = store;
        this.serializer = serializer;
        this.estimator = estimator;
    }

    /** Returns an empty log for the same type, which shares this one's estimates. */
    public RecordLog<T> sibling() {
        return new RecordLog<>(store, serializer, estimator);
    }

    public long size() {
        return size;
    }

    /** Returns about how much heap the records would take, wherever they are. */
    public long bytes() {
        return bytes;
    }

    public RecordStore store() {
        return store;
    }

    public SizeEstimator<T> estimator() {
        return estimator;
    }

    /** Returns about how many of the first records take so much heap. */
    public long countWithin(long limit) {
        long count = 0;
        long left = limit;
        for (Page page : pages) {
            int waiting = page.count - page.taken;
            long waitingBytes = page.bytes * waiting / page.count;
            if (waitingBytes > left) {
                return count + waiting * left / waitingBytes;
            }
            count += waiting;
            left -= waitingBytes;
        }
        return count;
    }

    public void add(T value) throws IOException {
        long valueBytes = estimator.sizeOf(value);
        if (valueBytes >= PAGE_BYTES) {
            seal();
        }
        Page page = open == null ? openPage() : open;
        Object[] values = requireNonNull(page.values);
        if (page.count == values.length) {
            values = Arrays.copyOf(values, 4 * page.count);
            page.values = values;
        }
        values[page.count++] = value;
        page.bytes += valueBytes;
        bytes += valueBytes;
        size++;
        if (page.bytes >= openBytes) {
            grow(page, values.length);
        }
    }

    private Page openPage() {
        Page page = new Page();
        page.values = new Object[nextCapacity];
        open = page;
        pages.add(page);
        store.logsWithOpenPages.add(this);
        return page;
    }

    private void grow(Page page, int capacity) throws IOException {
        if (page.bytes >= PAGE_BYTES) {
            seal();
            return;
        }
        long before = openBytes;
        openBytes = Math.min(PAGE_BYTES, page.bytes + page.bytes / 2 + 4L * capacity);
        if (!store.grow(openBytes - before)) {
            store.sealOpenPages();
        }
    }

    private void leaveOpenPage(Page page) {
        open = null;
        nextCapacity = page.count;
        store.logsWithOpenPages.remove(this);
        store.grow(-openBytes);
        openBytes = 0;
    }

    /** Ends the open page, if there is one. */
    public void seal() throws IOException {
        Page page = open;
        if (page == null) {
            return;
        }
        leaveOpenPage(page);
        if (store.reserve(EMPTY_PAGE_BYTES + page.bytes)) {
            page.reserved = EMPTY_PAGE_BYTES + page.bytes;
        } else {
            spill(page);
        }
    }

    private void spill(Page page) throws IOException {
        // What was taken belongs to others now, who may be changing it.
        Slice<T> values = new Slice<>(requireNonNull(page.values), page.taken, page.count);
        page.values = null;
        page.count -= page.taken;
        page.taken = 0;
        pages.removeLast();
        Deque<Extent> joined = new ArrayDeque<>(1);
        while (!pages.isEmpty() && mayJoin(pages.getLast(), page)) {
            Page earlier = pages.removeLast();
            joined.push(requireNonNull(earlier.extent));
            page.count += earlier.count;
            page.bytes += earlier.bytes;
        }
        pages.add(page);
        page.extent =
                store.files()
                        .append(
                                out -> {
                                    for (Extent extent : joined) {
                                        out.write(extent.read(0, extent.length()));
                                    }
                                    for (T value : values) {
                                        Nullables.write(value, serializer, out);
                                    }
                                });
        joined.forEach(store.files()::free);
    }

    /** Within one file, so that what {@link #peek} has returned stays readable. */
    private boolean mayJoin(Page earlier, Page later) {
        return earlier.extent != null
                && earlier.taken == 0
                && earlier.bytes <= 2 * later.bytes
                && Math.max(earlier.bytes, later.bytes) < SMALL_PAGE_BYTES
                && store.files().isInCurrentFile(earlier.extent);
    }

    /** Adds a record that {@link Nullables#write} has written, and takes over its extent. */
    public void addSpilled(Extent record) throws IOException {
        seal();
        Page page = new Page();
        page.extent = record;
        page.count = 1;
        page.bytes = record.length();
        pages.add(page);
        bytes += page.bytes;
        size++;
    }

    private Object[] load(Extent extent, int count) {
        try {
            DataInputView in = store.read(extent);
            Object[] values = new Object[count];
            for (int i = 0; i < count; i++) {
                values[i] = Nullables.read(serializer, in);
            }
            return values;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Removes the first records. They can be read until {@link #forgetTaken}. */
    public Records<T> take(long count) {
        size -= count;
        Page first = pages.peek();
        if (first != null && count > 0 && count <= first.count - first.taken) {
            if (first.values == null && count < first.count) {
                first.values = load(requireNonNull(first.extent), first.count);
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
                leaveOpenPage(page);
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
        Extent extent = requireNonNull(page.extent);
        return Records.of(to - from, () -> new Slice<T>(load(extent, to), from, to).iterator());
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
                store.files().free(page.extent);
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
