package io.flinkcollectives.internal.control;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.net.Uninterruptibly;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One rank's end of the control link. It holds the group's verdict, once there is one. */
public final class HubClient implements MessageChannel.Receiver<Control>, AutoCloseable {
    /** The hub answers in microseconds unless it is gone, and then this rank decides alone. */
    private static final Duration VERDICT_WAIT = Duration.ofSeconds(5);

    private final CompletableFuture<Control.Roster> nodeRoster;
    private final CompletableFuture<Integer> formed = new CompletableFuture<>();
    private final CompletableFuture<Control.Verdict> verdict = new CompletableFuture<>();
    private final Address hub;
    private final MessageChannel<Control> channel;
    private volatile Function<Control.Poll, Control.Status> status =
            poll -> new Control.Status(false, List.of(), List.of(), List.of());
    private volatile int rank;

    /** Joins a group. The first of a node's ranks completes {@code nodeRoster} for all of them. */
    public HubClient(
            Node node,
            Address hub,
            Secret secret,
            Control.Join join,
            CompletableFuture<Control.Roster> nodeRoster) {
        this.nodeRoster = nodeRoster;
        rank = join.rank();
        this.hub = hub;
        channel = node.connect(hub, secret, Control.CODEC, this);
        channel.send(join);
    }

    @Override
    public void onMessage(MessageChannel<Control> from, Control message) {
        if (message instanceof Control.Roster all) {
            rank = all.rank();
            if (!all.nodes().isEmpty()) {
                nodeRoster.complete(all);
            }
            formed.complete(rank);
        } else if (message instanceof Control.Verdict first) {
            verdict.complete(first);
        } else if (message instanceof Control.Poll poll) {
            from.send(status.apply(poll));
        }
    }

    @Override
    public void onClosed(MessageChannel<Control> from, @Nullable IOException failure) {
        String lost = "Rank " + rank + " lost the control link to " + hub + ": ";
        verdict.complete(
                failure == null
                        ? Control.Verdict.elsewhere("The group's Conductor has closed")
                        : new Control.Verdict(rank, lost + failure.getMessage()));
    }

    /** Waits until all ranks have joined and the node has the roster, and returns this rank. */
    public int awaitRoster() throws InterruptedException {
        try {
            CompletableFuture.anyOf(CompletableFuture.allOf(formed, nodeRoster), verdict).get();
        } catch (ExecutionException e) {
            throw new AssertionError(e);
        }
        check();
        return rank;
    }

    public void answerPollsWith(Function<Control.Poll, Control.Status> source) {
        status = source;
    }

    public int rank() {
        return rank;
    }

    /** Runs an action on another thread when the group fails. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void onVerdict(Consumer<Control.Verdict> action) {
        verdict.thenAccept(action);
    }

    public void send(Control message) {
        channel.send(message);
    }

    /** Throws if the group has failed. */
    public void check() {
        if (verdict.isDone()) {
            throw new CollectiveException(verdict.join().message());
        }
    }

    /** Fails the group unless it has failed already, and tells whether this rank is the cause. */
    public boolean fail(Throwable cause) {
        return awaitVerdict(reportFailure(cause)).origin() == rank;
    }

    /** Proposes a verdict to the hub, without waiting for its answer. */
    public Control.Verdict reportFailure(Throwable cause) {
        String message =
                cause instanceof CollectiveException && cause.getMessage() != null
                        ? cause.getMessage()
                        : "Rank " + rank + " failed: " + cause;
        Control.Verdict own =
                new Control.Verdict(rank, message.substring(0, Math.min(message.length(), 8192)));
        if (!verdict.isDone()) {
            channel.send(own);
        }
        return own;
    }

    /** Returns the error for a rank that knows that a peer has failed, but not why. */
    public CollectiveException peerFailure() {
        return new CollectiveException(
                awaitVerdict(new Control.Verdict(rank, "A peer of rank " + rank + " failed"))
                        .message());
    }

    /**
     * Fails a group whose ranks did not make the same calls, and returns the hub's account of it.
     */
    public CollectiveException unmatchedCalls() {
        channel.send(new Control.Unmatched());
        return peerFailure();
    }

    /**
     * An interrupted rank waits too, or it and another could both take themselves for the cause.
     */
    private Control.Verdict awaitVerdict(Control.Verdict fallback) {
        long deadline = System.nanoTime() + VERDICT_WAIT.toNanos();
        Uninterruptibly.await(
                () -> {
                    try {
                        verdict.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
                        return true;
                    } catch (ExecutionException | TimeoutException e) {
                        // The fallback stands.
                        return false;
                    }
                });
        verdict.complete(fallback);
        return verdict.join();
    }

    @Override
    public void close() {
        verdict.complete(Control.Verdict.elsewhere("This rank has left its group"));
        channel.close();
    }
}
