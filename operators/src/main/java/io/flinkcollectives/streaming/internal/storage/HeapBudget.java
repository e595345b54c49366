package io.flinkcollectives.streaming.internal.storage;

import java.util.concurrent.atomic.AtomicLong;

/**
 * What the operators of a JVM may hold of its heap. A quarter is for what stays, and is counted
 * byte by byte. Another is for what passes through, and is split evenly among its users.
 */
public final class HeapBudget {
    public static final HeapBudget JVM = new HeapBudget(Runtime.getRuntime().maxMemory());

    private final long heapBytes;
    private final AtomicLong used = new AtomicLong();
    private int users;
    private volatile long share;

    public HeapBudget(long heapBytes) {
        this.heapBytes = heapBytes;
        addUsers(0);
    }

    public synchronized void addUsers(int more) {
        users += more;
        share = heapBytes / 4 / Math.max(1, users);
    }

    /** Returns how much one user may have under way: in windows, a batch, a call or a sort. */
    public long share() {
        return share;
    }

    public long used() {
        return used.get();
    }

    /** Full pages spill cheaply, so they leave some room for what is still growing. */
    boolean takeForFullPage(long bytes) {
        return take(bytes, heapBytes / 5);
    }

    boolean takeForGrowth(long bytes) {
        return take(bytes, heapBytes / 4);
    }

    private boolean take(long bytes, long limit) {
        return used.getAndUpdate(now -> now + bytes <= limit ? now + bytes : now) + bytes <= limit;
    }

    void giveBack(long bytes) {
        used.addAndGet(-bytes);
    }
}
