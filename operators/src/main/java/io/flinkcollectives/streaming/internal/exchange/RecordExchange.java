package io.flinkcollectives.streaming.internal.exchange;

import io.flinkcollectives.Ops;
import io.flinkcollectives.Topology;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the records of many rounds along a collective's peers. What does not fit one call goes in
 * several, and waits in logs that can spill, since results come in order of round and source.
 */
public final class RecordExchange<T> {
    private static final long BYTES_IN_A_CALL = 4 << 20;
    private static final int MAX_FIRST_CAPACITY = 32 << 10;

    /** Picks the send slot of record {@code index} of this rank's {@code count} in a round. */
    @FunctionalInterface
    public interface Router<T> {
        int slot(int round, T record, long index, long count, int slots);
    }

    /** Takes what has arrived. */
    @FunctionalInterface
    public interface Sink<T> {
        void accept(int round, T record) throws Exception;

        /** Called before the records of each round. */
        default void begin(int round) {}
    }

    private final GroupCommunicator communicator;
    private final GroupValues<T> values;
    private final Kind kind;
    private final int root;
    private final @Nullable Topology topology;
    private final Peers peers;
    private final SizeEstimator<T> sizer;
    private final RecordLog<T> emptyLog;

    public RecordExchange(
            GroupCommunicator communicator,
            TypeInformation<T> type,
            SerializerConfig serializers,
            RecordStore store,
            Kind kind,
            int root,
            @Nullable Topology topology) {
        this.communicator = communicator;
        this.values = communicator.values(type);
        this.kind = kind;
        this.root = root;
        this.topology = topology;
        this.peers = communicator.peers(kind, root, topology);
        TypeSerializer<T> serializer = type.createSerializer(serializers);
        this.sizer = new SizeEstimator<>(serializer);
        this.emptyLog = store.newLog(serializer);
    }

    /** Gives the records away. Every rank brings the same number of rounds. */
    public void run(List<Records<T>> rounds, Router<T> router, Sink<T> sink) throws Exception {
        Packer packer = new Packer(rounds, router);
        List<TaggedValues<T>> received = values.moveAll(kind, root, topology, packer.next());
        if (!anyHasMore(packer)) {
            deliver(received, rounds.size(), sink);
            return;
        }
        List<RecordLog<T>> logs =
                Stream.generate(emptyLog::sibling).limit(received.size()).toList();
        long[][] counts = new long[logs.size()][rounds.size()];
        keep(received, logs, counts);
        do {
            keep(values.moveAll(kind, root, topology, packer.next()), logs, counts);
        } while (anyHasMore(packer));
        for (int round = 0; round < rounds.size(); round++) {
            sink.begin(round);
            for (int source = 0; source < logs.size(); source++) {
                for (T record : logs.get(source).take(counts[source][round])) {
                    sink.accept(round, record);
                }
                logs.get(source).forgetTaken();
            }
        }
    }

    private boolean anyHasMore(Packer packer) {
        return communicator.whole().allReduce(packer.hasMore() ? 1 : 0, Ops.max()) > 0;
    }

    private static <T> void deliver(List<TaggedValues<T>> parcels, int rounds, Sink<T> sink)
            throws Exception {
        int[] next = new int[parcels.size()];
        for (int round = 0; round < rounds; round++) {
            sink.begin(round);
            for (int source = 0; source < next.length; source++) {
                next[source] = deliver(parcels.get(source), next[source], round, sink);
            }
        }
    }

    /** Delivers a parcel's records of one round, and returns where the next round's begin. */
    private static <T> int deliver(TaggedValues<T> parcel, int from, int round, Sink<T> sink)
            throws Exception {
        int at = from;
        for (; at < parcel.size() && parcel.tag(at) == round; at++) {
            sink.accept(round, parcel.value(at));
        }
        return at;
    }

    private static <T> void keep(
            List<TaggedValues<T>> parcels, List<RecordLog<T>> logs, long[][] counts)
            throws IOException {
        for (int source = 0; source < parcels.size(); source++) {
            TaggedValues<T> parcel = parcels.get(source);
            for (int i = 0; i < parcel.size(); i++) {
                logs.get(source).add(parcel.value(i));
                counts[source][parcel.tag(i)]++;
            }
        }
    }

    /** Reads this rank's records, a call's worth at a time. */
    private final class Packer {
        private final List<Records<T>> rounds;
        private final Router<T> router;
        private Iterator<T> records = Collections.emptyIterator();
        private int round = -1;
        private long index;
        private long count;
        private long left;

        Packer(List<Records<T>> rounds, Router<T> router) {
            this.rounds = peers.destinations().length == 0 ? List.of() : rounds;
            this.router = router;
            this.left = this.rounds.stream().mapToLong(Records::size).sum();
        }

        boolean hasMore() {
            return left > 0;
        }

        List<TaggedValues<T>> next() {
            int slots = kind.sendsBlocks() ? peers.destinations().length : 1;
            int capacity = (int) Math.min(left, MAX_FIRST_CAPACITY) / Math.max(1, slots);
            List<TaggedValues<T>> parcels = new ArrayList<>(slots);
            while (parcels.size() < slots) {
                parcels.add(new TaggedValues<>(slots == 1 ? capacity : capacity + capacity / 8));
            }
            // One rank may get all that the others send, so a large group sends less at a time.
            long budget = BYTES_IN_A_CALL / (1 + communicator.whole().size() / 8);
            for (long bytes = 0; bytes < budget && left > 0; left--) {
                while (index == count) {
                    records = rounds.get(++round).iterator();
                    count = rounds.get(round).size();
                    index = 0;
                }
                T record = records.next();
                parcels.get(router.slot(round, record, index++, count, slots)).add(round, record);
                bytes += sizer.sizeOf(record);
            }
            return parcels;
        }
    }
}
