package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.Partitioning;
import java.io.Serializable;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * What one group's Ranks do.
 *
 * @param side 0, or 1 for the second of two connected groups
 */
public record RankPlan<IN, E, T, R>(
        int side,
        RoundRule rule,
        @Nullable Partitioning<IN> partitioning,
        Preparation<IN, E, T> preparation,
        @Nullable OutputTag<IN> lateTag,
        Program<T, R> program,
        KeyedStateOperator.@Nullable Spec keyedState)
        implements Serializable {}
