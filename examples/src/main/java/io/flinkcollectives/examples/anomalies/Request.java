package io.flinkcollectives.examples.anomalies;

/** A tenant's request, with when it came and how long it took, in milliseconds. */
public record Request(int tenant, long time, long latency) {}
