package io.flinkcollectives.streaming.internal.state;

/** The numbers that decide which rank gets a key: its Intakes' parallelism and key groups. */
record KeyLayout(int intakes, int keyGroups) {
    /** For input that does not come by key. */
    static final KeyLayout NONE = new KeyLayout(0, 0);

    /** Format 1 does not say. */
    static final KeyLayout UNKNOWN = new KeyLayout(-1, -1);
}
