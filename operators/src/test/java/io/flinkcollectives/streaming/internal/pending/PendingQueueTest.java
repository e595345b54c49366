package io.flinkcollectives.streaming.internal.pending;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeutils.base.StringSerializer;

class PendingQueueTest {
    private static final File[] TEMPORARY = {new File(System.getProperty("java.io.tmpdir"))};

    /** A queue, and all that a checkpoint or a program has seen of it. */
    private static final class Watched implements Segment.SegmentWriter<String>, AutoCloseable {

        final RecordStore store;
        final PendingQueue<String, String> queue;
        final List<String> seen = new ArrayList<>();

        Watched(RoundRule rule, boolean folds, long heapBytes) {
            store = new RecordStore(TEMPORARY, new HeapBudget(heapBytes));
            RecordFold<String, String> fold =
                    folds ? RecordFold.of((ReduceFunction<String>) String::concat) : null;
            queue =
                    new PendingQueue<>(
                            rule,
                            new OpenRound<>(store.newLog(StringSerializer.INSTANCE), fold, false),
                            store);
        }

        @Override
        public void segment(Segment segment) {
            seen.add(segment.toString());
        }

        @Override
        public void entries(Records<String> entries) {
            for (RecordIterator<String> rest = entries.iterator(); rest.hasNext(); ) {
                seen.add(rest.next() + " at " + rest.stamp());
            }
        }

        void run(Round<String> round) {
            seen.add("round " + round.number() + " at " + round.stamp());
            entries(round.records());
        }

        @Override
        public void close() {
            store.close();
        }
    }

    @Property(tries = 150, seed = "1")
    void batchesOfRecordsAndOfRoundsActAsSingleOnes(@ForAll long seed) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        RoundRule.Type type =
                List.of(
                                RoundRule.Type.COUNT,
                                RoundRule.Type.COUNT,
                                RoundRule.Type.UNTIL,
                                RoundRule.Type.END_OF_INPUT)
                        .get(random.nextInt(4));
        RoundRule rule =
                new RoundRule(type, random.nextBoolean() ? 1 : random.nextInt(1, 40), 0, 0);
        boolean folds = random.nextBoolean();
        try (Watched single = new Watched(rule, folds, 1 << 30);
                Watched batched = new Watched(rule, folds, 1L << random.nextInt(16, 26))) {
            long number = 0;
            for (int step = 0; step < 12; step++) {
                RecordBatch batch = batch(random, type == RoundRule.Type.UNTIL);
                batch.drainTo(single.queue);
                long eachBytes = random.nextInt(8) == 0 ? 0 : 1L << random.nextInt(5, 20);
                batched.queue.addAll(batch, eachBytes);
                int rounds =
                        random.nextInt(
                                (int) single.queue.waitingRounds() + (step % 4 == 3 ? 4 : 1));
                for (Watched each : List.of(single, batched)) {
                    each.seen.clear();
                    each.queue.write(each);
                    each.queue.makeDue(rounds);
                }
                batched.queue.take(number, rounds).forEach(batched::run);
                for (int i = 0; i < rounds; i++) {
                    single.run(single.queue.take(number++));
                }
                for (Watched each : List.of(single, batched)) {
                    each.queue.forgetTaken();
                    each.seen.add(each.queue.earliestStamp() + " " + each.queue.mark());
                }
                assertThat(batched.seen).isEqualTo(single.seen);
            }
        }
    }

    @SuppressWarnings("NullAway") // A stream's records may be null.
    private static RecordBatch batch(SplittableRandom random, boolean markers) {
        RecordBatch batch = new RecordBatch(1);
        boolean nulls = random.nextInt(4) == 0;
        boolean stamps = random.nextBoolean();
        for (int left = random.nextInt(1, 2 << random.nextInt(8)); left > 0; left--) {
            batch.add(
                    nulls && random.nextInt(5) == 0 ? null : "r" + random.nextInt(1000),
                    stamps && random.nextInt(5) > 0 ? random.nextInt(50) : RecordIterator.NO_STAMP,
                    markers && random.nextInt(6) == 0);
        }
        return batch;
    }
}
