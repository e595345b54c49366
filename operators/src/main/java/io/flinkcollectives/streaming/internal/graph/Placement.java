package io.flinkcollectives.streaming.internal.graph;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an Intake and its Rank in one slot, so that records pass by reference. That is for speed:
 * where they end up apart, the hand-over uses TCP.
 */
final class Placement {
    private Placement() {}

    /** Gives operators the slot sharing group of the Intake, which they would not inherit. */
    static void inherit(Transformation<?> intake, Stream<@Nullable Transformation<?>> operators) {
        groupOf(intake, new HashMap<>())
                .ifPresent(
                        group ->
                                operators
                                        .filter(Objects::nonNull)
                                        .forEach(operator -> operator.setSlotSharingGroup(group)));
    }

    /**
     * Flink reads the key only from the head of a chain, so the key goes on all that may be chained
     * to the Intake, and collectives on one chain share theirs. Others must not: a key has to stay
     * within one slot sharing group and one pipelined region.
     */
    static void colocate(Transformation<?> intake, Transformation<?> rank) {
        Map<Transformation<?>, Optional<SlotSharingGroup>> known = new HashMap<>();
        Optional<SlotSharingGroup> group = groupOf(intake, known);
        String key =
                "flink-collectives-"
                        + intake.getId()
                        + group.map(named -> "-" + named.getName()).orElse("");
        List<Transformation<?>> together = new ArrayList<>(List.of(rank, intake));
        for (Transformation<?> next = intake; next.getInputs().size() == 1; ) {
            next = next.getInputs().get(0);
            boolean repartitions =
                    next instanceof PartitionTransformation<?> edge
                            && !(edge.getPartitioner() instanceof ForwardPartitioner);
            if (repartitions || !groupOf(next, known).equals(group)) {
                break;
            }
            if (next.getCoLocationGroupKey() != null) {
                key = next.getCoLocationGroupKey();
                break;
            }
            together.add(next);
        }
        for (Transformation<?> operator : together) {
            operator.setCoLocationGroupKey(key);
        }
    }

    /** An operator without a group has that of its inputs, if they all have the same. */
    private static Optional<SlotSharingGroup> groupOf(
            Transformation<?> operator, Map<Transformation<?>, Optional<SlotSharingGroup>> known) {
        if (!known.containsKey(operator)) {
            List<Optional<SlotSharingGroup>> inputs =
                    operator.getInputs().stream()
                            .map(input -> groupOf(input, known))
                            .distinct()
                            .toList();
            known.put(
                    operator,
                    operator.getSlotSharingGroup()
                            .or(() -> inputs.size() == 1 ? inputs.get(0) : Optional.empty()));
        }
        return requireNonNull(known.get(operator));
    }
}
