package io.flinkcollectives.streaming.internal.program;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.streaming.internal.state.SideSpec;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/**
 * What a job has asked for that only a user's function can use.
 *
 * @param keyType null without keyed state
 */
public record FunctionSetup(
        @Nullable TypeInformation<?> keyType, List<SideSpec<?>> sideInputs, boolean keepsStamps)
        implements Serializable {
    public static final FunctionSetup NONE = new FunctionSetup(null, List.of(), false);

    /** The Conductor has an input for each, and a Flink operator at most 64. */
    private static final int MAX_SIDE_INPUTS = 31;

    public FunctionSetup withKeyType(TypeInformation<?> type) {
        return new FunctionSetup(type, sideInputs, keepsStamps);
    }

    public FunctionSetup with(SideSpec<?> side) {
        checkArgument(
                sideInputs.stream().noneMatch(other -> other.input().equals(side.input())),
                "The operator has this side input already");
        Optional<String> name = side.input().name();
        checkArgument(
                name.isEmpty()
                        || sideInputs.stream()
                                .noneMatch(other -> other.input().name().equals(name)),
                "The operator has a side input named %s already",
                name.orElse(""));
        checkArgument(
                sideInputs.size() < MAX_SIDE_INPUTS,
                "An operator has at most %s side inputs; make a union of some",
                MAX_SIDE_INPUTS);
        return new FunctionSetup(
                keyType,
                Stream.<SideSpec<?>>concat(sideInputs.stream(), Stream.of(side)).toList(),
                keepsStamps);
    }

    public FunctionSetup keepingStamps(boolean keeps) {
        return new FunctionSetup(keyType, sideInputs, keepsStamps || keeps);
    }

    /** Refuses what a ready-made operator would ignore. */
    public void checkUnused(String operator) {
        checkArgument(
                equals(NONE),
                "%s works on process and iterate, but not on %s",
                keyType != null
                        ? "withKeyedState"
                        : keepsStamps ? "keepingTimestamps" : "A side input",
                operator);
    }
}
