import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Topology;

import org.apache.flink.configuration.Configuration;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Our half of the comparison. calls.c makes the same calls in the same order. */
public final class ComparedCalls {
    private static final int SIZE = 5;
    private static final int LENGTH = 24;
    private static final int[] COUNTS = {2, 0, 3, 1, 4};
    private static final int[] PLACES = {12, 3, 0, 15, 5};

    private final Communicator world;
    private final int rank;
    private final Buffer<int[]> in = Buffer.of(new int[LENGTH]);
    private final Buffer<int[]> out = Buffer.of(new int[LENGTH]);

    private ComparedCalls(Communicator world) {
        this.world = world;
        this.rank = world.rank();
        reset();
    }

    public static void main(String[] args) throws Exception {
        LocalGroup.run(
                SIZE,
                Configuration.fromMap(Map.of("collectives.link", args[0])),
                world -> {
                    ComparedCalls calls = new ComparedCalls(world);
                    calls.moves();
                    calls.folds();
                    calls.neighbours();
                    calls.twoGroups();
                });
    }

    private void reset() {
        Arrays.setAll(in.array(), i -> 100 * (3 * rank % SIZE + 1) + i);
        Arrays.fill(out.array(), -1);
    }

    private void show(String name, Buffer<int[]> buffer) {
        String values =
                Arrays.stream(buffer.array()).mapToObj(i -> " " + i).collect(Collectors.joining());
        System.out.println(name + " on rank " + rank + ":" + values);
        reset();
    }

    private Buffer<int[]> in(int length) {
        return in.slice(0, length);
    }

    private Buffer<int[]> out(int length) {
        return out.slice(0, length);
    }

    private static Buffer<int[]> uneven(Buffer<int[]> buffer, int blocks) {
        return buffer.blocks(Arrays.copyOf(COUNTS, blocks), Arrays.copyOf(PLACES, blocks));
    }

    private static void compose(int[] left, int l, int[] right, int r, int[] to, int t, int n) {
        for (int i = 0; i < n; i += 2) {
            to[t + i + 1] = (right[r + i] * left[l + i + 1] + right[r + i + 1]) % 10007;
            to[t + i] = right[r + i] * left[l + i] % 10007;
        }
    }

    private void moves() {
        world.broadcast(in(3), 2);
        show("broadcast", in);
        world.gather(in(2), out(10), 3);
        show("gather", out);
        world.gather(in(COUNTS[rank]), uneven(out, SIZE), 1);
        show("gatherv", out);
        world.scatter(in(10), out(2), 4);
        show("scatter", out);
        world.scatter(uneven(in, SIZE), out(COUNTS[rank]), 2);
        show("scatterv", out);
        world.allGather(in(2), out(10));
        show("allgather", out);
        world.allGather(uneven(in, SIZE).block(rank), uneven(in, SIZE));
        show("allgatherv in place", in);
        world.allToAll(in(10), in(10));
        show("alltoall in place", in);
        int[] mine = IntStream.range(0, SIZE).map(i -> COUNTS[rank]).toArray();
        world.allToAll(uneven(in, SIZE), out.blocks(mine, new int[] {16, 12, 8, 4, 0}));
        show("alltoallv", out);
    }

    private void folds() {
        for (Op<int[]> op :
                List.<Op<int[]>>of(
                        Ops.sum(), Ops.min(), Ops.max(), Ops.and(), Ops.or(), Ops.xor())) {
            world.allReduce(in(7), out(7), op);
            show(op.toString(), out);
        }
        in.array()[0] = rank % 2;
        world.allReduce(in(4), out(4), Ops.minLoc());
        show("minloc", out);
        in.array()[0] = rank % 2;
        world.allReduce(in(4), out(4), Ops.maxLoc());
        show("maxloc", out);
        world.reduceScatter(in.blocks(COUNTS), out(COUNTS[rank]), Ops.sum());
        show("reduce_scatter", out);

        Op<int[]> ordered = Ops.elementWise(int[].class, 2, ComparedCalls::compose);
        world.reduce(in(6), out(6), ordered, 3);
        show("ordered reduce", out);
        world.reduceScatter(in(20), out(4), ordered);
        show("ordered reduce_scatter_block", out);
        world.scan(in(6), out(6), ordered);
        show("ordered scan", out);
        world.exclusiveScan(in(6), out(6), ordered);
        show("ordered exscan", out);
        world.allReduceAsync(in(6), out(6), ordered).await();
        show("ordered iallreduce", out);
    }

    private void neighbours() {
        world.neighborAllToAll(in(4), out(4), Topology.ring(SIZE));
        show("ring alltoall", out);
        world.neighborAllToAll(
                in.blocks(new int[] {1, 3}, new int[] {5, 0}),
                out.blocks(new int[] {3, 1}, new int[] {4, 1}),
                Topology.ring(SIZE));
        show("ring alltoallv", out);
        world.neighborAllGather(in(2), out(8), Topology.cartesian(SIZE, 1));
        show("line allgather", out);
        List<int[]> toHigherRanks =
                IntStream.range(0, SIZE)
                        .mapToObj(from -> IntStream.range(from + 1, SIZE).toArray())
                        .toList();
        world.neighborAllGather(in(COUNTS[rank]), uneven(out, rank), Topology.graph(toHigherRanks));
        show("graph allgatherv", out);
    }

    private void twoGroups() {
        boolean first = rank % 2 == 1;
        Communicator part = world.split(rank % 2, -rank / 3);
        part.allGather(in(1), out(part.size()));
        show("split", out);
        Communicator inter = world.splitInTwo(first);
        int remote = inter.remoteSize();
        int own = COUNTS[inter.rank()];
        int root = !first ? 1 : inter.rank() == 1 ? Communicator.ROOT : Communicator.NO_RANK;
        inter.broadcast(in(3), root);
        show("inter broadcast", in);
        inter.gather(in(own), uneven(out, remote), root);
        show("inter gatherv", out);
        inter.scatter(uneven(in, remote), out(own), root);
        show("inter scatterv", out);
        inter.reduce(in(3), out(3), Ops.sum(), root);
        show("inter reduce", out);
        inter.allReduce(in(3), out(3), Ops.sum());
        show("inter allreduce", out);
        inter.allGather(in(first ? 3 : 1), out(first ? 3 : 6));
        show("inter allgather", out);
        inter.allGather(in(first ? 0 : 2), out(first ? 6 : 0));
        show("inter allgather one way", out);
        inter.allGather(in(own), uneven(out, remote));
        show("inter allgatherv", out);
        inter.allToAll(in(2 * remote), out(2 * remote));
        show("inter alltoall", out);
        inter.reduceScatter(in(6), out(first ? 3 : 2), Ops.sum());
        show("inter reduce_scatter_block", out);
        inter.merge().allGather(in(1), out(SIZE));
        show("merge", out);
    }
}
