package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Runs of one length that start equally far apart in other data, numbered without the gaps.
 *
 * @param <A> the array type
 */
public final class StridedView<A> extends View<A> {
    static final int BULK_FROM = 8;

    private final Object data;
    private final int start;
    private final int length;
    private final int stride;

    public StridedView(Primitive<A> type, Object data, int start, int length, int stride) {
        super(type);
        this.data = data;
        this.start = start;
        this.length = length;
        this.stride = stride;
    }

    private int inner(int index) {
        return start + index / length * stride + index % length;
    }

    @Override
    void read(int at, Object to, int toAt, int count) {
        move(at, to, toAt, count, true);
    }

    @Override
    void write(int at, Object from, int fromAt, int count) {
        move(at, from, fromAt, count, false);
    }

    private void move(int at, Object other, int otherAt, int count, boolean reads) {
        if (length < BULK_FROM && !(data instanceof View || other instanceof View)) {
            // Each run's first element, then each run's second, and so on.
            for (int i = 0; i < Math.min(length, count); i++) {
                int runs = (count - i - 1) / length + 1;
                if (reads) {
                    type.copyApart(data, inner(at + i), stride, other, otherAt + i, length, runs);
                } else {
                    type.copyApart(other, otherAt + i, length, data, inner(at + i), stride, runs);
                }
            }
            return;
        }
        int inner = inner(at);
        for (int done = 0, part = length - at % length; done < count; part = length) {
            part = Math.min(part, count - done);
            if (reads) {
                copy(data, inner, other, otherAt + done, part);
            } else {
                copy(other, otherAt + done, data, inner, part);
            }
            done += part;
            inner += part + stride - length;
        }
    }

    @Override
    @Nullable ByteBuffer wire(int at, int count) {
        return wireOf(data, inner(at), Math.min(count, length - at % length));
    }

    @Override
    @Nullable NioView<?> nio() {
        return nioOf(data);
    }

    @Override
    @Nullable Object base() {
        return baseOf(data);
    }

    @Override
    long address(int index) {
        return addressOf(data, inner(index));
    }

    @Override
    int run(int index) {
        return Math.min(length - index % length, runOf(data, inner(index)));
    }
}
