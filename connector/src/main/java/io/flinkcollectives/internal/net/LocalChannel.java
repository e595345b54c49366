package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.MessageChannel;
import org.jspecify.annotations.Nullable;

/** One end of a channel within a node. */
final class LocalChannel<M> implements MessageChannel<M> {
    private final Receiver<M> receiver;
    private volatile @Nullable LocalChannel<M> other;

    LocalChannel(Receiver<M> receiver) {
        this.receiver = receiver;
    }

    /** Returns the other end, which delivers to {@code otherReceiver}. */
    LocalChannel<M> join(Receiver<M> otherReceiver) {
        LocalChannel<M> end = new LocalChannel<>(otherReceiver);
        end.other = this;
        other = end;
        return end;
    }

    @Override
    public void send(M message) {
        LocalChannel<M> end = other;
        if (end != null) {
            end.receiver.onMessage(end, message);
        }
    }

    @Override
    public void close() {
        LocalChannel<M> end = other;
        other = null;
        if (end != null) {
            end.other = null;
            end.receiver.onClosed(end, null);
        }
    }
}
