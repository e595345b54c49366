package io.flinkcollectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.management.UnixOperatingSystemMXBean;
import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Placements;
import io.flinkcollectives.testing.Scenario;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups with several ranks on each of several nodes. */
class SeveralNodesTest {
    private static long descriptors() {
        return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
                .getOpenFileDescriptorCount();
    }

    /** Returns the descriptors that all nodes together hold after the action. */
    private static long run(int[] placement, Links.Action action) throws Exception {
        long before = descriptors();
        return ThreadGroupRunner.call(
                                placement,
                                new Configuration(),
                                world -> {
                                    action.run(world);
                                    world.barrier();
                                    long open = world.rank() == 0 ? descriptors() : 0;
                                    world.barrier();
                                    return open;
                                })
                        .get(0)
                - before;
    }

    @Tag("long")
    @ParameterizedTest
    @CsvSource({
        "ALL_TO_ALL, 64, 3, 1024",
        "ALL_REDUCE, 64, 1000, 1024",
        "ALL_REDUCE, 128, 3, 1024"
    })
    void hundredsOfRanksOnEightNodesNeedFewDescriptors(Kind kind, int each, int length, int limit)
            throws Exception {
        Scenario scenario = Scenario.of(kind, 8 * each, Elements.MATRICES, length);
        run(
                Placements.scattered(8, each),
                world -> {
                    scenario.check(world);
                    world.barrier();
                    assertThat(descriptors()).as("of the whole process").isLessThan(limit);
                });
    }

    @Test
    void socketsDoNotGrowWithThePairsOfRanks() throws Exception {
        int size = 48;
        List<int[]> edges = Collections.nCopies(size, IntStream.range(0, size).toArray());
        Scenario neighbors =
                new Scenario(
                        new Exchange(Kind.NEIGHBOR_ALL_TO_ALL, size, size, 0, edges),
                        Elements.INTS,
                        2,
                        true,
                        false);
        Scenario allToAll = Scenario.of(Kind.ALL_TO_ALL, size, Elements.INTS, 2);
        Scenario across =
                new Scenario(
                        new Exchange(Kind.ALL_TO_ALL, size, 20, 0, List.of()),
                        Elements.INTS,
                        2,
                        true,
                        false);
        long open =
                run(
                        Placements.scattered(3, size / 3),
                        world -> {
                            allToAll.check(world);
                            neighbors.check(world);
                            Scenario.Part part = across.part(world.rank());
                            part.run(world.splitInTwo(world.rank() < 20));
                            part.verify();
                        });
        // Three pairs of nodes have up to 13 sockets of two ends, and 12 workers two selectors.
        assertThat(open).isLessThanOrEqualTo(3 * 13 * 2 + 12 * 4 + 20);
    }

    /** Each of the communicators has one rank on each node, and most of them share a socket. */
    @Test
    void communicatorsOnASharedSocketDoNotWaitForEachOther() throws Exception {
        int columns = 24;
        Scenario large = Scenario.of(Kind.ALL_REDUCE, 2, Elements.LONGS, 50_000);
        CountDownLatch othersDone = new CountDownLatch(columns - 2);
        long open =
                run(
                        Placements.consecutive(2, columns),
                        world -> {
                            int number = world.rank() % columns;
                            Communicator column = world.split(number, 0);
                            if (number < columns - 2) {
                                large.check(column);
                                if (column.rank() == 0) {
                                    othersDone.countDown();
                                }
                            } else if (column.rank() == 1) {
                                othersDone.await();
                            }
                            Scenario.of(Kind.BROADCAST, 2, Elements.LONGS, 50_000).check(column);
                        });
        assertThat(open).isLessThanOrEqualTo(13 * 2 + 2 * columns * 2 + 30);
    }

    @Test
    void aSkippedCallOnASharedSocketIsFound() {
        assertThatThrownBy(
                        () ->
                                run(
                                        Placements.consecutive(2, 12),
                                        world -> {
                                            Communicator column = world.split(world.rank() % 12, 0);
                                            if (world.rank() % 12 < 11) {
                                                column.barrier();
                                            }
                                            world.barrier();
                                            if (world.rank() == 11) {
                                                column.broadcast(Buffer.of(new long[50_000]), 0);
                                            }
                                        }))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContainingAll("skipped", "broadcast");
    }

    /** The rank may not return while its node's worker, which waits for the wire, has its array. */
    @Test
    void aRankIsInterruptedWhileItsWorkerWaitsForAnotherNode() {
        CompletableFuture<Thread> worker = new CompletableFuture<>();
        CompletableFuture<Thread> mate = new CompletableFuture<>();
        CountDownLatch returned = new CountDownLatch(1);
        assertThatThrownBy(
                        () ->
                                run(
                                        Placements.parse("001"),
                                        world -> {
                                            if (world.rank() == 2) {
                                                Thread waiting = worker.get();
                                                await().until(
                                                                () ->
                                                                        Arrays.toString(
                                                                                        waiting
                                                                                                .getStackTrace())
                                                                                .contains(
                                                                                        "select"));
                                                mate.get().interrupt();
                                                returned.await();
                                                return;
                                            }
                                            (world.rank() == 0 ? worker : mate)
                                                    .complete(Thread.currentThread());
                                            try {
                                                world.allReduce(1, Ops.sum());
                                            } finally {
                                                returned.countDown();
                                            }
                                        }))
                .hasCauseInstanceOf(InterruptedException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"0011", "01011010", "012012", "0001122"})
    void largeCallsAreSlicedAndRight(String placement) throws Exception {
        int size = placement.length();
        List<Scenario> scenarios = new ArrayList<>();
        for (Kind kind : EnumSet.range(Kind.BROADCAST, Kind.EXCLUSIVE_SCAN)) {
            int length = kind.sendsBlocks() || kind.receivesBlocks() ? 3001 : 30_001;
            scenarios.add(
                    new Scenario(
                            new Exchange(kind, size, size, size - 1, List.of()),
                            Elements.MATRICES,
                            length,
                            false,
                            size % 4 == 0));
        }
        run(
                Placements.parse(placement),
                world -> scenarios.forEach(scenario -> scenario.check(world)));
    }

    @Test
    void allRanksLearnTheSameCostOfTheirLinksAndSplitsInheritIt() throws Exception {
        List<LinkCost> costs =
                ThreadGroupRunner.call(
                        Placements.parse("01201"),
                        new Configuration(),
                        world -> {
                            assertThat(world.context().cost()).isSameAs(LinkCost.ASSUMED);
                            Buffer<byte[]> buffer = Buffer.of(new byte[9 << 20]);
                            world.broadcast(buffer, 0);
                            assertThat(world.split(0, 0).context().cost())
                                    .isEqualTo(world.context().cost());
                            Scenario.of(Kind.ALL_REDUCE, 5, Elements.MATRICES, 5000).check(world);
                            return world.context().cost();
                        });
        assertThat(costs).containsOnly(costs.get(0)).doesNotContain(LinkCost.ASSUMED);
    }

    @Test
    void aSmallCallOnValuesSendsOneMessageEachWay() throws Exception {
        run(
                Placements.parse("0101"),
                world -> {
                    Communicator.Values<String> strings = world.values(Types.STRING);
                    Communicator.Values<double[]> arrays =
                            world.values(TypeInformation.of(double[].class));
                    for (Runnable call :
                            List.<Runnable>of(
                                    () -> strings.allGather("a"),
                                    () -> strings.allToAll(List.of("a", "b", "c", "d")),
                                    () -> strings.broadcast("a", 1),
                                    () -> strings.allReduce("a", String::concat),
                                    () -> world.values(Types.LONG).scan(1L, Ops.sum()),
                                    () ->
                                            assertThat(
                                                            arrays.allReduce(
                                                                    new double[] {1, world.rank()},
                                                                    Ops.sum()))
                                                    .containsExactly(4, 6))) {
                        long before = calls(world);
                        call.run();
                        assertThat(calls(world) - before).isEqualTo(1);
                    }
                });
    }

    private static long calls(DefaultCommunicator world) throws ReflectiveOperationException {
        Field calls = Context.class.getDeclaredField("calls");
        calls.setAccessible(true);
        return calls.getLong(world.context());
    }

    @ParameterizedTest
    @ValueSource(strings = {"000000", "0011", "01011010", "012012", "0001122", "01234"})
    void batchesOfMutableValuesAreFoldedInOrderAndLargeOnesBroadcast(String placement)
            throws Exception {
        int size = placement.length();
        ReduceFunction<List<Integer>> append =
                (left, right) -> {
                    left.addAll(right);
                    right.clear();
                    return left;
                };
        run(
                Placements.parse(placement),
                world -> {
                    GroupValues<List<Integer>> values = world.values(Types.LIST(Types.INT));
                    for (Kind kind : List.of(Kind.REDUCE, Kind.ALL_REDUCE, Kind.EXCLUSIVE_SCAN)) {
                        for (int count : new int[] {0, 1, 50}) {
                            for (boolean givenAway : new boolean[] {false, true}) {
                                int root = kind == Kind.REDUCE ? 1 : 0;
                                int rank = world.rank();
                                List<List<Integer>> own = folded(count, rank, rank + 1);
                                int end =
                                        kind == Kind.EXCLUSIVE_SCAN
                                                ? rank
                                                : kind == Kind.REDUCE && rank != root ? 0 : size;
                                List<List<Integer>> results =
                                        values.foldEach(kind, own, append, root, givenAway);
                                assertThat(results).isEqualTo(folded(count, 0, end));
                                results.stream().filter(Objects::nonNull).forEach(List::clear);
                                world.barrier();
                                if (!givenAway || kind.isScan()) {
                                    assertThat(own).isEqualTo(folded(count, rank, rank + 1));
                                }
                            }
                        }
                    }
                    for (int root = 0; root < 3; root++) {
                        List<Integer> large =
                                new ArrayList<>(IntStream.range(root, 20_000).boxed().toList());
                        assertThat(
                                        values.broadcast(world.rank() == root ? large : null, root)
                                                .equals(large))
                                .isTrue();
                    }
                });
    }

    /** Returns what these ranks give at each position, or null where none gives anything. */
    private static List<List<Integer>> folded(int count, int from, int to) {
        return IntStream.range(0, count)
                .mapToObj(
                        at ->
                                IntStream.range(from, to)
                                        .filter(rank -> (rank + at) % 5 < 4)
                                        .mapToObj(rank -> 100 * at + rank)
                                        .toList())
                .<List<Integer>>map(all -> all.isEmpty() ? null : new ArrayList<>(all))
                .toList();
    }
}
