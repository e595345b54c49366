package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Scenario;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The order of a fold, with each algorithm forced. */
class OrderTest {
    @ParameterizedTest
    @EnumSource(AlgorithmChoice.class)
    void anOrderedOpIsFoldedInRankOrder(AlgorithmChoice algorithm) throws Exception {
        for (Links links : Links.values()) {
            for (int size = 1; size <= 9; size++) {
                List<Scenario> scenarios = new ArrayList<>();
                for (Kind kind : Exchange.KINDS.stream().filter(Kind::reduces).toList()) {
                    for (int root = 0; root < (kind.isRooted() ? size : 2); root++) {
                        scenarios.add(
                                new Scenario(
                                        new Exchange(kind, size, size, root, List.of()),
                                        Elements.MATRICES,
                                        11,
                                        false,
                                        root % 2 == 1));
                    }
                }
                ThreadGroupRunner.call(
                        links.placement(size),
                        links.options().set(CollectiveOptions.ALGORITHM, algorithm),
                        world -> {
                            scenarios.forEach(scenario -> scenario.check(world));
                            return true;
                        });
            }
        }
    }

    @ParameterizedTest
    @EnumSource(AlgorithmChoice.class)
    void reproducibleSumsHaveTheBitsOfASequentialSum(AlgorithmChoice algorithm) throws Exception {
        int size = 7;
        assertThat(sum(0, size, 64))
                .as("the inputs are badly conditioned")
                .isNotEqualTo(Ops.<double[]>sum().reduce(sum(0, 3, 64), sum(3, size, 64)));
        for (Links links : Links.values()) {
            Configuration options =
                    links.options()
                            .set(CollectiveOptions.ALGORITHM, algorithm)
                            .set(CollectiveOptions.REPRODUCIBLE, true);
            for (int[] placement :
                    List.of(links.placement(size), new int[] {2, 0, 0, 1, 2, 2, 0})) {
                ThreadGroupRunner.call(
                        placement,
                        options,
                        world -> {
                            checkSums(world, size * 9);
                            checkSums(world, size * 1500);
                            return true;
                        });
            }
        }
    }

    private static void checkSums(Communicator world, int length) {
        int rank = world.rank();
        double[] own = input(rank, length);
        double[] total = sum(0, world.size(), length);
        double[] result = new double[length];
        world.allReduce(Buffer.of(own), Buffer.of(result), Ops.sum());
        assertThat(result).isEqualTo(total);
        world.scan(Buffer.of(own), Buffer.of(result), Ops.sum());
        assertThat(result).isEqualTo(sum(0, rank + 1, length));
        world.exclusiveScan(Buffer.of(own), Buffer.of(result), Ops.sum());
        assertThat(result).isEqualTo(sum(0, Math.max(1, rank), length));
        world.reduce(Buffer.of(own), Buffer.of(result), Ops.sum(), 4);
        assertThat(rank != 4 || Arrays.equals(result, total)).isTrue();
        double[] block = new double[length / world.size()];
        world.reduceScatter(Buffer.of(own), Buffer.of(block), Ops.sum());
        assertThat(block)
                .isEqualTo(
                        Arrays.copyOfRange(total, rank * block.length, (rank + 1) * block.length));
        // Not an Op, which would take the path of the buffer calls.
        ReduceFunction<double[]> opaqueSum =
                (left, right) -> Ops.<double[]>sum().reduce(left, right);
        Communicator.Values<double[]> values = world.values(TypeInformation.of(double[].class));
        assertThat(values.allReduce(own, opaqueSum)).isEqualTo(total);
        assertThat(values.scan(own, opaqueSum)).isEqualTo(sum(0, rank + 1, length));
    }

    @ParameterizedTest
    @EnumSource(AlgorithmChoice.class)
    void allRanksGetTheSameBitsEvenWhenOperandsAreReordered(AlgorithmChoice algorithm)
            throws Exception {
        List<double[]> results =
                ThreadGroupRunner.call(
                        Links.MIXED.placement(7),
                        new Configuration().set(CollectiveOptions.ALGORITHM, algorithm),
                        world -> {
                            Buffer<double[]> buffer = Buffer.of(input(world.rank(), 5000));
                            world.allReduce(buffer, buffer, Ops.sum());
                            return buffer.array();
                        });
        assertThat(results).allSatisfy(result -> assertThat(result).isEqualTo(results.get(0)));
    }

    private static double[] input(int rank, int length) {
        SplittableRandom random = new SplittableRandom(rank);
        return DoubleStream.generate(() -> Math.scalb(random.nextDouble(-1, 1), random.nextInt(40)))
                .limit(length)
                .toArray();
    }

    private static double[] sum(int from, int to, int length) {
        double[] sum = new double[length];
        for (int rank = from; rank < to; rank++) {
            double[] next = input(rank, length);
            Arrays.setAll(sum, i -> sum[i] + next[i]);
        }
        return sum;
    }
}
