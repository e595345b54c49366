package io.flinkcollectives.streaming.internal.pending;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class OpenRoundTest {
    private static final int ROUNDS = 100;
    private static final int PASSES = 5;
    private static final int HEAP_BYTES = 256 << 10;

    private static String record(int round, int pass) {
        return (round + "." + pass + " ").repeat(300);
    }

    @Test
    void foldsThatAreSetAsideSpillAndGoOnInOrder(@TempDir File directory) throws IOException {
        HeapBudget budget = new HeapBudget(HEAP_BYTES);
        try (RecordStore store = new RecordStore(new File[] {directory}, budget)) {
            OpenRound<String, String> first =
                    new OpenRound<>(
                            store.newLog(StringSerializer.INSTANCE),
                            RecordFold.of((ReduceFunction<String>) String::concat),
                            false);
            List<OpenRound<String, String>> rounds =
                    Stream.generate(first::sibling).limit(ROUNDS).toList();
            String[] expected = Stream.generate(() -> "").limit(ROUNDS).toArray(String[]::new);
            for (int pass = 0; pass < PASSES; pass++) {
                for (int i = 0; i < ROUNDS; i++) {
                    rounds.get(i).add(record(i, pass), 0);
                    rounds.get(i).setAside();
                    expected[i] += record(i, pass);
                }
            }
            long all = Stream.of(expected).mapToLong(String::length).sum();
            assertThat(all - store.spilledBytes()).isLessThan(HEAP_BYTES / 3);
            for (int i = 0; i < ROUNDS; i++) {
                OpenRound<String, String> round = rounds.get(i);
                assertThat(Records.concat(List.of(round.log.peek(), round.heldFold())))
                        .containsExactly(expected[i]);
                assertThat(round.log.take(round.close())).containsExactly(expected[i]);
                round.log.forgetTaken();
            }
            assertThat(budget.used()).isZero();
            assertThat(store.spilledBytes()).isZero();
        }
    }
}
