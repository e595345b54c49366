package io.flinkcollectives.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Request;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.spi.Kind;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * One buffer call on all ranks: each rank's arguments, and the sequential oracle for its result.
 */
public final class Scenario {
    private final Exchange exchange;
    private final Kind kind;
    private final Topology topology;
    private final Elements elements;
    private final int length;
    private final boolean varying;
    private final boolean inPlace;
    private final Map<List<Exchange.Source>, long[]> folds = new ConcurrentHashMap<>();

    /**
     * Makes a scenario.
     *
     * @param length of a buffer or a block, in the op's elements
     * @param varying whether blocks are unequal, sometimes empty, in reverse order and apart
     */
    public Scenario(
            Exchange exchange, Elements elements, int length, boolean varying, boolean inPlace) {
        this.exchange = exchange;
        this.kind = exchange.kind();
        this.topology = kind.isNeighbor() ? exchange.topology() : null;
        this.elements = elements;
        this.length = length;
        this.varying = varying;
        this.inPlace = inPlace && !exchange.isInter() && !kind.isNeighbor();
    }

    /** Makes an ordinary call with equal blocks, out of place. */
    public static Scenario of(Kind kind, int size, Elements elements, int length) {
        return new Scenario(
                new Exchange(kind, size, size, 0, List.of()), elements, length, false, false);
    }

    /** Runs and verifies this rank's part, on an ordinary communicator. */
    public void check(Communicator on) {
        Part part = part(on.rank());
        part.run(on);
        part.verify();
    }

    private int count(int from, int block) {
        int key =
                switch (kind) {
                    case GATHER, ALL_GATHER, NEIGHBOR_ALL_GATHER -> from;
                    case SCATTER, REDUCE_SCATTER -> block;
                    case ALL_TO_ALL, NEIGHBOR_ALL_TO_ALL ->
                            inPlace ? from + block : 2 * from + block;
                    case ALL_REDUCE -> from < exchange.firstSize() ? 0 : 1;
                    default -> 0;
                };
        return elements.width()
                * (varying ? (length + 1) * ((key + exchange.root()) % 3) / 2 : length);
    }

    private long[] values(int from, int block) {
        long[] values = new long[count(from, block)];
        Arrays.setAll(values, i -> elements.value(from, block, i));
        return values;
    }

    private long[] fold(List<Exchange.Source> sources) {
        long[] result = values(sources.get(0).rank(), sources.get(0).block());
        sources.stream()
                .skip(1)
                .forEach(next -> elements.foldInto(result, values(next.rank(), next.block())));
        return result;
    }

    /** Returns a buffer for these blocks, within an array of values that no rank sends. */
    private Buffer<Object> allocate(List<long[]> blocks, boolean cut, int margin) {
        int[] counts = blocks.stream().mapToInt(block -> block.length).toArray();
        int[] displacements = new int[counts.length];
        int total = 0;
        for (int i = counts.length - 1; i >= 0; i--) {
            displacements[i] = total;
            total += counts[i] + (cut && varying ? 1 : 0);
        }
        long[] filler = new long[total + 2 * margin];
        Arrays.setAll(filler, i -> elements.value(-1, -1, i));
        Object array = elements.newArray(filler.length);
        elements.store(filler, array, 0);
        Buffer<Object> buffer = Buffer.ofArray(array).slice(margin, total);
        return cut && varying ? buffer.blocks(counts, displacements) : buffer;
    }

    private Buffer<Object> block(Buffer<Object> buffer, int index, int blocks) {
        int count = buffer.length() / blocks;
        return Internals.layout(buffer).varies()
                ? buffer.block(index)
                : buffer.slice(index * count, count);
    }

    private void store(List<long[]> blocks, Buffer<Object> buffer, Object array) {
        for (int i = 0; i < blocks.size(); i++) {
            elements.store(blocks.get(i), array, block(buffer, i, blocks.size()).offset());
        }
    }

    /** One rank's arguments. A buffer that MPI ignores is null. */
    public final class Part {
        private final int rank;
        private final IdentityHashMap<Object, Object> expected = new IdentityHashMap<>();
        private final IdentityHashMap<Object, Relocation> relocations = new IdentityHashMap<>();
        private Buffer<Object> send;
        private Buffer<Object> receive;

        private Part(int rank) {
            this.rank = rank;
            int slots = exchange.destinations(rank).length;
            List<long[]> inputs =
                    IntStream.range(0, kind.sendsBlocks() ? slots : Math.min(1, slots))
                            .mapToObj(block -> values(rank, block))
                            .toList();
            List<Exchange.Source> sources = exchange.sources(rank);
            List<long[]> results =
                    kind.reduces() && !sources.isEmpty()
                            ? List.of(folds.computeIfAbsent(sources, Scenario.this::fold))
                            : sources.stream()
                                    .map(from -> values(from.rank(), from.block()))
                                    .toList();
            send = inputs.isEmpty() ? null : allocate(inputs, kind.sendsBlocks(), rank % 2);
            receive = results.isEmpty() ? null : allocate(results, kind.receivesBlocks(), rank % 3);
            if (send != null && receive != null && (inPlace || kind == Kind.BROADCAST)) {
                if (kind.sendsBlocks() == kind.receivesBlocks()) {
                    receive = send;
                } else if (kind.sendsBlocks()) {
                    receive = block(send, rank, inputs.size());
                } else {
                    send = block(receive, rank, results.size());
                }
            }
            if (send != null) {
                store(inputs, send, send.array());
                expected.put(send.array(), copyOf(send.array()));
            }
            if (receive != null) {
                store(results, receive, expected.computeIfAbsent(receive.array(), this::copyOf));
            }
        }

        /**
         * Moves the arguments to random kinds of buffers, which in place are two views of one
         * memory.
         */
        public Part relocate(Random random, boolean plain) {
            boolean broadcasts = kind == Kind.BROADCAST && send != null;
            Function<Object, Relocation> draw = array -> new Relocation(array, random, plain);
            send = relocate(send, draw, random.nextBoolean());
            receive = broadcasts ? send : relocate(receive, draw, false);
            return this;
        }

        private Buffer<Object> relocate(
                Buffer<Object> buffer, Function<Object, Relocation> draw, boolean readOnly) {
            return buffer == null
                    ? null
                    : relocations.computeIfAbsent(buffer.array(), draw).view(buffer, readOnly);
        }

        private Object copyOf(Object array) {
            Object copy = elements.newArray(Array.getLength(array));
            System.arraycopy(array, 0, copy, 0, Array.getLength(array));
            return copy;
        }

        /** Returns the call as the first layer checks it. */
        public Call<?> check(int[] hosts) {
            Groups groups = exchange.groups(hosts, rank);
            return kind == Kind.BARRIER
                    ? Calls.barrier(groups)
                    : Calls.check(
                            kind,
                            groups,
                            send,
                            receive,
                            kind.reduces() ? Internals.operation(elements.op()) : null,
                            exchange.rootArgument(rank),
                            topology);
        }

        public void run(Communicator on) {
            int root = exchange.rootArgument(rank);
            Op<Object> op = elements.op();
            switch (kind) {
                case BROADCAST -> on.broadcast(send == null ? receive : send, root);
                case GATHER -> on.gather(send, receive, root);
                case SCATTER -> on.scatter(send, receive, root);
                case ALL_GATHER -> on.allGather(send, receive);
                case ALL_TO_ALL -> on.allToAll(send, receive);
                case REDUCE -> on.reduce(send, receive, op, root);
                case ALL_REDUCE -> on.allReduce(send, receive, op);
                case REDUCE_SCATTER -> on.reduceScatter(send, receive, op);
                case SCAN -> on.scan(send, receive, op);
                case EXCLUSIVE_SCAN -> on.exclusiveScan(send, receive, op);
                case NEIGHBOR_ALL_GATHER -> on.neighborAllGather(send, receive, topology);
                case NEIGHBOR_ALL_TO_ALL -> on.neighborAllToAll(send, receive, topology);
                default -> on.barrier();
            }
        }

        public Request start(Communicator on) {
            int root = exchange.rootArgument(rank);
            Op<Object> op = elements.op();
            return switch (kind) {
                case BROADCAST -> on.broadcastAsync(send == null ? receive : send, root);
                case GATHER -> on.gatherAsync(send, receive, root);
                case SCATTER -> on.scatterAsync(send, receive, root);
                case ALL_GATHER -> on.allGatherAsync(send, receive);
                case ALL_TO_ALL -> on.allToAllAsync(send, receive);
                case REDUCE -> on.reduceAsync(send, receive, op, root);
                case ALL_REDUCE -> on.allReduceAsync(send, receive, op);
                case REDUCE_SCATTER -> on.reduceScatterAsync(send, receive, op);
                case SCAN -> on.scanAsync(send, receive, op);
                case EXCLUSIVE_SCAN -> on.exclusiveScanAsync(send, receive, op);
                case NEIGHBOR_ALL_GATHER -> on.neighborAllGatherAsync(send, receive, topology);
                case NEIGHBOR_ALL_TO_ALL -> on.neighborAllToAllAsync(send, receive, topology);
                default -> on.barrierAsync();
            };
        }

        /** Checks the result, and that inputs, gaps and margins are as they were. */
        public void verify() {
            relocations.values().forEach(Relocation::restore);
            expected.forEach(
                    (actual, wanted) -> {
                        if (!Objects.deepEquals(actual, wanted)) {
                            assertThat(actual)
                                    .as("rank %s of %s", rank, Scenario.this)
                                    .isEqualTo(wanted);
                        }
                    });
        }
    }

    public Part part(int rank) {
        return new Part(rank);
    }

    @Override
    public String toString() {
        return exchange
                + ", "
                + length
                + " "
                + elements
                + (varying ? ", varying" : "")
                + (inPlace ? ", in place" : "");
    }
}
