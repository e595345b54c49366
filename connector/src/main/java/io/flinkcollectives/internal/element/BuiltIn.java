package io.flinkcollectives.internal.element;

/** The built-in ops. */
public enum BuiltIn {
    SUM("sum", 1),
    PRODUCT("product", 1),
    MIN("min", 1),
    MAX("max", 1),
    AND("and", 1),
    OR("or", 1),
    XOR("xor", 1),
    MIN_LOC("minLoc", 2),
    MAX_LOC("maxLoc", 2);

    final String label;
    final int width;

    BuiltIn(String label, int width) {
        this.label = label;
        this.width = width;
    }

    /** Combines two integers. Narrowing the result gives what a narrower type's loop would. */
    long apply(long left, long right) {
        return switch (this) {
            case SUM -> left + right;
            case PRODUCT -> left * right;
            case MIN -> Math.min(left, right);
            case MAX -> Math.max(left, right);
            case AND -> left & right;
            case OR -> left | right;
            case XOR -> left ^ right;
            default -> throw new AssertionError(this);
        };
    }

    /** Combines two doubles, or two floats, whose result is then exact once rounded to a float. */
    double apply(double left, double right) {
        return switch (this) {
            case SUM -> left + right;
            case PRODUCT -> left * right;
            case MIN -> Math.min(left, right);
            case MAX -> Math.max(left, right);
            default -> throw new AssertionError(this);
        };
    }

    boolean isBitwise() {
        return this == AND || this == OR || this == XOR;
    }
}
