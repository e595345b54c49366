package io.flinkcollectives.internal.schedule;

/** Streams a prefix from each rank to the next. All ranks work at once, each a chunk behind. */
final class Chain {
    private Chain() {}

    static void scan(Schedule schedule, Subgroup ranks, Span input, Span result) {
        boolean first = ranks.rank() == 0;
        Transfer received =
                first
                        ? null
                        : schedule.receive(
                                ranks.index(ranks.after(-1)), new Piece(result, input, false));
        if (ranks.rank() < ranks.size() - 1) {
            schedule.send(ranks.index(ranks.after(1)), first ? input : result).trail(received);
        }
        if (first) {
            schedule.copy(input, result);
        }
        schedule.endStep();
    }

    static void exclusiveScan(Schedule schedule, Subgroup ranks, Span input, Span result) {
        boolean first = ranks.rank() == 0;
        boolean last = ranks.rank() == ranks.size() - 1;
        int next = ranks.index(ranks.after(1));
        int previous = ranks.index(ranks.after(-1));
        if (first && !last) {
            schedule.send(next, input);
        } else if (last && !first) {
            schedule.receive(previous, Piece.of(result));
        } else if (!first) {
            Span prefix = input.equals(result) ? schedule.scratch(input.length()) : result;
            Span onward = schedule.scratch(input.length());
            Transfer received = schedule.receive(previous, Piece.of(prefix));
            Transfer combined =
                    schedule.local(input, new Piece(onward, prefix, true)).trail(received);
            schedule.send(next, onward).trail(combined);
            schedule.endStep();
            schedule.copy(prefix, result);
        }
        schedule.endStep();
    }
}
