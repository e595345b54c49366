package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.functions.DefaultOpenContext;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.functions.util.FunctionUtils;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.runtime.state.KeyedStateFunction;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/** The life cycle and the context of a user's function. */
abstract class FunctionProgram<F extends org.apache.flink.api.common.functions.Function, T, R>
        implements Program<T, R> {
    private static final long serialVersionUID = 1L;

    final F function;
    private final FunctionSetup setup;
    private transient @Nullable RankServices services;

    FunctionProgram(F function, FunctionSetup setup) {
        checkArgument(
                !(function instanceof CheckpointedFunction),
                "%s must not be a CheckpointedFunction; use the context's groupState or rankState",
                function.getClass().getName());
        this.function = function;
        this.setup = setup;
    }

    @Override
    public final @Nullable TypeInformation<?> keyType() {
        return setup.keyType();
    }

    @Override
    public final List<SideSpec<?>> sideInputs() {
        return setup.sideInputs();
    }

    @Override
    public final boolean keepsStamps() {
        return setup.keepsStamps();
    }

    @Override
    public final void open(RuntimeContext context) throws Exception {
        FunctionUtils.setFunctionRuntimeContext(function, context);
        FunctionUtils.openFunction(function, DefaultOpenContext.INSTANCE);
    }

    @Override
    public final void join(RankServices joined) {
        services = joined;
    }

    @Override
    public final boolean isReadyMade() {
        return false;
    }

    @Override
    public final CheckpointListener checkpointListener() {
        return function instanceof CheckpointListener listener
                ? listener
                : Program.super.checkpointListener();
    }

    @Override
    public final void close() throws Exception {
        services = null;
        FunctionUtils.closeFunction(function);
    }

    final RankServices services() {
        return requireNonNull(services);
    }

    /** Returns how many steps the present loop has run. */
    int steps() {
        return 0;
    }

    final void end() {
        services().communicator().endRound();
        services().sideState().endRound();
    }

    final RoundContext begin(Round<T> round, Emitter<R> out) {
        return begin(round, services().watermarkOf().applyAsLong(round), out);
    }

    final RoundContext begin(Round<T> round, long watermark, Emitter<R> out) {
        services().sideState().beginRound();
        services().communicator().beginRound(round.number());
        out.stamp(round.stamp());
        return new RoundContext() {
            @Override
            public Communicator communicator() {
                return services().communicator();
            }

            @Override
            public long round() {
                return round.number();
            }

            @Override
            public int step() {
                return steps();
            }

            @Override
            public long recordCount() {
                return round.records().size();
            }

            @Override
            public Optional<TimeWindow> window() {
                return Optional.ofNullable(round.window());
            }

            @Override
            public long watermark() {
                return watermark;
            }

            @Override
            public <B> Iterable<B> sideInput(SideInput<B> side) {
                return services().sideState().visible(side);
            }

            @Override
            public <V> Iterable<Timestamped<V>> timestamped(Iterable<V> records) {
                return () -> withStamps(records.iterator());
            }

            @Override
            public void setTimestamp(long timestamp) {
                checkState(
                        keepsStamps(),
                        "setTimestamp needs keepingTimestamps() before process or iterate, or the"
                                + " watermark would overtake the results");
                out.stamp(timestamp, round.stamp());
            }

            @Override
            public <S> ValueState<S> groupState(ValueStateDescriptor<S> descriptor) {
                return services().groupState().get(descriptor);
            }

            @Override
            public <S> ValueState<S> rankState(ValueStateDescriptor<S> descriptor) {
                services().warnings().rankState(descriptor.getName());
                return services().rankState().get(descriptor);
            }

            @Override
            public <S> ValueState<S> rankState(
                    ValueStateDescriptor<S> descriptor, ReduceFunction<S> merge) {
                return services().rankState().get(descriptor, merge);
            }

            @Override
            public <K, S extends State> S keyedState(K key, StateDescriptor<S, ?> descriptor) {
                return services().keyedState().get(key, descriptor);
            }

            @Override
            public <K, S extends State> void forEachKey(
                    StateDescriptor<S, ?> descriptor, KeyedStateFunction<K, S> action)
                    throws Exception {
                services().keyedState().forEachKey(descriptor, action);
            }

            @Override
            public int rankOf(Object key) {
                return services().keyedState().rankOf(key);
            }

            @Override
            public <X> void output(OutputTag<X> tag, X value) {
                out.output(tag, value);
            }
        };
    }

    private static <V> Iterator<Timestamped<V>> withStamps(Iterator<V> records) {
        checkArgument(
                records instanceof RecordIterator,
                "Only a round's records and its side inputs have timestamps");
        RecordIterator<V> rest = (RecordIterator<V>) records;
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return rest.hasNext();
            }

            @Override
            public Timestamped<V> next() {
                return new Timestamped<>(rest.next(), rest.stamp());
            }
        };
    }
}
