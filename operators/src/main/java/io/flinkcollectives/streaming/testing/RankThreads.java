package io.flinkcollectives.streaming.testing;

import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.spi.GroupCommunicator;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.ThrowingConsumer;

/** A group of threads that lives across rounds, as a function may keep a communicator it split. */
final class RankThreads<R extends AutoCloseable> {
    /** An empty task tells a rank to end. */
    private final List<BlockingQueue<Optional<ThrowingConsumer<R, Exception>>>> tasks;

    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final Thread runner;

    RankThreads(
            int size,
            ReadableConfig options,
            FunctionWithException<GroupCommunicator, R, Exception> newRank) {
        this.tasks = new ArrayList<>();
        while (tasks.size() < size) {
            tasks.add(new LinkedBlockingQueue<>());
        }
        this.runner = new Thread(() -> runGroup(options, newRank), "collectives-harness");
        runner.setDaemon(true);
        runner.start();
    }

    private void runGroup(
            ReadableConfig options,
            FunctionWithException<GroupCommunicator, R, Exception> newRank) {
        try {
            LocalGroup.call(
                    tasks.size(),
                    options,
                    world -> serve(world.rank(), newRank.apply((GroupCommunicator) world)));
            ended.complete(true);
        } catch (Throwable failure) {
            ended.completeExceptionally(failure);
        }
    }

    private boolean serve(int index, R rank) throws Exception {
        try (rank) {
            BlockingQueue<Optional<ThrowingConsumer<R, Exception>>> queue = tasks.get(index);
            for (var task = queue.take(); task.isPresent(); task = queue.take()) {
                task.get().accept(rank);
            }
        }
        return true;
    }

    /**
     * Returns each rank's result. If any rank throws, the group ends and the first cause is thrown.
     */
    <V> List<V> onEach(FunctionWithException<R, V, Exception> work) throws Exception {
        List<CompletableFuture<V>> results = new ArrayList<>();
        for (BlockingQueue<Optional<ThrowingConsumer<R, Exception>>> queue : tasks) {
            CompletableFuture<V> result = new CompletableFuture<>();
            results.add(result);
            queue.add(
                    Optional.of(
                            rank -> {
                                try {
                                    result.complete(work.apply(rank));
                                } catch (Exception | Error failure) {
                                    stop();
                                    throw failure;
                                }
                            }));
        }
        await(
                CompletableFuture.anyOf(
                        ended,
                        CompletableFuture.allOf(results.toArray(CompletableFuture<?>[]::new))));
        List<V> values = new ArrayList<>();
        results.forEach(result -> values.add(result.join()));
        return values;
    }

    boolean hasEnded() {
        return ended.isDone();
    }

    /** Ends the ranks, and throws what closing them threw. */
    void close() throws Exception {
        if (!hasEnded()) {
            stop();
            await(ended);
        }
    }

    private void stop() {
        tasks.forEach(queue -> queue.add(Optional.empty()));
    }

    private void await(Future<?> future) throws Exception {
        try {
            future.get();
        } catch (ExecutionException e) {
            ExceptionUtils.rethrowException(e.getCause());
        } catch (InterruptedException e) {
            runner.interrupt();
            throw e;
        }
    }
}
