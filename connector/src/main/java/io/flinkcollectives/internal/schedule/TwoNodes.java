package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.spi.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Ordered folds on two nodes whose runs alternate. Each node folds a part of the buffer, and the
 * parts are such that both directions carry the same. A node that takes a part from the other keeps
 * its runs at the ends of the order, and adds them as the rest arrives.
 *
 * <pre>
 * A B A B A B A, for A:  a quarter is folded on A; of the rest, B folds [B A B A B]
 * </pre>
 */
final class TwoNodes {
    private final Schedule schedule;
    private final Spans spans;
    private final Runs runs;

    /** Folds follow all inputs on a link, so that none waits for what is queued behind it. */
    private final List<Runnable> handOvers = new ArrayList<>();

    /** The shares of a span from {@code first} to {@code end}. */
    private record Share(int first, int end, int shares) {}

    TwoNodes(Schedule schedule, Spans spans) {
        this.schedule = schedule;
        this.spans = spans;
        this.runs = spans.facts().runs();
    }

    /** Tells whether equal parts would load the two directions of this fold unevenly. */
    static boolean suits(Facts facts) {
        if (facts.nodes().size() != 2
                || facts.inter()
                || !facts.divisible()
                || facts.order() != Runs.FoldOrder.ORDERED) {
            return false;
        }
        return facts.kind() == Kind.REDUCE
                ? innerRuns(facts.runs(), facts.nodes().nodeOf(facts.root())) > 0
                : facts.runs().size() % 2 == 1;
    }

    /** Returns how many buffers each direction of a reduce carries. */
    static double reduceLoad(Runs runs, int root) {
        int inner = innerRuns(runs, root);
        int foreign = runs.byNode()[1 - root].length;
        return (double) inner * foreign / (inner + foreign - 1);
    }

    private static int firstInner(Runs runs, int node) {
        return runs.nodes()[0] == node ? 1 : 0;
    }

    private static int endOfInner(Runs runs, int node) {
        return runs.size() - (runs.nodes()[runs.size() - 1] == node ? 1 : 0);
    }

    private static int innerRuns(Runs runs, int node) {
        return runs.byNode()[node].length
                - (runs.size() - endOfInner(runs, node))
                - firstInner(runs, node);
    }

    void reduce(int root, @Nullable Span result) {
        int kept = innerRuns(runs, root) - 1;
        int shares = kept + runs.byNode()[1 - root].length;
        List<Span> target = result == null ? List.of() : List.of(result);
        if (kept > 0) {
            foldOn(root, new Share(0, kept, shares), this::whole, target);
        }
        foldFor(root, new Share(kept, shares, shares), this::whole, target, written -> {});
        handOvers.forEach(Runnable::run);
    }

    /** The first node, which has both ends, gets the fold and streams it back. */
    void allReduce(Span result) {
        Share kept = new Share(0, 1, 2);
        Share given = new Share(1, 2, 2);
        List<Span> target = List.of(result);
        Transfer folded = foldOn(0, kept, this::whole, target);
        handOvers.add(() -> sendBack(cut(target, kept), folded));
        foldFor(0, given, this::whole, target, written -> sendBack(cut(target, given), written));
        handOvers.forEach(Runnable::run);
    }

    private void sendBack(List<Span> result, @Nullable Transfer writer) {
        if (schedule.node() == 0) {
            schedule.send(1, result).trail(writer);
        } else {
            schedule.receive(0, Piece.all(result));
        }
    }

    /** The first node has a run more to send, so it folds some of the second's blocks too. */
    void reduceScatter(Direct.Inputs inputs, List<Span> result) {
        int fewer = runs.fewest();
        int firsts = schedule.nodes().ranks(0).length;
        int seconds = schedule.nodes().ranks(1).length;
        int shares = 2 * fewer * seconds;
        int given = Math.max(0, (fewer + 1) * seconds - fewer * firsts);
        foldOn(0, new Share(0, 1, 1), ranks -> inputs.of(ranks, 0), result);
        foldOn(1, new Share(given, shares, shares), ranks -> inputs.of(ranks, 1), result);
        if (given > 0) {
            foldFor(
                    1,
                    new Share(0, given, shares),
                    ranks -> inputs.of(ranks, 1),
                    result,
                    written -> {});
        }
        handOvers.forEach(Runnable::run);
    }

    private List<Span> whole(int[] ranks) {
        return List.of(spans.sent(ranks, 0));
    }

    private List<Span> cut(List<Span> all, Share share) {
        return all.stream()
                .map(
                        span ->
                                span.parts(
                                        share.first,
                                        share.end,
                                        share.shares,
                                        spans.facts().width()))
                .toList();
    }

    /** Folds a share on the node that takes it, and returns the transfer that writes it there. */
    private @Nullable Transfer foldOn(
            int taker, Share share, Function<int[], List<Span>> inputs, List<Span> result) {
        return fold(
                taker, 0, runs.size(), share, inputs, cut(result, share), spans.call().inPlace());
    }

    private @Nullable Transfer fold(
            int owner,
            int firstRun,
            int endRun,
            Share share,
            Function<int[], List<Span>> inputs,
            List<Span> target,
            boolean inPlace) {
        return Direct.fold(
                schedule,
                runs,
                firstRun,
                endRun,
                new Subgroup(new int[] {owner}, owner == schedule.node() ? 0 : -1),
                (ranks, any) -> cut(inputs.apply(ranks), share),
                target,
                inPlace);
    }

    /**
     * Has the other node fold a share, but for the taker's runs at the ends.
     *
     * @param then gets the transfer that writes the result, or null on the other node
     */
    private void foldFor(
            int taker,
            Share share,
            Function<int[], List<Span>> inputs,
            List<Span> result,
            Consumer<@Nullable Transfer> then) {
        IntFunction<List<Span>> input = run -> cut(inputs.apply(runs.ranks()[run]), share);
        int first = firstInner(runs, taker);
        int end = endOfInner(runs, taker);
        List<Span> partial =
                schedule.node() == taker
                        ? List.of()
                        : scratch(input.apply(runs.byNode()[1 - taker][0]));
        Transfer folded = fold(1 - taker, first, end, share, inputs, partial, false);
        handOvers.add(
                () -> {
                    if (schedule.node() != taker) {
                        schedule.send(taker, partial).trail(folded);
                        then.accept(null);
                        return;
                    }
                    List<Span> target = cut(result, share);
                    // In place, the result is where the last run's input may be.
                    List<Span> work =
                            end == runs.size()
                                    ? target
                                    : spans.call().inPlace()
                                            ? scratch(target)
                                            : target.stream().map(Span::first).toList();
                    Transfer received =
                            schedule.receive(
                                    1 - taker,
                                    Direct.pieces(
                                            work, first == 0 ? null : input.apply(0), true, null));
                    then.accept(
                            end == runs.size()
                                    ? received
                                    : schedule.local(
                                                    Direct.pieces(
                                                            target, work, true, input.apply(end)))
                                            .trail(received));
                });
    }

    private List<Span> scratch(List<Span> like) {
        return like.stream().map(span -> schedule.scratch(span.length())).toList();
    }
}
