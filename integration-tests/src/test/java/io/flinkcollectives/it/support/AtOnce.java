package io.flinkcollectives.it.support;

import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.DynamicTest;

/** Runs several cases of a test at a time, for jobs that mostly wait. */
public final class AtOnce {
    public static final int CASES = 6;

    private AtOnce() {}

    public static <C> Stream<DynamicTest> test(List<C> cases, ThrowingConsumer<C, Exception> test) {
        ExecutorService threads = Executors.newFixedThreadPool(CASES);
        List<DynamicTest> tests = cases.stream().map(each -> start(each, test, threads)).toList();
        return tests.stream().onClose(threads::shutdownNow);
    }

    private static <C> DynamicTest start(
            C each, ThrowingConsumer<C, Exception> test, ExecutorService threads) {
        Future<?> run =
                threads.submit(
                        () -> {
                            test.accept(each);
                            return null;
                        });
        return DynamicTest.dynamicTest(
                each.toString(),
                () -> {
                    try {
                        run.get(120, TimeUnit.SECONDS);
                    } catch (Exception e) {
                        run.cancel(true);
                        throw new AssertionError(each.toString(), e);
                    }
                });
    }
}
