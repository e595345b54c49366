package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * All of a rank's checkpoint but its records, in the order in which it is written. Up to the group
 * state it is equal on all ranks.
 *
 * @param job the ID of the job that may fail over to it; empty in a savepoint
 * @param looping the round in which a loop has stopped, whose records come later
 */
@SuppressWarnings("ArrayRecordComponent")
public record RankHeader(
        Contents contents,
        String job,
        KeyLayout keys,
        long nextRound,
        @Nullable Round<?> looping,
        PendingRounds.Position position,
        byte[] groupState,
        byte[] rankState,
        byte[] loopState) {
    private static final TypeSerializer<byte[]> BYTES = BytePrimitiveArraySerializer.INSTANCE;
    static final TypeSerializer<TimeWindow> WINDOWS = new TimeWindow.Serializer();

    /** Returns the header of an operator that has nothing but pending records. */
    public static RankHeader of(
            Contents contents, long nextRound, PendingRounds.Position position) {
        byte[] none = {};
        return new RankHeader(
                contents, "", KeyLayout.NONE, nextRound, null, position, none, none, none);
    }

    /** Returns the part that is equal on all ranks. */
    RankHeader withoutRankState() {
        return new RankHeader(
                contents,
                job,
                keys,
                nextRound,
                looping,
                position,
                groupState,
                new byte[0],
                loopState);
    }

    void write(DataOutputView out) throws IOException {
        contents.write(out);
        out.writeUTF(job);
        out.writeInt(keys.intakes());
        out.writeInt(keys.keyGroups());
        out.writeLong(nextRound);
        out.writeBoolean(looping != null);
        if (looping != null) {
            out.writeLong(looping.stamp());
            Nullables.write(looping.window(), WINDOWS, out);
        }
        out.writeLong(position.due());
        out.writeBoolean(position.ended());
        out.writeLong(position.closedUpTo());
        for (byte[] part : List.of(groupState, rankState, loopState)) {
            BYTES.serialize(part, out);
        }
    }

    static RankHeader read(DataInputView in) throws IOException {
        return new RankHeader(
                Contents.read(in),
                in.readUTF(),
                new KeyLayout(in.readInt(), in.readInt()),
                in.readLong(),
                readLooping(in),
                new PendingRounds.Position(in.readLong(), in.readBoolean(), in.readLong()),
                BYTES.deserialize(in),
                BYTES.deserialize(in),
                BYTES.deserialize(in));
    }

    /** Format 1 has three byte arrays: what is equal on all ranks, rank state and loop state. */
    static RankHeader readFormat1(BlockStream.Reader parts) throws IOException {
        DataInputView in = new DataInputDeserializer(BYTES.deserialize(parts.next()));
        RoundRule.Type type = RoundRule.Type.valueOf(in.readUTF());
        long nextRound = in.readLong();
        in.skipBytesToRead(Long.BYTES); // The last watermark.
        return new RankHeader(
                new Contents(type, Contents.UNKNOWN, Preparation.EVERY_SOURCE),
                "",
                KeyLayout.UNKNOWN,
                nextRound,
                readLooping(in),
                type == RoundRule.Type.EVENT_TIME || type == RoundRule.Type.PROCESSING_TIME
                        ? new PendingRounds.Position(0, false, in.readLong())
                        : new PendingRounds.Position(
                                in.readLong(), in.readBoolean(), Long.MIN_VALUE),
                BYTES.deserialize(in),
                BYTES.deserialize(parts.next()),
                BYTES.deserialize(parts.next()));
    }

    private static @Nullable Round<?> readLooping(DataInputView in) throws IOException {
        return in.readBoolean()
                ? new Round<>(0, Records.of(List.of()), in.readLong(), Nullables.read(WINDOWS, in))
                : null;
    }
}
