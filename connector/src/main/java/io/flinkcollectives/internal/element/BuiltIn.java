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

    boolean isBitwise() {
        return this == AND || this == OR || this == XOR;
    }
}
