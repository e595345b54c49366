package io.flinkcollectives.it.support;

import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.DynamicTest;

/** Runs seeded jobs a few at once, since each mostly waits. */
public final class SeedRuns {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    private SeedRuns() {}

    /** Returns the seeds from the property {@code name.from} up to {@code name.to}. */
    public static IntStream range(String name, int count) {
        return IntStream.range(
                Integer.getInteger(name + ".from", 0), Integer.getInteger(name + ".to", count));
    }

    /** Returns a test for each seed. Seeds that are equal modulo {@code lanes} never overlap. */
    public static Stream<DynamicTest> sideBySide(
            IntStream seeds, int lanes, ThrowingConsumer<Integer, Exception> job) {
        List<ExecutorService> threads =
                Stream.generate(Executors::newSingleThreadExecutor).limit(lanes).toList();
        List<DynamicTest> started =
                seeds.mapToObj(seed -> start(seed, threads.get(seed % lanes), job)).toList();
        return started.stream().onClose(() -> threads.forEach(ExecutorService::shutdownNow));
    }

    private static DynamicTest start(
            int seed, ExecutorService thread, ThrowingConsumer<Integer, Exception> job) {
        String name = "seed " + seed;
        Future<?> outcome =
                thread.submit(
                        () -> assertTimeoutPreemptively(TIMEOUT, () -> job.accept(seed), name));
        return DynamicTest.dynamicTest(name, outcome::get);
    }
}
