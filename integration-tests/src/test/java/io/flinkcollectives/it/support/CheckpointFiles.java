package io.flinkcollectives.it.support;

import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;

/** Looks into a checkpoint directory. */
public final class CheckpointFiles {
    private CheckpointFiles() {}

    /** Returns the folders of the completed checkpoints, by their IDs. */
    public static NavigableMap<Long, Path> retained(Path directory) throws IOException {
        NavigableMap<Long, Path> folders = new TreeMap<>();
        for (Path file : files(directory)) {
            if (file.endsWith("_metadata")) {
                folders.put(load(file.getParent()).getCheckpointId(), file.getParent());
            }
        }
        return folders;
    }

    /** Returns the files in the jobs' shared folders. */
    public static Set<Path> shared(Path directory) throws IOException {
        return files(directory).stream()
                .filter(file -> file.getParent().endsWith("shared"))
                .collect(Collectors.toSet());
    }

    /** Returns the shared files that the checkpoints in a directory refer to. */
    public static Set<Path> named(Path directory) throws IOException {
        Set<Path> named = new HashSet<>();
        for (Path checkpoint : retained(directory).values()) {
            load(checkpoint).getOperatorStates().stream()
                    .flatMap(operator -> operator.getStates().stream())
                    .flatMap(subtask -> subtask.getManagedKeyedState().stream())
                    .flatMap(
                            handle ->
                                    ((IncrementalRemoteKeyedStateHandle) handle)
                                            .getSharedState().stream())
                    .forEach(
                            file -> {
                                if (file.getHandle() instanceof FileStateHandle onDisk) {
                                    named.add(Path.of(onDisk.getFilePath().getPath()));
                                }
                            });
        }
        return named;
    }

    private static CheckpointMetadata load(Path checkpoint) throws IOException {
        try (DataInputStream in =
                new DataInputStream(Files.newInputStream(checkpoint.resolve("_metadata")))) {
            return org.apache.flink.runtime.checkpoint.Checkpoints.loadCheckpointMetadata(
                    in, CheckpointFiles.class.getClassLoader(), checkpoint.toString());
        }
    }

    /** Flink deletes files meanwhile, which the JDK's walk would fail on. */
    private static List<Path> files(Path directory) {
        File[] entries = directory.toFile().listFiles();
        return entries == null
                ? List.of()
                : Arrays.stream(entries)
                        .flatMap(
                                entry ->
                                        entry.isFile()
                                                ? Stream.of(entry.toPath())
                                                : files(entry.toPath()).stream())
                        .toList();
    }
}
