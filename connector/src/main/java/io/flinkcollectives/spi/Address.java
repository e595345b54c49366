package io.flinkcollectives.spi;

import java.util.UUID;

/** Where an endpoint listens. Addresses with equal {@code node} share memory. */
public record Address(String host, int port, UUID node, UUID endpoint) {
    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
