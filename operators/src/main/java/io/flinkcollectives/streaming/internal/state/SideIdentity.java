package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.SideInput;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.jspecify.annotations.Nullable;

/**
 * What a restore knows a side input by. A job may set its uids at any time, so they are looked up
 * anew until this is serialized.
 */
public final class SideIdentity implements Serializable {
    private static final long serialVersionUID = 1L;

    private final transient @Nullable SideInput<?> input;
    private String name = "";
    private final TreeSet<String> sources = new TreeSet<>();

    SideIdentity(SideInput<?> input) {
        this.input = input;
    }

    /** Returns a key for each side input: its name, and its place among those of that name. */
    public static List<String> keys(List<SideSpec<?>> sides) {
        List<String> names = new ArrayList<>();
        List<String> keys = new ArrayList<>();
        for (SideSpec<?> side : sides) {
            String name = side.identity().name();
            keys.add(name + "#" + Collections.frequency(names, name));
            names.add(name);
        }
        return keys;
    }

    static String nameOf(String key) {
        return key.substring(0, key.lastIndexOf('#'));
    }

    /** Returns the name that it was given, or else the nearest uids, which may be none. */
    String name() {
        lookUp();
        return name;
    }

    /** Returns the uids of its sources, and an empty one for those that have none. */
    Set<String> sources() {
        lookUp();
        return sources;
    }

    private void lookUp() {
        if (input == null) {
            return;
        }
        Transformation<?> stream = input.stream().getTransformation();
        Set<String> uids = new TreeSet<>();
        addNearestUids(stream, "", uids, new HashSet<>());
        name = input.name().orElse(String.join("+", uids));
        sources.clear();
        addSources(stream, new HashSet<>());
    }

    private static void addNearestUids(
            Transformation<?> step, String output, Set<String> uids, Set<String> seen) {
        if (step.getUid() != null) {
            uids.add(step.getUid() + output);
        } else if (seen.add(step.getId() + output)) {
            String read =
                    step instanceof SideOutputTransformation<?> side
                            ? "/" + side.getOutputTag().getId()
                            : "";
            step.getInputs().forEach(before -> addNearestUids(before, read + output, uids, seen));
        }
    }

    private void addSources(Transformation<?> step, Set<Integer> seen) {
        if (step.getInputs().isEmpty()) {
            sources.add(Objects.requireNonNullElse(step.getUid(), ""));
        } else if (seen.add(step.getId())) {
            step.getInputs().forEach(before -> addSources(before, seen));
        }
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
        lookUp();
        out.defaultWriteObject();
    }
}
