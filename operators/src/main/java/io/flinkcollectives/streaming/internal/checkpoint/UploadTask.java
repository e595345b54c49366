package io.flinkcollectives.streaming.internal.checkpoint;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.StateUtil;
import org.apache.flink.util.IOUtils;

/**
 * An upload as Flink runs and cancels it. Its thread is never interrupted, as that would close the
 * spill file which it reads, for the operator too.
 */
final class UploadTask<H extends StateObject> extends FutureTask<SnapshotResult<H>> {
    private final Upload upload;
    private final Runnable release;
    private final AtomicBoolean claimed = new AtomicBoolean();

    /** Makes a task that calls {@code release} once, when the snapshot is no longer read. */
    UploadTask(Upload upload, Callable<H> write, Runnable release) {
        super(() -> SnapshotResult.of(write.call()));
        this.upload = upload;
        this.release = release;
    }

    @Override
    public void run() {
        if (claimed.compareAndSet(false, true)) {
            super.run();
            release.run();
        }
    }

    @Override
    protected void set(SnapshotResult<H> result) {
        super.set(result);
        if (isCancelled()) {
            StateUtil.discardStateObjectQuietly(result);
        }
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
        return super.cancel(false);
    }

    @Override
    protected void done() {
        IOUtils.closeQuietly(upload);
        if (claimed.compareAndSet(false, true)) {
            release.run();
        }
    }
}
