package io.flinkcollectives.internal.link;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The start of every message on a link, before its elements. All is little-endian. The attempt is
 * not repeated here, as the connection proved it.
 *
 * <pre>
 * communicator (8), call number (8), signature (20), elements (4), shape (4), padding (4)
 * </pre>
 */
public final class Header {
    public static final int BYTES = 48;

    private Header() {}

    public static void write(ByteBuffer to, CallId call, int length, int shape) {
        to.putLong(call.communicator()).putLong(call.number());
        call.signature().write(to);
        to.putInt(length).putInt(shape).putInt(0);
    }

    /** Reads a header, and throws unless it is the one that this rank would have written. */
    public static void expect(
            ByteBuffer from, CallId call, int length, int shape, int sender, int receiver)
            throws IOException {
        CallId theirs =
                new CallId(from.getLong(), from.getLong(), call.round(), Signature.read(from));
        int theirLength = from.getInt();
        int theirShape = from.getInt();
        from.getInt();
        if (!call.matches(theirs)) {
            String message = CallId.disagreement(receiver, call, sender, theirs);
            throw call.isSameCall(theirs)
                    ? new CollectiveException(message)
                    : new OutOfStepException(message);
        }
        if (theirLength != length || theirShape != shape) {
            throw new CollectiveException(
                    call.lengthsDiffer(sender, theirLength, receiver, length));
        }
    }
}
