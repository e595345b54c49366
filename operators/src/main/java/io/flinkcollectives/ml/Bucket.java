package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.lang.reflect.Array;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors that are summed together. A lone tensor is not copied. */
final class Bucket<A> {
    private final Precision<A> precision;
    private final int[] members;
    private final @Nullable A fused;
    private final @Nullable Bfloat16Sum<A> rounded;

    Bucket(Precision<A> precision, int[] members, int length, @Nullable Bfloat16Sum<A> rounded) {
        this.precision = precision;
        this.members = members;
        this.fused = members.length == 1 ? null : precision.newArray(length);
        this.rounded = rounded;
    }

    int[] members() {
        return members;
    }

    /** Takes in {@code factor} times this rank's tensors. With 0 they count as zeros, NaN too. */
    void pack(List<A> tensors, double factor) {
        int at = 0;
        for (int member : members) {
            A tensor = tensors.get(member);
            int count = Array.getLength(tensor);
            if (factor == 0) {
                precision.zero(tensor, 0, count);
            }
            if (factor != 1) {
                precision.scale(tensor, factor, fused == null ? tensor : fused, at);
            } else if (fused != null) {
                System.arraycopy(tensor, 0, fused, at, count);
            }
            at += count;
        }
    }

    /** Sums what was packed. Returns what to await, which is nothing if it has waited. */
    List<Request> start(
            Communicator communicator,
            @Nullable JvmTiers tiers,
            List<A> tensors,
            @Nullable A errors,
            boolean wait) {
        A values = fused == null ? tensors.get(members[0]) : fused;
        if (rounded == null) {
            return sum(communicator, Buffer.ofArray(values), wait);
        }
        if (!wait) {
            return rounded.start(requireNonNull(tiers), values, requireNonNull(errors));
        }
        rounded.run(requireNonNull(tiers), values, requireNonNull(errors));
        return List.of();
    }

    /** A call that would be awaited at once is faster on the caller's own thread. */
    static <W> List<Request> sum(Communicator communicator, Buffer<W> buffer, boolean wait) {
        if (!wait) {
            return List.of(communicator.allReduceAsync(buffer, buffer, Ops.sum()));
        }
        communicator.allReduce(buffer, buffer, Ops.sum());
        return List.of();
    }

    /** Puts the sum into the tensors, once what {@link #start} began has ended. */
    void unpack(List<A> tensors) {
        if (fused != null) {
            int at = 0;
            for (int member : members) {
                A tensor = tensors.get(member);
                int count = Array.getLength(tensor);
                System.arraycopy(fused, at, tensor, 0, count);
                at += count;
            }
        }
    }
}
