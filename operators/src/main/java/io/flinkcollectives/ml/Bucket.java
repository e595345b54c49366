package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors that are summed together. At full precision, a lone tensor is not copied. */
final class Bucket<A> {
    private final Precision<A> precision;
    private final int[] members;
    private final int length;
    private @Nullable A fused;

    Bucket(Precision<A> precision, int[] members, int length) {
        this.precision = precision;
        this.members = members;
        this.length = length;
    }

    int[] members() {
        return members;
    }

    /** Returns the tensors' values as one buffer. */
    Buffer<A> pack(List<Buffer<A>> tensors) {
        if (members.length == 1) {
            return tensors.get(members[0]);
        }
        if (fused == null) {
            fused = precision.newArray(length);
        }
        int at = 0;
        for (int member : members) {
            Buffer<A> tensor = tensors.get(member);
            TensorAccess.copy(tensor, fused, at);
            at += tensor.length();
        }
        return Buffer.ofArray(fused);
    }

    /** Puts back into the tensors what {@link #pack} has copied, if anything. */
    void unpack(List<Buffer<A>> tensors) {
        if (fused != null) {
            int at = 0;
            for (int member : members) {
                Buffer<A> tensor = tensors.get(member);
                TensorAccess.copy(fused, at, tensor);
                at += tensor.length();
            }
        }
    }

    /** A call that would be awaited at once is faster on the caller's own thread. */
    static <W> List<Request> sum(Communicator communicator, Buffer<W> buffer, boolean wait) {
        if (!wait) {
            return List.of(communicator.allReduceAsync(buffer, buffer, Ops.sum()));
        }
        communicator.allReduce(buffer, buffer, Ops.sum());
        return List.of();
    }
}
