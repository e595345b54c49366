package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * The start of a rank's checkpoint, which is equal on all ranks, in the order in which it is
 * written.
 *
 * @param job the ID of the job that may fail over to it; empty in a savepoint
 * @param looping the round in which a loop has stopped, whose records come later
 */
public record RankHeader(
        Contents contents,
        String job,
        KeyLayout keys,
        long nextRound,
        @Nullable Round<?> looping,
        PendingRounds.Position position) {
    static final TypeSerializer<TimeWindow> WINDOWS = new TimeWindow.Serializer();

    /** Returns the header of an operator that has nothing but pending records. */
    public static RankHeader of(
            Contents contents, long nextRound, PendingRounds.Position position) {
        return new RankHeader(contents, "", KeyLayout.NONE, nextRound, null, position);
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
        position.write(out);
    }

    static RankHeader read(DataInputView in) throws IOException {
        return new RankHeader(
                Contents.read(in),
                in.readUTF(),
                new KeyLayout(in.readInt(), in.readInt()),
                in.readLong(),
                readLooping(in),
                PendingRounds.Position.read(in));
    }

    /**
     * Format 1 has three byte arrays: the header with the group state, the rank state and the loop
     * state. The states go to their sections.
     */
    static RankHeader readFormat1(DataInputView in, StatePartition partition) throws IOException {
        in.skipBytesToRead(Integer.BYTES);
        RoundRule.Type type = RoundRule.Type.valueOf(in.readUTF());
        long nextRound = in.readLong();
        in.skipBytesToRead(Long.BYTES); // The last watermark.
        RankHeader header =
                new RankHeader(
                        new Contents(type, Contents.UNKNOWN, Preparation.EVERY_SOURCE),
                        "",
                        KeyLayout.UNKNOWN,
                        nextRound,
                        readLooping(in),
                        type == RoundRule.Type.EVENT_TIME || type == RoundRule.Type.PROCESSING_TIME
                                ? new PendingRounds.Position(0, false, in.readLong())
                                : new PendingRounds.Position(
                                        in.readLong(), in.readBoolean(), Long.MIN_VALUE));
        for (Section section :
                List.of(Section.GROUP_STATE, Section.RANK_STATE, Section.LOOP_STATE)) {
            partition.section(section).clear();
            StatePartition.copy(in, in.readInt(), partition.section(section));
        }
        return header;
    }

    private static @Nullable Round<?> readLooping(DataInputView in) throws IOException {
        return in.readBoolean()
                ? new Round<>(0, Records.of(List.of()), in.readLong(), Nullables.read(WINDOWS, in))
                : null;
    }
}
