package io.flinkcollectives.streaming.internal.exchange;

/** Cuts a sequence into consecutive near-equal runs, the longer ones first. */
public final class EvenSplit {
    private EvenSplit() {}

    public static long start(int share, int shares, long count) {
        return count / shares * share + Math.min(share, count % shares);
    }

    /** Returns the run that holds this index. */
    public static int of(long index, int shares, long count) {
        long shorter = count / shares;
        long inLonger = count % shares * (shorter + 1);
        return (int)
                (index < inLonger
                        ? index / (shorter + 1)
                        : count % shares + (index - inLonger) / shorter);
    }
}
