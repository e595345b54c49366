package io.flinkcollectives.streaming.internal.recipes;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * Takes the messages of {@link Dealer}s, and sorts pile after pile. Records wait serialized, so
 * their size is known exactly. A pile that is too large to become objects is dealt out again.
 */
final class PileSorter<T> implements Closeable {
    /** The sorters of a JVM share this evenly. Dealing a pile again may take as much on top. */
    private static final long JVM_BYTES = Runtime.getRuntime().maxMemory() / 8;

    private static final AtomicInteger OPEN_SORTERS = new AtomicInteger();
    private static final long MAX_SORTED_BYTES = 2 << 20;

    private final TypeSerializer<T> serializer;
    private final Comparator<? super T> comparator;
    private final long jvmBytes;
    private final SpillFile file;
    private final List<Pile> received = new ArrayList<>();
    private final Set<Pile> waiting = new LinkedHashSet<>();
    private long heapBytes;

    PileSorter(
            TypeSerializer<T> serializer, Comparator<? super T> comparator, RuntimeContext task) {
        this(serializer, comparator, temporaryDirectory(task), JVM_BYTES);
    }

    PileSorter(
            TypeSerializer<T> serializer,
            Comparator<? super T> comparator,
            Path directory,
            long jvmBytes) {
        this.serializer = serializer;
        this.comparator = comparator;
        this.jvmBytes = jvmBytes;
        this.file = new SpillFile(directory);
        OPEN_SORTERS.incrementAndGet();
    }

    private static Path temporaryDirectory(RuntimeContext task) {
        String[] directories =
                ((StreamingRuntimeContext) task).getTaskManagerRuntimeInfo().getTmpDirectories();
        return Path.of(
                directories[task.getTaskInfo().getIndexOfThisSubtask() % directories.length]);
    }

    void add(int source, byte[] message) throws IOException {
        add(source, message, received);
    }

    private void add(int source, byte[] message, List<Pile> piles) throws IOException {
        for (ByteBuffer in = ByteBuffer.wrap(message); in.hasRemaining(); ) {
            int pile = in.getInt();
            byte[] records = new byte[in.getInt()];
            in.get(records);
            while (piles.size() <= pile) {
                piles.add(new Pile(file));
                waiting.add(piles.get(piles.size() - 1));
            }
            piles.get(pile).add(source, records);
            heapBytes += records.length;
        }
        if (heapBytes > jvmBytes / OPEN_SORTERS.get()) {
            for (Pile pile : waiting) {
                pile.spill();
            }
            heapBytes = 0;
        }
    }

    /** Emits all records in order. Equal ones come by source, then by arrival. */
    void emit(Consumer<T> out) throws IOException {
        emit(received, Long.MAX_VALUE, out);
    }

    private void emit(List<Pile> piles, long dealtBytes, Consumer<T> out) throws IOException {
        for (Pile pile : piles) {
            waiting.remove(pile);
            heapBytes -= pile.heapBytes();
            // A pile that dealing has not made smaller is one huge record.
            if (pile.bytes() > MAX_SORTED_BYTES && pile.bytes() < dealtBytes) {
                emit(dealAgain(pile), pile.bytes(), out);
            } else {
                List<T> records = new ArrayList<>();
                pile.forEach(serializer, records::add);
                pile.clear();
                records.sort(comparator);
                records.forEach(out);
            }
        }
    }

    private List<Pile> dealAgain(Pile pile) throws IOException {
        Sampler<T> sampler =
                new Sampler<>(serializer, 0, Sampler.SAMPLES_PER_RANGE, Sampler.MAX_BYTES);
        pile.forEach(serializer, sampler::add);
        Dealer<T> dealer =
                new Dealer<>(
                        List.of(sampler.toBytes()),
                        serializer,
                        comparator,
                        0,
                        1,
                        4 * pile.bytes() / MAX_SORTED_BYTES);
        List<Pile> parts = new ArrayList<>();
        pile.forEach(
                serializer,
                record -> {
                    dealer.add(record);
                    if (dealer.isFull()) {
                        add(0, dealer.takeMessages().get(0), parts);
                    }
                });
        add(0, dealer.takeMessages().get(0), parts);
        pile.clear();
        return parts;
    }

    @Override
    public void close() throws IOException {
        OPEN_SORTERS.decrementAndGet();
        file.close();
    }
}
