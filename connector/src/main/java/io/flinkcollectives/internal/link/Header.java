package io.flinkcollectives.internal.link;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The start of every message on a link. All is little-endian. The attempt is not repeated here, as
 * the connection proved it.
 *
 * <pre>
 * communicator (8), call number (8), signature (20), elements (8), counts (4), each count (8)
 * </pre>
 *
 * <p>A message lists its blocks' counts if only its two ends know them, and its values' sizes.
 */
public final class Header {
    /** Without the counts. */
    public static final int BYTES = 48;

    private Header() {}

    public static void write(ByteBuffer to, CallId call, long length, int counts) {
        to.putLong(call.communicator()).putLong(call.number());
        call.signature().write(to);
        to.putLong(length).putInt(counts);
    }

    /**
     * Reads a header up to its counts, and throws unless it is the one that this rank would have
     * written. A wrong length is left to the counts, if there are any, which show the block.
     */
    public static void expect(
            ByteBuffer from, CallId call, long length, int counts, int sender, int receiver)
            throws IOException {
        CallId theirs =
                new CallId(from.getLong(), from.getLong(), call.round(), Signature.read(from));
        long theirLength = from.getLong();
        int theirCounts = from.getInt();
        if (!call.matches(theirs)) {
            String message = CallId.disagreement(receiver, call, sender, theirs);
            throw call.isSameCall(theirs)
                    ? new CollectiveException(message)
                    : new OutOfStepException(message);
        }
        if (theirCounts != counts || (counts == 0 && theirLength != length)) {
            throw new CollectiveException(
                    call.lengthsDiffer(sender, theirLength, receiver, length));
        }
    }
}
