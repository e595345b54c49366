package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;

/**
 * Lets a group write only once what is equal on all its ranks. Rank 0 writes all pieces of its
 * group and loop state, and another rank an empty piece wherever every rank has the same.
 */
final class EqualPieces {
    /** Old rank 0's pieces of one section. */
    private final RecordLog<byte[]> first;

    /** All ranks call this together, and the holder of old rank 0's partition brings its pieces. */
    EqualPieces(Records<byte[]> pieces, RecordExchange<byte[]> broadcast, RecordStore store)
            throws Exception {
        first = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
        broadcast.run(
                List.of(pieces),
                (round, piece, index, count, slots) -> 0,
                (round, piece) -> first.add(piece));
    }

    DataInputViewStreamWrapper ofFirstRank() {
        return StatePartition.stream(first.peek());
    }

    /** Reads a rank's pieces with those that it has left out. */
    DataInputView complete(Records<byte[]> own) {
        Iterator<byte[]> common = first.peek().iterator();
        return StatePartition.stream(
                own.map(
                        piece -> {
                            byte[] other = common.hasNext() ? common.next() : piece;
                            return piece.length == 0 ? other : piece;
                        }));
    }

    boolean equalsFirstRank(Records<byte[]> own) {
        Iterator<byte[]> common = first.peek().iterator();
        return own.size() == first.size()
                && StreamSupport.stream(own.spliterator(), false)
                        .allMatch(
                                piece -> Arrays.equals(common.next(), piece) || piece.length == 0);
    }

    void clear() {
        first.clear();
    }

    /** Adds a kind of state to a snapshot. All ranks call this together. */
    static void freeze(
            NamedStates states, FrozenState snapshot, Section section, Communicator group)
            throws IOException {
        LongStream.Builder digests = LongStream.builder();
        FrozenBytes bytes =
                snapshot.section(section, (piece, length) -> digests.add(digest(piece, length)));
        states.write(bytes.out());
        int count = group.allReduce(bytes.pieces().size(), Ops.min());
        // The greatest complement is that of the least digest.
        long[] bounds =
                digests.build()
                        .limit(count)
                        .flatMap(digest -> LongStream.of(digest, ~digest))
                        .toArray();
        if (count > 0) {
            group.allReduce(Buffer.of(bounds), Buffer.of(bounds), Ops.max());
        }
        for (int i = 0; i < count && group.rank() > 0; i++) {
            if (bounds[2 * i] == ~bounds[2 * i + 1]) {
                bytes.leaveOut(i);
            }
        }
    }

    /** Two checksums with different polynomials, which the processor computes at memory's speed. */
    private static long digest(byte[] piece, int length) {
        long digest = 0;
        for (Checksum checksum : List.of(new CRC32(), new CRC32C())) {
            checksum.update(piece, 0, length);
            digest = digest << Integer.SIZE | checksum.getValue();
        }
        return digest + length;
    }
}
