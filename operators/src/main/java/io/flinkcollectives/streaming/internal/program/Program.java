package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/** What a Rank runs. */
public interface Program<T, R> extends Serializable {

    default void open(RuntimeContext context) throws Exception {}

    void join(RankServices services) throws Exception;

    /** Tells whether {@link #run} may stop in the middle of a round. It then gets one at a time. */
    default boolean loops() {
        return false;
    }

    /**
     * Tells whether results keep their records' timestamps, so that the watermark must wait for
     * them.
     */
    default boolean keepsStamps() {
        return false;
    }

    /** Tells whether small records that wait for the end of the input are best kept serialized. */
    default boolean packsRecords() {
        return false;
    }

    /** Tells whether the same operator also runs on the shuffle route. */
    default boolean isReadyMade() {
        return true;
    }

    /** Returns the type of the keys of its keyed state, if it has any. */
    default @Nullable TypeInformation<?> keyType() {
        return null;
    }

    default List<SideSpec<?>> sideInputs() {
        return List.of();
    }

    /** Tells whether {@link #endInput} may emit, so that the final watermark must wait for it. */
    default boolean emitsAtEnd() {
        return false;
    }

    /** Returns the one rank whose records count, or {@link Preparation#EVERY_SOURCE}. */
    default int onlySource() {
        return Preparation.EVERY_SOURCE;
    }

    /**
     * Runs rounds that all ranks have ready. Unless it returns true, it gets the same round again.
     *
     * @param drain whether a loop must end at once
     */
    boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception;

    /**
     * Runs on all ranks after the last round, once in each attempt.
     *
     * @param end has no records, and the least timestamp that would not be late
     */
    default void endInput(Round<T> end, Emitter<R> out) throws Exception {}

    default CheckpointListener checkpointListener() {
        return checkpoint -> {};
    }

    default void close() throws Exception {}
}
