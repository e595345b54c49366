package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.WaitListener;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;

/** Runs a group as threads of this JVM, on one node or on several that talk over loopback. */
public final class ThreadGroupRunner<R> {
    /** What each rank runs. */
    @FunctionalInterface
    public interface Body<R> {
        R run(DefaultCommunicator world) throws Exception;
    }

    private final Body<R> body;
    private final List<R> results;
    private final Deque<Throwable> failures = new ConcurrentLinkedDeque<>();

    private ThreadGroupRunner(int size, Body<R> body) {
        this.body = body;
        this.results = new ArrayList<>(Collections.nCopies(size, null));
    }

    /**
     * Returns each rank's result, or throws the first cause.
     *
     * @param placement the node of each rank, numbered from 0
     */
    public static <R> List<R> call(int[] placement, ReadableConfig options, Body<R> body)
            throws Exception {
        String loopback = InetAddress.getLoopbackAddress().getHostAddress();
        return call(placement, options, NodeSettings.of(options, loopback, loopback, null), body);
    }

    public static <R> List<R> call(
            int[] placement, ReadableConfig options, NodeSettings settings, Body<R> body)
            throws Exception {
        ThreadGroupRunner<R> runner = new ThreadGroupRunner<>(placement.length, body);
        int nodeCount = Arrays.stream(placement).max().orElseThrow() + 1;
        SerializerConfigImpl serializers = new SerializerConfigImpl();
        serializers.configure(options, Thread.currentThread().getContextClassLoader());
        Deque<AutoCloseable> opened = new ArrayDeque<>();
        try {
            List<Node> nodes = new ArrayList<>();
            NodeSettings own =
                    nodeCount > 1 || settings.tcpOnly() ? settings : settings.withoutPort();
            while (nodes.size() < nodeCount) {
                nodes.add(Node.acquire(UUID.randomUUID().toString(), own));
                opened.push(nodes.get(nodes.size() - 1));
            }
            Hub hub = new Hub(nodes.get(0), 1, new Hub.Owner() {});
            opened.push(hub);
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < placement.length; i++) {
                int rank = i;
                Member member =
                        new Member(
                                nodes.get(placement[rank]),
                                hub.address(),
                                hub.secret(),
                                0,
                                rank,
                                placement.length,
                                options,
                                serializers);
                opened.push(member);
                threads.add(
                        new Thread(() -> runner.runRank(rank, member), "collectives-rank-" + rank));
            }
            return runner.run(threads);
        } finally {
            opened.forEach(IOUtils::closeQuietly);
        }
    }

    private void runRank(int rank, Member member) {
        try {
            DefaultCommunicator world = (DefaultCommunicator) member.awaitWorld(WaitListener.NONE);
            results.set(rank, body.run(world));
            world.endRound();
        } catch (Throwable failure) {
            if (member.fail(failure)) {
                failures.addFirst(failure);
            } else {
                failures.addLast(failure);
            }
        }
    }

    private List<R> run(List<Thread> threads) throws Exception {
        threads.forEach(Thread::start);
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            threads.forEach(Thread::interrupt);
            throw e;
        }
        if (!failures.isEmpty()) {
            ExceptionUtils.rethrowException(failures.getFirst());
        }
        return results;
    }
}
