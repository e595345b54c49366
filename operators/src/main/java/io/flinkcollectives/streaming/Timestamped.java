package io.flinkcollectives.streaming;

/**
 * A record with its timestamp, which is {@link Long#MIN_VALUE} if it has none.
 *
 * @param <T> the type of the record
 */
public record Timestamped<T>(T value, long timestamp) {}
