package io.flinkcollectives.examples.anomalies;

/** How many deviations above its mean a tenant's latency may be. */
public record Threshold(int tenant, double deviations) {}
