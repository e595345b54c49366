package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.spi.Buffers;

/** Runs the loops of arrays on any buffer, if need be on copies of its parts. It has one thread. */
final class TensorAccess<A> {
    private final Precision<A> precision;
    private final A tile;

    TensorAccess(Precision<A> precision) {
        this.precision = precision;
        this.tile = precision.newArray(Codec.TILE);
    }

    /** Works on {@code count} values of an array, which follow {@code done} others. */
    @FunctionalInterface
    private interface Loop<A> {
        void run(A array, int at, int count, int done);
    }

    static <A> void copy(Buffer<A> from, A to, int at) {
        Buffers.read(from, 0, to, at, from.length());
    }

    static <A> void copy(A from, int at, Buffer<A> to) {
        Buffers.write(to, 0, from, at, to.length());
    }

    static boolean overlap(Buffer<?> first, Buffer<?> second) {
        return Buffers.overlap(first, second);
    }

    /** With the factor 0 all become zeros, NaN too. */
    void scale(Buffer<A> tensor, double factor) {
        if (factor == 0) {
            run(tensor, false, true, (array, at, count, done) -> precision.zero(array, at, count));
        } else if (factor != 1) {
            run(
                    tensor,
                    true,
                    true,
                    (array, at, count, done) -> precision.scale(array, at, count, factor));
        }
    }

    void read(Buffer<A> tensor, double factor, float[] to, int toAt) {
        run(
                tensor,
                true,
                false,
                (array, at, count, done) ->
                        precision.toFloats(array, at, factor, to, toAt + done, count));
    }

    void write(float[] from, int fromAt, Buffer<A> tensor) {
        run(
                tensor,
                false,
                true,
                (array, at, count, done) ->
                        precision.fromFloats(from, fromAt + done, array, at, count));
    }

    private void run(Buffer<A> tensor, boolean reads, boolean writes, Loop<A> loop) {
        if (tensor.hasArray()) {
            loop.run(tensor.array(), tensor.offset(), tensor.length(), 0);
            return;
        }
        for (int done = 0, count; done < tensor.length(); done += count) {
            count = Math.min(Codec.TILE, tensor.length() - done);
            if (reads) {
                Buffers.read(tensor, done, tile, 0, count);
            }
            loop.run(tile, 0, count, done);
            if (writes) {
                Buffers.write(tensor, done, tile, 0, count);
            }
        }
    }
}
