package io.flinkcollectives.streaming.internal.protocol;

/**
 * Names an Intake: subtask {@code index} of {@code parallelism}.
 *
 * @param side 0 or 1 for the input of the first or second group, and more for their side inputs
 */
public record IntakeId(int side, int index, int parallelism) {
    /** Returns the {@link #side} of a group's side input with this number. */
    public static int sideOf(int group, int sideInput) {
        return 2 * (sideInput + 1) + group;
    }

    public static boolean isSideInput(int side) {
        return side >= 2;
    }

    public boolean isSideInput() {
        return isSideInput(side);
    }

    public int group() {
        return side % 2;
    }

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
