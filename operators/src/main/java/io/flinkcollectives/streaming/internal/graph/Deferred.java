package io.flinkcollectives.streaming.internal.graph;

import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SourceTransformationWrapper;

/**
 * Stands for an input that is chosen when Flink generates the graph, and the job's settings are
 * final. It adds no node, so it changes no operator's ID. Flink looks its other transformations up
 * by their exact class, so only this one can be extended.
 */
class Deferred<T> extends SourceTransformationWrapper<T> {
    private final Supplier<Transformation<T>> choice;

    /** Has the type and the sources of {@code declared}. */
    Deferred(Transformation<T> declared, Supplier<Transformation<T>> choice) {
        super(declared);
        this.choice = choice;
    }

    static <T> Deferred<T> after(Runnable action, Transformation<T> input) {
        return new Deferred<>(
                input,
                () -> {
                    action.run();
                    return input;
                });
    }

    /**
     * Runs an action for an operator before Flink translates any. Their order stays, as generated
     * IDs depend on it.
     */
    @SuppressWarnings("unchecked")
    static <T> void beforeAll(
            StreamExecutionEnvironment environment, Transformation<T> operator, Runnable action) {
        List<Transformation<?>> all = environment.getTransformations();
        Transformation<T> first = (Transformation<T>) all.get(0);
        all.add(
                0,
                new Deferred<>(
                        operator,
                        () -> {
                            action.run();
                            return first;
                        }));
    }

    @Override
    public Transformation<T> getInput() {
        return choice.get();
    }
}
