package io.flinkcollectives.examples.input;

import java.io.Serializable;

/** Packs some lines of a file into one record. Each reader has a copy of its own. */
public interface LineParser<T> extends Serializable {
    /** Reads all the lines. The record must not share memory with this parser. */
    T parse(Tokens lines);
}
