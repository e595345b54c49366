package io.flinkcollectives.streaming.internal.storage;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(60)
class SizeEstimatorTest {
    /** Kryo writes only the number. */
    static final class Cached {
        int number;
        final transient byte[] cache;

        Cached(byte[] cache) {
            this.cache = cache;
        }
    }

    @Test
    void aCacheCountsUnlessRecordsShareIt() {
        byte[] common = new byte[64 << 10];
        for (boolean shared : new boolean[] {false, true}) {
            SizeEstimator<Cached> estimator =
                    new SizeEstimator<>(
                            Types.GENERIC(Cached.class)
                                    .createSerializer(new SerializerConfigImpl()));
            estimator.sizeOf(new Cached(common));

            long bytes = estimator.sizeOf(new Cached(shared ? common : common.clone()));

            assertThat(bytes).isBetween(shared ? 1L : 64 << 10, shared ? 1L << 10 : 65 << 10);
        }
    }

    public static class Basket {
        public List<Long> items;
    }

    /** Has no default constructor, so Kryo takes it. */
    static final class Node {
        final Object payload;
        Node next;
        transient Object shared;

        Node(Object payload) {
            this.payload = payload;
        }
    }

    record Sample<T>(TypeInformation<T> type, IntFunction<T> ofLength) {}

    static Stream<Sample<?>> samples() {
        return Stream.of(
                new Sample<>(Types.STRING, "x"::repeat),
                new Sample<>(Types.OBJECT_ARRAY(Types.STRING), SizeEstimatorTest::words),
                new Sample<>(
                        Types.TUPLE(Types.INT, Types.PRIMITIVE_ARRAY(Types.LONG)),
                        length -> Tuple2.of(length, new long[length])),
                new Sample<>(
                        Types.MAP(Types.INT, Types.FLOAT),
                        length ->
                                IntStream.range(0, length)
                                        .boxed()
                                        .collect(toMap(key -> key, Integer::floatValue))),
                new Sample<>(
                        Types.POJO(Basket.class),
                        length -> {
                            Basket basket = new Basket();
                            basket.items = numbers(length);
                            return basket;
                        }),
                new Sample<>(Types.GENERIC(Node.class), length -> new Node(numbers(length))));
    }

    private static String[] words(int count) {
        String[] words = new String[count];
        for (int i = 0; i < count; i++) {
            words[i] = Integer.toString(i % 100);
        }
        return words;
    }

    private static List<Long> numbers(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> 1000L + i)
                .collect(toCollection(() -> new ArrayList<>(count)));
    }

    private static <T> SizeEstimator<T> estimator(TypeInformation<T> type) {
        return new SizeEstimator<>(type.createSerializer(new SerializerConfigImpl()));
    }

    /** What making a record allocates is its heap, and some garbage. */
    @ParameterizedTest
    @MethodSource("samples")
    <T> void aLargeRecordAfterManySmallOnesIsNearItsHeap(Sample<T> sample) {
        SizeEstimator<T> estimator = estimator(sample.type);
        for (int i = 0; i < 1000; i++) {
            assertThat(estimator.sizeOf(sample.ofLength.apply(1))).isLessThan(500);
        }
        ThreadMXBean meter = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = meter.getCurrentThreadAllocatedBytes();
        T large = sample.ofLength.apply(50_000);
        long allocated = meter.getCurrentThreadAllocatedBytes() - before;
        assertThat(estimator.sizeOf(large)).isBetween(allocated * 6 / 10, 2 * allocated);
    }

    @Test
    void aCycleIsMeasuredByItsBytes() {
        Node node = new Node(new byte[100_000]);
        node.next = node;
        assertThat(estimator(Types.GENERIC(Node.class)).sizeOf(node))
                .isBetween(100_000L, 1_000_000L);
    }

    @Test
    @SuppressWarnings("UnnecessaryStringBuilder") // The builder is the closed class.
    void aClosedClassIsMeasuredByItsBytesEveryTime() {
        SizeEstimator<Node> estimator = estimator(Types.GENERIC(Node.class));
        assertThat(estimator.sizeOf(new Node(new StringBuilder("x")))).isLessThan(2000);
        assertThat(estimator.sizeOf(new Node(new StringBuilder("x".repeat(100_000)))))
                .isBetween(100_000L, 1_000_000L);
    }

    @Test
    void whatRecordsShareIsNotCountedForEach() {
        Node node = new Node(1);
        node.shared = words(10_000);
        assertThat(estimator(Types.GENERIC(Node.class)).sizeOf(node)).isLessThan(2000);
    }
}
