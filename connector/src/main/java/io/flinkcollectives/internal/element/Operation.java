package io.flinkcollectives.internal.element;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Op;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** An op with its array type erased: a built-in one, or a user's kernel. */
public record Operation(
        @Nullable BuiltIn builtIn,
        Op.@Nullable Kernel<?> kernel,
        @Nullable Class<?> arrayType,
        int width,
        boolean isCommutative)
        implements Serializable {

    /**
     * The compiler does not vectorise a loop that has mostly run short, so short runs avoid them.
     */
    private static final int VECTOR_FROM = 64;

    /** A loop over direct buffers takes long to start, so its tiles fit the second-level cache. */
    private static final int DIRECT_TILE_BYTES = 64 << 10;

    public static Operation of(BuiltIn op) {
        return new Operation(op, null, null, op.width, true);
    }

    public static <A> Operation user(Class<A> arrayType, int width, Op.Kernel<A> kernel) {
        checkArgument(
                arrayType.isArray() && Primitive.find(arrayType) != null,
                "arrayType must be a primitive array type, but is %s",
                arrayType.getSimpleName());
        checkArgument(
                width > 0 && width <= 1 << 24, "The width must be 1 to 2^24, but is %s", width);
        return new Operation(null, requireNonNull(kernel, "kernel"), arrayType, width, false);
    }

    public Operation asCommutative() {
        return new Operation(builtIn, kernel, arrayType, width, true);
    }

    /** Returns a non-zero number on which ranks with the same op agree, in any JVM. */
    @SuppressWarnings("EnumOrdinal")
    public int code() {
        return builtIn != null ? -1 - builtIn.ordinal() : 2 * width + (isCommutative ? 1 : 0);
    }

    public static String nameOf(int code) {
        if (code >= 0) {
            return (code % 2 == 1 ? "commutative " : "") + "elementWise of width " + code / 2;
        }
        BuiltIn[] all = BuiltIn.values();
        return code >= -all.length ? all[-1 - code].label : "an unknown op";
    }

    /** Refuses a type that this op cannot combine. */
    public void check(Primitive<?> type) {
        if (builtIn != null ? !type.supports(builtIn) : type.arrayType() != arrayType) {
            throw new IllegalArgumentException("The op " + this + " does not work on " + type);
        }
    }

    /** Refuses a length that would cut an element. */
    public void checkLength(int length) {
        if (width > 1 && length % width != 0) {
            throw new IllegalArgumentException(
                    "The length %s is not a multiple of the width %s of the op %s"
                            .formatted(length, width, this));
        }
    }

    /** Returns how much of such data to fold over all ranks before going on to the next part. */
    public int tileLength(Tiles<?> tiles, Object data) {
        return worksOn(data) ? tiles.length(width, DIRECT_TILE_BYTES) : tiles.length(width);
    }

    /** Tells whether data is a view that this op combines with its like without a copy. */
    public boolean worksOn(Object data) {
        return builtIn == BuiltIn.SUM && DirectSums.takes(data);
    }

    /**
     * Combines two ranges of arrays or views into a third, which may be the same range as either.
     */
    @SuppressWarnings("unchecked")
    public <A> void combine(
            Tiles<A> tiles,
            Object left,
            int leftAt,
            Object right,
            int rightAt,
            Object out,
            int outAt,
            int length) {
        if (left instanceof View || right instanceof View || out instanceof View) {
            int done =
                    worksOn(left) && worksOn(right) && worksOn(out)
                            ? DirectSums.sum(
                                    (NioView<?>) left,
                                    leftAt,
                                    (NioView<?>) right,
                                    rightAt,
                                    (NioView<?>) out,
                                    outAt,
                                    length)
                            : 0;
            combineInTiles(
                    tiles,
                    left,
                    leftAt + done,
                    right,
                    rightAt + done,
                    out,
                    outAt + done,
                    length - done);
        } else {
            combineArrays(tiles, (A) left, leftAt, (A) right, rightAt, (A) out, outAt, length);
        }
    }

    @SuppressWarnings("unchecked")
    private <A> void combineArrays(
            Tiles<A> tiles,
            A left,
            int leftAt,
            A right,
            int rightAt,
            A out,
            int outAt,
            int length) {
        if (builtIn == null) {
            Op.Kernel<A> loop = (Op.Kernel<A>) requireNonNull(kernel);
            if (length >= VECTOR_FROM && leftAt == outAt && rightAt == outAt) {
                AlignedKernels.combine(loop, left, right, out, outAt, length);
            } else {
                loop.combine(left, leftAt, right, rightAt, out, outAt, length);
            }
        } else if (width == 2) {
            for (int i = 0; i < length; i += 2) {
                boolean first = winsOver(tiles.type(), left, leftAt + i, right, rightAt + i);
                System.arraycopy(
                        first ? left : right, (first ? leftAt : rightAt) + i, out, outAt + i, 2);
            }
        } else if (length < VECTOR_FROM) {
            for (int i = 0; i < length; i++) {
                tiles.type()
                        .combineOne(builtIn, left, leftAt + i, right, rightAt + i, out, outAt + i);
            }
        } else if (leftAt == outAt && rightAt == outAt) {
            tiles.type().combine(builtIn, left, right, out, outAt, outAt + length);
        } else {
            // Copying within the cache costs less than the vector instructions gain.
            combineInTiles(tiles, left, leftAt, right, rightAt, out, outAt, length);
        }
    }

    /** Brings each tile of the three ranges to the start of an array, unless it is there. */
    @SuppressWarnings("unchecked")
    private <A> void combineInTiles(
            Tiles<A> tiles,
            Object left,
            int leftAt,
            Object right,
            int rightAt,
            Object out,
            int outAt,
            int length) {
        int step = tiles.length(width);
        for (int done = 0, count; done < length; done += count) {
            count = Math.min(step, length - done);
            A first = atZero(left, leftAt + done, count, tiles.left(step));
            A second = atZero(right, rightAt + done, count, tiles.right(step));
            A result = outAt + done == 0 && !(out instanceof View) ? (A) out : tiles.left(step);
            combineArrays(tiles, first, 0, second, 0, result, 0, count);
            View.copy(result, 0, out, outAt + done, count);
        }
    }

    @SuppressWarnings("unchecked")
    private static <A> A atZero(Object data, int at, int count, A tile) {
        if (at == 0 && !(data instanceof View)) {
            return (A) data;
        }
        View.copy(data, at, tile, 0, count);
        return tile;
    }

    /** Compares two (value, index) pairs for minLoc or maxLoc. */
    private <A> boolean winsOver(Primitive<A> type, A left, int leftAt, A right, int rightAt) {
        int order = Boolean.compare(type.isNaN(right, rightAt), type.isNaN(left, leftAt));
        if (order == 0) {
            order =
                    (builtIn == BuiltIn.MIN_LOC ? 1 : -1)
                            * type.compare(left, leftAt, right, rightAt);
        }
        return (order == 0 ? type.compare(left, leftAt + 1, right, rightAt + 1) : order) <= 0;
    }

    /** Combines two boxed primitives, or two arrays into the left one. */
    @SuppressWarnings("unchecked")
    public <T> T reduce(T left, T right) {
        // The commonest records need no arrays.
        if (builtIn != null && width == 1) {
            if (left instanceof Long first && right instanceof Long second) {
                return (T) Long.valueOf(builtIn.apply((long) first, (long) second));
            }
            if (left instanceof Integer first && right instanceof Integer second) {
                return (T) Integer.valueOf((int) builtIn.apply((long) first, (long) second));
            }
            if (left instanceof Double first
                    && right instanceof Double second
                    && !builtIn.isBitwise()) {
                return (T) Double.valueOf(builtIn.apply((double) first, (double) second));
            }
        }
        Primitive<?> type = Primitive.find(left.getClass());
        if (type == null || left.getClass() != right.getClass()) {
            String types =
                    left.getClass().getSimpleName() + " and " + right.getClass().getSimpleName();
            throw new IllegalArgumentException(
                    "The op %s needs boxed primitives or primitive arrays of one type, but got %s"
                            .formatted(this, types));
        }
        check(type);
        return (T) reduce(type, left, right);
    }

    private <A> Object reduce(Primitive<A> type, Object left, Object right) {
        if (left.getClass() != type.arrayType()) {
            checkLength(1);
            A first = type.newArray(1);
            A second = type.newArray(1);
            type.set(first, 0, left);
            type.set(second, 0, right);
            combine(new Tiles<>(type), first, 0, second, 0, first, 0, 1);
            return type.get(first, 0);
        }
        A first = type.arrayType().cast(left);
        A second = type.arrayType().cast(right);
        int length = type.length(first);
        if (length != type.length(second)) {
            throw new IllegalArgumentException(
                    "The op %s got arrays of the lengths %s and %s"
                            .formatted(this, length, type.length(second)));
        }
        checkLength(length);
        combine(new Tiles<>(type), first, 0, second, 0, first, 0, length);
        return left;
    }

    @Override
    public String toString() {
        return nameOf(code());
    }
}
