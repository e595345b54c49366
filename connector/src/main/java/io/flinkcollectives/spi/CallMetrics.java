package io.flinkcollectives.spi;

/** One rank's totals over all its calls. Any thread may read them. */
public interface CallMetrics {
    long nanosInCalls();

    long nanosWaited();

    long bytesOverTcp();

    long bytesThroughMemory();
}
