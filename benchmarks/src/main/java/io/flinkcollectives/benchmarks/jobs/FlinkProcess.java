package io.flinkcollectives.benchmarks.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessSpec;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.runtime.util.config.memory.ProcessMemoryUtils;

/** A process of a standalone cluster, as Flink's scripts start it, for benchmarks and tests. */
public record FlinkProcess(
        Configuration options, String memory, Class<?> main, List<String> arguments) {
    public static FlinkProcess jobManager(Configuration options) {
        return new FlinkProcess(
                options,
                "-Xmx1g",
                StandaloneSessionClusterEntrypoint.class,
                List.of("--configDir", "."));
    }

    public static FlinkProcess taskManager(Configuration options) {
        TaskExecutorProcessSpec memory = TaskExecutorProcessUtils.processSpecFromConfig(options);
        String arguments =
                "--configDir . " + TaskExecutorProcessUtils.generateDynamicConfigsStr(memory);
        return new FlinkProcess(
                options,
                ProcessMemoryUtils.generateJvmParametersStr(memory),
                TaskManagerRunner.class,
                List.of(arguments.split(" ")));
    }

    /** Writes the options to a new directory, and returns the command that runs in it. */
    public ProcessBuilder prepare(Path home, List<String> java) throws IOException {
        Files.write(
                Files.createDirectory(home).resolve("config.yaml"),
                options.toMap().entrySet().stream()
                        .map(option -> option.getKey() + ": '" + option.getValue() + "'")
                        .toList());
        List<String> command = new ArrayList<>(java);
        command.addAll(List.of(memory.split(" ")));
        command.add(main.getName());
        command.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
        builder.environment().put("FLINK_CONF_DIR", home.toString());
        return builder;
    }
}
