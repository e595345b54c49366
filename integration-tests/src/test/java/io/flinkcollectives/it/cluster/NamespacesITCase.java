package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.cluster.ProcessCluster.Host;
import java.util.Comparator;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Two hosts as network namespaces, between which a firewall drops only our packets, so that Flink
 * sees nothing wrong. It needs root; the script {@code namespaces} runs it.
 */
@Tag("long")
@EnabledIfSystemProperty(named = "namespaces", matches = "true")
@Timeout(900)
class NamespacesITCase {
    private static final int LINK_PORT = 16200;
    private static final String NEAR = "collectives-near-" + ProcessHandle.current().pid();
    private static final String FAR = "collectives-far-" + ProcessHandle.current().pid();

    @BeforeEach
    void connect() throws Exception {
        Child.run("ip", "netns", "add", NEAR);
        Child.run("ip", "netns", "add", FAR);
        in(NEAR, "ip link add wire type veth peer name wire netns " + FAR);
        in(FAR, "nft add table inet wall");
        in(FAR, "nft add chain inet wall in { type filter hook input priority 0 ; }");
        in(FAR, "nft add chain inet wall out { type filter hook postrouting priority 0 ; }");
    }

    @AfterEach
    void disconnect() throws Exception {
        Child.run("ip", "netns", "delete", NEAR);
        Child.run("ip", "netns", "delete", FAR);
    }

    private static String in(String namespace, String command) throws Exception {
        return Child.run(("ip netns exec " + namespace + " " + command).split(" "));
    }

    private static Host host(String namespace, String address, String suffix) throws Exception {
        in(namespace, "ip address add dev wire " + address + suffix);
        in(namespace, "ip link set wire up");
        in(namespace, "ip link set lo up");
        return new Host(address, List.of("ip", "netns", "exec", namespace));
    }

    @ParameterizedTest
    @CsvSource({"ipv4, 10.0.0.1, 10.0.0.2, /24", "ipv6, fd00::1, fd00::2, /64 nodad"})
    void trainingSurvivesACutOfThePeerLinks(
            String name, String nearAddress, String farAddress, String suffix) throws Exception {
        Host near = host(NEAR, nearAddress, suffix);
        Host far = host(FAR, farAddress, suffix);
        try (ProcessCluster cluster =
                new ProcessCluster(
                        name, Jars.flink(), near, "collectives.port-range=" + LINK_PORT)) {
            cluster.startTaskManager(near);
            cluster.startTaskManager(far);
            cluster.awaitReady();
            String expected = Training.undisturbed(cluster, Jars.examples());
            Training training =
                    new Training(cluster, Jars.examples(), 1500, "heartbeat.timeout=10s");

            training.awaitCheckpointedStep();
            drop(portOfBusiestLink());
            cluster.jobManager().awaitLog("has been silent for 10000 ms");
            assertThat(cluster.jobManager().log())
                    .containsPattern(
                            "The link from rank \\d at \\[?("
                                    + nearAddress
                                    + "|"
                                    + farAddress
                                    + ")]?:"
                                    + LINK_PORT
                                    + " to rank");
            in(FAR, "nft flush table inet wall");

            training.awaitCheckpointedStep();
            drop(LINK_PORT);
            cluster.jobManager().awaitLog("no heartbeat for 10000 ms");
            in(FAR, "nft flush table inet wall");

            assertThat(training.result()).isEqualTo(expected);
            assertThat(cluster.jobManager().log())
                    .doesNotContain("Heartbeat of TaskManager", "no longer reachable");
        }
    }

    private static void drop(int port) throws Exception {
        for (String rule :
                List.of(
                        "in iif wire tcp sport",
                        "in iif wire tcp dport",
                        "out oif wire tcp sport",
                        "out oif wire tcp dport")) {
            in(FAR, "nft add rule inet wall " + rule + " " + port + " drop");
        }
    }

    /** Returns the dialling port of the connection that carries the gradients between the hosts. */
    private static int portOfBusiestLink() throws Exception {
        Pattern connection =
                Pattern.compile(
                        "(\\S+):(\\d+) +(\\S+):(\\d+) .* bytes_sent:(\\d+).*"
                                + " bytes_received:(\\d+)");
        MatchResult busiest =
                connection
                        .matcher(
                                in(
                                        FAR,
                                        "ss -tinHO state established sport = "
                                                + LINK_PORT
                                                + " or dport = "
                                                + LINK_PORT))
                        .results()
                        .filter(ends -> !ends.group(1).equals(ends.group(3)))
                        .max(
                                Comparator.comparingLong(
                                        ends ->
                                                Math.min(
                                                        Long.parseLong(ends.group(5)),
                                                        Long.parseLong(ends.group(6)))))
                        .orElseThrow();
        return Integer.parseInt(busiest.group(2)) + Integer.parseInt(busiest.group(4)) - LINK_PORT;
    }
}
