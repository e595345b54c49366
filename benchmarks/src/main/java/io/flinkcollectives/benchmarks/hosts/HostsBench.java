package io.flinkcollectives.benchmarks.hosts;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.benchmarks.Jvm;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.benchmarks.jobs.HostJobBench;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Prints our time, Open MPI's on the same placement and the wire's limit, for each call whose name
 * matches: {@code PASSES REGEX LAYOUT}. A name is like {@code 4x2 ordered allReduce 1 MiB}.
 */
public final class HostsBench {
    /** From this size, the peer is left out where the wire would not let it be 5% faster. */
    private static final int SLOW_BYTES = 8 << 20;

    /** The last is how Flink scattered 8 subtasks over 2 TaskManagers. */
    private static final List<String> LAYOUTS = List.of("4x2", "2x4", "3x3", "6x1", "01011010");

    private HostsBench() {}

    /**
     * Starts this program on a network of its own for each layout, where it prints its own tables.
     * Returns the timings of the operators.
     */
    public static List<Timing> run(int passes, String cells)
            throws IOException, InterruptedException {
        for (String name : LAYOUTS) {
            HostLayout layout = HostLayout.parse(name);
            if (!chosen(layout, cells).isEmpty()) {
                HostGroup.finish(
                        new ProcessBuilder(onSwitch(layout, HostsBench.class, passes, cells))
                                .inheritIO()
                                .start());
            }
        }
        return HostJobBench.hasAny(cells)
                ? Timing.of(onSwitch(HostJobBench.LAYOUT, HostJobBench.class, passes, cells))
                : List.of();
    }

    static List<String> onSwitch(HostLayout layout, Class<?> main, int passes, String cells) {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                script("hosts"),
                                String.valueOf(layout.hostCount()),
                                HostLayout.MEGABITS + "mbit"));
        command.addAll(Jvm.command(passedOn(), main));
        command.addAll(List.of(String.valueOf(passes), cells, layout.name()));
        return command;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        int passes = Integer.parseInt(arguments[0]);
        HostLayout layout = HostLayout.parse(arguments[2]);
        List<HostCall> calls = chosen(layout, arguments[1]);
        Map<HostCall, Double> ours = new HashMap<>();
        Map<String, Double> theirs = new HashMap<>();
        for (int pass = 0; pass < passes; pass++) {
            timeOurs(layout, arguments[1], calls, ours);
            List<HostCall> contested =
                    calls.stream()
                            .filter(
                                    call ->
                                            call.bytes() < SLOW_BYTES
                                                    || requireNonNull(ours.get(call))
                                                            > 1.05 * call.limitMicros(layout))
                            .toList();
            if (!contested.isEmpty() && !Boolean.getBoolean("withoutPeer")) {
                timePeer(layout, contested, theirs);
            }
        }
        System.out.printf(
                "%n### %s at %s Mbit/s%n%n| Cell | Ours, ms | Open MPI, ms | Limit, ms | Of the"
                        + " limit | Ratio |%n|---|--:|--:|--:|--:|--:|%n",
                layout.name(), HostLayout.MEGABITS);
        for (HostCall call : calls) {
            double own = requireNonNull(ours.get(call));
            double peer = theirs.getOrDefault(call.peerName() + "," + call.bytes(), Double.NaN);
            double limit = call.limitMicros(layout);
            String row =
                    String.format(
                            Locale.ROOT,
                            "| %s | %.3f | %.3f | %.3f | %.0f%% | %.2f |",
                            call.name(layout),
                            own / 1e3,
                            peer / 1e3,
                            limit / 1e3,
                            100 * limit / own,
                            peer / own);
            System.out.println(row.replace("NaN", "-"));
        }
    }

    static List<HostCall> chosen(HostLayout layout, String cells) {
        Pattern pattern = Pattern.compile(cells);
        return HostCall.all().stream()
                .filter(call -> pattern.matcher(call.name(layout)).find())
                .toList();
    }

    /** The peer runs each call twice, with two settings. So do we, unless it takes long. */
    static List<HostCall> inOrder(List<HostCall> calls) {
        return Stream.concat(
                        calls.stream(), calls.stream().filter(call -> call.bytes() < SLOW_BYTES))
                .toList();
    }

    private static List<String> passedOn() {
        return Stream.of("peers", "withoutPeer", "warmUpMillis")
                .filter(name -> System.getProperty(name) != null)
                .map(name -> "-D" + name + "=" + System.getProperty(name))
                .toList();
    }

    private static String script(String name) {
        return Path.of(System.getProperty("peers")).resolveSibling(name).toString();
    }

    private static void timeOurs(
            HostLayout layout, String cells, List<HostCall> calls, Map<HostCall, Double> best)
            throws IOException, InterruptedException {
        Iterator<String> lines =
                HostGroup.run(layout, passedOn(), HostRanks.class, cells).iterator();
        inOrder(calls)
                .forEach(call -> best.merge(call, Double.parseDouble(lines.next()), Math::min));
    }

    private static void timePeer(HostLayout layout, List<HostCall> calls, Map<String, Double> best)
            throws IOException, InterruptedException {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                script("on-hosts"),
                                layout.hosts().stream()
                                        .map(String::valueOf)
                                        .collect(Collectors.joining(" "))));
        calls.stream()
                .map(call -> List.of(call.peerName(), String.valueOf(call.bytes())))
                .distinct()
                .forEach(command::addAll);
        Process peer =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        for (String row : peer.inputReader().lines().toList()) {
            String[] fields = row.split(",", -1);
            best.merge(fields[0] + "," + fields[2], Double.parseDouble(fields[3]), Math::min);
        }
        HostGroup.finish(peer);
    }
}
