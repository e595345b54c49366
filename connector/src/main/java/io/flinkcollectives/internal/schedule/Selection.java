package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.spi.Kind;

/**
 * Chooses the algorithm that costs least, counted in bytes: the messages and the data on the
 * longest path. {@code NetworkModel}, among the tests, checks these estimates against the real
 * schedules.
 */
public final class Selection {
    /** Of two that cost the same, the earlier copies less or has fewer steps. */
    private static final AlgorithmChoice[] CANDIDATES = {
        AlgorithmChoice.CHAIN,
        AlgorithmChoice.RECURSIVE_DOUBLING,
        AlgorithmChoice.DIRECT,
        AlgorithmChoice.BINOMIAL_TREE,
        AlgorithmChoice.BRUCK,
        AlgorithmChoice.SCATTER_GATHER
    };

    /** From this many bytes in a node, folding them twice costs more than another step. */
    private static final int FOLD_ONCE_BYTES = 512 << 10;

    /** Bytes cost so much more to or from several nodes at once: TCP's flows hinder each other. */
    static final double CROWDING = 1.2;

    /** And so much more in a step with new peers, while the last step's flows still drain. */
    static final double SWITCHING = 1.15;

    private final Facts facts;
    private final int nodes;
    private final double message;
    private final double bytes;

    private Selection(Facts facts) {
        this.facts = facts;
        this.nodes = facts.nodes().size();
        this.message = (double) facts.cost().message();
        this.bytes = (double) Math.max(0, facts.bytes());
    }

    /** Returns {@code forced} if it can run this call, else the fastest algorithm that can. */
    public static AlgorithmChoice choose(Facts facts, AlgorithmChoice forced) {
        if (canRun(forced, facts)) {
            return forced;
        }
        Selection selection = new Selection(facts);
        AlgorithmChoice best = AlgorithmChoice.DIRECT;
        double least = Double.POSITIVE_INFINITY;
        for (AlgorithmChoice algorithm : CANDIDATES) {
            double cost = canRun(algorithm, facts) ? selection.cost(algorithm) : least;
            if (cost < least) {
                best = algorithm;
                least = cost;
            }
        }
        return best;
    }

    private double cost(AlgorithmChoice algorithm) {
        boolean direct = algorithm == AlgorithmChoice.DIRECT;
        return switch (facts.kind()) {
            case BROADCAST -> broadcast(algorithm);
            case REDUCE -> reduce(algorithm, facts.runs());
            case ALL_REDUCE ->
                    facts.inter()
                            ? Math.max(allReduce(algorithm, 0), allReduce(algorithm, 1))
                            : allReduce(algorithm, 0);
            case SCAN, EXCLUSIVE_SCAN -> scan(algorithm, facts.runs());
            case ALL_TO_ALL -> {
                double block = bytes * facts.nodes().most() * facts.nodes().most();
                yield direct
                        ? (facts.cost().isLarge((long) block)
                                ? (nodes - 1) * (message + block)
                                : flat(nodes, block))
                        : log2(nodes) * (message + nodes * block / 2);
            }
            case ALL_GATHER -> {
                double total = bytes * facts.nodes().most() * nodes;
                yield switch (algorithm) {
                    case CHAIN -> {
                        int foreign = facts.nodes().groups().total() - facts.nodes().fewest();
                        yield ring(bytes * foreign * nodes / (nodes - 1)) + indivisible();
                    }
                    case BRUCK -> gathered(nodes, total);
                    default -> (nodes - 1) * message + switched(nodes, total);
                };
            }
            // Both move the same bytes.
            default -> direct ? nodes - 1 : log2(nodes);
        };
    }

    private double broadcast(AlgorithmChoice algorithm) {
        return switch (algorithm) {
            case DIRECT -> flat(nodes, bytes);
            // At equal cost, a root's messages overlap on their way, and a chain's do not.
            case CHAIN -> pipeline(nodes - 1, 1) + (nodes - 2);
            case SCATTER_GATHER ->
                    flat(nodes, bytes / (nodes - 1)) + gathered(nodes - 1, bytes) + indivisible();
            default -> tree(nodes);
        };
    }

    private double reduce(AlgorithmChoice algorithm, Runs runs) {
        return switch (algorithm) {
            case DIRECT ->
                    (runs.size() - runs.byNode()[facts.nodes().nodeOf(facts.root())].length)
                            * (message + bytes);
            case CHAIN -> pipeline(nodes - 1, 1);
            case SCATTER_GATHER ->
                    TwoNodes.suits(facts)
                            ? twoNodes(
                                    TwoNodes.reduceLoad(runs, facts.nodes().nodeOf(facts.root())))
                            : indivisible()
                                    + (ScatterGather.rootFolds(runs, nodes)
                                            ? scattered(runs, nodes) + flat(nodes, bytes / nodes)
                                            : runs.most() * flat(nodes, bytes / (nodes - 1))
                                                    + hop(bytes / (nodes - 1)));
            default -> tree(runs);
        };
    }

    private double allReduce(AlgorithmChoice algorithm, int side) {
        Runs runs = facts.runs(side);
        int takers =
                facts.inter()
                        ? facts.nodes().runs(1 - side, Runs.FoldOrder.COMMUTATIVE).size()
                        : nodes;
        int away = facts.inter() ? 1 : 0;
        boolean foldsTwice =
                facts.divisible()
                        && facts.nodes().most() > 1
                        && bytes * facts.nodes().most() >= FOLD_ONCE_BYTES;
        double again = foldsTwice ? 2 * message : 0;
        return switch (algorithm) {
            case DIRECT ->
                    again
                            + Math.max(
                                            runs.size() - runs.fewest(),
                                            runs.most() * (takers - 1 + away))
                                    * (message + bytes);
            // Without a power of two, it takes one step more than a tree.
            case RECURSIVE_DOUBLING ->
                    again + tree(nodes) + (Integer.bitCount(nodes) > 1 ? message + bytes : 0);
            case BRUCK -> again + gatheredRuns(runs);
            case CHAIN ->
                    indivisible()
                            + ring(bytes)
                            + (facts.order() == Runs.FoldOrder.COMMUTATIVE
                                    ? ring(bytes)
                                    : scattered(runs, nodes));
            case SCATTER_GATHER ->
                    TwoNodes.suits(facts)
                            ? twoNodes(runs.most() / 2.0) + hop(bytes / 2)
                            : indivisible()
                                    + gathered(takers, bytes)
                                    + (facts.order() == Runs.FoldOrder.COMMUTATIVE && away == 0
                                            ? gathered(nodes, bytes)
                                            : scattered(runs, takers));
            default -> tree(runs) + away * (message + bytes) + tree(takers);
        };
    }

    private double scan(AlgorithmChoice algorithm, Runs runs) {
        return switch (algorithm) {
            case CHAIN -> {
                Runs hops = facts.nodes().runs(0, Runs.FoldOrder.ORDERED);
                yield pipeline(hops.size() - 1, Math.min(hops.most(), hops.size() / 2));
            }
            case BRUCK -> gatheredRuns(runs);
            default -> {
                double cost = 0;
                for (int crossings : runs.shifts()) {
                    cost += Math.min(crossings, nodes - 1) * message + crossings * bytes;
                }
                yield cost;
            }
        };
    }

    /** The cost of so many buffers each way, in about a message for each run. */
    private double twoNodes(double load) {
        return facts.runs().most() * message + load * bytes + hop(bytes / 2);
    }

    /** The cost of so many hops, of which the busiest link carries {@code shared}. */
    private double pipeline(int hops, int shared) {
        return shared * (message + bytes) + (hops - shared) * hop(bytes);
    }

    private double hop(double size) {
        return message
                + (facts.divisible() ? Math.min(size, (double) facts.cost().segment()) : size);
    }

    /** What cutting costs more than it promises for a value, which one node then gets whole. */
    private double indivisible() {
        return facts.divisible()
                ? 0
                : facts.order() == Runs.FoldOrder.REPRODUCIBLE
                        ? tree(nodes)
                        : Double.POSITIVE_INFINITY;
    }

    /** The cost of passing all the data on at each level of a tree. */
    private double tree(int size) {
        return log2(size) * (message + bytes);
    }

    /** At the lower levels of a tree of runs, a node has several edges. */
    private double tree(Runs runs) {
        double cost = 0;
        for (int crossings : runs.merges()) {
            cost += Math.min(crossings, 1) * message + crossings * bytes;
        }
        return cost;
    }

    /** The cost of one message for each other node. */
    private double flat(int size, double each) {
        return (size - 1) * (message + each * crowding(size));
    }

    private static double crowding(int size) {
        return size > 2 ? CROWDING : 1;
    }

    /** The cost of Bruck's all-gather of so many bytes in all. */
    private double gathered(int size, double total) {
        return log2(size) * message + switched(size, total);
    }

    /** The cost of taking in all other nodes' parts, from a new peer in each step. */
    private static double switched(int size, double total) {
        double part = total / size;
        return Math.min(size - 1, 1) * part + Math.max(0, size - 2) * part * SWITCHING;
    }

    /** The cost of passing so many bytes in all round the ring. */
    private double ring(double total) {
        return (nodes - 1) * (message + total / nodes) + (nodes - 2) * hop(total / nodes);
    }

    private double gatheredRuns(Runs runs) {
        double cost = 0;
        for (int held = 1; held < nodes; held *= 2) {
            int sent = Math.min(held, nodes - held);
            cost +=
                    message
                            + Math.min(
                                            sent * runs.most(),
                                            runs.size() - (nodes - sent) * runs.fewest())
                                    * bytes;
        }
        return cost;
    }

    /** The cost of a direct fold of one part on each owner. */
    private double scattered(Runs runs, int owners) {
        double part = bytes / owners;
        return Math.max(runs.size() - runs.fewest(), runs.most() * (owners - 1))
                * (message + part * (Direct.takesTurns(facts, (long) part) ? 1 : crowding(owners)));
    }

    /** Returns the steps that it takes to reach so many by doubling. */
    public static int log2(int size) {
        return 32 - Integer.numberOfLeadingZeros(size - 1);
    }

    /** The algorithms' preconditions. */
    public static boolean canRun(AlgorithmChoice algorithm, Facts facts) {
        Kind kind = facts.kind();
        if (facts.nodes().size() == 1) {
            // All that take part are here, though the communicator has other nodes.
            return algorithm == (kind.isScan() ? AlgorithmChoice.CHAIN : AlgorithmChoice.DIRECT);
        }
        boolean intra = !facts.inter();
        boolean anyBrackets =
                facts.order() != Runs.FoldOrder.REPRODUCIBLE || facts.nodes().groups().total() <= 2;
        boolean anyOrder = intra && facts.order() == Runs.FoldOrder.COMMUTATIVE;
        return switch (algorithm) {
            case AUTO, HIERARCHICAL -> false;
            case DIRECT -> !kind.isScan();
            case BINOMIAL_TREE ->
                    kind == Kind.BROADCAST
                            || (anyBrackets
                                    && (kind == Kind.REDUCE
                                            || (kind == Kind.ALL_REDUCE
                                                    && (!intra || facts.runs().most() > 1))));
            case BRUCK ->
                    kind == Kind.BARRIER
                            || kind == Kind.ALL_GATHER
                            || (intra && (kind == Kind.ALL_REDUCE || kind.isScan()))
                            || (anyOrder && kind == Kind.REDUCE_SCATTER)
                            || (kind == Kind.ALL_TO_ALL && facts.bytes() >= 0);
            case RECURSIVE_DOUBLING ->
                    intra
                            && anyBrackets
                            && (kind.isScan()
                                    || (kind == Kind.ALL_REDUCE && facts.runs().most() == 1));
            case SCATTER_GATHER ->
                    kind == Kind.BROADCAST || kind == Kind.REDUCE || kind == Kind.ALL_REDUCE;
            case CHAIN ->
                    kind.isScan()
                            || kind == Kind.BROADCAST
                            || kind == Kind.ALL_GATHER
                            || (intra && kind == Kind.ALL_REDUCE)
                            || (kind == Kind.REDUCE
                                    && (anyOrder || (intra && anyBrackets && endsAChain(facts))));
        };
    }

    private static boolean endsAChain(Facts facts) {
        int root = facts.nodes().nodeOf(facts.root());
        return facts.runs().most() == 1 && (root == 0 || root == facts.nodes().size() - 1);
    }
}
