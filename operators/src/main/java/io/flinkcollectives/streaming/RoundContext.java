package io.flinkcollectives.streaming;

import io.flinkcollectives.Communicator;
import java.util.Optional;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.runtime.state.KeyedStateFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.OutputTag;

/** What a function can use during a round. Users do not implement it. */
public interface RoundContext {
    Communicator communicator();

    /** Returns the number of the round, from 0. */
    long round();

    /** Returns how many steps this round's loop has run so far, or 0 outside a loop. */
    int step();

    /** Returns how many records this rank has in this round. */
    long recordCount();

    /** Returns the window of a round in event or processing time. */
    Optional<TimeWindow> window();

    /**
     * Returns the group's watermark, which is the same on all ranks: in event time the one that has
     * closed the window, and else one that came before the round was due. It is {@link
     * Long#MIN_VALUE} while there is none, and {@link Long#MAX_VALUE} in {@code endInput}.
     */
    long watermark();

    /**
     * Returns this round's records of a side input, the same on all ranks and in the same order.
     * They can be read again and again during the round, if left unchanged.
     */
    <B> Iterable<B> sideInput(SideInput<B> side);

    /** Returns this round's records, or those of a side input, each with its timestamp. */
    <T> Iterable<Timestamped<T>> timestamped(Iterable<T> records);

    /**
     * Gives this timestamp to what the function emits until it returns, also to side outputs. With
     * {@link Long#MIN_VALUE} that is the round's again. It needs {@link
     * CollectiveStream#keepingTimestamps}.
     */
    void setTimestamp(long timestamp);

    /** Returns state that you keep equal on all ranks. It survives rescaling. */
    <S> ValueState<S> groupState(ValueStateDescriptor<S> descriptor);

    /**
     * Returns state that comes back to this rank. It is refused if it was written at another
     * parallelism.
     */
    <S> ValueState<S> rankState(ValueStateDescriptor<S> descriptor);

    /**
     * Returns state that comes back to this rank, and survives rescaling: what old rank r of p held
     * goes to new rank ⌊r·q/p⌋ of q. A rank that gets none has null.
     *
     * @param merge folds the values that meet, in rank order. It may change and return either.
     */
    <S> ValueState<S> rankState(ValueStateDescriptor<S> descriptor, ReduceFunction<S> merge);

    /**
     * Returns Flink's keyed state for a key that this rank owns, with the job's state backend, its
     * time-to-live and its rescaling. It needs {@link CollectiveStream#withKeyedState}. The state
     * stays that of this key, whichever others are used meanwhile.
     */
    <K, S extends State> S keyedState(K key, StateDescriptor<S, ?> descriptor);

    /**
     * Lists this rank's keys that have a keyed state, in no fixed order and each with that state,
     * which the action may change or clear. A key whose state has expired may be among them.
     */
    <K, S extends State> void forEachKey(
            StateDescriptor<S, ?> descriptor, KeyedStateFunction<K, S> action) throws Exception;

    /** Returns the rank of this group that owns a key, which is where {@code keyBy} sends it. */
    int rankOf(Object key);

    /** Emits to a side output. */
    <X> void output(OutputTag<X> tag, X value);
}
