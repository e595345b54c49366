package io.flinkcollectives.streaming.internal.protocol;

/** Names an Intake: subtask {@code index} of {@code parallelism}, in the first or second group. */
public record IntakeId(int side, int index, int parallelism) {
    /** Returns the rank that this Intake feeds in a group of this size. */
    public int rank(int size) {
        return (int) ((long) index * size / parallelism);
    }

    /** Returns how many of so many Intakes feed this rank. */
    public static int countFeeding(int rank, int size, int parallelism) {
        return (int)
                (Math.floorDiv(-(long) rank * parallelism, size)
                        - Math.floorDiv(-(rank + 1L) * parallelism, size));
    }
}
