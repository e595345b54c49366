package io.flinkcollectives.streaming.internal.graph;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static org.apache.flink.streaming.api.graph.StreamGraphGenerator.DEFAULT_SLOT_SHARING_GROUP;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    private static final String KEY_PREFIX = "flink-collectives-";

    private Placement() {}

    /** Gives operators the slot sharing group of the Intake, which they would not inherit. */
    static void inherit(Transformation<?> intake, Stream<Transformation<?>> operators) {
        String group = groupOf(intake, new HashMap<>());
        operators.forEach(operator -> operator.setSlotSharingGroup(group));
    }

    /**
     * Flink reads the key only from the head of a chain, so a key goes on all that may be chained
     * to the Intake, and collectives on one chain share theirs. Others must not: a key has to stay
     * within one slot sharing group and one pipelined region.
     */
    static void colocate(Transformation<?> rank) {
        Map<Transformation<?>, String> known = new HashMap<>();
        List<Transformation<?>> path = forwardPath(rank);
        Map<String, String> usersKeys = new HashMap<>();
        for (Transformation<?> step : path) {
            if (hasUsersKey(step)) {
                usersKeys.putIfAbsent(groupOf(step, known), step.getCoLocationGroupKey());
            }
        }
        String prefix = KEY_PREFIX + path.get(path.size() - 1).getId() + "-";
        for (Transformation<?> step : path) {
            if (!hasUsersKey(step)) {
                String group = groupOf(step, known);
                step.setCoLocationGroupKey(usersKeys.getOrDefault(group, prefix + group));
            }
        }
    }

    private static boolean hasUsersKey(Transformation<?> step) {
        String key = step.getCoLocationGroupKey();
        return key != null && !key.startsWith(KEY_PREFIX);
    }

    /**
     * A legacy source runs its chain on a thread of its own, where an Intake cannot wait for mail.
     */
    static boolean followsLegacySource(Transformation<?> input) {
        return forwardPath(input).stream()
                .takeWhile(step -> intakeOf(step) == null)
                .anyMatch(LegacySourceTransformation.class::isInstance);
    }

    /** Returns this step and those before it, as far back as subtask i feeds subtask i. */
    static List<Transformation<?>> forwardPath(Transformation<?> last) {
        List<Transformation<?>> path = new ArrayList<>();
        for (Transformation<?> next = last; !repartitions(next); ) {
            path.add(next);
            if (next.getInputs().size() != 1) {
                break;
            }
            next = requireNonNullElse(intakeOf(next), next.getInputs().get(0));
        }
        return path;
    }

    /** Returns null for all but a Rank. */
    private static @Nullable Transformation<?> intakeOf(Transformation<?> step) {
        return step.getInputs().size() == 1 && step.getInputs().get(0) instanceof RankInput input
                ? input.intake
                : null;
    }

    static boolean repartitions(Transformation<?> step) {
        return step instanceof PartitionTransformation<?> edge
                && !(edge.getPartitioner() instanceof ForwardPartitioner);
    }

    /** An operator without a group has that of its inputs, if they all have the same. */
    private static String groupOf(Transformation<?> step, Map<Transformation<?>, String> known) {
        Transformation<?> operator = requireNonNullElse(intakeOf(step), step);
        if (!known.containsKey(operator)) {
            List<String> inputs =
                    operator.getInputs().stream()
                            .map(input -> groupOf(input, known))
                            .distinct()
                            .toList();
            known.put(
                    operator,
                    operator.getSlotSharingGroup()
                            .map(SlotSharingGroup::getName)
                            .orElse(
                                    inputs.size() == 1
                                            ? inputs.get(0)
                                            : DEFAULT_SLOT_SHARING_GROUP));
        }
        return requireNonNull(known.get(operator));
    }
}
