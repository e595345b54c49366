package io.flinkcollectives.streaming.internal.checkpoint;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.runtime.state.StreamStateHandle;

/**
 * The files in Flink's shared checkpoint directory that one checkpoint of a subtask refers to, and
 * where each page is in them. Flink counts the references, and deletes the files.
 */
record SharedFiles(
        List<StreamStateHandle> files, int reused, Map<Extent, BlockStream.Range> pages) {
    static final SharedFiles NONE = new SharedFiles(List.of(), 0, Map.of());

    /** A file of which less than this part is in use is given up, and that part written again. */
    private static final double LEAST_USE = 0.25;

    private static final long SMALL_FILE_BYTES = 1 << 20;

    /** So many small files are merged, since every checkpoint's metadata lists each. */
    private static final int SMALL_FILES = 64;

    /** Returns the files that are worth keeping for these pages. All count as reused. */
    SharedFiles keptFor(List<Extent> needed, Predicate<StreamStateHandle> mayReuse) {
        long[] used = new long[files.size()];
        needed.stream()
                .map(pages::get)
                .filter(Objects::nonNull)
                .forEach(range -> used[range.file()] += range.length());
        boolean merges =
                Arrays.stream(used).filter(bytes -> bytes > 0 && bytes < SMALL_FILE_BYTES).count()
                        >= SMALL_FILES;
        List<StreamStateHandle> kept = new ArrayList<>();
        int[] index = new int[files.size()];
        for (int i = 0; i < index.length; i++) {
            StreamStateHandle file = files.get(i);
            boolean keeps =
                    used[i] >= LEAST_USE * file.getStateSize()
                            && !(merges && used[i] < SMALL_FILE_BYTES)
                            && mayReuse.test(file);
            index[i] = keeps ? kept.size() : -1;
            if (keeps) {
                kept.add(file);
            }
        }
        Map<Extent, BlockStream.Range> places = new HashMap<>();
        for (Extent page : needed) {
            BlockStream.Range range = pages.get(page);
            if (range != null && index[range.file()] >= 0) {
                places.put(
                        page,
                        new BlockStream.Range(
                                index[range.file()], range.position(), range.length()));
            }
        }
        return new SharedFiles(kept, kept.size(), places);
    }

    /** Adds a file that holds these pages in turn. */
    SharedFiles with(StreamStateHandle file, List<Extent> written) {
        Map<Extent, BlockStream.Range> places = new HashMap<>(pages);
        long position = 0;
        for (Extent page : written) {
            places.put(page, new BlockStream.Range(files.size(), position, page.length()));
            position += page.length();
        }
        return new SharedFiles(
                Stream.concat(files.stream(), Stream.of(file)).toList(), reused, places);
    }
}
