package io.flinkcollectives.streaming.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.StateUtil;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/** Writes one snapshot to the checkpoint storage, on a background thread of Flink's. */
final class Upload implements Closeable {
    /** Flink may never say what has become of a checkpoint. */
    private static final long PATIENCE_SECONDS = 5;

    private final CheckpointStreamFactory storage;
    private final byte[] head;
    private final CloseableRegistry streams = new CloseableRegistry();
    private final CompletableFuture<SharedFiles> written = new CompletableFuture<>();
    private final CompletableFuture<Boolean> completed = new CompletableFuture<>();
    private List<List<FrozenBytes.FrozenPiece>> sections;

    /** The upload before this one, until this one has taken over its files. */
    private volatile @Nullable Upload previous;

    Upload(
            CheckpointStreamFactory storage,
            byte[] head,
            List<List<FrozenBytes.FrozenPiece>> sections,
            @Nullable Upload previous) {
        this.storage = storage;
        this.head = head;
        this.sections = sections;
        this.previous = previous;
    }

    /** Writes a partition that stands alone. */
    StreamStateHandle writeWhole() throws IOException {
        written.complete(SharedFiles.NONE);
        return write(
                CheckpointedStateScope.EXCLUSIVE,
                out -> BlockStream.write(out, head, sections, Map.of()));
    }

    /** Writes the new pages to a shared file, and a partition that refers to all. */
    KeyedStateHandle writeIncremental(long checkpointId, List<Extent> pages, StateHandles handles)
            throws IOException, InterruptedException {
        Upload before = previous;
        SharedFiles kept =
                (before == null ? SharedFiles.NONE : before.reusable())
                        .keptFor(pages, file -> StateHandles.mayReuse(file, storage));
        storage.reusePreviousStateHandle(kept.files());
        List<Extent> fresh =
                pages.stream().filter(page -> !kept.pages().containsKey(page)).toList();
        StreamStateHandle file =
                fresh.isEmpty()
                        ? null
                        : write(
                                CheckpointedStateScope.SHARED,
                                out -> {
                                    for (Extent page : fresh) {
                                        page.writeTo(out);
                                    }
                                });
        try {
            SharedFiles all = file == null ? kept : kept.with(file, fresh);
            StreamStateHandle partition =
                    write(
                            CheckpointedStateScope.EXCLUSIVE,
                            out -> BlockStream.write(out, head, sections, all.pages()));
            written.complete(all);
            previous = null;
            return handles.incremental(checkpointId, partition, all);
        } catch (IOException | RuntimeException e) {
            StateUtil.discardStateObjectQuietly(file);
            throw e;
        }
    }

    private StreamStateHandle write(
            CheckpointedStateScope scope, ThrowingConsumer<OutputStream, IOException> writer)
            throws IOException {
        try (CheckpointStateOutputStream out = storage.createCheckpointStateOutputStream(scope)) {
            streams.registerCloseable(out);
            writer.accept(out);
            return requireNonNull(out.closeAndGetHandle());
        }
    }

    /**
     * Returns the files that the next checkpoint may refer to. Flink deletes a file unless a
     * completed checkpoint has it, and so has every later one that may still complete. So a new
     * file counts only once its checkpoint has completed, and it is worth waiting a moment for
     * that.
     */
    private SharedFiles reusable() throws InterruptedException {
        try {
            SharedFiles own = written.get();
            if (own.reused() == own.files().size()
                    || completed
                            .completeOnTimeout(false, PATIENCE_SECONDS, TimeUnit.SECONDS)
                            .get()) {
                return own;
            }
            return own.keptFor(
                    List.copyOf(own.pages().keySet()),
                    own.files().subList(0, own.reused())::contains);
        } catch (ExecutionException e) {
            // A checkpoint with an upload that has failed never completes.
            Upload before = previous;
            return before == null ? SharedFiles.NONE : before.reusable();
        }
    }

    void onOutcome(boolean hasCompleted) {
        completed.complete(hasCompleted);
    }

    /** Lets go of the snapshot, which is no longer being read. */
    void forgetSnapshot() {
        sections = List.of();
    }

    /** Makes an upload that is still under way fail. */
    @Override
    public void close() throws IOException {
        written.completeExceptionally(new IOException("The upload was given up"));
        streams.close();
    }
}
