package io.flinkcollectives.benchmarks.hosts;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Jvm;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.benchmarks.calls.Stopwatch;
import io.flinkcollectives.ml.TensorAggregator;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * Averages 8 million floats with each compression and without: within a JVM, over loopback, and on
 * hosts with slow links.
 */
public final class CompressionBench {
    private static final String GROUP = "Averaging 8 million floats, compressed";
    private static final int LENGTH = 8_000_000;
    private static final HostLayout LAYOUT = HostLayout.parse("4x2");
    private static final String ON_HOSTS = LAYOUT.name() + " at " + HostLayout.MEGABITS + " Mbit/s";
    private static final long NANOS_PER_CELL = 500_000_000;

    /**
     * A warm-up ends sooner once the compilers, which all hosts run on the same cores, are idle.
     */
    private static final long MAX_WARM_UP_NANOS = 10_000_000_000L;

    private final Communicator world;
    private final float[] gradient;
    private final float[] tensor;
    private final RoundContext round;

    private CompressionBench(Communicator world, int length) {
        this.world = world;
        this.gradient = new float[length];
        this.tensor = new float[length];
        this.round = round(world);
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < length; i++) {
            gradient[i] = (float) random.nextDouble(-1, 1) * (1 + world.rank());
        }
    }

    public static List<Timing> run(int passes, String cells)
            throws IOException, InterruptedException {
        List<String> command =
                Jvm.command(List.of("-Xms1g", "-Xmx1g", Jvm.PRE_TOUCH), CompressionBench.class);
        command.addAll(List.of(String.valueOf(passes), cells));
        List<Timing> timings = new ArrayList<>(Timing.of(command));
        if (Pattern.compile(cells).matcher(ON_HOSTS).find()) {
            timings.addAll(Timing.of(HostsBench.onSwitch(LAYOUT, OnSwitch.class, passes, cells)));
        }
        return timings;
    }

    /** Times the cells that need one process: {@code PASSES REGEX}. */
    public static void main(String[] arguments) throws Exception {
        int passes = Integer.parseInt(arguments[0]);
        Pattern cells = Pattern.compile(arguments[1]);
        for (CollectiveOptions.LinkMode link : CollectiveOptions.LinkMode.values()) {
            String place =
                    link == CollectiveOptions.LinkMode.TCP
                            ? "2 ranks over loopback"
                            : "2 ranks in a JVM";
            if (cells.matcher(place).find()) {
                LocalGroup.run(
                        2,
                        new Configuration().set(CollectiveOptions.LINK, link),
                        world -> timeAll(world, place, passes));
            }
        }
    }

    /** Starts the hosts' processes: {@code PASSES}. */
    public static final class OnSwitch {
        private OnSwitch() {}

        public static void main(String[] arguments) throws Exception {
            HostGroup.run(LAYOUT, List.of(), OnHost.class, arguments[0])
                    .forEach(System.out::println);
        }
    }

    /** One host's process: {@code LAYOUT HOST PASSES}. */
    public static final class OnHost {
        private OnHost() {}

        public static void main(String[] arguments) throws Exception {
            HostGroup.join(
                    HostLayout.parse(arguments[0]),
                    Integer.parseInt(arguments[1]),
                    world -> timeAll(world, ON_HOSTS, Integer.parseInt(arguments[2])));
        }
    }

    private static void timeAll(Communicator world, String place, int passes) {
        TensorAggregator<float[]> floats = TensorAggregator.ofFloats();
        var bfloat16 = floats.withBfloat16("errors");
        var int8 = floats.withInt8("errors");
        // Short calls compile the code, which long ones would do only after minutes.
        for (int length : new int[] {5000, 300_000}) {
            for (var aggregator : List.of(floats, bfloat16, int8)) {
                CompressionBench small = new CompressionBench(world, length);
                Stopwatch.warmUp(
                        world, small::refill, () -> small.average(aggregator), MAX_WARM_UP_NANOS);
            }
        }
        CompressionBench large = new CompressionBench(world, LENGTH);
        for (int pass = 0; pass < passes; pass++) {
            double exact = large.micros(floats);
            for (var cell : List.of(Map.entry("bfloat16", bfloat16), Map.entry("8 bits", int8))) {
                double micros = large.micros(cell.getValue());
                if (world.rank() == 0) {
                    new Timing(GROUP, place + ", " + cell.getKey(), Timing.OURS, micros).print();
                    new Timing(GROUP, place + ", " + cell.getKey(), "floats", exact).print();
                }
            }
        }
    }

    private void refill() {
        System.arraycopy(gradient, 0, tensor, 0, tensor.length);
    }

    private void average(TensorAggregator<float[]> aggregator) {
        aggregator.average(round, List.of(tensor), 32);
    }

    private double micros(TensorAggregator<float[]> aggregator) {
        double micros =
                Stopwatch.median(world, this::refill, () -> average(aggregator), 3, NANOS_PER_CELL);
        double largest = (1 + world.size()) / 2.0;
        for (int i = 0; i < tensor.length; i++) {
            double exact = gradient[i] * largest / (1 + world.rank());
            checkState(Math.abs(tensor[i] - exact) < largest / 50, "The average is wrong");
        }
        return world.allReduce(micros, Ops.max());
    }

    /** Returns a round that has only its communicator and one rank state. */
    private static RoundContext round(Communicator world) {
        ValueState<Object> state =
                new ValueState<>() {
                    private @Nullable Object value;

                    @Override
                    public @Nullable Object value() {
                        return value;
                    }

                    @Override
                    public void update(Object next) {
                        value = next;
                    }

                    @Override
                    public void clear() {
                        value = null;
                    }
                };
        return (RoundContext)
                Proxy.newProxyInstance(
                        RoundContext.class.getClassLoader(),
                        new Class<?>[] {RoundContext.class},
                        (proxy, method, arguments) ->
                                method.getName().equals("rankState") ? state : world);
    }
}
