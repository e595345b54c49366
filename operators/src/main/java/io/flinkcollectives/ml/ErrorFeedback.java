package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;

/**
 * A coding, and the rank state with its error feedback: what rounding has taken from each value of
 * the model. That is owed to the sum, so any rank may bring it, under any coding.
 */
record ErrorFeedback(Coding coding, String stateName) implements Serializable {
    /** Views the array that the rank state holds, so changes to it are checkpointed. */
    <A> Buffer<A> errors(RoundContext context, Precision<A> precision, int length) {
        try {
            ValueState<A> state = state(context, precision);
            A errors = state.value() == null ? precision.newArray(length) : state.value();
            checkArgument(
                    Array.getLength(errors) == length,
                    "The error feedback '%s' is for %s values, but the tensors have %s. Give each"
                            + " model its own state name, or call clearErrorFeedback.",
                    stateName,
                    Array.getLength(errors),
                    length);
            state.update(errors);
            return Buffer.ofArray(errors);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    <A> ValueState<A> state(RoundContext context, Precision<A> precision) {
        return context.rankState(
                new ValueStateDescriptor<>(stateName, precision.type()),
                (sum, more) -> {
                    precision.addScaled(more, 0, 1, sum, 0, Array.getLength(more));
                    return sum;
                });
    }
}
