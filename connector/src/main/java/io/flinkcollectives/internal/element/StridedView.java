package io.flinkcollectives.internal.element;

import org.jspecify.annotations.Nullable;

/**
 * Runs of one length that start equally far apart in other data, numbered without the gaps.
 *
 * @param <A> the array type
 */
public final class StridedView<A> extends View<A> {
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
        int inner = inner(at);
        for (int done = 0, part = length - at % length; done < count; part = length) {
            part = Math.min(part, count - done);
            copy(data, inner, to, toAt + done, part);
            done += part;
            inner += part + stride - length;
        }
    }

    @Override
    void write(int at, Object from, int fromAt, int count) {
        int inner = inner(at);
        for (int done = 0, part = length - at % length; done < count; part = length) {
            part = Math.min(part, count - done);
            copy(from, fromAt + done, data, inner, part);
            done += part;
            inner += part + stride - length;
        }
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
