package io.flinkcollectives.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts Java processes with this one's class path. */
public final class Jvm {
    /** A running cluster has long touched its heap. A new JVM would time the page faults. */
    public static final String PRE_TOUCH = "-XX:+AlwaysPreTouch";

    private Jvm() {}

    public static String tool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    /** Returns a command that lacks only its main class. */
    public static List<String> java(List<String> options) {
        List<String> command =
                new ArrayList<>(
                        List.of(tool("java"), "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"));
        command.addAll(options);
        command.addAll(List.of("-cp", System.getProperty("java.class.path")));
        return command;
    }

    /** Runs a command, and returns the lines that it prints. */
    static List<String> output(List<String> command) throws IOException, InterruptedException {
        Process process =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        List<String> lines = process.inputReader().lines().toList();
        if (process.waitFor() != 0) {
            throw new IOException(
                    "A benchmark process failed with exit code " + process.exitValue());
        }
        return lines;
    }

    public static List<String> command(List<String> options, Class<?> main) {
        List<String> command = java(options);
        command.add(main.getName());
        return command;
    }
}
