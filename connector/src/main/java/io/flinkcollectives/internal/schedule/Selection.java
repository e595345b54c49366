package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Kind;

/** The selection table. */
public final class Selection {
    /** Up to here, a message costs more to start than to send. */
    static final long SMALL = 32 << 10;

    private Selection() {}

    /** Returns {@code forced} if it can run this call, else the fastest algorithm that can. */
    public static AlgorithmChoice choose(Facts facts, AlgorithmChoice forced) {
        if (canRun(forced, facts)) {
            return forced;
        }
        if (facts.hosts() < facts.size()
                && facts.hosts() > 1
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
                    splitsBroadcast(size, bytes)
                            ? AlgorithmChoice.SCATTER_GATHER
                            : AlgorithmChoice.BINOMIAL_TREE;
            case ALL_REDUCE ->
                    facts.inter()
                            ? AlgorithmChoice.BINOMIAL_TREE
                            : splitsAllReduce(size, bytes)
                                    ? AlgorithmChoice.SCATTER_GATHER
                                    : facts.mayRegroup() || size <= 2
                                            ? AlgorithmChoice.RECURSIVE_DOUBLING
                                            : bytes <= SMALL / 4
                                                    ? AlgorithmChoice.BRUCK
                                                    : AlgorithmChoice.SCATTER_GATHER;
            case BARRIER -> AlgorithmChoice.BRUCK;
            case ALL_GATHER, REDUCE_SCATTER ->
                    size > 3 ? AlgorithmChoice.BRUCK : AlgorithmChoice.DIRECT;
            case ALL_TO_ALL ->
                    size >= 8 && bytes <= SMALL / 8
                            ? AlgorithmChoice.BRUCK
                            : AlgorithmChoice.DIRECT;
            case SCAN, EXCLUSIVE_SCAN ->
                    size > 3 && bytes * log2(size) < size * SMALL
                            ? AlgorithmChoice.RECURSIVE_DOUBLING
                            : AlgorithmChoice.CHAIN;
            default -> AlgorithmChoice.DIRECT;
        };
    }

    static boolean splitsAllReduce(int size, long bytes) {
        return size > 2 && bytes > 2 * SMALL;
    }

    /** The root of a split call handles a message for each rank. */
    static boolean splitsBroadcast(int size, long bytes) {
        return size > 2 && bytes * log2(size) > size * SMALL + 2 * bytes;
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
