package io.flinkcollectives.streaming.internal.task;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.util.NetUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodesTest {
    @ParameterizedTest
    @CsvSource({"'', localhost", "[fd00::1], fd00::1", "worker-1, worker-1"})
    void advertisesFlinksAddress(String external, String advertised) {
        assertThat(Nodes.advertisedHost(external)).isEqualTo(advertised);
    }

    @ParameterizedTest
    @ValueSource(strings = {"localhost", "127.0.0.2", "::1"})
    void staysOnLoopbackIfItAdvertisesLoopback(String host) throws IOException {
        assertThat(Nodes.bindHost(new Configuration(), host)).isEqualTo(host);
    }

    @ParameterizedTest
    @ValueSource(strings = {"10.0.0.1", "fd00::1", "ip6-localhost", "known-only-to-peers.invalid"})
    void bindsAllAddressesWhateverANameResolvesToHere(String host) throws IOException {
        assertThat(Nodes.bindHost(new Configuration(), host))
                .isEqualTo(NetUtils.getWildcardIPAddress());
    }

    @Test
    void bindsFlinksBindHost() throws IOException {
        Configuration cluster = new Configuration().set(TaskManagerOptions.BIND_HOST, "10.0.0.1");
        assertThat(Nodes.bindHost(cluster, "localhost")).isEqualTo("10.0.0.1");
    }
}
