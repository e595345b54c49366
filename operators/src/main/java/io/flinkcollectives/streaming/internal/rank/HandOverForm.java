package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.internal.handover.HandOverMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.configuration.ReadableConfig;

/** Chooses what a Rank asks its Intakes for. */
final class HandOverForm {
    /** Up to this fixed length, serializing a record costs less than keeping it as objects. */
    private static final int PACKED_BYTES = 64;

    private HandOverForm() {}

    static HandOverMessage.Form of(
            RankPlan<?, ?, ?, ?> plan, ReadableConfig options, TypeSerializer<?> input) {
        if (plan.rule().type() != RoundRule.Type.END_OF_INPUT) {
            return HandOverMessage.Form.RECORDS;
        }
        // An early fold is cut at each barrier, so its bits depend on when checkpoints fall.
        if (plan.preparation().isReduction() && !options.get(CollectiveOptions.REPRODUCIBLE)) {
            return HandOverMessage.Form.FOLDS;
        }
        boolean packs =
                plan.program().packsRecords()
                        && plan.preparation().recordFold() == null
                        && input.getLength() > 0
                        && input.getLength() <= PACKED_BYTES;
        return packs ? HandOverMessage.Form.PACKED : HandOverMessage.Form.RECORDS;
    }
}
