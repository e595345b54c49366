package io.flinkcollectives.benchmarks.hosts;

import java.util.Collections;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The host of each rank.
 *
 * @param name as {@code 4x2} for 4 hosts with 2 consecutive ranks each, or a digit for each rank
 */
public record HostLayout(String name, List<Integer> hosts) {
    /** The rate of each host's link, in each direction. */
    public static final int MEGABITS = 400;

    /** The address of the switch, as {@code peers/hosts} sets it. */
    public static final String SWITCH = "10.77.0.254";

    public static String address(int host) {
        return "10.77.0." + (host + 1);
    }

    /** Returns what to put before a command, for it to run on a host. */
    public static List<String> enter(int host) {
        return List.of("ip", "netns", "exec", "h" + host);
    }

    public static HostLayout parse(String name) {
        String[] parts = name.split("x", -1);
        if (parts.length == 1) {
            return new HostLayout(name, name.chars().mapToObj(digit -> digit - '0').toList());
        }
        int each = Integer.parseInt(parts[1]);
        return new HostLayout(
                name,
                IntStream.range(0, Integer.parseInt(parts[0]) * each)
                        .mapToObj(rank -> rank / each)
                        .toList());
    }

    public int ranks() {
        return hosts.size();
    }

    public int hostCount() {
        return Collections.max(hosts) + 1;
    }

    public int ranksOn(int host) {
        return Collections.frequency(hosts, host);
    }

    /** Returns how often the next rank, or the one before, is on another host than this. */
    int changesAt(int host, int step) {
        return (int)
                IntStream.range(0, ranks())
                        .filter(
                                rank ->
                                        hosts.get(rank) == host
                                                && rank + step >= 0
                                                && rank + step < ranks()
                                                && hosts.get(rank + step) != host)
                        .count();
    }

    /** Returns the runs of consecutive ranks that are not on the host with the most of them. */
    int foreignRuns() {
        return IntStream.range(0, hostCount()).map(this::runsOn).sum()
                - (int) busiest(this::runsOn);
    }

    /** Returns the share of the ranks whose host has fewer runs than another. */
    double shareWithFewerRuns() {
        return hosts.stream().filter(host -> runsOn(host) < busiest(this::runsOn)).count()
                / (double) ranks();
    }

    private int runsOn(int host) {
        return changesAt(host, -1) + (hosts.get(0) == host ? 1 : 0);
    }

    double busiest(IntToDoubleFunction load) {
        return IntStream.range(0, hostCount()).mapToDouble(load).max().orElseThrow();
    }
}
