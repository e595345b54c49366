package io.flinkcollectives;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Runs ranks as threads, with no cluster.
 *
 * <pre>{@code
 * List<Integer> sums = LocalGroup.call(3, world -> world.allReduce(world.rank(), Ops.sum()));
 * }</pre>
 *
 * <p>If a rank throws, every rank fails, and the first cause is thrown from here.
 */
public final class LocalGroup {
    private LocalGroup() {}

    public static void run(int size, ThrowingConsumer<Communicator, Exception> body)
            throws Exception {
        run(size, new Configuration(), body);
    }

    /** Runs with {@link CollectiveOptions}. */
    public static void run(
            int size, ReadableConfig options, ThrowingConsumer<Communicator, Exception> body)
            throws Exception {
        call(
                size,
                options,
                world -> {
                    body.accept(world);
                    return true;
                });
    }

    /** Returns what each rank returned, in rank order. */
    public static <R> List<R> call(int size, FunctionWithException<Communicator, R, Exception> body)
            throws Exception {
        return call(size, new Configuration(), body);
    }

    /** Calls with {@link CollectiveOptions}. */
    public static <R> List<R> call(
            int size,
            ReadableConfig options,
            FunctionWithException<Communicator, R, Exception> body)
            throws Exception {
        checkArgument(size > 0, "The size must be positive, but is %s", size);
        return ThreadGroupRunner.call(new int[size], options, body::apply);
    }
}
