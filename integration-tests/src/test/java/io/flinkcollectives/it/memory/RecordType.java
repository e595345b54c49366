package io.flinkcollectives.it.memory;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/**
 * A type of record that carries a number.
 *
 * @param heapBytes the mean heap of a record
 */
record RecordType<T>(
        String name, TypeInformation<T> type, long heapBytes, Maker<T> maker, Numberer<T> numberer)
        implements Serializable {
    interface Maker<T> extends Serializable {
        T make(int number);
    }

    interface Numberer<T> extends Serializable {
        int numberOf(T record);
    }

    /** A POJO with a list. */
    public static final class Basket {
        public int number;
        public List<Long> items;
    }

    /** Has no default constructor, so Kryo takes it. */
    static final class Document {
        final int number;
        final String[] words;

        Document(int number) {
            this.number = number;
            this.words = words(number);
        }
    }

    /** The huge records are an eighth of the heap on 2 ranks, and as much in all on more. */
    static List<RecordType<?>> all(int ranks) {
        int huge = (int) (HeapMatrixITCase.HEAP_BYTES / 4 / ranks);
        return List.of(
                new RecordType<>("longs", Types.LONG, 20, number -> (long) number, Long::intValue),
                new RecordType<>(
                        "strings",
                        Types.STRING,
                        250,
                        number -> number + " ".repeat(200),
                        text -> Integer.parseInt(text, 0, text.indexOf(' '), 10)),
                new RecordType<>(
                        "stringArrays",
                        Types.OBJECT_ARRAY(Types.STRING),
                        2600,
                        RecordType::words,
                        words -> Integer.parseInt(words[0])),
                new RecordType<>(
                        "maps",
                        Types.MAP(Types.INT, Types.INT),
                        3700,
                        RecordType::counts,
                        counts -> counts.get(1000)),
                new RecordType<>(
                        "pojos",
                        Types.POJO(Basket.class),
                        1100,
                        RecordType::basket,
                        basket -> basket.number),
                new RecordType<>(
                        "kryo",
                        Types.GENERIC(Document.class),
                        2600,
                        Document::new,
                        document -> document.number),
                bytes(
                        "jumps",
                        (4 << 20) * 10 / 10_000,
                        number -> new byte[number % 10_000 < 9_990 ? 4 : 4 << 20]),
                bytes("large", huge / 2, number -> new byte[huge / 2]),
                bytes("huge", huge, number -> new byte[huge]));
    }

    private static RecordType<byte[]> bytes(String name, long heapBytes, Maker<byte[]> blank) {
        return new RecordType<>(
                name,
                PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                heapBytes,
                number -> ByteBuffer.wrap(blank.make(number)).putInt(number).array(),
                bytes -> ByteBuffer.wrap(bytes).getInt());
    }

    private static String[] words(int number) {
        String[] words = new String[50];
        for (int i = 0; i < words.length; i++) {
            words[i] = Integer.toString(i == 0 ? number : i);
        }
        return words;
    }

    private static Map<Integer, Integer> counts(int number) {
        Map<Integer, Integer> counts = new HashMap<>();
        for (int i = 0; i < 50; i++) {
            counts.put(1000 + i, number + i);
        }
        return counts;
    }

    private static Basket basket(int number) {
        Basket basket = new Basket();
        basket.number = number;
        basket.items = new ArrayList<>(LongStream.range(1000, 1050).boxed().toList());
        return basket;
    }

    int numberOf(T record) {
        return numberer.numberOf(record);
    }

    /** Returns record 0, but no huge one, since it would be a part of the job's graph. */
    T smallest() {
        return type.getTypeClass() == byte[].class
                ? type.getTypeClass().cast(new byte[Integer.BYTES])
                : maker.make(0);
    }

    T later(T left, T right) {
        return numberOf(left) > numberOf(right) ? left : right;
    }
}
