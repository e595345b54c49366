package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class AnomaliesITCase {
    @Test
    void flagsSlowRequestsAndTheOutageOnce() {
        List<String> lines = ExampleRun.succeeding("anomalies -p 3 --requests 8000").lines();
        assertThat(lines).contains("requests=8000").anyMatch(line -> line.contains(" took "));
        assertThat(lines)
                .filteredOn(line -> line.contains("no request"))
                .containsExactly("    260.0 s  no request since 200.0 s");
    }
}
