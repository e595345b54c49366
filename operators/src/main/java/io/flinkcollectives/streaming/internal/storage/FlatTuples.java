package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.core.memory.DataInputView;

/**
 * Reads Flink's own tuples of immutable fields as their serializer does, but without reflection.
 */
final class FlatTuples {
    private final TypeSerializer<?>[] fields;

    FlatTuples(TypeSerializer<?> serializer) {
        this.fields = ((TupleSerializer<?>) serializer).getFieldSerializers();
    }

    static boolean isFor(TypeSerializer<?> serializer) {
        if (serializer.getClass() != TupleSerializer.class) {
            return false;
        }
        TupleSerializer<?> tuples = (TupleSerializer<?>) serializer;
        return tuples.getTupleClass() == Tuple.getTupleClass(tuples.getArity())
                && Arrays.stream(tuples.getFieldSerializers())
                        .allMatch(TypeSerializer::isImmutableType);
    }

    Tuple read(DataInputView in) throws IOException {
        if (fields.length == 2) {
            return Tuple2.of(fields[0].deserialize(in), fields[1].deserialize(in));
        }
        Tuple tuple = Tuple.newInstance(fields.length);
        for (int i = 0; i < fields.length; i++) {
            tuple.setField(fields[i].deserialize(in), i);
        }
        return tuple;
    }
}
