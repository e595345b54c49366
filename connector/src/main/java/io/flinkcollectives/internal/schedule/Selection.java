package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.spi.Kind;

/**
 * The selection table. Each threshold is where two algorithms' costs cross, counted in bytes: the
 * messages and the data on the longest path. {@code NetworkModel}, among the tests, checks them
 * against the real schedules.
 */
public final class Selection {
    /** Starting a message costs as much as sending this many bytes: 6 microseconds at 2 GB/s. */
    static final long MESSAGE = 12_000;

    /** What a rank of a chain takes in before it passes anything on. */
    private static final long CHUNK = 256 << 10;

    private Selection() {}

    /** Returns {@code forced} if it can run this call, else the fastest algorithm that can. */
    public static AlgorithmChoice choose(Facts facts, AlgorithmChoice forced) {
        if (canRun(forced, facts)) {
            return forced;
        }
        if (facts.nodes() < facts.size()
                && facts.nodes() > 1
                && canRun(AlgorithmChoice.HIERARCHICAL, facts)) {
            return AlgorithmChoice.HIERARCHICAL;
        }
        AlgorithmChoice best = fastest(facts);
        return canRun(best, facts)
                ? best
                : facts.kind().isScan() ? AlgorithmChoice.CHAIN : AlgorithmChoice.DIRECT;
    }

    private static AlgorithmChoice fastest(Facts facts) {
        int size = facts.size();
        long bytes = facts.bytes();
        return switch (facts.kind()) {
            case BROADCAST ->
                    splitsBroadcast(size, bytes)
                            ? AlgorithmChoice.SCATTER_GATHER
                            : AlgorithmChoice.BINOMIAL_TREE;
            case REDUCE ->
                    splitsReduce(facts)
                            ? AlgorithmChoice.SCATTER_GATHER
                            : AlgorithmChoice.BINOMIAL_TREE;
            case ALL_REDUCE ->
                    facts.inter() ? AlgorithmChoice.BINOMIAL_TREE : allReduce(size, facts);
            case BARRIER -> AlgorithmChoice.BRUCK;
            case ALL_GATHER, REDUCE_SCATTER ->
                    size > 3 ? AlgorithmChoice.BRUCK : AlgorithmChoice.DIRECT;
            case ALL_TO_ALL ->
                    size > 3 && log2(size) * (MESSAGE + size * bytes / 2) < flat(size, bytes)
                            ? AlgorithmChoice.BRUCK
                            : AlgorithmChoice.DIRECT;
            case SCAN, EXCLUSIVE_SCAN ->
                    tree(size, bytes)
                                            < flat(size, Math.min(bytes, CHUNK))
                                                    + Math.max(0, bytes - CHUNK)
                                    && size > 3
                            ? AlgorithmChoice.RECURSIVE_DOUBLING
                            : AlgorithmChoice.CHAIN;
            default -> AlgorithmChoice.DIRECT;
        };
    }

    static boolean splitsBroadcast(int size, long bytes) {
        return size > 2
                && flat(size, bytes / (size - 1)) + gathered(size - 1, bytes) < tree(size, bytes);
    }

    private static boolean splitsReduce(Facts facts) {
        int size = facts.size();
        long whole = facts.mayRegroup() ? tree(size, facts.bytes()) : flat(size, facts.bytes());
        return size > 2 && scattered(size, facts) + flat(size, facts.bytes() / size) < whole;
    }

    static AlgorithmChoice allReduce(int size, Facts facts) {
        if (size <= 2) {
            return AlgorithmChoice.RECURSIVE_DOUBLING;
        }
        long bytes = facts.bytes();
        // Without a power of two, recursive doubling takes one step more than a tree.
        long extraStep = Integer.bitCount(size) > 1 ? MESSAGE + bytes : 0;
        long doubling = facts.mayRegroup() ? tree(size, bytes) + extraStep : Long.MAX_VALUE;
        long bruck = gathered(size, size * bytes);
        if (scattered(size, facts) + gathered(size, bytes) < Math.min(doubling, bruck)) {
            return AlgorithmChoice.SCATTER_GATHER;
        }
        return doubling <= bruck ? AlgorithmChoice.RECURSIVE_DOUBLING : AlgorithmChoice.BRUCK;
    }

    /** The cost of passing all the data on at each level of a tree. */
    private static long tree(int size, long bytes) {
        return log2(size) * (MESSAGE + bytes);
    }

    /** The cost of one message for each other rank. */
    private static long flat(int size, long bytes) {
        return (size - 1) * (MESSAGE + bytes);
    }

    /** The cost of Bruck's all-gather of so many bytes in all. */
    private static long gathered(int size, long bytes) {
        return log2(size) * MESSAGE + bytes - bytes / size;
    }

    /** The cost of a reduce-scatter. */
    private static long scattered(int size, Facts facts) {
        return facts.mayReorder()
                ? gathered(size, facts.bytes())
                : flat(size, facts.bytes() / size);
    }

    private static int log2(int size) {
        return 32 - Integer.numberOfLeadingZeros(size - 1);
    }

    /** The algorithms' preconditions. */
    public static boolean canRun(AlgorithmChoice algorithm, Facts facts) {
        Kind kind = facts.kind();
        boolean intra = !facts.inter();
        boolean anyBrackets = facts.mayRegroup() || facts.size() <= 2;
        return switch (algorithm) {
            case AUTO -> false;
            case DIRECT -> !kind.isScan();
            case BINOMIAL_TREE ->
                    anyBrackets
                            && (kind == Kind.BROADCAST
                                    || kind == Kind.REDUCE
                                    || (kind == Kind.ALL_REDUCE && facts.inter()));
            case BRUCK ->
                    kind == Kind.BARRIER
                            || kind == Kind.ALL_GATHER
                            || (intra && kind == Kind.ALL_REDUCE)
                            || (intra && kind == Kind.REDUCE_SCATTER && facts.mayReorder())
                            || (kind == Kind.ALL_TO_ALL && facts.bytes() >= 0);
            case RECURSIVE_DOUBLING ->
                    intra && anyBrackets && (kind == Kind.ALL_REDUCE || kind.isScan());
            case SCATTER_GATHER ->
                    intra
                            && (kind == Kind.BROADCAST
                                    || kind == Kind.REDUCE
                                    || kind == Kind.ALL_REDUCE);
            case CHAIN -> kind.isScan();
            case HIERARCHICAL ->
                    intra
                            && facts.mayRegroup()
                            && (kind == Kind.BROADCAST
                                    || kind == Kind.ALL_GATHER
                                    || kind == Kind.ALL_REDUCE);
        };
    }
}
