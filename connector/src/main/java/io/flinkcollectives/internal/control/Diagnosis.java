package io.flinkcollectives.internal.control;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.spi.Address;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Judges successive polls of a stalled group. It finds ranks that disagree, a deadlock and a silent
 * link; a rank that is merely slow is only logged.
 */
public final class Diagnosis {
    private static final int MAX_RANKS_LISTED = 16;

    private record LinkEnd(int rank, int peer, int lane) {}

    private record Backlog(long read, long sinceNanos) {}

    private final List<Address> addresses;
    private final Duration timeout;
    private final Consumer<String> log;
    private Map<LinkEnd, Backlog> backlogs = Map.of();
    private List<Long> stallIds = List.of();
    private @Nullable List<Long> checksWhenAllBlocked;
    private long stalledSinceNanos;
    private long nextLogAfterNanos;

    public Diagnosis(List<Address> addresses, Duration timeout, Consumer<String> log) {
        this.addresses = addresses;
        this.timeout = timeout;
        this.log = log;
    }

    /** Takes every rank's status, in rank order, and returns the group's fault if it has one. */
    public Control.@Nullable Verdict examine(List<Control.Status> statuses, long nowNanos) {
        Control.Verdict fault = disagreement(statuses);
        if (fault == null) {
            fault = silentLink(statuses, nowNanos);
        }
        if (fault != null) {
            return fault;
        }
        List<Long> ids = ofStalls(statuses, Control.Stall::id);
        if (!ids.equals(stallIds)) {
            stallIds = ids;
            checksWhenAllBlocked = null;
            stalledSinceNanos = nowNanos;
            nextLogAfterNanos = timeout.toNanos() / 5;
            return null;
        }
        if (isDeadlock(statuses)) {
            return blameAll(
                    statuses,
                    "The ranks wait for each other, so one has skipped a call or they call in"
                            + " different orders.");
        }
        if (!ids.isEmpty() && nowNanos - stalledSinceNanos >= nextLogAfterNanos) {
            nextLogAfterNanos *= 2;
            log.accept(missing(statuses, Duration.ofNanos(nowNanos - stalledSinceNanos)));
        }
        return null;
    }

    /** Returns, by rank, the links whose other ends wait to read. The next poll asks for them. */
    public static Map<Integer, List<Control.LinkName>> awaitedLinks(List<Control.Status> statuses) {
        Map<Integer, List<Control.LinkName>> links = new HashMap<>();
        for (int rank = 0; rank < statuses.size(); rank++) {
            for (Control.Traffic link : statuses.get(rank).traffic()) {
                if (link.awaited()) {
                    links.computeIfAbsent(link.peer(), any -> new ArrayList<>())
                            .add(new Control.LinkName(rank, link.lane()));
                }
            }
        }
        return links;
    }

    /** Returns the fault of a group whose ranks are known not to have made the same calls. */
    public Control.Verdict explainUnmatched(List<Control.Status> statuses) {
        Control.Verdict fault = disagreement(statuses);
        return fault != null
                ? fault
                : blameAll(
                        statuses,
                        "A rank has skipped a call, or the ranks call in different orders.");
    }

    private Control.Verdict blameAll(List<Control.Status> statuses, String fault) {
        return new Control.Verdict(
                0,
                fault + describe(statuses, IntStream.range(0, statuses.size()).boxed().toList()));
    }

    private static List<Long> ofStalls(
            List<Control.Status> statuses, Function<Control.Stall, Long> field) {
        return statuses.stream().flatMap(status -> status.stalls().stream()).map(field).toList();
    }

    private static Control.@Nullable Verdict disagreement(List<Control.Status> statuses) {
        record Seen(int rank, CallId call) {}
        Map<List<Long>, Seen> first = new HashMap<>();
        for (int rank = 0; rank < statuses.size(); rank++) {
            for (CallId call : statuses.get(rank).recentCalls()) {
                Seen seen =
                        first.putIfAbsent(
                                List.of(call.communicator(), call.number()), new Seen(rank, call));
                if (seen != null && !seen.call.matches(call)) {
                    return new Control.Verdict(
                            seen.rank, CallId.disagreement(seen.rank, seen.call, rank, call));
                }
                if (seen != null && seen.call.signature().root() < 0) {
                    first.put(List.of(call.communicator(), call.number()), new Seen(rank, call));
                }
            }
        }
        return null;
    }

    /** A link is silent when bytes were written to it and its waiting reader gets none of them. */
    private Control.@Nullable Verdict silentLink(List<Control.Status> statuses, long nowNanos) {
        Map<LinkEnd, Long> written = new HashMap<>();
        for (int rank = 0; rank < statuses.size(); rank++) {
            for (Control.Traffic link : statuses.get(rank).traffic()) {
                written.put(new LinkEnd(link.peer(), rank, link.lane()), link.written());
            }
        }
        Map<LinkEnd, Backlog> before = backlogs;
        backlogs = new HashMap<>();
        for (int rank = 0; rank < statuses.size(); rank++) {
            for (Control.Traffic link : statuses.get(rank).traffic()) {
                LinkEnd end = new LinkEnd(rank, link.peer(), link.lane());
                if (!link.awaited() || written.getOrDefault(end, 0L) <= link.read()) {
                    continue;
                }
                Backlog old = before.get(end);
                Backlog backlog =
                        old != null && old.read == link.read()
                                ? old
                                : new Backlog(link.read(), nowNanos);
                backlogs.put(end, backlog);
                if (nowNanos - backlog.sinceNanos > timeout.toNanos()) {
                    return new Control.Verdict(
                            rank,
                            "The link from %s to %s has been silent for %s ms"
                                    .formatted(name(link.peer()), name(rank), timeout.toMillis()));
                }
            }
        }
        return null;
    }

    /**
     * Two equal polls show that all ranks were blocked at one moment. If nothing is in flight and
     * each thread has looked again since, none is merely slow to wake.
     */
    private boolean isDeadlock(List<Control.Status> statuses) {
        if (!backlogs.isEmpty() || !statuses.stream().allMatch(Control.Status::blocked)) {
            checksWhenAllBlocked = null;
            return false;
        }
        List<Long> checks = ofStalls(statuses, Control.Stall::checks);
        List<Long> baseline = checksWhenAllBlocked == null ? checks : checksWhenAllBlocked;
        checksWhenAllBlocked = baseline;
        return IntStream.range(0, checks.size())
                .allMatch(i -> checks.get(i) >= baseline.get(i) + 2);
    }

    /** Names the ranks that are awaited and do not wait themselves. */
    private String missing(List<Control.Status> statuses, Duration waited) {
        List<Control.Stall> stalls =
                statuses.stream().flatMap(status -> status.stalls().stream()).toList();
        List<Integer> missing =
                stalls.stream()
                        .flatMap(stall -> stall.awaited().stream())
                        .filter(rank -> statuses.get(rank).stalls().isEmpty())
                        .distinct()
                        .sorted()
                        .toList();
        List<Integer> listed =
                Stream.concat(missing.stream(), IntStream.range(0, statuses.size()).boxed())
                        .distinct()
                        .toList();
        return stalls.get(0).call()
                + " has waited "
                + waited.toMillis()
                + " ms. Missing: "
                + (missing.isEmpty()
                        ? "bytes in flight"
                        : missing.stream()
                                .limit(MAX_RANKS_LISTED)
                                .map(this::name)
                                .collect(Collectors.joining(", ")))
                + "."
                + describe(statuses, listed);
    }

    private String describe(List<Control.Status> statuses, List<Integer> ranks) {
        StringBuilder text = new StringBuilder();
        for (int rank : ranks.subList(0, Math.min(ranks.size(), MAX_RANKS_LISTED))) {
            Control.Status status = statuses.get(rank);
            List<CallId> calls = status.recentCalls();
            text.append("\n  ")
                    .append(name(rank))
                    .append(
                            status.stalls().isEmpty()
                                    ? " is in no call"
                                    : " waits in " + status.stalls().get(0).call())
                    .append("; its last calls: ")
                    .append(calls.subList(Math.max(0, calls.size() - 3), calls.size()));
        }
        return text.toString();
    }

    private String name(int rank) {
        return "rank " + rank + " at " + addresses.get(rank);
    }
}
