package io.flinkcollectives.streaming.internal.graph;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A result whose settings reach all the operators behind it, and not only the last. */
public final class Composite<R> extends SingleOutputStreamOperator<R> {
    /** By role. A role is a part of its operator's uid, so it never changes. */
    private final Map<String, Transformation<?>> parts = new HashMap<>();

    private final List<Transformation<?>> parallelParts = new ArrayList<>();

    Composite(StreamExecutionEnvironment environment, Transformation<R> last) {
        super(environment, last);
    }

    public static <R> Composite<R> of(SingleOutputStreamOperator<R> last) {
        return last instanceof Composite<R> composite
                ? composite
                : new Composite<>(last.getExecutionEnvironment(), last.getTransformation());
    }

    Composite<R> withSingle(String role, Transformation<?> part) {
        parts.put(role, part);
        return this;
    }

    public Composite<R> withParallel(String role, Transformation<?> part) {
        parallelParts.add(part);
        return withSingle(role, part);
    }

    @Override
    public SingleOutputStreamOperator<R> name(String name) {
        parts.forEach((role, part) -> part.setName(name + ": " + role));
        return super.name(name);
    }

    @Override
    public SingleOutputStreamOperator<R> setDescription(String description) {
        parts.forEach((role, part) -> part.setDescription(description + ": " + role));
        return super.setDescription(description);
    }

    @Override
    public SingleOutputStreamOperator<R> uid(String uid) {
        parts.forEach((role, part) -> part.setUid(uid + "/" + role));
        return super.uid(uid);
    }

    @Override
    public SingleOutputStreamOperator<R> setParallelism(int parallelism) {
        super.setParallelism(parallelism);
        parallelParts.forEach(part -> part.setParallelism(parallelism));
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> setMaxParallelism(int maxParallelism) {
        super.setMaxParallelism(maxParallelism);
        parallelParts.forEach(part -> part.setMaxParallelism(maxParallelism));
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> forceNonParallel() {
        setParallelism(1).setMaxParallelism(1);
        return super.forceNonParallel();
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(String name) {
        return slotSharingGroup(SlotSharingGroup.newBuilder(name).build());
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(SlotSharingGroup group) {
        super.slotSharingGroup(group);
        parts.values().forEach(part -> part.setSlotSharingGroup(group));
        return this;
    }
}
