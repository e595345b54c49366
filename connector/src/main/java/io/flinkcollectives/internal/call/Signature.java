package io.flinkcollectives.internal.call;

import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.spi.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * What all ranks of a call must agree on.
 *
 * @param type a primitive's code, {@link #VALUES} or {@link #NO_TYPE}
 * @param op an operation's code, or 0
 * @param root the root's index; see {@link #bystander}
 * @param count the length of a buffer or an equal block, or {@link #PAIRWISE}
 * @param detail a hash of whatever else must agree
 */
public record Signature(Kind kind, char type, int op, int root, int count, int detail) {
    public static final char VALUES = 'V';
    public static final char NO_TYPE = '-';

    /** Only the two ends of each transfer know its length. */
    public static final int PAIRWISE = -1;

    public static final int BYTES = 20;

    private static final Kind[] KINDS = Kind.values();

    public static Signature of(Kind kind) {
        return new Signature(kind, NO_TYPE, 0, 0, PAIRWISE, 0);
    }

    /** The signature of a rank that gives NO_RANK: it knows only that it is not the root. */
    public static Signature bystander(Kind kind, int index) {
        return new Signature(kind, NO_TYPE, 0, -1 - index, PAIRWISE, 0);
    }

    public Signature withCount(int known) {
        return new Signature(kind, type, op, root, known, detail);
    }

    public boolean matches(Signature other) {
        if (kind != other.kind) {
            return false;
        }
        if (root < 0 || other.root < 0) {
            return root + other.root != -1;
        }
        // A rank without neighbours needs no buffer, and so has no type.
        boolean isolated = kind.isNeighbor() && (type == NO_TYPE || other.type == NO_TYPE);
        return (type == other.type || isolated)
                && op == other.op
                && root == other.root
                && count == other.count
                && detail == other.detail;
    }

    /** Returns a hash that is equal for matching signatures, bystanders aside, in any JVM. */
    @SuppressWarnings("EnumOrdinal")
    public long fingerprint() {
        long prime = 0x100000001B3L;
        long hash = kind.ordinal() * prime + (kind.isNeighbor() ? NO_TYPE : type);
        return (((hash * prime + op) * prime + root) * prime + count) * prime + detail;
    }

    @SuppressWarnings("EnumOrdinal")
    public void write(ByteBuffer to) {
        to.putChar((char) kind.ordinal())
                .putChar(type)
                .putInt(op)
                .putInt(root)
                .putInt(count)
                .putInt(detail);
    }

    public static Signature read(ByteBuffer from) throws IOException {
        int kind = from.getChar();
        if (kind >= KINDS.length) {
            throw new IOException("A frame names the unknown call " + kind);
        }
        Signature signature =
                new Signature(
                        KINDS[kind],
                        from.getChar(),
                        from.getInt(),
                        from.getInt(),
                        from.getInt(),
                        from.getInt());
        // A bystander would match almost any call, and never sends.
        if (signature.root < 0) {
            throw new IOException("A frame names the impossible root " + signature.root);
        }
        return signature;
    }

    @Override
    public String toString() {
        List<String> facts = new ArrayList<>();
        if (type != NO_TYPE) {
            String length = count == PAIRWISE ? "[]" : "[" + count + "]";
            facts.add(type == VALUES ? "values" : Primitive.nameOf(type) + length);
        }
        if (op != 0) {
            facts.add(Operation.nameOf(op));
        }
        if (kind.isRooted()) {
            facts.add(root < 0 ? "NO_RANK" : "root " + root);
        }
        if (detail != 0) {
            String what =
                    type == VALUES
                            ? "type and topology"
                            : kind.isNeighbor() ? "topology" : "counts";
            facts.add(what + " #" + Integer.toHexString(detail));
        }
        return facts.isEmpty() ? kind.toString() : kind + "(" + String.join(", ", facts) + ")";
    }
}
