package io.flinkcollectives.streaming.testing;

import io.flinkcollectives.streaming.internal.program.Emitter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.util.OutputTag;

/** Keeps copies of what one rank emits in a round, as a function may reuse its objects. */
final class RecordingEmitter<OUT> implements Emitter<OUT> {
    private final SerializerConfig serializers;
    private final TypeSerializer<OUT> serializer;
    private final List<OUT> results = new ArrayList<>();
    private final Map<OutputTag<?>, List<Object>> sideOutputs = new HashMap<>();

    RecordingEmitter(TypeInformation<OUT> type, SerializerConfig serializers) {
        this.serializers = serializers;
        this.serializer = type.createSerializer(serializers).duplicate();
    }

    @Override
    public void stamp(long timestamp) {}

    @Override
    public void collect(OUT result) {
        results.add(serializer.copy(result));
    }

    @Override
    public <X> void output(OutputTag<X> tag, X value) {
        sideOutputs
                .computeIfAbsent(tag, key -> new ArrayList<>())
                .add(tag.getTypeInfo().createSerializer(serializers).duplicate().copy(value));
    }

    List<OUT> results() {
        return results;
    }

    @SuppressWarnings("unchecked")
    <X> List<X> sideOutput(OutputTag<X> tag) {
        return (List<X>) sideOutputs.getOrDefault(tag, List.of());
    }
}
