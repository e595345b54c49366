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
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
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
        for (Transformation<?> next : forwardPath(intake.getInputs().get(0))) {
            if (!groupOf(next, known).equals(group)) {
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

    /**
     * A legacy source runs its chain on a thread of its own, where an Intake cannot wait for mail.
     */
    static boolean followsLegacySource(Transformation<?> input) {
        return forwardPath(input).stream().anyMatch(LegacySourceTransformation.class::isInstance);
    }

    /** Returns this input and those before it, as far back as they may be in one chain. */
    private static List<Transformation<?>> forwardPath(Transformation<?> input) {
        List<Transformation<?>> path = new ArrayList<>();
        for (Transformation<?> next = input; !repartitions(next); next = next.getInputs().get(0)) {
            path.add(next);
            if (next.getInputs().size() != 1) {
                break;
            }
        }
        return path;
    }

    private static boolean repartitions(Transformation<?> step) {
        return step instanceof PartitionTransformation<?> edge
                && !(edge.getPartitioner() instanceof ForwardPartitioner);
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
