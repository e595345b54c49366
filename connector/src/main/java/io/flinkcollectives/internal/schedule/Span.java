package io.flinkcollectives.internal.schedule;

/** A range of one of a call's arrays. If send and receive are one array, it is RECEIVE. */
public record Span(Area area, int at, int length) {
    /** The arrays of a call. */
    public enum Area {
        SEND,
        RECEIVE,
        SCRATCH
    }

    /** Returns one of so many near-equal parts, none of which cuts an element of this width. */
    Span part(int index, int parts, int width) {
        long elements = length / width;
        int from = (int) (elements * index / parts) * width;
        int to = (int) (elements * (index + 1) / parts) * width;
        return new Span(area, at + from, to - from);
    }
}
