package io.flinkcollectives.internal.link;

/** Serialized values, which nobody changes. Several threads may read them. */
@SuppressWarnings("ArrayRecordComponent")
public record Parcel(byte[] array, int at, int length) {
    public static final Parcel EMPTY = new Parcel(new byte[0], 0, 0);
}
