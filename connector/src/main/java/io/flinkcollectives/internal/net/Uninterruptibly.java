package io.flinkcollectives.internal.net;

import org.apache.flink.util.function.SupplierWithException;

/** Short waits during clean-up, which must finish even on a cancelled task's thread. */
public final class Uninterruptibly {
    private Uninterruptibly() {}

    /** Repeats the wait until it is not interrupted, and leaves the thread's flag as it was. */
    public static void await(SupplierWithException<Boolean, InterruptedException> wait) {
        boolean interrupted = false;
        while (true) {
            try {
                wait.get();
                break;
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
