package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.Arrays;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;

@Tag("long")
@Timeout(600)
class HugeArrayTest {
    private static final int LENGTH = (1 << 28) + 1002;

    @OverEveryLink
    void anArrayOfMoreThanTwoGibibytesIsCorrect(Links links) throws Exception {
        links.run(
                2,
                world -> {
                    long[] values = new long[LENGTH];
                    Buffer<long[]> buffer = Buffer.of(values);
                    Arrays.setAll(values, i -> (long) i << world.rank());
                    world.allReduce(buffer, buffer, Ops.sum());
                    assertAll(values, i -> 3L * i);
                    world.scan(buffer, buffer, Ops.sum());
                    assertAll(values, i -> (3L * i) << world.rank());
                    world.allGather(buffer, buffer);
                    assertAll(values, i -> (i < LENGTH / 2 ? 3L : 6L) * i);
                    Arrays.setAll(values, i -> (long) i + world.rank());
                    world.broadcast(buffer, 1);
                    assertAll(values, i -> i + 1L);
                });
    }

    private static void assertAll(long[] values, IntToLongFunction expected) {
        assertThat(
                        IntStream.range(0, LENGTH)
                                .filter(i -> values[i] != expected.applyAsLong(i))
                                .findFirst())
                .isEmpty();
    }
}
