package io.flinkcollectives.streaming.internal.checkpoint;

/** The byte streams of a partition, in the order of a checkpoint. Format 1 has only the first. */
public enum Section {
    /** What describes the rest. */
    STRUCTURE,
    ENTRIES,
    GROUP_STATE,
    RANK_STATE,
    LOOP_STATE,
    LOG_STATE,
    LATE_RECORDS,

    /** Only rank 0 writes these. */
    SIDE_INPUTS
}
