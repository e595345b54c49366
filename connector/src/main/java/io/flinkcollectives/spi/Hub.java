package io.flinkcollectives.spi;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.control.Diagnosis;
import io.flinkcollectives.internal.net.DefaultNode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hosts a group: it forms it, picks the first cause of a failure, and looks into stalls. */
public final class Hub implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Hub.class);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

    /** Whoever runs the hub. It is called on other threads, and must not block. */
    public interface Owner {
        /** All ranks have joined. The first {@code firstSize} of them are the first group. */
        default void onFormed(int firstSize, int size) {}

        /** Takes what {@link Member#send} sent, on the sender's thread or the node's. */
        default void onMessage(int rank, byte[] message) {}

        /** The group has failed, and no rank can raise the cause. */
        default void onFailure(String message) {}
    }

    private final DefaultNode node;
    private final int sides;
    private final Owner owner;
    private final Secret secret = Secret.random();
    private final MessageChannel.Server server;

    // Only the node's thread changes these.
    private final Map<MessageChannel<Control>, Control.Join> joined = new HashMap<>();
    private final Map<MessageChannel<Control>, Integer> ranks = new ConcurrentHashMap<>();
    private final int[] sizes = new int[2];
    private final Map<Integer, Control.Status> answers = new TreeMap<>();
    private List<Address> addresses = List.of();
    private @Nullable Diagnosis diagnosis;
    private boolean stalledAgain;
    private boolean unmatched;
    private Control.@Nullable Verdict verdict;

    /** Starts a hub for one group or, with two {@code sides}, for two. */
    public Hub(Node node, int sides, Owner owner) {
        this.node = (DefaultNode) node;
        this.sides = sides;
        this.owner = owner;
        this.server = node.listen(secret, Control.CODEC, new Dispatcher());
    }

    public Address address() {
        return server.address();
    }

    public Secret secret() {
        return secret;
    }

    private final class Dispatcher implements MessageChannel.Receiver<Control> {
        @Override
        public void onMessage(MessageChannel<Control> channel, Control message) {
            if (message instanceof Control.Message opaque) {
                owner.onMessage(requireNonNull(ranks.get(channel)), opaque.bytes());
            } else {
                node.loop().execute(() -> handle(channel, message));
            }
        }

        @Override
        public void onClosed(MessageChannel<Control> channel, @Nullable IOException failure) {
            node.loop().execute(() -> lose(joined.get(channel), failure));
        }
    }

    /** A connection that never joined is no part of the group, and its end fails nobody else. */
    private void lose(Control.@Nullable Join join, @Nullable IOException failure) {
        if (join == null) {
            return;
        }
        String who = "rank " + join.rank() + " at " + join.address();
        decide(
                failure == null
                        ? Control.Verdict.elsewhere("The task of " + who + " has closed")
                        : new Control.Verdict(
                                Control.Verdict.HUB,
                                "Lost the control link to " + who + ": " + failure.getMessage()));
    }

    private void handle(MessageChannel<Control> channel, Control message) {
        if (verdict != null) {
            channel.send(verdict);
        } else if (message instanceof Control.Join join) {
            join(channel, join);
        } else if (message instanceof Control.Verdict failure) {
            decide(failure);
        } else if (message instanceof Control.Status status) {
            answers.put(ranks.get(channel), status);
            if (answers.size() == ranks.size()) {
                diagnose(requireNonNull(diagnosis));
            }
        } else {
            unmatched |= message instanceof Control.Unmatched;
            investigate();
        }
    }

    private void investigate() {
        if (diagnosis == null) {
            diagnosis = new Diagnosis(addresses, node.settings().timeout(), LOG::warn);
            poll();
        } else {
            stalledAgain = true;
        }
    }

    private void join(MessageChannel<Control> channel, Control.Join join) {
        joined.put(channel, join);
        sizes[join.side()] = join.size();
        if (sizes[0] == 0 || sizes[sides - 1] == 0 || joined.size() < sizes[0] + sizes[1]) {
            return;
        }
        Address[] all = new Address[joined.size()];
        joined.forEach(
                (member, its) -> {
                    int rank = its.side() * sizes[0] + its.rank();
                    all[rank] = its.address();
                    ranks.put(member, rank);
                });
        addresses = List.of(all);
        owner.onFormed(sizes[0], all.length);
        Map<Address, Integer> numbers = new LinkedHashMap<>();
        Set<Integer> firsts = new HashSet<>();
        List<Integer> nodes = new ArrayList<>();
        for (Address address : all) {
            if (numbers.putIfAbsent(address, numbers.size()) == null) {
                firsts.add(nodes.size());
            }
            nodes.add(numbers.get(address));
        }
        List<Address> byNode = List.copyOf(numbers.keySet());
        ranks.forEach(
                (member, rank) ->
                        member.send(
                                firsts.contains(rank)
                                        ? new Control.Roster(rank, sizes[0], byNode, nodes)
                                        : new Control.Roster(
                                                rank, sizes[0], List.of(), List.of())));
    }

    private void poll() {
        Map<Integer, List<Control.LinkName>> awaited =
                Diagnosis.awaitedLinks(List.copyOf(answers.values()));
        answers.clear();
        stalledAgain = false;
        ranks.forEach(
                (member, rank) ->
                        member.send(new Control.Poll(awaited.getOrDefault(rank, List.of()))));
    }

    private void diagnose(Diagnosis ongoing) {
        List<Control.Status> statuses = List.copyOf(answers.values());
        Control.Verdict fault =
                unmatched
                        ? ongoing.explainUnmatched(statuses)
                        : ongoing.examine(statuses, System.nanoTime());
        if (fault != null) {
            decide(fault);
        } else if (stalledAgain
                || statuses.stream().anyMatch(status -> !status.stalls().isEmpty())) {
            node.loop().schedule(POLL_INTERVAL.multipliedBy(1 + ranks.size() / 64), this::poll);
        } else {
            diagnosis = null;
        }
    }

    private void decide(Control.Verdict first) {
        if (verdict == null) {
            verdict = first;
            if (first.origin() == Control.Verdict.HUB) {
                owner.onFailure(first.message());
            }
            joined.keySet().forEach(member -> member.send(first));
        }
    }

    @Override
    public void close() {
        server.close();
    }
}
