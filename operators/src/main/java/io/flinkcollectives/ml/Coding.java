package io.flinkcollectives.ml;

import java.util.function.Supplier;

/** The forms in which values may travel between JVMs. */
enum Coding {
    BFLOAT16(2, 1, false, Bfloat16::new),
    INT8(Int8.BLOCK, Int8.BLOCK_WORDS, true, Int8::new);

    /** The values that are coded together, and which must therefore be of one tensor. */
    final int block;

    /**
     * Whether the total's rounding is fed back. In 8 bits it must be, or a small value might never
     * arrive. In bfloat16 it would take a step past its bound of 1%.
     */
    final boolean feedsBackTotal;

    private final int blockWords;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Supplier<Codec> codecs;

    Coding(int block, int blockWords, boolean feedsBackTotal, Supplier<Codec> codecs) {
        this.block = block;
        this.blockWords = blockWords;
        this.feedsBackTotal = feedsBackTotal;
        this.codecs = codecs;
    }

    Codec newCodec() {
        return codecs.get();
    }

    /** Returns what so many values take on the wire, if they are whole blocks. */
    int words(int values) {
        return values / block * blockWords;
    }

    int wholeBlocks(int values) {
        return (values + block - 1) / block * block;
    }
}
