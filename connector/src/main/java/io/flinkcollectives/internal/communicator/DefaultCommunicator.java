package io.flinkcollectives.internal.communicator;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.context.RoundCheck;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.values.DefaultValues;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.NullUnmarked;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Communicator}. */
public final class DefaultCommunicator implements GroupCommunicator {
    private static final Signature END_OF_ROUND =
            new Signature(Kind.END_OF_ROUND, Signature.NO_TYPE, 0, 0, 2, 0);
    private static final Op<long[]> SUM_AND_FLAGS =
            Ops.elementWise(long[].class, 2, DefaultCommunicator::sumAndFlags).commutative();

    private final Context context;
    private final Groups groups;
    private final Map<TypeInformation<?>, DefaultValues<?>> values = new HashMap<>();
    private final Splits splits;

    public DefaultCommunicator(Context context) {
        this.context = context;
        this.groups = context.groups();
        this.splits = new Splits(context);
    }

    /** Sums the checksum, and keeps the flags that both have. */
    private static void sumAndFlags(
            long[] left, int leftAt, long[] right, int rightAt, long[] out, int outAt, int length) {
        for (int i = 0; i < length; i += 2) {
            out[outAt + i] = left[leftAt + i] + right[rightAt + i];
            out[outAt + i + 1] = left[leftAt + i + 1] & right[rightAt + i + 1];
        }
    }

    private <A> Call<?> check(
            Kind kind,
            @Nullable Buffer<A> send,
            @Nullable Buffer<A> receive,
            @Nullable Op<A> op,
            int root,
            @Nullable Topology topology) {
        try {
            checkArgument(op != null || !kind.reduces(), "op is null");
            Operation operation = op == null ? null : Internals.operation(op);
            return Calls.check(kind, groups, send, receive, operation, root, topology);
        } catch (RuntimeException e) {
            throw context.refuse(e);
        }
    }

    private <A> Call<?> checkBroadcast(@Nullable Buffer<A> buffer, int root) {
        return check(Kind.BROADCAST, buffer, buffer, null, root, null);
    }

    @Override
    public void beginRound(long number) {
        context.self().round().number = number;
    }

    @Override
    public Peers peers(Kind kind, int root, @Nullable Topology topology) {
        return groups.peers(kind, root, topology);
    }

    @Override
    public int endRound(int flags) {
        if (groups.isInter()) {
            return merge().endRound(flags);
        }
        RoundCheck round = context.self().round();
        if (round.openRequests > 0) {
            // Their buffers would outlive the round.
            String fault =
                    "Round %s ended with %s open request(s) on the rank at %s"
                            .formatted(
                                    round.number,
                                    round.openRequests,
                                    context.self().mesh().address());
            throw context.refuse(new CollectiveException(fault + "; await each async call"));
        }
        long[] all = {round.balance(), flags};
        Buffer<long[]> buffer = Buffer.of(all);
        context.run(
                check(Kind.ALL_REDUCE, buffer, buffer, SUM_AND_FLAGS, 0, null)
                        .declaredAs(END_OF_ROUND));
        if (all[0] != 0) {
            throw context.self().hub().unmatchedCalls();
        }
        return (int) all[1];
    }

    @Override
    public int rank() {
        return groups.rank();
    }

    @Override
    public int size() {
        return groups.own().length;
    }

    @Override
    public void barrier() {
        context.run(Calls.barrier(groups));
    }

    @Override
    public Request barrierAsync() {
        return context.start(Calls.barrier(groups));
    }

    @Override
    public void broadcast(@Nullable Buffer<?> buffer, int root) {
        context.run(checkBroadcast(buffer, root));
    }

    @Override
    public Request broadcastAsync(@Nullable Buffer<?> buffer, int root) {
        return context.start(checkBroadcast(buffer, root));
    }

    @Override
    public <A> void gather(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root) {
        context.run(check(Kind.GATHER, send, receive, null, root, null));
    }

    @Override
    public <A> Request gatherAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root) {
        return context.start(check(Kind.GATHER, send, receive, null, root, null));
    }

    @Override
    public <A> void scatter(@Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root) {
        context.run(check(Kind.SCATTER, send, receive, null, root, null));
    }

    @Override
    public <A> Request scatterAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, int root) {
        return context.start(check(Kind.SCATTER, send, receive, null, root, null));
    }

    @Override
    public <A> void allGather(Buffer<A> send, Buffer<A> receive) {
        context.run(check(Kind.ALL_GATHER, send, receive, null, 0, null));
    }

    @Override
    public <A> Request allGatherAsync(Buffer<A> send, Buffer<A> receive) {
        return context.start(check(Kind.ALL_GATHER, send, receive, null, 0, null));
    }

    @Override
    public <A> void allToAll(Buffer<A> send, Buffer<A> receive) {
        context.run(check(Kind.ALL_TO_ALL, send, receive, null, 0, null));
    }

    @Override
    public <A> Request allToAllAsync(Buffer<A> send, Buffer<A> receive) {
        return context.start(check(Kind.ALL_TO_ALL, send, receive, null, 0, null));
    }

    @Override
    public <A> void reduce(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op, int root) {
        context.run(check(Kind.REDUCE, send, receive, op, root, null));
    }

    @Override
    public <A> Request reduceAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op, int root) {
        return context.start(check(Kind.REDUCE, send, receive, op, root, null));
    }

    @Override
    public <A> void allReduce(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        context.run(check(Kind.ALL_REDUCE, send, receive, op, 0, null));
    }

    @Override
    @SuppressWarnings("unchecked")
    public <N extends Number> N allReduce(N value, Op<N> op) {
        Primitive<?> type = value == null ? null : Primitive.find(value.getClass());
        if (type == null) {
            String found = value == null ? null : value.getClass().getName();
            throw context.refuse(
                    "The value must be a boxed primitive, but is " + found + "; use values(type)");
        }
        return (N) allReduceOne(type, value, op);
    }

    @Override
    public <A> Request allReduceAsync(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        return context.start(check(Kind.ALL_REDUCE, send, receive, op, 0, null));
    }

    @Override
    public <A> void reduceScatter(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        context.run(check(Kind.REDUCE_SCATTER, send, receive, op, 0, null));
    }

    @Override
    public <A> Request reduceScatterAsync(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        return context.start(check(Kind.REDUCE_SCATTER, send, receive, op, 0, null));
    }

    @Override
    public <A> void scan(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        context.run(check(Kind.SCAN, send, receive, op, 0, null));
    }

    @Override
    public <A> Request scanAsync(Buffer<A> send, Buffer<A> receive, Op<A> op) {
        return context.start(check(Kind.SCAN, send, receive, op, 0, null));
    }

    @Override
    public <A> void exclusiveScan(Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op) {
        context.run(check(Kind.EXCLUSIVE_SCAN, send, receive, op, 0, null));
    }

    @Override
    public <A> Request exclusiveScanAsync(Buffer<A> send, @Nullable Buffer<A> receive, Op<A> op) {
        return context.start(check(Kind.EXCLUSIVE_SCAN, send, receive, op, 0, null));
    }

    @Override
    public <A> void neighborAllGather(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology) {
        context.run(check(Kind.NEIGHBOR_ALL_GATHER, send, receive, null, 0, topology));
    }

    @Override
    public <A> Request neighborAllGatherAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology) {
        return context.start(check(Kind.NEIGHBOR_ALL_GATHER, send, receive, null, 0, topology));
    }

    @Override
    public <A> void neighborAllToAll(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology) {
        context.run(check(Kind.NEIGHBOR_ALL_TO_ALL, send, receive, null, 0, topology));
    }

    @Override
    public <A> Request neighborAllToAllAsync(
            @Nullable Buffer<A> send, @Nullable Buffer<A> receive, Topology topology) {
        return context.start(check(Kind.NEIGHBOR_ALL_TO_ALL, send, receive, null, 0, topology));
    }

    @SuppressWarnings("unchecked")
    private <A> Object allReduceOne(Primitive<A> type, Object value, Op<?> op) {
        A send = type.newArray(1);
        A receive = type.newArray(1);
        type.set(send, 0, value);
        allReduce(Buffer.ofArray(send), Buffer.ofArray(receive), (Op<A>) op);
        return type.get(receive, 0);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> GroupValues<T> values(TypeInformation<T> type) {
        return (GroupValues<T>)
                values.computeIfAbsent(type, key -> new DefaultValues<>(context, type));
    }

    @Override
    @NullUnmarked
    public DefaultCommunicator split(int color, int key) {
        return splits.split(color, key);
    }

    @Override
    @NullUnmarked
    public DefaultCommunicator splitByJvm() {
        return splits.splitByJvm();
    }

    @Override
    public DefaultCommunicator groupedByJvm() {
        return splits.groupedByJvm();
    }

    @Override
    public int[] foldGroups() {
        return Arrays.stream(groups.own())
                .map(index -> context.self().reproducible() ? index : groups.node(index))
                .toArray();
    }

    @Override
    public DefaultCommunicator splitOnLane(int[] colors) {
        return splits.splitOnLane(colors);
    }

    @Override
    public Request startOnLane(Runnable work) {
        return context.startOnLane(work);
    }

    @Override
    public DefaultCommunicator splitInTwo(boolean first) {
        return splits.splitInTwo(first);
    }

    @Override
    public int remoteSize() {
        splits.requireInter("remoteSize");
        return groups.remote().length;
    }

    @Override
    public DefaultCommunicator local() {
        return groups.isInter() ? splits.local() : this;
    }

    @Override
    public DefaultCommunicator merge() {
        return splits.merge();
    }

    @Override
    public DefaultCommunicator whole() {
        return groups.isInter() ? merge() : this;
    }

    public Context context() {
        return context;
    }
}
