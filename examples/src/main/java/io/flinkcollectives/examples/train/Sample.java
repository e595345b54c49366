package io.flinkcollectives.examples.train;

/** A labelled sparse row. Its indices ascend, and a feature that it leaves out is 0. */
@SuppressWarnings("ArrayRecordComponent")
public record Sample(boolean positive, int[] indices, double[] values) {}
