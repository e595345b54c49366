package io.flinkcollectives.internal.context;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.control.HubClient;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.link.Mesh;
import io.flinkcollectives.internal.link.OutOfStepException;
import io.flinkcollectives.internal.link.ScheduleRunner;
import io.flinkcollectives.internal.link.Waiter;
import io.flinkcollectives.internal.memory.PeerFailedException;
import io.flinkcollectives.internal.net.Uninterruptibly;
import io.flinkcollectives.spi.WaitListener;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls one after another: on the caller's thread, or on a thread of its own while any async
 * call is unfinished. It owns all that a running call needs.
 */
final class Lane {
    private static final int REMEMBERED_CALLS = 16;
    private static final int MEMORY_SPINS = 200;
    private static final int LINK_SPINS = 2;

    record Activity(
            boolean holdsCaller,
            boolean moving,
            Control.@Nullable Stall stall,
            List<CallId> recentCalls) {}

    final Waiter waiter;
    final ScheduleRunner runner;
    final int memorySpins;
    long nanosInCalls;
    long bytesShared;

    private final HubClient hub;
    private final WaitListener listener;

    private final boolean timed;
    private final IdentityHashMap<Primitive<?>, Tiles<?>> tiles = new IdentityHashMap<>();
    private final @Nullable CallId[] recent = new CallId[REMEMBERED_CALLS];
    private final AtomicInteger unfinished = new AtomicInteger();
    private final ThreadPoolExecutor background;
    private volatile @Nullable Future<?> awaited;
    private long calls;

    Lane(HubClient hub, Mesh mesh, int number, boolean timed, WaitListener listener) {
        // With more ranks than cores, spinning would hold up a peer.
        boolean crowded = mesh.isCrowded();
        this.listener = listener;
        this.hub = hub;
        this.memorySpins = crowded ? 0 : MEMORY_SPINS;
        this.timed = timed;
        this.waiter = new Waiter(hub, listener);
        this.runner = new ScheduleRunner(mesh, number, waiter, crowded ? 0 : LINK_SPINS);
        this.background =
                new ThreadPoolExecutor(
                        0,
                        1,
                        10,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        new ExecutorThreadFactory("collectives-async"));
        hub.onVerdict(verdict -> waiter.wake());
    }

    void run(CallId id, ThrowingRunnable<IOException> work) {
        if (unfinished.get() > 0) {
            await(submit(id, work));
        } else {
            execute(id, work);
        }
    }

    RunnableFuture<?> submit(@Nullable CallId id, ThrowingRunnable<IOException> work) {
        hub.check();
        unfinished.incrementAndGet();
        RunnableFuture<?> call =
                new FutureTask<>(
                        () -> {
                            try {
                                execute(id, work);
                                return true;
                            } finally {
                                unfinished.decrementAndGet();
                            }
                        });
        background.execute(call);
        return call;
    }

    /** Waits for a call even if interrupted, as it may be writing to the caller's buffers. */
    void await(RunnableFuture<?> call) {
        awaited = call;
        boolean waits = false;
        try {
            if (unfinished.get() == 1) {
                // It is next in line, so if the lane's thread has not begun it, this one does.
                call.run();
            }
            waits = !call.isDone();
            if (waits) {
                listener.onWaiting(true);
            }
            call.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            hub.fail(e);
            Uninterruptibly.await(() -> awaitEnd(call));
            throw new CollectiveException("Interrupted while awaiting a request", e);
        } catch (ExecutionException e) {
            ExceptionUtils.rethrow(e.getCause());
        } finally {
            awaited = null;
            if (waits) {
                listener.onWaiting(false);
            }
        }
    }

    private static boolean awaitEnd(Future<?> call) throws InterruptedException {
        try {
            call.get();
            return true;
        } catch (ExecutionException e) {
            return false;
        }
    }

    private void execute(@Nullable CallId id, ThrowingRunnable<IOException> work) {
        hub.check();
        if (id != null) {
            recent[(int) (calls++ % REMEMBERED_CALLS)] = id;
        }
        long start = timed ? System.nanoTime() : 0;
        try {
            work.run();
        } catch (PeerFailedException e) {
            throw hub.peerFailure();
        } catch (OutOfStepException e) {
            CollectiveException unmatched = hub.unmatchedCalls();
            unmatched.addSuppressed(e);
            throw unmatched;
        } catch (IOException e) {
            // A link also breaks when its peer fails, and then that is the cause to report.
            CollectiveException broken = new CollectiveException(String.valueOf(e.getMessage()), e);
            throw hub.fail(broken) ? broken : hub.peerFailure();
        } catch (RuntimeException | Error e) {
            hub.fail(e);
            throw e;
        }
        if (timed) {
            nanosInCalls += System.nanoTime() - start;
        }
    }

    @SuppressWarnings("unchecked")
    <A> Tiles<A> tiles(Primitive<A> type) {
        return (Tiles<A>) tiles.computeIfAbsent(type, Tiles::new);
    }

    /** Called on the node's thread. The recent calls are read without a lock, as a hint. */
    Activity activity() {
        Control.Stall stall = waiter.stall();
        boolean async = unfinished.get() > 0;
        Future<?> call = awaited;
        long first = calls;
        List<CallId> last =
                LongStream.range(first, first + REMEMBERED_CALLS)
                        .mapToObj(i -> recent[(int) (i % REMEMBERED_CALLS)])
                        .filter(Objects::nonNull)
                        .toList();
        return new Activity(
                async ? call != null && !call.isDone() : stall != null,
                async && stall == null,
                stall,
                last);
    }

    /** Waits for the lane's thread, whose calls end promptly once the rank has left its group. */
    void close() {
        background.shutdown();
        Uninterruptibly.await(() -> background.awaitTermination(1, TimeUnit.MINUTES));
        runner.close();
    }
}
