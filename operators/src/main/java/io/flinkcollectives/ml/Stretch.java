package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The part of a bucket that is compressed and summed at a time. Each tensor begins a block, and
 * zeros fill the gaps. It is cut into a slice for each owner, and those into a part for each JVM.
 */
final class Stretch {
    /** Shorter parts cost less than their messages, so other ranks may relay them. */
    static final int DIRECT_PART = 256;

    /**
     * Some values of one tensor.
     *
     * @param offset in the tensor
     * @param errorsAt in the error feedback
     * @param at in the stretch
     */
    record Run(int tensor, int offset, int errorsAt, int at, int length) {
        /** Returns its part, perhaps none, in a range of the stretch, counted from that range. */
        Run within(int from, int count) {
            int skipped = Math.max(0, from - at);
            int left = Math.min(length, from + count - at) - skipped;
            return new Run(
                    tensor,
                    offset + skipped,
                    errorsAt + skipped,
                    at + skipped - from,
                    Math.max(0, left));
        }

        <A> Buffer<A> in(List<Buffer<A>> tensors) {
            return tensors.get(tensor).slice(offset, length);
        }

        <A> Buffer<A> in(Buffer<A> errors) {
            return errors.slice(errorsAt, length);
        }
    }

    final List<Run> runs;
    final int slices;
    final int part;
    final int sliceLength;

    /** Restored feedback may lie with any rank, since the slices had other owners. */
    boolean ownersHaveErrors;

    private Stretch(List<Run> runs, int length, Coding coding, JvmTiers tiers) {
        this.runs = List.copyOf(runs);
        this.slices = Math.max(1, Math.min(tiers.maxSlices(), length / tiers.jvms() / DIRECT_PART));
        this.part = coding.wholeBlocks((length - 1) / (slices * tiers.jvms()) + 1);
        this.sliceLength = part * tiers.jvms();
    }

    /**
     * Cuts some tensors into stretches of about equal length.
     *
     * @param starts where each tensor of the model starts in the error feedback, and the last ends
     */
    static List<Stretch> cut(
            int[] tensors, long[] starts, int maxLength, Coding coding, JvmTiers tiers) {
        long total = 0;
        for (int tensor : tensors) {
            total += starts[tensor + 1] - starts[tensor] + coding.block - 1;
        }
        int capacity = coding.wholeBlocks((int) (total / (total / (maxLength + 1) + 1)) + 1);
        List<Stretch> stretches = new ArrayList<>();
        List<Run> runs = new ArrayList<>();
        int at = 0;
        for (int tensor : tensors) {
            int length = (int) (starts[tensor + 1] - starts[tensor]);
            for (int offset = 0; offset < length; ) {
                int count = Math.min(length - offset, capacity - at);
                runs.add(new Run(tensor, offset, (int) starts[tensor] + offset, at, count));
                offset += count;
                at += coding.wholeBlocks(count);
                if (at == capacity) {
                    stretches.add(new Stretch(runs, at, coding, tiers));
                    runs.clear();
                    at = 0;
                }
            }
        }
        if (at > 0) {
            stretches.add(new Stretch(runs, at, coding, tiers));
        }
        return stretches;
    }

    int length() {
        return slices * sliceLength;
    }
}
