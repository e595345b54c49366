package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.spi.Buffers;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** An all-reduce of NIO and strided buffers against that of arrays, in turn in one JVM. */
public final class BufferBench {
    private static final int MIB = 1 << 20;

    private record Pair<A>(String cell, Supplier<Buffer<A>> ours, Supplier<A> array) {}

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
        for (String contender : List.of(Timing.OURS, "arrays")) {
            Supplier<Buffer<A>> buffers =
                    contender.equals(Timing.OURS)
                            ? pair.ours
                            : () -> Buffer.ofArray(pair.array.get());
            Buffer<A> send = buffers.get();
            Buffer<A> receive = buffers.get();
            Op<A> sum = Ops.sum();
            Stopwatch.report(
                    world,
                    group,
                    pair.cell,
                    contender,
                    () -> Buffers.write(send, 0, values, 0, send.length()),
                    () -> world.allReduce(send, receive, sum));
        }
    }
}
