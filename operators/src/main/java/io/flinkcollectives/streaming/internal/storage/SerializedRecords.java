package io.flinkcollectives.streaming.internal.storage;

/**
 * Records as {@link Nullables} writes them, which a log can keep as they are.
 *
 * @param earliestStamp {@link Long#MAX_VALUE} if none has a timestamp
 * @param latestStamp {@link RecordIterator#NO_STAMP} if none has one
 */
@SuppressWarnings("ArrayRecordComponent")
public record SerializedRecords(byte[] bytes, int count, long earliestStamp, long latestStamp) {
    /** Tells whether these are enough for a page of their own. */
    public boolean fillAPage() {
        return bytes.length >= RecordLog.SMALL_PAGE_BYTES;
    }
}
