package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.lang.reflect.Array;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors that travel in one all-reduce. A lone tensor at full precision is not copied. */
final class Bucket<A> {
    private final Precision<A> precision;
    private final int[] members;
    private final long[] errorStarts;
    private final @Nullable A fused;
    private final short @Nullable [] wire;

    Bucket(
            Precision<A> precision,
            int[] members,
            long[] errorStarts,
            int length,
            boolean bfloat16) {
        this.precision = precision;
        this.members = members;
        this.errorStarts = errorStarts;
        this.fused = bfloat16 || members.length == 1 ? null : precision.newArray(length);
        this.wire = bfloat16 ? new short[length] : null;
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
            if (wire != null) {
                precision.compress(
                        tensor,
                        factor,
                        requireNonNull(errors),
                        (int) errorStarts[member],
                        wire,
                        at);
            } else if (factor != 1) {
                precision.scale(tensor, factor, fused == null ? tensor : fused, at);
            } else if (fused != null) {
                System.arraycopy(tensor, 0, fused, at, count);
            }
            at += count;
        }
    }

    /** Sums what was packed over all ranks. Returns null if it has waited for that. */
    @Nullable Request reduce(Communicator communicator, List<A> tensors, boolean wait) {
        return wire != null
                ? reduce(communicator, Buffer.of(wire), Bfloat16.SUM, wait)
                : reduce(
                        communicator,
                        Buffer.ofArray(fused == null ? tensors.get(members[0]) : fused),
                        Ops.sum(),
                        wait);
    }

    /** A call that would be awaited at once is faster on the caller's own thread. */
    static <W> @Nullable Request reduce(
            Communicator communicator, Buffer<W> buffer, Op<W> op, boolean wait) {
        if (!wait) {
            return communicator.allReduceAsync(buffer, buffer, op);
        }
        communicator.allReduce(buffer, buffer, op);
        return null;
    }

    void unpack(List<A> tensors) {
        int at = 0;
        for (int member : members) {
            A tensor = tensors.get(member);
            int count = Array.getLength(tensor);
            if (wire != null) {
                precision.expand(wire, at, tensor);
            } else if (fused != null) {
                System.arraycopy(fused, at, tensor, 0, count);
            }
            at += count;
        }
    }
}
