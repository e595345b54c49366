package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.lang.reflect.Array;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors that are summed together. A lone tensor at full precision is not copied. */
final class Bucket<A> {
    private final Precision<A> precision;
    private final int[] members;
    private final long[] errorStarts;
    private final @Nullable A fused;
    private final @Nullable Bfloat16Sum rounded;

    Bucket(
            Precision<A> precision,
            int[] members,
            long[] errorStarts,
            int length,
            @Nullable Bfloat16Sum rounded) {
        this.precision = precision;
        this.members = members;
        this.errorStarts = errorStarts;
        this.fused = rounded != null || members.length == 1 ? null : precision.newArray(length);
        this.rounded = rounded;
    }

    int[] members() {
        return members;
    }

    /** Takes in {@code factor} times this rank's tensors. With 0 they count as zeros, NaN too. */
    void pack(List<A> tensors, double factor, @Nullable A errors) {
        int at = 0;
        for (int member : members) {
            A tensor = tensors.get(member);
            int count = Array.getLength(tensor);
            if (factor == 0) {
                precision.zero(tensor, 0, count);
            }
            if (rounded != null) {
                precision.compress(
                        tensor,
                        factor,
                        requireNonNull(errors),
                        (int) errorStarts[member],
                        rounded.values,
                        at);
            } else if (factor != 1) {
                precision.scale(tensor, factor, fused == null ? tensor : fused, at);
            } else if (fused != null) {
                System.arraycopy(tensor, 0, fused, at, count);
            }
            at += count;
        }
    }

    /** Sends what was packed. Returns null if it has waited for that. */
    @Nullable Request start(Communicator communicator, List<A> tensors, boolean wait) {
        return rounded != null
                ? rounded.start(communicator, wait)
                : sum(
                        communicator,
                        Buffer.ofArray(fused == null ? tensors.get(members[0]) : fused),
                        wait);
    }

    /** A call that would be awaited at once is faster on the caller's own thread. */
    static <W> @Nullable Request sum(Communicator communicator, Buffer<W> buffer, boolean wait) {
        if (!wait) {
            return communicator.allReduceAsync(buffer, buffer, Ops.sum());
        }
        communicator.allReduce(buffer, buffer, Ops.sum());
        return null;
    }

    /** Puts the sum into the tensors, once what {@link #start} began has ended. */
    void finish(Communicator communicator, List<A> tensors) {
        if (rounded != null) {
            rounded.finish(communicator);
        }
        int at = 0;
        for (int member : members) {
            A tensor = tensors.get(member);
            int count = Array.getLength(tensor);
            if (rounded != null) {
                precision.expand(rounded.values, at, tensor);
            } else if (fused != null) {
                System.arraycopy(fused, at, tensor, 0, count);
            }
            at += count;
        }
    }
}
