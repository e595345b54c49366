package io.flinkcollectives.benchmarks.calls;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.spi.Buffers;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** An all-reduce of NIO and strided buffers against that of arrays, in turn in one JVM. */
public final class BufferBench {
    private static final int MIB = 1 << 20;

    /** The two differ by less than the machine does from second to second, so turns are short. */
    private static final int TURNS = 8;

    private static final long TURN_NANOS = 8_000_000;

    private record Contender<A>(String name, Runnable refill, Runnable call, Consumer<A> result) {}

    private record Pair<A>(
            String cell, Supplier<Buffer<A>> ours, Supplier<A> array, Op<A> op, boolean inPlace) {
        Pair(String cell, Supplier<Buffer<A>> ours, Supplier<A> array) {
            this(cell, ours, array, Ops.sum(), false);
        }
    }

    private BufferBench() {}

    /** Takes the number of passes, and perhaps a pattern for the cells' links and names. */
    public static void main(String[] arguments) throws Exception {
        Pattern chosen = Pattern.compile(arguments.length > 1 ? arguments[1] : "");
        for (String link : List.of("memory", "tcp")) {
            String group = link.equals("tcp") ? "Buffers over TCP" : "Buffers within a JVM";
            LocalGroup.run(
                    2,
                    Stopwatch.link(link),
                    world -> {
                        for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
                            for (Pair<?> pair : pairs()) {
                                if (chosen.matcher(link + " " + pair.cell).find()) {
                                    compare(world, group, pair);
                                }
                            }
                        }
                    });
        }
    }

    private static List<Pair<?>> pairs() {
        List<Pair<?>> pairs = new ArrayList<>();
        for (int bytes : new int[] {8 << 10, 200_000, MIB, 5_000_000, 32 * MIB}) {
            String size = Timing.size(bytes);
            pairs.add(
                    new Pair<>(
                            "direct floats, " + size,
                            () -> Buffer.of(direct(bytes).asFloatBuffer()),
                            () -> new float[bytes / 4]));
            pairs.add(
                    new Pair<>(
                            "direct doubles, " + size,
                            () -> Buffer.of(direct(bytes).asDoubleBuffer()),
                            () -> new double[bytes / 8]));
        }
        for (int bytes : new int[] {8 << 10, MIB, 32 * MIB}) {
            String cell = "direct floats, " + Timing.size(bytes);
            Supplier<Buffer<float[]>> floats = () -> Buffer.of(direct(bytes).asFloatBuffer());
            Supplier<float[]> array = () -> new float[bytes / 4];
            pairs.add(new Pair<>(cell + ", in place", floats, array, Ops.sum(), true));
            pairs.add(new Pair<>(cell + ", max", floats, array, Ops.max(), false));
        }
        Supplier<double[]> plain = () -> new double[MIB / 8];
        pairs.add(
                new Pair<>(
                        "big-endian doubles, 1 MiB",
                        () -> Buffer.of(direct(MIB).order(ByteOrder.BIG_ENDIAN).asDoubleBuffer()),
                        plain));
        for (int run : new int[] {1, 256}) {
            pairs.add(
                    new Pair<>(
                            "strided doubles in runs of " + run + ", 1 MiB",
                            () ->
                                    Buffer.of(new double[MIB / 4])
                                            .strided(MIB / 8 / run, run, 2 * run),
                            plain));
        }
        return pairs;
    }

    private static ByteBuffer direct(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static <A> void compare(Communicator world, String group, Pair<A> pair) {
        A values = pair.array.get();
        for (int i = 0; i < Array.getLength(values); i++) {
            Array.setFloat(values, i, i % 1001 + world.rank());
        }
        List<Contender<A>> both =
                List.of(
                        contender(world, Timing.OURS, pair.ours, values, pair),
                        contender(
                                world,
                                "arrays",
                                () -> Buffer.ofArray(pair.array.get()),
                                values,
                                pair));
        // Only to warm up.
        both.forEach(each -> Stopwatch.micros(world, each.refill, each.call));
        for (int turn = 0; turn < TURNS; turn++) {
            for (Contender<A> each : both) {
                double micros =
                        world.allReduce(
                                Stopwatch.median(world, each.refill, each.call, 3, TURN_NANOS),
                                Ops.max());
                if (world.rank() == 0) {
                    new Timing(group, pair.cell, each.name, micros).print();
                }
            }
        }
        A ours = pair.array.get();
        both.get(0).result.accept(ours);
        both.get(1).result.accept(values);
        checkState(Objects.deepEquals(ours, values), "The results of %s differ", pair.cell);
    }

    private static <A> Contender<A> contender(
            Communicator world, String name, Supplier<Buffer<A>> buffers, A values, Pair<A> pair) {
        Buffer<A> send = buffers.get();
        Buffer<A> receive = pair.inPlace ? send : buffers.get();

        return new Contender<>(
                name,
                () -> Buffers.write(send, 0, values, 0, send.length()),
                () -> world.allReduce(send, receive, pair.op),
                array -> Buffers.read(receive, 0, array, 0, receive.length()));
    }
}
