package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Sums stretches over several JVMs, one after another on one lane, and codes what crosses.
 *
 * <ol>
 *   <li>The owner of each slice sums it over its JVM as floats, and codes it.
 *   <li>It gets one part of that slice from every JVM, adds them, and codes the total.
 *   <li>The owners gather and decode these parts, and each JVM's ranks gather the slices.
 * </ol>
 *
 * <p>An all-reduce would round every partial sum, and a large one would no longer notice what a JVM
 * adds. All decode the same words, and so get the same bits.
 */
final class CompressedSum<A> {
    private final Coding coding;
    private final Codec codec;
    private final TensorAccess<A> access;
    private final int jvms;

    /** Which slice this rank owns, of a stretch that has so many. */
    private final int slice;

    private final float[] values;

    /** The slice's error feedback, its words, and the words of every JVM for this rank's part. */
    private final float[] owed;

    private final int[] wire;
    private final int[] received;
    private final float[] tile = new float[Codec.TILE];
    private final float[] tileErrors = new float[Codec.TILE];
    private final float[] total = new float[Codec.TILE];

    /** Makes room for each of the stretches. */
    CompressedSum(Precision<A> precision, Coding coding, JvmTiers tiers, List<Stretch> stretches) {
        this.coding = coding;
        this.codec = coding.newCodec();
        this.access = new TensorAccess<>(precision);
        this.jvms = tiers.jvms();
        this.slice = tiers.within().rank();
        this.values = new float[stretches.stream().mapToInt(Stretch::length).max().orElse(0)];
        this.owed =
                new float
                        [stretches.stream()
                                .filter(this::owns)
                                .mapToInt(stretch -> stretch.sliceLength)
                                .max()
                                .orElse(0)];
        this.wire = new int[coding.words(owed.length)];
        this.received = new int[wire.length];
    }

    private boolean owns(Stretch stretch) {
        return slice < stretch.slices;
    }

    /** Queues the steps that leave the sum of {@code factor} times the tensors in the tensors. */
    void start(
            Stretch stretch,
            JvmTiers tiers,
            List<Buffer<A>> tensors,
            double factor,
            Buffer<A> errors,
            List<Request> steps) {
        Communicator within = tiers.within();
        int[] sliceLengths = new int[within.size()];
        Arrays.fill(sliceLengths, 0, stretch.slices, stretch.sliceLength);
        Buffer<float[]> slices = Buffer.of(values).slice(0, stretch.length()).blocks(sliceLengths);
        if (!stretch.ownersHaveErrors && tiers.sharesJvm()) {
            steps.add(tiers.start(() -> readErrors(stretch, errors, values, 0, stretch.length())));
            steps.add(within.reduceScatterAsync(slices, slices, Ops.sum()));
            steps.add(tiers.start(() -> keepOwnErrors(stretch, errors)));
        }
        stretch.ownersHaveErrors = true;
        steps.add(
                tiers.start(
                        () ->
                                read(
                                        stretch.runs,
                                        run -> run.in(tensors),
                                        factor,
                                        values,
                                        0,
                                        stretch.length())));
        if (tiers.sharesJvm()) {
            steps.add(within.reduceScatterAsync(slices, slices, Ops.sum()));
        }
        if (owns(stretch)) {
            cross(stretch, tiers, errors, steps);
        }
        if (tiers.sharesJvm()) {
            steps.add(within.allGatherAsync(slices, slices));
        }
        steps.add(
                tiers.start(
                        () ->
                                write(
                                        stretch.runs,
                                        run -> run.in(tensors),
                                        values,
                                        0,
                                        stretch.length())));
    }

    private void cross(Stretch stretch, JvmTiers tiers, Buffer<A> errors, List<Request> steps) {
        Communicator across = tiers.across();
        int own = across.rank();
        int words = coding.words(stretch.sliceLength);
        Buffer<int[]> parts = Buffer.of(wire).slice(0, words);
        int[] counts = new int[jvms];
        Arrays.fill(counts, words / jvms);
        steps.add(tiers.start(() -> encodeParts(stretch, own, errors)));
        // Blocks with counts go straight to their ranks, so that each byte is sent once.
        steps.add(
                across.allToAllAsync(
                        stretch.part < Stretch.DIRECT_PART ? parts : parts.blocks(counts),
                        Buffer.of(received).slice(0, words)));
        steps.add(tiers.start(() -> addParts(stretch, own, errors)));
        steps.add(across.allGatherAsync(parts, parts));
        steps.add(tiers.start(() -> decodeParts(stretch)));
    }

    private void encodeParts(Stretch stretch, int own, Buffer<A> errors) {
        int from = slice * stretch.sliceLength;
        readErrors(stretch, errors, owed, from, stretch.sliceLength);
        for (int jvm = 0; jvm < jvms; jvm++) {
            for (int done = 0; done < stretch.part && !staysExact(jvm, own); done += Codec.TILE) {
                int at = jvm * stretch.part + done;
                int count = Math.min(Codec.TILE, stretch.part - done);
                System.arraycopy(values, from + at, tile, 0, count);
                encodeWithFeedback(tile, at, count);
            }
        }
    }

    /** Where the total has feedback, it takes the place of that for the part that never travels. */
    private boolean staysExact(int jvm, int own) {
        return jvm == own && coding.feedsBackTotal;
    }

    private void encodeWithFeedback(float[] from, int at, int count) {
        System.arraycopy(owed, at, tileErrors, 0, count);
        codec.encode(from, tileErrors, count, wire, coding.words(at));
        System.arraycopy(tileErrors, 0, owed, at, count);
    }

    private void addParts(Stretch stretch, int own, Buffer<A> errors) {
        int from = slice * stretch.sliceLength;
        for (int done = 0; done < stretch.part; done += Codec.TILE) {
            int count = Math.min(Codec.TILE, stretch.part - done);
            Arrays.fill(total, 0, count, -0f);
            for (int jvm = 0; jvm < jvms; jvm++) {
                int at = jvm * stretch.part + done;
                if (staysExact(jvm, own)) {
                    System.arraycopy(values, from + at, tile, 0, count);
                } else {
                    codec.decode(received, coding.words(at), tile, count);
                }
                add(tile, total, count);
            }
            int at = own * stretch.part + done;
            if (coding.feedsBackTotal) {
                encodeWithFeedback(total, at, count);
            } else {
                Arrays.fill(tileErrors, 0, count, 0);
                codec.encode(total, tileErrors, count, wire, coding.words(at));
            }
        }
        writeErrors(stretch, owed, errors, from, stretch.sliceLength);
    }

    private static void add(float[] from, float[] to, int length) {
        for (int i = 0; i < length; i++) {
            to[i] += from[i];
        }
    }

    private void decodeParts(Stretch stretch) {
        for (int jvm = 0; jvm < jvms; jvm++) {
            for (int done = 0; done < stretch.part; done += Codec.TILE) {
                int at = jvm * stretch.part + done;
                int count = Math.min(Codec.TILE, stretch.part - done);
                codec.decode(wire, coding.words(at), tile, count);
                System.arraycopy(tile, 0, values, slice * stretch.sliceLength + at, count);
            }
        }
    }

    private void keepOwnErrors(Stretch stretch, Buffer<A> errors) {
        int from = Math.min(slice, stretch.slices) * stretch.sliceLength;
        Arrays.fill(values, 0, from, 0);
        Arrays.fill(values, owns(stretch) ? from + stretch.sliceLength : from, stretch.length(), 0);
        writeErrors(stretch, values, errors, 0, stretch.length());
    }

    private void readErrors(Stretch stretch, Buffer<A> errors, float[] to, int from, int length) {
        read(stretch.runs, run -> run.in(errors), 1, to, from, length);
    }

    private void writeErrors(
            Stretch stretch, float[] source, Buffer<A> errors, int from, int length) {
        write(stretch.runs, run -> run.in(errors), source, from, length);
    }

    /** Reads {@code factor} times a range of the stretch into the start of an array. */
    private void read(
            List<Stretch.Run> runs,
            Function<Stretch.Run, Buffer<A>> place,
            double factor,
            float[] to,
            int from,
            int length) {
        int end = 0;
        for (Stretch.Run whole : runs) {
            Stretch.Run run = whole.within(from, length);
            if (run.length() > 0 && factor != 0) {
                Arrays.fill(to, end, run.at(), 0);
                access.read(place.apply(run), factor, to, run.at());
                end = run.at() + run.length();
            }
        }
        Arrays.fill(to, end, length, 0);
    }

    private void write(
            List<Stretch.Run> runs,
            Function<Stretch.Run, Buffer<A>> place,
            float[] source,
            int from,
            int length) {
        for (Stretch.Run whole : runs) {
            Stretch.Run run = whole.within(from, length);
            if (run.length() > 0) {
                access.write(source, run.at(), place.apply(run));
            }
        }
    }
}
