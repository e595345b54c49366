package io.flinkcollectives.internal.element;

import java.lang.reflect.Array;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One primitive type, known by its array type. A subclass has its loops.
 *
 * @param <A> the array type
 */
public abstract class Primitive<A> {
    private final Class<A> arrayType;
    private final Class<?> boxedType;
    private final int bytes;
    private final char code;

    Primitive(Class<A> arrayType, Class<?> boxedType, int bytes) {
        this.arrayType = arrayType;
        this.boxedType = boxedType;
        this.bytes = bytes;
        this.code = arrayType.getName().charAt(1);
    }

    /** A holder, so that this class does not initialise its own subclasses. */
    private static final class All {
        static final Primitive<?>[] TYPES = {
            new DoubleType(),
            new FloatType(),
            new LongType(),
            new IntType(),
            new ByteType(),
            new ShortType(),
            new CharType(),
            new BooleanType()
        };
    }

    /** Returns the type whose array or box has this class, or null. */
    public static @Nullable Primitive<?> find(Class<?> arrayOrBox) {
        for (Primitive<?> type : All.TYPES) {
            if (type.arrayType == arrayOrBox || type.boxedType == arrayOrBox) {
                return type;
            }
        }
        return null;
    }

    @SuppressWarnings("unchecked")
    public static <A> Primitive<A> of(A array) {
        Primitive<?> type = find(array.getClass());
        if (type == null || type.arrayType != array.getClass()) {
            throw new IllegalArgumentException(
                    array.getClass().getSimpleName() + " is not a primitive array");
        }
        return (Primitive<A>) type;
    }

    public Class<A> arrayType() {
        return arrayType;
    }

    public int bytes() {
        return bytes;
    }

    /** Returns the letter by which the JVM knows this type, which is the same in every JVM. */
    public char code() {
        return code;
    }

    public static String nameOf(char code) {
        return Arrays.stream(All.TYPES)
                .filter(type -> type.code() == code)
                .map(Primitive::toString)
                .findFirst()
                .orElse("an unknown type");
    }

    public int length(A array) {
        return Array.getLength(array);
    }

    public A newArray(int length) {
        return arrayType.cast(Array.newInstance(arrayType.getComponentType(), length));
    }

    public Object get(A array, int index) {
        return switch (code) {
            case 'D' -> ((double[]) array)[index];
            case 'F' -> ((float[]) array)[index];
            case 'J' -> ((long[]) array)[index];
            case 'I' -> ((int[]) array)[index];
            case 'S' -> ((short[]) array)[index];
            case 'C' -> ((char[]) array)[index];
            case 'B' -> ((byte[]) array)[index];
            default -> ((boolean[]) array)[index];
        };
    }

    public void set(A array, int index, Object boxed) {
        switch (code) {
            case 'D' -> ((double[]) array)[index] = (Double) boxed;
            case 'F' -> ((float[]) array)[index] = (Float) boxed;
            case 'J' -> ((long[]) array)[index] = (Long) boxed;
            case 'I' -> ((int[]) array)[index] = (Integer) boxed;
            case 'S' -> ((short[]) array)[index] = (Short) boxed;
            case 'C' -> ((char[]) array)[index] = (Character) boxed;
            case 'B' -> ((byte[]) array)[index] = (Byte) boxed;
            default -> ((boolean[]) array)[index] = (Boolean) boxed;
        }
    }

    /** Returns an element as a long, from which {@link #setBits} gets it back exactly. */
    public long bits(A array, int index) {
        return switch (code) {
            case 'D' -> Double.doubleToRawLongBits(((double[]) array)[index]);
            case 'F' -> Float.floatToRawIntBits(((float[]) array)[index]);
            case 'J' -> ((long[]) array)[index];
            case 'I' -> ((int[]) array)[index];
            case 'S' -> ((short[]) array)[index];
            case 'C' -> ((char[]) array)[index];
            case 'B' -> ((byte[]) array)[index];
            default -> ((boolean[]) array)[index] ? 1 : 0;
        };
    }

    public void setBits(A array, int index, long bits) {
        switch (code) {
            case 'D' -> ((double[]) array)[index] = Double.longBitsToDouble(bits);
            case 'F' -> ((float[]) array)[index] = Float.intBitsToFloat((int) bits);
            case 'J' -> ((long[]) array)[index] = bits;
            case 'I' -> ((int[]) array)[index] = (int) bits;
            case 'S' -> ((short[]) array)[index] = (short) bits;
            case 'C' -> ((char[]) array)[index] = (char) bits;
            case 'B' -> ((byte[]) array)[index] = (byte) bits;
            default -> ((boolean[]) array)[index] = bits != 0;
        }
    }

    /** Copies between arrays whose elements lie a step apart. */
    void copyApart(
            Object from, int fromAt, int fromStep, Object to, int toAt, int toStep, int count) {
        for (int i = 0, f = fromAt, t = toAt; i < count; i++, f += fromStep, t += toStep) {
            setBits(arrayType.cast(to), t, bits(arrayType.cast(from), f));
        }
    }

    boolean supports(BuiltIn op) {
        return true;
    }

    /**
     * Combines a range that has the same indexes in all three arrays: Java 17 vectorises only such
     * loops, as it cannot tell whether arrays of one type overlap. Each loop is a method of its
     * own, or the compiler would treat an op that is first used late as cold.
     */
    abstract void combine(BuiltIn op, A left, A right, A out, int from, int to);

    /** Combines one entry of each array. */
    void combineOne(BuiltIn op, A left, int leftAt, A right, int rightAt, A out, int outAt) {
        setBits(out, outAt, op.apply(bits(left, leftAt), bits(right, rightAt)));
    }

    /** Orders two entries as {@code Double.compare} would. */
    int compare(A left, int leftAt, A right, int rightAt) {
        return Long.compare(bits(left, leftAt), bits(right, rightAt));
    }

    boolean isNaN(A array, int at) {
        return false;
    }

    @Override
    public String toString() {
        return arrayType.getComponentType().getName();
    }
}
