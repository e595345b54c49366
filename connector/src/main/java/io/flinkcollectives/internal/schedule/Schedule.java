package io.flinkcollectives.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One rank's part in a call: steps that run in turn, each of transfers that run together. */
public final class Schedule {
    private final List<List<Transfer>> steps = new ArrayList<>();
    private List<Transfer> step = new ArrayList<>();
    private int scratchLength;

    Schedule() {}

    public List<List<Transfer>> steps() {
        return steps;
    }

    public int scratchLength() {
        return scratchLength;
    }

    Span scratch(int length) {
        Span span = new Span(Span.Area.SCRATCH, scratchLength, length);
        scratchLength = Math.addExact(scratchLength, length);
        return span;
    }

    Transfer send(int peer, Span span) {
        return add(Transfer.Action.SEND, peer, null, List.of(Piece.of(span)));
    }

    Transfer send(int peer, List<Span> spans) {
        return add(Transfer.Action.SEND, peer, null, Piece.all(spans));
    }

    Transfer receive(int peer, Piece piece) {
        return receive(peer, List.of(piece));
    }

    Transfer receive(int peer, List<Piece> pieces) {
        return add(Transfer.Action.RECEIVE, peer, null, pieces);
    }

    Transfer local(Span source, Piece piece) {
        return add(Transfer.Action.LOCAL, -1, source, List.of(piece));
    }

    void copy(Span from, Span to) {
        if (!from.equals(to)) {
            local(from, Piece.of(to));
        }
    }

    void endStep() {
        if (!step.isEmpty()) {
            steps.add(step);
            step = new ArrayList<>();
        }
    }

    private Transfer add(
            Transfer.Action action, int peer, @Nullable Span source, List<Piece> pieces) {
        Transfer transfer = new Transfer(action, peer, source, pieces, step.size());
        step.add(transfer);
        return transfer;
    }
}
