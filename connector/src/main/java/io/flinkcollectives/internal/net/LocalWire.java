package io.flinkcollectives.internal.net;

import org.jspecify.annotations.Nullable;

/** One end of a wire within a node. */
final class LocalWire<M> implements Wire<M> {
    private final Receiver<M> receiver;
    private volatile @Nullable LocalWire<M> other;

    LocalWire(Receiver<M> receiver) {
        this.receiver = receiver;
    }

    /** Returns the other end, which delivers to {@code otherReceiver}. */
    LocalWire<M> join(Receiver<M> otherReceiver) {
        LocalWire<M> end = new LocalWire<>(otherReceiver);
        end.other = this;
        other = end;
        return end;
    }

    @Override
    public void send(M message) {
        LocalWire<M> end = other;
        if (end != null) {
            end.receiver.onMessage(end, message);
        }
    }

    @Override
    public void close() {
        LocalWire<M> end = other;
        other = null;
        if (end != null) {
            end.other = null;
            end.receiver.onClosed(end, null);
        }
    }
}
