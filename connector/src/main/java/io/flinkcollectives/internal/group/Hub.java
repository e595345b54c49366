package io.flinkcollectives.internal.group;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.net.Address;
import io.flinkcollectives.internal.net.Node;
import io.flinkcollectives.internal.net.Secret;
import io.flinkcollectives.internal.net.Wire;
import io.flinkcollectives.internal.net.WireServer;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The centre of the control link. All but its owner's reports runs on the node's thread. */
public final class Hub implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Hub.class);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

    /** Whoever runs the hub. It is called on other threads, and must not block. */
    public interface Owner {
        void onFormed(int firstSize, int size);

        void onReport(int rank, Control.Report report);

        void onVerdict(Control.Verdict verdict);
    }

    private final Node node;
    private final int sides;
    private final Owner owner;
    private final Secret secret = Secret.random();
    private final WireServer<Control> server;
    private final Map<Wire<Control>, Control.Join> joined = new HashMap<>();
    private final Map<Wire<Control>, Integer> ranks = new ConcurrentHashMap<>();
    private final int[] sizes = new int[2];
    private final Map<Integer, Control.Status> answers = new TreeMap<>();
    private List<Address> addresses = List.of();
    private @Nullable Diagnosis diagnosis;
    private boolean stalledAgain;
    private boolean unmatched;
    private Control.@Nullable Verdict verdict;

    /** Starts a hub for one group or, with two {@code sides}, for two. */
    public Hub(Node node, int sides, Owner owner) {
        this.node = node;
        this.sides = sides;
        this.owner = owner;
        this.server = new WireServer<>(node, secret, Control.CODEC, new Receiver());
    }

    public Address address() {
        return server.address();
    }

    public Secret secret() {
        return secret;
    }

    private final class Receiver implements Wire.Receiver<Control> {
        @Override
        public void onMessage(Wire<Control> wire, Control message) {
            if (message instanceof Control.Report report) {
                owner.onReport(requireNonNull(ranks.get(wire)), report);
            } else {
                node.loop().execute(() -> handle(wire, message));
            }
        }

        @Override
        public void onClosed(Wire<Control> wire, @Nullable IOException failure) {
            node.loop().execute(() -> lose(joined.get(wire), failure));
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
                        ? new Control.Verdict(
                                Control.Verdict.ELSEWHERE, "The task of " + who + " has closed")
                        : new Control.Verdict(
                                Control.Verdict.HUB,
                                "Lost the control link to " + who + ": " + failure.getMessage()));
    }

    private void handle(Wire<Control> wire, Control message) {
        if (verdict != null) {
            wire.send(verdict);
        } else if (message instanceof Control.Join join) {
            join(wire, join);
        } else if (message instanceof Control.Verdict failure) {
            decide(failure);
        } else if (message instanceof Control.Status status) {
            answers.put(ranks.get(wire), status);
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

    private void join(Wire<Control> wire, Control.Join join) {
        joined.put(wire, join);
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
        ranks.forEach((member, rank) -> member.send(new Control.Roster(rank, sizes[0], addresses)));
    }

    private void poll() {
        answers.clear();
        stalledAgain = false;
        ranks.keySet().forEach(member -> member.send(new Control.Poll()));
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
            owner.onVerdict(first);
            joined.keySet().forEach(member -> member.send(first));
        }
    }

    @Override
    public void close() {
        server.close();
    }
}
