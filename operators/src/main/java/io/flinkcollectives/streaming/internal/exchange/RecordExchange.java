package io.flinkcollectives.streaming.internal.exchange;

import io.flinkcollectives.Ops;
import io.flinkcollectives.Topology;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the records of many rounds along a collective's peers. What does not fit one call goes in
 * several, and waits in logs that can spill, since results come in order of round and source.
 */
public final class RecordExchange<T> {
    private static final long BYTES_IN_A_CALL = 4 << 20;
    private static final long LEAST_RECORD_BYTES = 32;
    private static final long MIN_BYTES_IN_A_CALL = 4 << 10;
    private static final long SMALL_RECORD_BYTES = 1 << 10;

    /** What a rank has left to send. The group acts on the greatest. */
    private static final int NOTHING = 0;

    private static final int RECORDS = 1;
    private static final int A_LARGE_RECORD = 2;

    /** Picks the send slot of record {@code index} of this rank's {@code count} in a round. */
    @FunctionalInterface
    public interface Router<T> {
        int slot(int round, T record, long index, long count, int slots);
    }

    /** Takes what has arrived. */
    @FunctionalInterface
    public interface Arrivals<T> {
        void accept(int round, T record) throws Exception;

        /** Called before the records of each round. */
        default void begin(int round) throws IOException {}

        /** Called before each record, if timestamps are moved. */
        default void stamp(int round, long stamp) {}
    }

    /** What one call has brought from a source, with its timestamps if they are moved. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Delivery<T>(TaggedValues<T> records, long @Nullable [] stamps) {}

    private final GroupCommunicator communicator;
    private final GroupValues<T> values;
    private final GroupValues<long[]> stampValues;
    private final Kind kind;
    private final int root;
    private final @Nullable Topology topology;
    private final Peers peers;
    private final int slots;
    private final TypeSerializer<T> serializer;
    private final RecordLog<T> emptyLog;
    private final LargeRecords large;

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
        this.stampValues =
                communicator.values(PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO);
        this.kind = kind;
        this.root = root;
        this.topology = topology;
        this.peers = communicator.peers(kind, root, topology);
        this.slots = kind.sendsBlocks() ? peers.destinations().length : 1;
        this.serializer = type.createSerializer(serializers).duplicate();
        this.emptyLog = store.newLog(serializer);
        this.large = new LargeRecords(store.files());
    }

    /** Gives the records away. Every rank brings the same number of rounds. */
    public void run(List<Records<T>> rounds, Router<T> router, Arrivals<T> sink) throws Exception {
        run(rounds, false, router, sink);
    }

    /** Also moves the records' timestamps, if all ranks say that they are {@code stamped}. */
    public void run(List<Records<T>> rounds, boolean stamped, Router<T> router, Arrivals<T> sink)
            throws Exception {
        Packer packer = new Packer(rounds, stamped, router);
        List<Delivery<T>> received = packer.moveNext();
        int left = greatest(packer.left());
        if (left == NOTHING) {
            deliver(received, rounds.size(), sink);
            return;
        }
        List<RecordLog<T>> logs =
                Stream.generate(emptyLog::sibling).limit(received.size()).toList();
        long[][] counts = new long[logs.size()][rounds.size()];
        keep(received, logs, counts);
        for (; left != NOTHING; left = greatest(packer.left())) {
            if (left == A_LARGE_RECORD) {
                moveLargeRecords(logs, counts);
            }
            keep(packer.moveNext(), logs, counts);
        }
        for (int round = 0; round < rounds.size(); round++) {
            sink.begin(round);
            for (int source = 0; source < logs.size(); source++) {
                for (RecordIterator<T> rest =
                                logs.get(source).take(counts[source][round]).iterator();
                        rest.hasNext(); ) {
                    T record = rest.next();
                    if (stamped) {
                        sink.stamp(round, rest.stamp());
                    }
                    sink.accept(round, record);
                }
                logs.get(source).forgetTaken();
            }
        }
    }

    private int greatest(int own) {
        return communicator.whole().allReduce(own, Ops.max());
    }

    /** Returns what a rank may send in one call, so that a rank that all send to has room. */
    private long roomForEachSource() {
        int sources =
                kind == Kind.BROADCAST || kind == Kind.SCATTER
                        ? 1
                        : kind.isNeighbor()
                                ? Math.max(peers.sources().length, peers.destinations().length)
                                : communicator.whole().size();
        return Math.max(MIN_BYTES_IN_A_CALL, emptyLog.store().share() / Math.max(1, sources));
    }

    /** A call may end with a record that fills the room, so it is full at half of that. */
    private int bytesInACall() {
        long fast = BYTES_IN_A_CALL / (1 + communicator.whole().size() / 8);
        return (int) Math.max(1, Math.min(fast, roomForEachSource() / 2));
    }

    private void moveLargeRecords(List<RecordLog<T>> logs, long[][] counts) throws IOException {
        GroupValues<byte[]> bytes =
                communicator.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
        do {
            List<TaggedValues<byte[]>> parcels =
                    bytes.moveAll(kind, root, topology, large.nextPiece(slots, bytesInACall()));
            for (int source = 0; source < parcels.size(); source++) {
                TaggedValues<byte[]> parcel = parcels.get(source);
                for (int i = 0; i < parcel.size(); i++) {
                    Extent record = large.receive(source, parcel.value(i));
                    if (record != null) {
                        logs.get(source).addSpilled(record);
                        counts[source][parcel.tag(i)]++;
                    }
                }
            }
        } while (greatest(large.isSending() ? A_LARGE_RECORD : NOTHING) != NOTHING);
    }

    private static <T> void deliver(List<Delivery<T>> parcels, int rounds, Arrivals<T> sink)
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
    private static <T> int deliver(Delivery<T> parcel, int from, int round, Arrivals<T> sink)
            throws Exception {
        int at = from;
        for (; at < parcel.records.size() && parcel.records.tag(at) == round; at++) {
            if (parcel.stamps != null) {
                sink.stamp(round, parcel.stamps[at]);
            }
            sink.accept(round, parcel.records.value(at));
        }
        return at;
    }

    private static <T> void keep(
            List<Delivery<T>> parcels, List<RecordLog<T>> logs, long[][] counts)
            throws IOException {
        for (int source = 0; source < parcels.size(); source++) {
            TaggedValues<T> parcel = parcels.get(source).records;
            long[] stamps = parcels.get(source).stamps;
            for (int i = 0; i < parcel.size(); i++) {
                logs.get(source)
                        .add(parcel.value(i), stamps == null ? RecordIterator.NO_STAMP : stamps[i]);
                counts[source][parcel.tag(i)]++;
            }
        }
    }

    /** Reads this rank's records, a call's worth at a time. */
    private final class Packer {
        private final List<Records<T>> rounds;
        private final Router<T> router;
        private final boolean stamped;
        private RecordIterator<T> records = RecordIterator.of(Collections.emptyIterator());
        private int round = -1;
        private long index;
        private long count;
        private long left;

        /** What stands for the size of each of this round's records, if they are all small. */
        private long smallBytes;

        Packer(List<Records<T>> rounds, boolean stamped, Router<T> router) {
            this.stamped = stamped;
            this.rounds = peers.destinations().length == 0 ? List.of() : rounds;
            this.router = router;
            this.left = this.rounds.stream().mapToLong(Records::size).sum();
        }

        int left() {
            return large.isSending() ? A_LARGE_RECORD : left > 0 ? RECORDS : NOTHING;
        }

        List<Delivery<T>> moveNext() throws IOException {
            List<LongStream.Builder> stamps =
                    stamped
                            ? Stream.generate(LongStream::builder).limit(slots).toList()
                            : List.of();
            List<TaggedValues<T>> received = values.moveAll(kind, root, topology, next(stamps));
            List<TaggedValues<long[]>> times =
                    stamped
                            ? stampValues.moveAll(
                                    kind,
                                    root,
                                    topology,
                                    stamps.stream().map(this::asOneValue).toList())
                            : List.of();
            List<Delivery<T>> parcels = new ArrayList<>(received.size());
            for (int source = 0; source < received.size(); source++) {
                parcels.add(
                        new Delivery<>(
                                received.get(source),
                                stamped && times.get(source).size() > 0
                                        ? times.get(source).value(0)
                                        : null));
            }
            return parcels;
        }

        private TaggedValues<long[]> asOneValue(LongStream.Builder stamps) {
            TaggedValues<long[]> value = new TaggedValues<>(1);
            long[] array = stamps.build().toArray();
            if (array.length > 0) {
                value.add(0, array);
            }
            return value;
        }

        private List<TaggedValues<T>> next(List<LongStream.Builder> stamps) throws IOException {
            long budget = bytesInACall();
            int capacity = (int) Math.min(left, budget / LEAST_RECORD_BYTES) / Math.max(1, slots);
            List<TaggedValues<T>> parcels = new ArrayList<>(slots);
            while (parcels.size() < slots) {
                parcels.add(new TaggedValues<>(slots == 1 ? capacity : capacity + capacity / 8));
            }
            SizeEstimator<T> estimator = emptyLog.estimator();
            long room = roomForEachSource();
            for (long bytes = 0; bytes < budget && left > 0; left--) {
                while (index == count) {
                    records = rounds.get(++round).iterator();
                    count = rounds.get(round).size();
                    long largest = rounds.get(round).largestBytes();
                    smallBytes = largest <= SMALL_RECORD_BYTES ? largest : 0;
                    index = 0;
                }
                T record = records.next();
                int slot = router.slot(round, record, index++, count, slots);
                long recordBytes = smallBytes > 0 ? smallBytes : estimator.sizeOf(record);
                if (recordBytes > room) {
                    large.send(record, records.stamp(), serializer, round, slot);
                } else {
                    parcels.get(slot).add(round, record);
                    if (stamped) {
                        stamps.get(slot).add(records.stamp());
                    }
                }
                bytes += recordBytes;
            }
            if (index == count) {
                // Lets go of the last page.
                records = RecordIterator.of(Collections.emptyIterator());
            }
            return parcels;
        }
    }
}
