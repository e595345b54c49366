package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;

/**
 * Each call starts from a freshly written send buffer and a barrier, neither of them timed. The
 * figure is the slowest rank's median, after a warm-up.
 */
public final class Stopwatch {
    private static final int MAX_CALLS = 20_000;
    private static final int MIN_CALLS = 7;
    private static final long NANOS_PER_CELL = Long.getLong("cellMillis", 500) * 1_000_000;

    private static final long MAX_WARM_UP_NANOS = 6_000_000_000L;

    private static final long WINDOW_NANOS = 600_000;

    private Stopwatch() {}

    static Configuration link(String link) {
        return new Configuration()
                .set(
                        CollectiveOptions.LINK,
                        link.equals("tcp")
                                ? CollectiveOptions.LinkMode.TCP
                                : CollectiveOptions.LinkMode.AUTO);
    }

    static double micros(Communicator world, Runnable refill, Runnable call) {
        warmUp(world, refill, call, MAX_WARM_UP_NANOS);
        return world.allReduce(median(world, refill, call), Ops.max());
    }

    /**
     * The JIT compilers share the cores with the ranks, so this calls until they have little to do.
     */
    public static void warmUp(Communicator world, Runnable refill, Runnable call, long maxNanos) {
        long begin = System.nanoTime();
        for (boolean cold = true; cold; ) {
            long start = System.nanoTime();
            long before = nanosOutsideJava();
            median(world, refill, call);
            long now = System.nanoTime();
            boolean compiling = nanosOutsideJava() - before > (now - start) / (3L * world.size());
            cold = world.allReduce(compiling && now - begin < maxNanos ? 1 : 0, Ops.max()) > 0;
        }
    }

    /** Returns the JVM's own processor time. Its compile time would miss an unfinished compile. */
    private static long nanosOutsideJava() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos()
                - Arrays.stream(threads.getAllThreadIds()).map(threads::getThreadCpuTime).sum();
    }

    /** Times a call and, on the first rank, prints that. */
    static void report(
            Communicator world,
            String group,
            String cell,
            String contender,
            Runnable refill,
            Runnable call) {
        double micros = micros(world, refill, call);
        if (world.rank() == 0) {
            new Timing(group, cell, contender, micros).print();
        }
    }

    private static double median(Communicator world, Runnable refill, Runnable call) {
        return median(world, refill, call, MIN_CALLS, NANOS_PER_CELL);
    }

    /**
     * Starts all ranks at agreed moments of the machine's clock, and returns the median
     * microseconds until the last one returns. With more ranks than cores, they leave a barrier
     * further apart than a short call takes.
     */
    public static double fromCommonStart(
            Communicator world, Runnable refill, Runnable call, long cellNanos) {
        long[] nanos = new long[(int) (cellNanos / WINDOW_NANOS)];
        long start = world.allReduce(System.nanoTime(), Ops.max()) + 2 * WINDOW_NANOS;
        for (int i = 0; i < nanos.length; i++, start += WINDOW_NANOS) {
            refill.run();
            yieldUntil(start);
            call.run();
            nanos[i] = System.nanoTime() - start;
        }
        yieldUntil(start);
        world.allReduce(Buffer.of(nanos), Buffer.of(nanos), Ops.max());
        Arrays.sort(nanos);
        return nanos[nanos.length / 2] / 1e3;
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static void yieldUntil(long nanoTime) {
        while (System.nanoTime() - nanoTime < 0) {
            Thread.yield();
        }
    }

    /** Returns this rank's median in microseconds, of at least so many calls and nanoseconds. */
    public static double median(
            Communicator world, Runnable refill, Runnable call, int minCalls, long minNanos) {
        long[] nanos = new long[MAX_CALLS];
        int calls = 0;
        long begin = System.nanoTime();
        for (boolean[] goOn = {true}; goOn[0]; world.broadcast(Buffer.of(goOn), 0)) {
            refill.run();
            world.barrier();
            long start = System.nanoTime();
            call.run();
            nanos[calls++] = System.nanoTime() - start;
            goOn[0] =
                    calls < minCalls || (calls < MAX_CALLS && System.nanoTime() - begin < minNanos);
        }
        Arrays.sort(nanos, 0, calls);
        return nanos[calls / 2] / 1e3;
    }
}
