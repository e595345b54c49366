package io.flinkcollectives.internal.context;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Cargo;
import io.flinkcollectives.internal.schedule.Facts;
import java.io.IOException;
import java.util.function.IntFunction;

/**
 * What a rank does in a call between nodes, while the other ranks of its node wait.
 *
 * @param <O> what each rank shows the others
 */
@FunctionalInterface
public interface Meeting<O> {
    /** Runs this rank's schedule. Every meeting does that once. */
    @FunctionalInterface
    interface Crossing {
        void run(Cargo cargo) throws IOException;
    }

    /** Takes the offers of the node's ranks, by index. */
    void run(CallId id, Facts facts, IntFunction<O> offers, Crossing crossing) throws IOException;
}
