package io.flinkcollectives.spi;

/** The collectives. */
public enum Kind {
    BARRIER("barrier"),
    BROADCAST("broadcast"),
    GATHER("gather"),
    SCATTER("scatter"),
    ALL_GATHER("allGather"),
    ALL_TO_ALL("allToAll"),
    REDUCE("reduce"),
    ALL_REDUCE("allReduce"),
    REDUCE_SCATTER("reduceScatter"),
    SCAN("scan"),
    EXCLUSIVE_SCAN("exclusiveScan"),
    NEIGHBOR_ALL_GATHER("neighborAllGather"),
    NEIGHBOR_ALL_TO_ALL("neighborAllToAll"),
    SPLIT("split"),
    SPLIT_IN_TWO("splitInTwo"),
    /** A barrier that no other call matches, so that a skipped call is an error. */
    END_OF_ROUND("the end of the round");

    private final String label;

    Kind(String label) {
        this.label = label;
    }

    public boolean isRooted() {
        return this == BROADCAST || this == GATHER || this == SCATTER || this == REDUCE;
    }

    public boolean reduces() {
        return this == REDUCE || this == ALL_REDUCE || this == REDUCE_SCATTER || isScan();
    }

    public boolean isScan() {
        return this == SCAN || this == EXCLUSIVE_SCAN;
    }

    public boolean isNeighbor() {
        return this == NEIGHBOR_ALL_GATHER || this == NEIGHBOR_ALL_TO_ALL;
    }

    /** Tells whether each destination gets its own block. */
    public boolean sendsBlocks() {
        return this == SCATTER
                || this == ALL_TO_ALL
                || this == REDUCE_SCATTER
                || this == NEIGHBOR_ALL_TO_ALL;
    }

    /** Tells whether each source has its own block. */
    public boolean receivesBlocks() {
        return this == GATHER || this == ALL_GATHER || this == ALL_TO_ALL || isNeighbor();
    }

    @Override
    public String toString() {
        return label;
    }
}
