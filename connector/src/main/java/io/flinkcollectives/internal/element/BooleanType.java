package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;

@SuppressWarnings("ShortCircuitBoolean") // A branch would keep the loops from vectorising.
final class BooleanType extends Primitive<boolean[]> {
    BooleanType() {
        super(boolean[].class, Boolean.class, 1);
    }

    @Override
    public Object get(boolean[] array, int index) {
        return array[index];
    }

    @Override
    public void set(boolean[] array, int index, Object boxed) {
        array[index] = (Boolean) boxed;
    }

    @Override
    public long bits(boolean[] array, int index) {
        return array[index] ? 1 : 0;
    }

    @Override
    public void setBits(boolean[] array, int index, long bits) {
        array[index] = bits != 0;
    }

    @Override
    Buffer view(ByteBuffer bytes) {
        return bytes;
    }

    @Override
    void pack(boolean[] array, int at, int count, Buffer view, int index) {
        for (int i = 0; i < count; i++)
            ((ByteBuffer) view).put(index + i, (byte) (array[at + i] ? 1 : 0));
    }

    @Override
    void unpack(Buffer view, int index, boolean[] array, int at, int count) {
        for (int i = 0; i < count; i++) array[at + i] = ((ByteBuffer) view).get(index + i) != 0;
    }

    @Override
    boolean supports(BuiltIn op) {
        return op.isBitwise();
    }

    @Override
    void combine(BuiltIn op, boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        switch (op) {
            case AND -> and(left, right, out, from, to);
            case OR -> or(left, right, out, from, to);
            case XOR -> xor(left, right, out, from, to);
            default -> throw new AssertionError(op);
        }
    }

    private static void and(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] & right[i];
    }

    private static void or(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] | right[i];
    }

    private static void xor(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
    }

    @Override
    int compare(boolean[] left, int leftAt, boolean[] right, int rightAt) {
        return Boolean.compare(left[leftAt], right[rightAt]);
    }
}
