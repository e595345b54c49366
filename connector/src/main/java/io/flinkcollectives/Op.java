package io.flinkcollectives;

import io.flinkcollectives.internal.element.Operation;
import java.io.Serializable;
import org.apache.flink.api.common.functions.ReduceFunction;

/**
 * An associative operation that works element by element, so that it may be applied chunk by chunk.
 * {@link Ops} makes them.
 *
 * @param <T> a primitive array type or, for the built-in ops, a boxed primitive
 */
public final class Op<T> implements ReduceFunction<T> {
    private static final long serialVersionUID = 1L;

    private final Operation operation;

    Op(Operation operation) {
        this.operation = operation;
    }

    /** Returns this op with leave to swap its operands, which allows faster algorithms. */
    public Op<T> commutative() {
        return new Op<>(operation.asCommutative());
    }

    /** Combines two values. For arrays, the result is written to {@code left}. */
    @Override
    public T reduce(T left, T right) {
        return operation.reduce(left, right);
    }

    /** Returns how many array entries make one element. */
    public int width() {
        return operation.width();
    }

    @Override
    public String toString() {
        return operation.toString();
    }

    /**
     * The loop of a user's op. Several threads may run it at once.
     *
     * @param <A> the primitive array type
     */
    @FunctionalInterface
    public interface Kernel<A> extends Serializable {
        /**
         * Combines {@code length} array entries, always a multiple of the op's width. It writes
         * only {@code out}, which may be the same range as either input.
         */
        void combine(A left, int leftAt, A right, int rightAt, A out, int outAt, int length);
    }
}
