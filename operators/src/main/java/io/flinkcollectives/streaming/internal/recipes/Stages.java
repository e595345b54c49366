package io.flinkcollectives.streaming.internal.recipes;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/** The last of several operators, which passes its settings on to the ones before it. */
final class Stages<R> extends SingleOutputStreamOperator<R> {
    /** By the name that each had at first, which is a part of its uid. */
    private final Map<String, SingleOutputStreamOperator<?>> earlier = new HashMap<>();

    private final SingleOutputStreamOperator<R> last;

    Stages(SingleOutputStreamOperator<R> last, List<SingleOutputStreamOperator<?>> before) {
        super(last.getExecutionEnvironment(), last.getTransformation());
        this.last = last;
        before.forEach(stage -> earlier.put(stage.getName(), stage));
    }

    @Override
    public SingleOutputStreamOperator<R> name(String name) {
        earlier.forEach((role, stage) -> stage.name(name + ": " + role));
        last.name(name);
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> uid(String uid) {
        earlier.forEach((role, stage) -> stage.uid(uid + "/" + role));
        last.uid(uid);
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> setParallelism(int parallelism) {
        earlier.values().forEach(stage -> stage.setParallelism(parallelism));
        last.setParallelism(parallelism);
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> setMaxParallelism(int maxParallelism) {
        earlier.values().forEach(stage -> stage.setMaxParallelism(maxParallelism));
        last.setMaxParallelism(maxParallelism);
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> forceNonParallel() {
        earlier.values().forEach(SingleOutputStreamOperator::forceNonParallel);
        last.forceNonParallel();
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(String name) {
        earlier.values().forEach(stage -> stage.slotSharingGroup(name));
        last.slotSharingGroup(name);
        return this;
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(SlotSharingGroup group) {
        earlier.values().forEach(stage -> stage.slotSharingGroup(group));
        last.slotSharingGroup(group);
        return this;
    }
}
