package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.internal.group.Control;
import io.flinkcollectives.internal.group.Hub;
import io.flinkcollectives.internal.net.Node;
import io.flinkcollectives.internal.net.NodeSettings;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** Runs a group as threads of this JVM, on one node or on several that talk over loopback. */
public final class ThreadGroupRunner<R> implements Hub.Owner {
    /** What each rank runs. */
    @FunctionalInterface
    public interface Body<R> {
        R run(GroupCommunicator world) throws Exception;
    }

    private final Body<R> body;
    private final List<R> results;
    private final @Nullable Throwable[] failures;
    private final CompletableFuture<Control.Verdict> verdict = new CompletableFuture<>();

    private ThreadGroupRunner(int size, Body<R> body) {
        this.body = body;
        this.results = new ArrayList<>(Collections.nCopies(size, null));
        this.failures = new Throwable[size];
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
            while (nodes.size() < nodeCount) {
                nodes.add(
                        Node.acquire(
                                UUID.randomUUID().toString(),
                                nodeCount > 1 || settings.tcpOnly()
                                        ? settings
                                        : settings.withoutPort()));
                opened.push(nodes.get(nodes.size() - 1));
            }
            Hub hub = new Hub(nodes.get(0), 1, runner);
            opened.push(hub);
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < placement.length; i++) {
                int rank = i;
                Participant participant =
                        new Participant(
                                nodes.get(placement[rank]),
                                hub.address(),
                                hub.secret(),
                                0,
                                rank,
                                placement.length,
                                options,
                                serializers);
                opened.push(participant);
                threads.add(
                        new Thread(
                                () -> runner.runRank(rank, participant),
                                "collectives-rank-" + rank));
            }
            return runner.run(threads);
        } finally {
            opened.forEach(IOUtils::closeQuietly);
        }
    }

    private void runRank(int rank, Participant participant) {
        try {
            GroupCommunicator world = participant.awaitWorld();
            results.set(rank, body.run(world));
            world.endRound();
        } catch (Throwable failure) {
            failures[rank] = failure;
            participant.member().fail(failure);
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
        Throwable any = Arrays.stream(failures).filter(Objects::nonNull).findFirst().orElse(null);
        if (any != null) {
            int origin = verdict.isDone() ? verdict.join().origin() : -1;
            ExceptionUtils.rethrowException(
                    origin >= 0 && failures[origin] != null ? failures[origin] : any);
        }
        return results;
    }

    @Override
    public void onFormed(int firstSize, int size) {}

    @Override
    public void onReport(int rank, Control.Report report) {}

    @Override
    public void onVerdict(Control.Verdict first) {
        verdict.complete(first);
    }
}
