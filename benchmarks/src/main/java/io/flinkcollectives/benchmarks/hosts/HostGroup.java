package io.flinkcollectives.benchmarks.hosts;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.benchmarks.Jvm;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.spi.WaitListener;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * A group with one JVM on each host of the private network. The first host prints where its hub is,
 * and the others read that line.
 */
final class HostGroup {
    private static final MessageCodec<Invitation> CODEC = new MessageCodec<>(Invitation.class);

    /** What a rank needs to join. */
    public record Invitation(Address hub, Secret secret) {}

    private HostGroup() {}

    /**
     * On the switch: runs a class on every host, with the arguments {@code LAYOUT HOST MORE...},
     * and returns what rank 0's host printed. The class is to {@link #join}.
     */
    static List<String> run(HostLayout layout, List<String> options, Class<?> main, String... more)
            throws IOException, InterruptedException {
        List<String> all = new ArrayList<>(options);
        int megabytes = 600 * layout.ranksOn(0);
        all.addAll(List.of("-Xms" + megabytes + "m", "-Xmx" + megabytes + "m", Jvm.PRE_TOUCH));
        List<Process> hosts = new ArrayList<>();
        try {
            for (int host = 0; host < layout.hostCount(); host++) {
                List<String> command = new ArrayList<>(HostLayout.enter(host));
                command.addAll(Jvm.command(all, main));
                command.addAll(List.of(layout.name(), String.valueOf(host)));
                command.addAll(List.of(more));
                hosts.add(
                        new ProcessBuilder(command)
                                .redirectError(ProcessBuilder.Redirect.INHERIT)
                                .start());
            }
            String invitation = line(hosts.get(0));
            for (Process host : hosts.subList(1, hosts.size())) {
                host.outputWriter().append(invitation).append('\n').flush();
            }
            Process first = hosts.get(layout.hosts().get(0));
            List<String> lines = new ArrayList<>();
            for (String line = line(first); !line.isEmpty(); line = line(first)) {
                lines.add(line);
            }
            for (Process host : hosts) {
                if (!host.equals(first)) {
                    line(host);
                }
            }
            for (Process host : hosts) {
                host.getOutputStream().close();
            }
            for (Process host : hosts) {
                finish(host);
            }
            return lines;
        } finally {
            hosts.forEach(Process::destroyForcibly);
        }
    }

    /** On a host: runs its ranks. */
    static void join(HostLayout layout, int host, Consumer<Communicator> body) throws Exception {
        String address = HostLayout.address(host);
        Configuration options = new Configuration();
        ExecutorService threads = Executors.newCachedThreadPool();
        try (Node node = Node.acquire("hosts", NodeSettings.of(options, address, address, null));
                Hub hub = host == 0 ? new Hub(node, 1, new Hub.Owner() {}) : null) {
            Invitation invitation = invite(hub);
            List<Future<?>> ranks = new ArrayList<>();
            for (int rank = 0; rank < layout.ranks(); rank++) {
                if (layout.hosts().get(rank) == host) {
                    Member member =
                            new Member(
                                    node,
                                    invitation.hub,
                                    invitation.secret,
                                    0,
                                    rank,
                                    layout.ranks(),
                                    options,
                                    new SerializerConfigImpl());
                    ranks.add(threads.submit(() -> runRank(member, body)));
                }
            }
            for (Future<?> rank : ranks) {
                rank.get();
            }
            // No host may leave while another's last call is under way.
            System.out.println();
            System.in.readAllBytes();
        } finally {
            threads.shutdownNow();
        }
    }

    private static boolean runRank(Member member, Consumer<Communicator> body)
            throws InterruptedException {
        try {
            body.accept(member.awaitWorld(WaitListener.NONE));
            return true;
        } catch (RuntimeException | Error e) {
            member.fail(e);
            throw e;
        }
    }

    private static Invitation invite(@Nullable Hub hub) throws IOException {
        if (hub == null) {
            BufferedReader in =
                    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            return CODEC.decode(Base64.getDecoder().decode(in.readLine()));
        }
        Invitation invitation = new Invitation(hub.address(), hub.secret());
        System.out.println(Base64.getEncoder().encodeToString(CODEC.encode(invitation)));
        return invitation;
    }

    private static String line(Process host) throws IOException {
        String line = host.inputReader().readLine();
        if (line == null) {
            throw new IOException("A host's process has failed");
        }
        return line;
    }

    static void finish(Process process) throws IOException, InterruptedException {
        if (process.waitFor() != 0) {
            throw new IOException(
                    "A benchmark process failed with exit code " + process.exitValue());
        }
    }
}
