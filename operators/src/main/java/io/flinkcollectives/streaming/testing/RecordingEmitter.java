package io.flinkcollectives.streaming.testing;

import io.flinkcollectives.streaming.Timestamped;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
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

    private final List<Long> stamps = new ArrayList<>();
    private long stamp = RecordIterator.NO_STAMP;

    RecordingEmitter(TypeInformation<OUT> type, SerializerConfig serializers) {
        this.serializers = serializers;
        this.serializer = type.createSerializer(serializers).duplicate();
    }

    @Override
    public void stamp(long timestamp) {
        stamp = timestamp;
    }

    @Override
    public void collect(OUT result) {
        results.add(serializer.copy(result));
        stamps.add(stamp);
    }

    @Override
    public <X> void output(OutputTag<X> tag, X value) {
        sideOutputs
                .computeIfAbsent(tag, key -> new ArrayList<>())
                .add(tag.getTypeInfo().createSerializer(serializers).duplicate().copy(value));
    }

    List<Timestamped<OUT>> timestamped() {
        return IntStream.range(0, results.size())
                .mapToObj(i -> new Timestamped<>(results.get(i), stamps.get(i)))
                .toList();
    }

    List<OUT> results() {
        return results;
    }

    @SuppressWarnings("unchecked")
    <X> List<X> sideOutput(OutputTag<X> tag) {
        return (List<X>) sideOutputs.getOrDefault(tag, List.of());
    }
}
