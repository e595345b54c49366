package io.flinkcollectives.streaming.internal.conductor.statemachine;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** Hashes all that an object can reach, so that equal states reached in two ways count once. */
final class Fingerprint {
    private static final ClassValue<List<Field>> FIELDS =
            new ClassValue<>() {
                @Override
                protected List<Field> computeValue(Class<?> type) {
                    // The effects lead back to the model, and the state machine lends its parts.
                    List<String> skipped =
                            new ArrayList<>(
                                    List.of(
                                            "effects",
                                            "job",
                                            "origin",
                                            "rule",
                                            "rules",
                                            "warnings"));
                    if (List.of(FlowControl.class, LeadLimit.class, Overdraft.class)
                            .contains(type)) {
                        skipped.addAll(List.of("counts", "cues", "checkpoints"));
                    }
                    List<Field> fields =
                            Arrays.stream(type.getDeclaredFields())
                                    .filter(
                                            field ->
                                                    !Modifier.isStatic(field.getModifiers())
                                                            && !skipped.contains(field.getName()))
                                    .toList();
                    fields.forEach(field -> field.setAccessible(true));
                    return fields;
                }
            };

    private long hash;

    static long of(Object root) throws IllegalAccessException {
        Fingerprint fingerprint = new Fingerprint();
        fingerprint.add(root);
        return fingerprint.hash;
    }

    private void mix(long value) {
        hash = (hash + value + 1) * 0x9E3779B97F4A7C15L;
        hash ^= hash >>> 29;
    }

    private void add(Object value) throws IllegalAccessException {
        if (value instanceof Number number) {
            mix(number.longValue());
        } else if (value == null || value instanceof Boolean || value instanceof Enum) {
            mix(Objects.hashCode(value));
        } else if (value instanceof Map<?, ?> map) {
            add(map.keySet());
            add(map.values());
        } else if (value instanceof Collection<?> collection) {
            mix(collection.size());
            for (Object element : collection) {
                add(element);
            }
        } else if (value.getClass().isArray()) {
            add(
                    IntStream.range(0, Array.getLength(value))
                            .mapToObj(i -> Array.get(value, i))
                            .toList());
        } else {
            for (Field field : FIELDS.get(value.getClass())) {
                add(field.get(value));
            }
        }
    }
}
