package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.jspecify.annotations.Nullable;

/** All the records of a page that no longer grows. It outlives the page's hold on them. */
final class PageView<T> implements Records<T> {
    private final RecordLog<T> log;
    private final Page page;
    private final int count;
    private @Nullable PageRange<T> onHeap;
    private byte @Nullable [] serialized;
    private @Nullable Extent extent;

    PageView(RecordLog<T> log, Page page) {
        this.log = log;
        this.page = page;
        this.count = page.count;
        this.onHeap = page.values == null ? null : page.slice(0, count);
        this.serialized = page.serialized;
        this.extent = page.extent;
    }

    @Override
    public long size() {
        return count;
    }

    @Override
    public long largestBytes() {
        return page.largestBytes;
    }

    @Override
    public RecordIterator<T> iterator() {
        if (serialized != null) {
            return new RecordReader<>(log.serializer(), new DataInputDeserializer(serialized));
        }
        return onHeap != null
                ? onHeap.iterator()
                : log.load(requireNonNull(extent), count).<T>slice(0, count).iterator();
    }

    @Override
    public void addTo(List<? super T> list) {
        if (onHeap != null) {
            onHeap.addTo(list);
        } else {
            Records.super.addTo(list);
        }
    }

    @Override
    public void leaveHeap() throws IOException {
        if ((onHeap != null || serialized != null) && page.bytes >= RecordLog.SMALL_PAGE_BYTES) {
            extent();
            onHeap = null;
            serialized = null;
            page.dropValues();
            log.store().unreserve(page.reserved);
            page.reserved = 0;
        }
    }

    @Override
    public void writeTo(FrozenBytes out, TypeSerializer<T> serializer) throws IOException {
        if (extent == null && page.bytes < RecordLog.SMALL_PAGE_BYTES) {
            Records.super.writeTo(out, serializer);
        } else {
            out.addPage(extent());
        }
    }

    private Extent extent() throws IOException {
        if (extent == null) {
            if (page.extent == null) {
                byte[] bytes = serialized;
                page.extent =
                        log.store()
                                .files()
                                .append(
                                        bytes != null
                                                ? out -> out.write(bytes)
                                                : out ->
                                                        Nullables.writeAll(
                                                                this, log.serializer(), out));
            }
            extent = page.extent;
        }
        return extent;
    }
}
