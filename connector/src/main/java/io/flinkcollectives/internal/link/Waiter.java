package io.flinkcollectives.internal.link;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.control.HubClient;
import io.flinkcollectives.spi.WaitListener;
import java.io.IOException;
import java.nio.channels.Selector;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * How one lane's thread waits: it spins briefly, yields, then sleeps. Pure spinning starves Flink's
 * other threads, and sleeping at once costs more than a small message.
 */
public final class Waiter {
    private static final long YIELD_NANOS = 300_000;
    private static final long LONE_YIELD_NANOS = 2_000;
    private static final long STALL_NANOS = 50_000_000;
    private static final long SLEEP_MILLIS = 50;

    /** What a thread waits for. */
    public interface Wait {
        CallId call();

        /** Returns the ranks, in the whole group, that have yet to act. */
        List<Integer> awaited();

        /** Tells whether the wait ends by itself, as dialling does. */
        default boolean isBounded() {
            return false;
        }

        /** Returns the selector to sleep in, set up for this wait, or null to park. */
        default @Nullable Selector selector() throws IOException {
            return null;
        }
    }

    private final HubClient hub;
    private final WaitListener listener;
    private volatile @Nullable Object sleeper;
    private volatile Control.@Nullable Stall stall;

    /** Whether another thread ran during the last yield. Spinning would hold that one up. */
    private boolean coreIsWanted;

    private boolean waiting;
    private long sinceNanos;
    private long waitedNanos;

    public Waiter(HubClient hub, WaitListener listener) {
        this.listener = listener;
        this.hub = hub;
    }

    /**
     * Pauses once. The caller looks at its condition between pauses, and calls {@link #resume} when
     * it holds.
     *
     * @param pauses minus the spins that the caller wants first, and then what the last pause
     *     returned
     */
    @SuppressWarnings("ThreadPriorityCheck")
    public int pause(int pauses, Wait wait) throws IOException {
        if (pauses < 0) {
            Thread.onSpinWait();
            return coreIsWanted ? 0 : pauses + 1;
        }
        hub.check();
        if (Thread.currentThread().isInterrupted()) {
            throw new CollectiveException(
                    "Interrupted in " + wait.call(), new InterruptedException());
        }
        long now = System.nanoTime();
        if (pauses == 0) {
            sinceNanos = now;
            waiting = true;
            listener.onWaiting(true);
        }
        if (now - sinceNanos < YIELD_NANOS) {
            Thread.yield();
            coreIsWanted = System.nanoTime() - now > LONE_YIELD_NANOS;
            return 1;
        }
        Selector selector = wait.selector();
        if (sleeper == null) {
            // The caller looks once more after this write, so no wake-up is lost.
            sleeper = selector == null ? Thread.currentThread() : selector;
            return 1;
        }
        if (now - sinceNanos >= STALL_NANOS && !wait.isBounded()) {
            publishStall(wait);
        }
        if (selector == null) {
            LockSupport.parkNanos(this, SLEEP_MILLIS * 1_000_000);
        } else {
            selector.select(key -> {}, SLEEP_MILLIS);
        }
        return 1;
    }

    private void publishStall(Wait wait) {
        Control.Stall before = stall;
        stall =
                new Control.Stall(
                        wait.call(),
                        before == null ? ThreadLocalRandom.current().nextLong() : before.id(),
                        before == null ? 0 : before.checks() + 1,
                        wait.awaited().stream().limit(Control.Stall.MAX_AWAITED).toList());
        if (before == null) {
            hub.send(new Control.Stalled());
        }
    }

    /** Ends the wait, if there is one. */
    public void resume() {
        if (waiting) {
            waiting = false;
            listener.onWaiting(false);
            waitedNanos += System.nanoTime() - sinceNanos;
            if (sleeper != null) {
                stall = null;
                sleeper = null;
            }
        }
    }

    /** Wakes the thread if it sleeps. Call it after a volatile write of what it waits for. */
    public void wake() {
        Object asleep = sleeper;
        if (asleep instanceof Thread thread) {
            LockSupport.unpark(thread);
        } else if (asleep != null) {
            ((Selector) asleep).wakeup();
        }
    }

    public Control.@Nullable Stall stall() {
        return stall;
    }

    public long waitedNanos() {
        return waitedNanos;
    }
}
