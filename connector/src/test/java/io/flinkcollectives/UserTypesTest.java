package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.TaggedValues;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OneThreadAtATime;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** What the value calls owe to users' serializers, objects and ops. */
class UserTypesTest {
    /** The folds of larger groups go through trees. */
    private static final int[] SIZES = {3, 6};

    private static final int REPEATS = 20;
    private static final ReduceFunction<List<Integer>> APPEND =
            (left, right) -> {
                left.addAll(right);
                return left;
            };

    private final TypeInformation<List<Integer>> type = OneThreadAtATime.of(Types.LIST(Types.INT));

    private static List<Integer> range(int from, int to) {
        return new ArrayList<>(IntStream.range(from, to).boxed().toList());
    }

    private static List<List<Integer>> eachAlone(int size) {
        return IntStream.range(0, size).mapToObj(List::of).toList();
    }

    @OverEveryLink
    void noTwoThreadsUseOneSerializerOrOneValue(Links links) throws Exception {
        for (int size : SIZES) {
            links.run(
                    size,
                    world -> {
                        for (int i = 0; i < REPEATS; i++) {
                            checkMoves(world);
                            checkFolds(world);
                        }
                    });
        }
    }

    private void checkMoves(Communicator world) {
        Communicator.Values<List<Integer>> values = world.values(type);
        int rank = world.rank();
        int size = world.size();
        List<Integer> own = range(rank, rank + 1);
        List<List<Integer>> oneObjectForAll = Collections.nCopies(size, own);
        List<List<Integer>> neighbors =
                List.of(List.of((rank + size - 1) % size), List.of((rank + 1) % size));
        assertThat(values.broadcast(own, 1)).containsExactly(1);
        assertThat(values.scatter(oneObjectForAll, 1)).containsExactly(1);
        assertThat(values.gather(own, 1)).isEqualTo(eachAlone(rank == 1 ? size : 0));
        assertThat(values.allGather(own)).isEqualTo(eachAlone(size));
        assertThat(values.allToAll(oneObjectForAll)).isEqualTo(eachAlone(size));
        assertThat(values.neighborAllGather(own, Topology.ring(size))).isEqualTo(neighbors);
        assertThat(values.neighborAllToAll(List.of(own, own), Topology.ring(size)))
                .isEqualTo(neighbors);
    }

    private void checkFolds(Communicator world) {
        Communicator.Values<List<Integer>> values = world.values(type);
        int rank = world.rank();
        List<Integer> own = range(rank, rank + 1);
        List<Integer> all = range(0, world.size());
        assertThat(values.reduce(own, APPEND, 1)).isEqualTo(rank == 1 ? all : null);
        assertThat(values.allReduce(own, APPEND)).isEqualTo(all);
        assertThat(values.scan(own, APPEND)).isEqualTo(range(0, rank + 1));
        assertThat(values.exclusiveScan(own, range(-1, 0), APPEND)).isEqualTo(range(-1, rank));
        assertThat(values.reduceScatter(Collections.nCopies(world.size(), own), APPEND))
                .isEqualTo(all);
    }

    @OverEveryLink
    void eachRankGetsItsOwnCopyOfABatchThatIsGivenAway(Links links) throws Exception {
        links.run(
                4,
                world -> {
                    checkBatch(world, Kind.BROADCAST, 1, 1);
                    checkBatch(world, Kind.ALL_GATHER, 0, 4);
                    boolean first = world.rank() < 2;
                    checkBatch(
                            world.splitInTwo(first),
                            Kind.BROADCAST,
                            !first
                                    ? 1
                                    : world.rank() == 1 ? Communicator.ROOT : Communicator.NO_RANK,
                            first ? 0 : 1);
                    checkBatch(world.splitInTwo(first), Kind.ALL_GATHER, 0, 2);
                });
    }

    private void checkBatch(GroupCommunicator communicator, Kind kind, int root, int sources) {
        for (int count = 0; count < REPEATS; count++) {
            TaggedValues<List<Integer>> sent = new TaggedValues<>();
            IntStream.range(0, count).forEach(i -> sent.add(i / 2, i == 3 ? null : range(0, i)));
            List<TaggedValues<List<Integer>>> received =
                    communicator.values(type).moveAll(kind, root, null, List.of(sent));
            assertThat(received).hasSize(sources);
            for (TaggedValues<List<Integer>> batch : received) {
                assertThat(batch.size()).isEqualTo(count);
                for (int i = 0; i < count; i++) {
                    assertThat(batch.tag(i)).isEqualTo(i / 2);
                    assertThat(batch.value(i)).isEqualTo(i == 3 ? null : range(0, i));
                    GroupValues.combine(APPEND, batch.value(i), List.of(-1));
                }
            }
        }
    }

    @OverEveryLink
    void anOpThatReturnsNullFailsEveryFold(Links links) {
        ReduceFunction<String> stub = (left, right) -> null;
        List<Links.Action> folds =
                List.of(
                        world -> world.values(Types.STRING).reduce("a", stub, 1),
                        world -> world.values(Types.STRING).allReduce("a", stub),
                        world -> world.values(Types.STRING).scan("a", stub),
                        world -> world.values(Types.STRING).exclusiveScan("a", "", stub),
                        world ->
                                world.values(Types.STRING)
                                        .reduceScatter(
                                                Collections.nCopies(world.size(), "a"), stub));
        for (int size : SIZES) {
            folds.forEach(
                    fold ->
                            assertThat(links.failure(size, fold))
                                    .hasMessageContaining("The op returned null"));
        }
    }
}
