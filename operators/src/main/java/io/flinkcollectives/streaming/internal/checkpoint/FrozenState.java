package io.flinkcollectives.streaming.internal.checkpoint;

import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.PieceOutput;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** One subtask's state at a barrier, as bytes that a background thread may read. */
public final class FrozenState {
    private final RecordStore store;
    private final Map<Section, FrozenBytes> sections = new EnumMap<>(Section.class);

    public FrozenState(RecordStore store) {
        this.store = store;
    }

    public FrozenBytes section(Section section) {
        return sections.computeIfAbsent(section, key -> new FrozenBytes(store));
    }

    /** Begins a section whose pieces the listener sees. */
    public FrozenBytes section(Section section, PieceOutput.PieceSink listener) {
        return sections.computeIfAbsent(section, key -> new FrozenBytes(store, listener));
    }

    /** Ends the writing, and returns each section's pieces. */
    List<List<FrozenBytes.FrozenPiece>> pieces() throws IOException {
        List<List<FrozenBytes.FrozenPiece>> all = new ArrayList<>();
        for (Section section : Section.values()) {
            all.add(section(section).pieces());
        }
        return all;
    }

    /** Only the operator's thread may call this. */
    public void release() {
        sections.values().forEach(FrozenBytes::release);
        sections.clear();
    }
}
