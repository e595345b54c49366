package io.flinkcollectives;

import java.util.List;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.NullUnmarked;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on its group, with MPI-4's collectives. Users do not implement it.
 *
 * <pre>{@code
 * Buffer<double[]> buffer = Buffer.of(gradient);
 * communicator.allReduce(buffer, buffer, Ops.sum());
 * }</pre>
 *
 * <p>All ranks make the same calls in the same order, each from one thread at a time. A call is in
 * place when it gets the same buffer twice, or this rank's own block of the other buffer. A buffer
 * that MPI ignores on this rank may be null. Lower ranks are always the left operand.
 *
 * <p>A bad argument is an {@link IllegalArgumentException}, and ranks that disagree get a {@link
 * CollectiveException}. Either one fails the whole group.
 */
public interface Communicator {
    /** No neighbour; and the root argument of the root's group mates in an inter-communicator. */
    int NO_RANK = -1;

    /** The root argument of the root itself in an inter-communicator. */
    int ROOT = -2;

    int rank();

    /** Returns the size of this rank's own group. */
    int size();

    /** Returns when every rank has called it. */
    void barrier();

    Request barrierAsync();

    /** Copies the root's buffer into everyone else's. */
    void broadcast(@Nullable Buffer<?> buffer, int root);

    Request broadcastAsync(@Nullable Buffer<?> buffer, int root);

    /** Puts rank r's {@code send} into block r of the root's {@code receive}. */
    <A> void gather(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root);

    <A> Request gatherAsync(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root);

    /** Puts block r of the root's {@code send} into rank r's {@code receive}. */
    <A> void scatter(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root);

    <A> Request scatterAsync(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root);

    /** Puts rank r's {@code send} into block r of every {@code receive}. */
    <A> void allGather(Buffer<A> send, Buffer<A> receive);

    <A> Request allGatherAsync(Buffer<A> send, Buffer<A> receive);

    /**
     * Puts block j of rank i's {@code send} into block i of rank j's {@code receive}. Either every
     * rank uses {@link Buffer#blocks}, on one buffer or both, or none does.
     */
    <A> void allToAll(Buffer<A> send, Buffer<A> receive);

    <A> Request allToAllAsync(Buffer<A> send, Buffer<A> receive);

    /** Folds every {@code send} into the root's {@code receive}. */
    <A> void reduce(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op, int root);

    <A> Request reduceAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op, int root);

    /** Folds every {@code send} into every {@code receive}, with the same bits on all ranks. */
    <A> void allReduce(Buffer<A> send, Buffer<A> receive, Op<A> op);

    /** Folds one number from each rank. */
    <N extends Number> N allReduce(N value, Op<N> op);

    <A> Request allReduceAsync(Buffer<A> send, Buffer<A> receive, Op<A> op);

    /** Folds block r of every {@code send} into rank r's {@code receive}. */
    <A> void reduceScatter(Buffer<A> send, Buffer<A> receive, Op<A> op);

    <A> Request reduceScatterAsync(Buffer<A> send, Buffer<A> receive, Op<A> op);

    /** Gives rank r the fold of ranks 0 to r. */
    <A> void scan(Buffer<A> send, Buffer<A> receive, Op<A> op);

    <A> Request scanAsync(Buffer<A> send, Buffer<A> receive, Op<A> op);

    /** Gives rank r the fold of ranks 0 to r - 1, and leaves rank 0's {@code receive} untouched. */
    <A> void exclusiveScan(Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op);

    <A> Request exclusiveScanAsync(Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op);

    /** Sends {@code send} to every destination; {@code receive} has a block for each source. */
    <A> void neighborAllGather(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology);

    <A> Request neighborAllGatherAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology);

    /** Sends a block to each destination; {@code receive} has a block for each source. */
    <A> void neighborAllToAll(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology);

    <A> Request neighborAllToAllAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology);

    /** Returns the collectives for values of any Flink type. */
    <T> Values<T> values(TypeInformation<T> type);

    /**
     * Makes one group of the ranks that give each color, ordered by key and then by old rank. In an
     * inter-communicator, a color that occurs in only one group gives its ranks null. An ordinary
     * communicator never does.
     */
    @NullUnmarked
    Communicator split(int color, int key);

    /**
     * Splits into the ranks of each JVM, in their old order, as {@code MPI_Comm_split_type} does.
     * With {@code collectives.link: tcp}, each rank counts as a JVM. In an inter-communicator, a
     * JVM with ranks of only one group gives them null.
     */
    @NullUnmarked
    Communicator splitByJvm();

    /**
     * Returns all ranks, renumbered so that those of a JVM are consecutive. The JVMs are in the
     * order of their lowest ranks, and each keeps its ranks' order. An inter-communicator's groups
     * are each renumbered. All ranks call this together.
     */
    Communicator groupedByJvm();

    /** Makes an inter-communicator between the ranks that give true and those that give false. */
    Communicator splitInTwo(boolean first);

    /** Returns the size of the other group of an inter-communicator. */
    int remoteSize();

    /** Returns the communicator of this rank's own group. Ranks need not call this together. */
    Communicator local();

    /** Returns both groups of an inter-communicator as one, the first group's ranks first. */
    Communicator merge();

    /**
     * The collectives on values. Arguments are never changed or kept, and results belong to the
     * caller. Null means "nothing", and reductions skip it. A rank that MPI gives no result gets
     * null or an empty list.
     *
     * @param <T> the type of the values
     */
    interface Values<T> {
        @Nullable T broadcast(@Nullable T value, int root);

        List<@Nullable T> gather(@Nullable T value, int root);

        @Nullable T scatter(@Nullable List<? extends @Nullable T> values, int root);

        List<@Nullable T> allGather(@Nullable T value);

        List<@Nullable T> allToAll(List<? extends @Nullable T> values);

        @Nullable T reduce(@Nullable T value, ReduceFunction<T> op, int root);

        @Nullable T allReduce(@Nullable T value, ReduceFunction<T> op);

        @Nullable T scan(@Nullable T value, ReduceFunction<T> op);

        /** Folds {@code initial} and then the values of the lower ranks. */
        @Nullable T exclusiveScan(@Nullable T value, @Nullable T initial, ReduceFunction<T> op);

        @Nullable T reduceScatter(List<? extends @Nullable T> values, ReduceFunction<T> op);

        List<@Nullable T> neighborAllGather(@Nullable T value, Topology topology);

        List<@Nullable T> neighborAllToAll(List<? extends @Nullable T> values, Topology topology);
    }
}
