package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Sums a bucket over several JVMs, and sends bfloat16 between them.
 *
 * <ol>
 *   <li>The owner of each slice sums it over its JVM at full precision, and rounds it.
 *   <li>It gets one block of that slice from every JVM, adds them, and rounds the sum.
 *   <li>The owners gather these blocks, and each JVM's ranks gather the slices.
 * </ol>
 *
 * <p>An all-reduce would round every partial sum, and a large one would no longer notice what a JVM
 * adds.
 */
final class Bfloat16Sum<A> {
    /** Shorter blocks cost less than their messages, so other ranks may relay them. */
    private static final int DIRECT_BLOCK_LENGTH = 256;

    private final Precision<A> precision;

    /** Each tensor's length, and where it starts in the error feedback. */
    private final int[] lengths;

    private final int[] errorStarts;
    private final int[] sliceLengths;

    /** This rank's slice, which is empty unless it is an owner. */
    private final int from;

    private final int to;

    /** The slice and then its sum, padded to equal blocks. */
    private final short[] wire;

    private final short[] received;

    /** Doubles, so that the error of adding does not grow with the JVMs. */
    private final double[] blockSum;

    private final Buffer<short[]> send;

    /** Restored feedback may lie with any rank, since the slices had other owners. */
    private boolean ownersHaveErrors;

    Bfloat16Sum(Precision<A> precision, int[] lengths, int[] errorStarts, JvmTiers tiers) {
        this.precision = precision;
        this.lengths = lengths;
        this.errorStarts = errorStarts;
        int length = Arrays.stream(lengths).sum();
        int slices =
                Math.max(
                        1,
                        Math.min(tiers.maxSlices(), length / tiers.jvms() / DIRECT_BLOCK_LENGTH));
        this.sliceLengths = new int[tiers.within().size()];
        for (int slice = 0; slice < slices; slice++) {
            sliceLengths[slice] = length / slices + (slice < length % slices ? 1 : 0);
        }
        this.from = Arrays.stream(sliceLengths, 0, tiers.within().rank()).sum();
        this.to = from + sliceLengths[tiers.within().rank()];
        int block = (int) ((to - from + tiers.jvms() - 1L) / tiers.jvms());
        this.wire = new short[Math.multiplyExact(block, tiers.jvms())];
        this.received = new short[wire.length];
        this.blockSum = new double[block];
        int[] counts = new int[tiers.jvms()];
        Arrays.fill(counts, block);
        // Blocks with counts go straight to their ranks, so that each byte is sent once.
        this.send = block < DIRECT_BLOCK_LENGTH ? Buffer.of(wire) : Buffer.of(wire).blocks(counts);
    }

    /** Replaces the values by their sum, on the caller's thread. */
    void run(JvmTiers tiers, A values, A errors) {
        handErrorsToOwners(tiers, errors).forEach(Request::await);
        Buffer<A> slices = Buffer.ofArray(values).blocks(sliceLengths);
        if (tiers.sharesJvm()) {
            tiers.within().reduceScatter(slices, slices, Ops.sum());
        }
        if (from < to) {
            compress(values, errors);
            tiers.across().allToAll(send, Buffer.of(received));
            add(tiers.across().rank());
            Buffer<short[]> sums = Buffer.of(wire);
            tiers.across().allGather(sums, sums);
            expand(values);
        }
        if (tiers.sharesJvm()) {
            tiers.within().allGather(slices, slices);
        }
    }

    /** Queues the steps of {@link #run}, which the tiers' lane takes one after another. */
    List<Request> start(JvmTiers tiers, A values, A errors) {
        List<Request> steps = handErrorsToOwners(tiers, errors);
        Buffer<A> slices = Buffer.ofArray(values).blocks(sliceLengths);
        if (tiers.sharesJvm()) {
            steps.add(tiers.within().reduceScatterAsync(slices, slices, Ops.sum()));
        }
        if (from < to) {
            steps.add(tiers.start(() -> compress(values, errors)));
            steps.add(tiers.across().allToAllAsync(send, Buffer.of(received)));
            steps.add(tiers.start(() -> add(tiers.across().rank())));
            Buffer<short[]> sums = Buffer.of(wire);
            steps.add(tiers.across().allGatherAsync(sums, sums));
            steps.add(tiers.start(() -> expand(values)));
        }
        if (tiers.sharesJvm()) {
            steps.add(tiers.within().allGatherAsync(slices, slices));
        }
        return steps;
    }

    /** The first time, sums the JVM's error feedback and leaves each rank only its slice's. */
    private List<Request> handErrorsToOwners(JvmTiers tiers, A errors) {
        List<Request> steps = new ArrayList<>();
        if (!ownersHaveErrors && tiers.sharesJvm()) {
            for (int tensor = 0; tensor < lengths.length; tensor++) {
                Buffer<A> part = Buffer.ofArray(errors).slice(errorStarts[tensor], lengths[tensor]);
                steps.add(tiers.within().allReduceAsync(part, part, Ops.sum()));
            }
            steps.add(tiers.start(() -> clearOutsideSlice(errors)));
        }
        ownersHaveErrors = true;
        return steps;
    }

    private void clearOutsideSlice(A errors) {
        for (int tensor = 0, at = 0; tensor < lengths.length; at += lengths[tensor++]) {
            int end = clamp(to - at, tensor);
            precision.zero(errors, errorStarts[tensor], clamp(from - at, tensor));
            precision.zero(errors, errorStarts[tensor] + end, lengths[tensor] - end);
        }
    }

    private void compress(A values, A errors) {
        for (int tensor = 0, at = 0; tensor < lengths.length; at += lengths[tensor++]) {
            int first = clamp(from - at, tensor);
            precision.compress(
                    values,
                    at + first,
                    errors,
                    errorStarts[tensor] + first,
                    wire,
                    at + first - from,
                    clamp(to - at, tensor) - first);
        }
    }

    private int clamp(int index, int tensor) {
        return Math.max(0, Math.min(index, lengths[tensor]));
    }

    private void add(int ownBlock) {
        int block = blockSum.length;
        Arrays.fill(blockSum, -0.0);
        for (int at = 0; at < received.length; at += block) {
            for (int i = 0; i < block; i++) {
                blockSum[i] += Bfloat16.toFloat(received[at + i]);
            }
        }
        for (int i = 0; i < block; i++) {
            wire[ownBlock * block + i] = Bfloat16.round((float) blockSum[i]);
        }
    }

    private void expand(A values) {
        precision.expand(wire, values, from, to - from);
    }
}
