package io.flinkcollectives.streaming.internal.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class RecordExchangeTest {
    private static final int SIZE = 3;
    private static final int ROOT = 1;
    private static final int ROUNDS = 3;

    /** One record in eight is larger than a call, and one rank has none in each round. */
    private static List<String> records(int rank, int round) {
        SplittableRandom random = new SplittableRandom((long) rank * ROUNDS + round);
        return IntStream.range(0, rank == round ? 0 : 24)
                .mapToObj(
                        i ->
                                "%d.%d.%d".formatted(rank, round, i)
                                        + "x".repeat(random.nextInt(i % 8 == 7 ? 90_000 : 900)))
                .toList();
    }

    private static Records<String> stampedByHash(List<String> records) {
        return Records.concat(
                records.stream()
                        .map(
                                record ->
                                        Records.of(
                                                1,
                                                () ->
                                                        RecordIterator.of(
                                                                List.of(record).iterator(),
                                                                record.hashCode())))
                        .toList());
    }

    private static boolean reaches(Kind kind, String record, int source, int rank) {
        return switch (kind) {
            case GATHER -> rank == ROOT;
            case BROADCAST -> source == ROOT;
            case ALL_TO_ALL -> record.length() % SIZE == rank;
            default -> true;
        };
    }

    @ParameterizedTest
    @CsvSource({
        "ALL_GATHER, auto",
        "ALL_GATHER, tcp",
        "ALL_TO_ALL, auto",
        "ALL_TO_ALL, tcp",
        "GATHER, auto",
        "BROADCAST, tcp"
    })
    void recordsLargerThanACallArriveInOrder(Kind kind, String link, @TempDir File directory)
            throws Exception {
        HeapBudget budget = new HeapBudget(256 << 10);
        LocalGroup.run(
                SIZE,
                Configuration.fromMap(Map.of(CollectiveOptions.LINK.key(), link)),
                world -> {
                    List<String> arrived = new ArrayList<>();
                    try (RecordStore store = new RecordStore(new File[] {directory}, budget)) {
                        new RecordExchange<>(
                                        (GroupCommunicator) world,
                                        Types.STRING,
                                        new SerializerConfigImpl(),
                                        store,
                                        kind,
                                        ROOT,
                                        null)
                                .run(
                                        IntStream.range(0, ROUNDS)
                                                .mapToObj(round -> records(world.rank(), round))
                                                .map(RecordExchangeTest::stampedByHash)
                                                .toList(),
                                        true,
                                        (round, record, index, count, slots) ->
                                                record.length() % slots,
                                        new RecordExchange.Arrivals<>() {
                                            private long own;

                                            @Override
                                            public void stamp(int round, long stamp) {
                                                own = stamp;
                                            }

                                            @Override
                                            public void accept(int round, String record) {
                                                assertThat(own).isEqualTo(record.hashCode());
                                                arrived.add(round + record);
                                            }
                                        });
                        assertThat(store.spilledBytes()).isZero();
                    }
                    List<String> expected = new ArrayList<>();
                    for (int round = 0; round < ROUNDS; round++) {
                        for (int source = 0; source < SIZE; source++) {
                            for (String record : records(source, round)) {
                                if (reaches(kind, record, source, world.rank())) {
                                    expected.add(round + record);
                                }
                            }
                        }
                    }
                    assertThat(arrived).isEqualTo(expected);
                });
        assertThat(budget.used()).isZero();
    }
}
