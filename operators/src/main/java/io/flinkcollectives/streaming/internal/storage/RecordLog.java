package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A queue of records in pages. A page is sealed when it is full, or when the budget has no room for
 * the store's open pages. It then stays on the heap if the budget allows, or spills.
 */
public final class RecordLog<T> {
    /** A record of this size has a page to itself, so that it is only ever read alone. */
    private static final long PAGE_BYTES = 256 << 10;

    /** Smaller pages are joined as they spill, or their descriptions would fill the heap. */
    static final long SMALL_PAGE_BYTES = 16 << 10;

    private static final long EMPTY_PAGE_BYTES = 96;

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

    /** No waiting record is earlier, and one is this early unless some have been taken since. */
    private long earliestStamp = Long.MAX_VALUE;

    private boolean earliestTaken;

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

    public TypeSerializer<T> serializer() {
        return serializer;
    }

    /** Returns the earliest timestamp of a record, or {@link Long#MAX_VALUE} if none has one. */
    public long earliestStamp() {
        if (earliestTaken && earliestStamp != Long.MAX_VALUE) {
            earliestStamp =
                    pages.stream().mapToLong(Page::earliestWaiting).min().orElse(Long.MAX_VALUE);
        }
        earliestTaken = false;
        return earliestStamp;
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
        add(value, RecordIterator.NO_STAMP);
    }

    public void add(T value, long stamp) throws IOException {
        long valueBytes = estimator.sizeOf(value);
        if (valueBytes >= PAGE_BYTES) {
            seal();
        }
        if (stamp != RecordIterator.NO_STAMP) {
            valueBytes += Long.BYTES;
            earliestStamp = Math.min(earliestStamp, stamp);
        }
        Page page = open == null ? openPage() : open;
        page.add(value, stamp);
        count(page, 1, valueBytes);
    }

    /** Adds the first records of an array, which each take about so much heap. */
    public void addAll(Object[] values, long @Nullable [] stamps, int count, long eachBytes)
            throws IOException {
        long valueBytes = eachBytes + (stamps == null ? 0 : Long.BYTES);
        if (eachBytes >= PAGE_BYTES) {
            seal();
        }
        for (int from = 0, part; from < count; from += part) {
            Page page = open == null ? openPage() : open;
            part = (int) Math.min(count - from, (PAGE_BYTES - page.bytes - 1) / valueBytes + 1);
            page.addAll(values, stamps, from, part);
            for (int i = from; stamps != null && i < from + part; i++) {
                if (stamps[i] != RecordIterator.NO_STAMP) {
                    earliestStamp = Math.min(earliestStamp, stamps[i]);
                }
            }
            count(page, part, valueBytes);
        }
    }

    private void count(Page page, int added, long eachBytes) throws IOException {
        page.bytes += added * eachBytes;
        page.largestBytes = Math.max(page.largestBytes, eachBytes);
        bytes += added * eachBytes;
        size += added;
        if (page.bytes >= openBytes) {
            grow(page, requireNonNull(page.values).length);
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

    void sealUnlessSmall() throws IOException {
        if (open != null && open.taken == 0 && open.bytes >= SMALL_PAGE_BYTES) {
            seal();
        }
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
        PageRange<T> values = page.slice(page.taken, page.count);
        page.earliestStamp = page.earliestWaiting();
        page.dropValues();
        page.count -= page.taken;
        page.taken = 0;
        pages.removeLast();
        Deque<Extent> joined = new ArrayDeque<>(1);
        while (!pages.isEmpty() && mayJoin(pages.getLast(), page)) {
            Page earlier = pages.removeLast();
            joined.push(requireNonNull(earlier.extent));
            page.count += earlier.count;
            page.bytes += earlier.bytes;
            page.largestBytes =
                    earlier.largestBytes == 0
                            ? 0
                            : Math.max(page.largestBytes, earlier.largestBytes);
            page.earliestStamp = Math.min(page.earliestStamp, earlier.earliestStamp);
        }
        pages.add(page);
        page.extent =
                store.files()
                        .append(
                                out -> {
                                    for (Extent extent : joined) {
                                        out.write(extent.read(0, extent.length()));
                                    }
                                    Nullables.writeAll(values, serializer, out);
                                });
        joined.forEach(store.files()::free);
    }

    /** Within one file, so that what {@link #peek} has returned stays readable. */
    private boolean mayJoin(Page earlier, Page later) {
        return earlier.extent != null
                && earlier.values == null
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

    /** Adds a page that stays serialized, and so costs the garbage collector nothing. */
    public void addSerialized(SerializedRecords records) throws IOException {
        seal();
        Page page = new Page();
        page.count = records.count();
        page.bytes = records.bytes().length;
        page.earliestStamp = records.earliestStamp();
        if (store.reserve(EMPTY_PAGE_BYTES + page.bytes)) {
            page.reserved = EMPTY_PAGE_BYTES + page.bytes;
            page.serialized = records.bytes();
        } else {
            page.extent = store.files().append(out -> out.write(records.bytes()));
        }
        pages.add(page);
        earliestStamp = Math.min(earliestStamp, page.earliestStamp);
        bytes += page.bytes;
        size += page.count;
    }

    /** Reads an extent into a page of its own. */
    Page load(Extent extent, int count) {
        try {
            return load(store.read(extent, serializer), count);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Page load(RecordIterator<T> in, int count) {
        Page loaded = new Page();
        loaded.values = new Object[count];
        while (loaded.count < count) {
            loaded.add(in.next(), in.stamp());
        }
        return loaded;
    }

    /** Removes the first records. They can be read until {@link #forgetTaken}. */
    public Records<T> take(long count) {
        size -= count;
        earliestTaken = true;
        Page first = pages.peek();
        if (first != null && count > 0 && count <= first.count - first.taken) {

            return takeFrom(first, (int) count);
        }
        List<Records<T>> parts = new ArrayList<>();
        for (long left = count; left > 0; left -= parts.get(parts.size() - 1).size()) {
            Page page = pages.element();
            parts.add(takeFrom(page, (int) Math.min(left, page.count - page.taken)));
        }
        return Records.concat(parts);
    }

    private Records<T> takeFrom(Page page, int count) {
        if (page.values == null && count < page.count) {
            Page loaded =
                    page.serialized == null
                            ? load(requireNonNull(page.extent), page.count)
                            : load(new PageView<>(this, page).iterator(), page.count);
            page.values = loaded.values;
            page.stamps = loaded.stamps;
        }
        Records<T> part =
                count == page.count
                        ? new PageView<>(this, page)
                        : page.slice(page.taken, page.taken + count);
        page.taken += count;
        if (page.taken == page.count) {
            spent.add(pages.remove());
            bytes -= page.bytes;
            if (open == page) {
                leaveOpenPage(page);
            }
            // The view keeps what it needs, and a batch may take many pages.
            page.dropValues();
        }
        return part;
    }

    /** Returns all records without removing them. */
    public Records<T> peek() {
        return Records.concat(pages());
    }

    /** As {@link #peek}, a page at a time. */
    public List<Records<T>> pages() {
        return pages.stream()
                .<Records<T>>map(
                        page ->
                                page == open || page.taken > 0
                                        ? page.slice(page.taken, page.count)
                                        : new PageView<>(this, page))
                .toList();
    }

    /** Frees the memory and the disk of the records that were taken. */
    public void forgetTaken() {
        for (Page page : spent) {
            if (page.extent != null) {
                store.files().free(page.extent);
            }
            if (page.reserved > 0) {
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
