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

    Stages(SingleOutputStreamOperator<R> last, List<SingleOutputStreamOperator<?>> before) {
        super(last.getExecutionEnvironment(), last.getTransformation());
        before.forEach(stage -> earlier.put(stage.getName(), stage));
    }

    @Override
    public SingleOutputStreamOperator<R> name(String name) {
        earlier.forEach((role, stage) -> stage.name(name + ": " + role));
        return super.name(name);
    }

    @Override
    public SingleOutputStreamOperator<R> uid(String uid) {
        earlier.forEach((role, stage) -> stage.uid(uid + "/" + role));
        return super.uid(uid);
    }

    @Override
    public SingleOutputStreamOperator<R> setParallelism(int parallelism) {
        earlier.values().forEach(stage -> stage.setParallelism(parallelism));
        return super.setParallelism(parallelism);
    }

    @Override
    public SingleOutputStreamOperator<R> setMaxParallelism(int maxParallelism) {
        earlier.values().forEach(stage -> stage.setMaxParallelism(maxParallelism));
        return super.setMaxParallelism(maxParallelism);
    }

    @Override
    public SingleOutputStreamOperator<R> forceNonParallel() {
        earlier.values().forEach(SingleOutputStreamOperator::forceNonParallel);
        return super.forceNonParallel();
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(String name) {
        earlier.values().forEach(stage -> stage.slotSharingGroup(name));
        return super.slotSharingGroup(name);
    }

    @Override
    public SingleOutputStreamOperator<R> slotSharingGroup(SlotSharingGroup group) {
        earlier.values().forEach(stage -> stage.slotSharingGroup(group));
        return super.slotSharingGroup(group);
    }
}
