package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;

final class Booleans extends Primitive<boolean[]> {
    Booleans() {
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
    public void pack(boolean[] array, int at, int count, ByteBuffer to) {
        for (int i = 0; i < count; i++) to.put(to.position() + i, (byte) (array[at + i] ? 1 : 0));
    }

    @Override
    public void unpack(ByteBuffer from, boolean[] array, int at, int count) {
        for (int i = 0; i < count; i++) array[at + i] = from.get(from.position() + i) != 0;
    }

    @Override
    boolean supports(BuiltIn op) {
        return op.isBitwise();
    }

    @Override
    @SuppressWarnings("ShortCircuitBoolean") // A branch would keep the loops from vectorising.
    void combine(BuiltIn op, boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        switch (op) {
            case AND -> {
                for (int i = from; i < to; i++) out[i] = left[i] & right[i];
            }
            case OR -> {
                for (int i = from; i < to; i++) out[i] = left[i] | right[i];
            }
            case XOR -> {
                for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
            }
            default -> throw new AssertionError(op);
        }
    }

    @Override
    int compare(boolean[] left, int leftAt, boolean[] right, int rightAt) {
        return Boolean.compare(left[leftAt], right[rightAt]);
    }
}
