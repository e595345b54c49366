package io.flinkcollectives;

import io.flinkcollectives.internal.element.BuiltIn;
import io.flinkcollectives.internal.element.Operation;

/** The built-in ops, for boxed primitives and primitive arrays, and the way to write your own. */
public final class Ops {
    private Ops() {}

    public static <T> Op<T> sum() {
        return builtIn(BuiltIn.SUM);
    }

    public static <T> Op<T> product() {
        return builtIn(BuiltIn.PRODUCT);
    }

    /** Follows {@link Math#min}: NaN wins, and -0.0 is below 0.0. */
    public static <T> Op<T> min() {
        return builtIn(BuiltIn.MIN);
    }

    /** Follows {@link Math#max}: NaN wins, and 0.0 is above -0.0. */
    public static <T> Op<T> max() {
        return builtIn(BuiltIn.MAX);
    }

    /** Bitwise on integers, logical on booleans. */
    public static <T> Op<T> and() {
        return builtIn(BuiltIn.AND);
    }

    /** Bitwise on integers, logical on booleans. */
    public static <T> Op<T> or() {
        return builtIn(BuiltIn.OR);
    }

    /** Bitwise on integers, logical on booleans. */
    public static <T> Op<T> xor() {
        return builtIn(BuiltIn.XOR);
    }

    /** Works on arrays of (value, index) pairs. A tie goes to the smaller index. */
    public static <T> Op<T> minLoc() {
        return builtIn(BuiltIn.MIN_LOC);
    }

    /** Works on arrays of (value, index) pairs. A tie goes to the smaller index. */
    public static <T> Op<T> maxLoc() {
        return builtIn(BuiltIn.MAX_LOC);
    }

    /**
     * Makes an op whose elements are {@code width} array entries each; no algorithm cuts one. The
     * lower rank is always the left operand, unless you call {@link Op#commutative}.
     */
    public static <A> Op<A> elementWise(Class<A> arrayType, int width, Op.Kernel<A> kernel) {
        return new Op<>(Operation.user(arrayType, width, kernel));
    }

    private static <T> Op<T> builtIn(BuiltIn op) {
        return new Op<>(Operation.of(op));
    }
}
