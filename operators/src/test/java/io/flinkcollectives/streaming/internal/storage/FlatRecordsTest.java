package io.flinkcollectives.streaming.internal.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The short cuts for tuples and POJOs give what Flink's serializers give. */
class FlatRecordsTest {
    private static final SerializerConfig CONFIG = new SerializerConfigImpl();

    public static class Flat {
        public long id = 1;
        public @Nullable String kind = "default";
        private double amount;

        public double getAmount() {
            return amount;
        }

        public void setAmount(double amount) {
            this.amount = amount;
        }
    }

    public static class Deep extends Flat {
        public int[] counts = {1};
    }

    public record Point(int x, String name) {}

    @SuppressWarnings("unchecked") // Inherited from Tuple2.copy.
    public static class Pair extends Tuple2<Long, String> {
        private static final long serialVersionUID = 1L;
    }

    private static <T> T copy(TypeInformation<T> type, T record) {
        TypeSerializer<T> serializer = type.createSerializer(CONFIG);
        T copy = new Copier<>(type, serializer, CONFIG).apply(record);
        assertThat(copy)
                .isNotSameAs(record)
                .hasSameClassAs(serializer.copy(record))
                .usingRecursiveComparison()
                .isEqualTo(record);
        return copy;
    }

    private static <T> void readsBack(TypeInformation<T> type, T record) throws IOException {
        TypeSerializer<T> serializer = type.createSerializer(CONFIG);
        DataOutputSerializer out = new DataOutputSerializer(16);
        Nullables.write(record, 7, serializer, out);
        RecordReader<T> reader =
                new RecordReader<>(serializer, new DataInputDeserializer(out.getCopyOfBuffer()));
        assertThat(reader.next()).hasSameClassAs(record).isEqualTo(record);
        assertThat(reader.stamp()).isEqualTo(7);
        assertThat(reader.hasNext()).isFalse();
    }

    @Test
    void copiesEveryFieldOfAPojo() {
        Flat flat = new Flat();
        flat.id = 5;
        flat.kind = null;
        flat.setAmount(2.5);
        copy(Types.POJO(Flat.class), flat);
        copy(TypeInformation.of(Point.class), new Point(1, "a"));
    }

    @Test
    void sharesNothingMutable() {
        Deep deep = new Deep();
        assertThat(copy(Types.POJO(Deep.class), deep).counts).isNotSameAs(deep.counts);
        assertThat(((Deep) copy(Types.POJO(Flat.class), deep)).counts).isNotSameAs(deep.counts);
        Tuple2<Long, int[]> tuple = Tuple2.of(1L, new int[] {2});
        assertThat(copy(Types.TUPLE(Types.LONG, Types.PRIMITIVE_ARRAY(Types.INT)), tuple).f1)
                .isNotSameAs(tuple.f1);
    }

    @Test
    void tuplesKeepTheirClassAndFields() throws IOException {
        Pair pair = new Pair();
        pair.setFields(3L, "c");
        copy(TypeInformation.of(Pair.class), pair);
        readsBack(TypeInformation.of(Pair.class), pair);
        copy(Types.TUPLE(Types.LONG, Types.STRING), Tuple2.of(1L, "a"));
        readsBack(Types.TUPLE(Types.LONG, Types.STRING), Tuple2.of(1L, "a"));
        readsBack(Types.TUPLE(Types.INT, Types.STRING, Types.DOUBLE), Tuple3.of(1, "a", 2.0));
    }
}
