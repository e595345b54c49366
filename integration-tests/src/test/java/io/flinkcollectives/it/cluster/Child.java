package io.flinkcollectives.it.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** A process whose output goes to a file. It does not outlive this JVM. */
public final class Child implements AutoCloseable {
    private final Process process;
    private final Path log;
    private final Thread reaper;

    public Child(ProcessBuilder command, Path log) throws IOException {
        this.log = log;
        process = command.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        reaper = new Thread(process::destroyForcibly);
        Runtime.getRuntime().addShutdownHook(reaper);
    }

    /** Runs a command that must succeed, and returns its output. */
    public static String run(String... command) throws Exception {
        Path log = Files.createTempFile("command", ".log");
        try (Child child = new Child(new ProcessBuilder(command), log)) {
            return child.awaitSuccess();
        } finally {
            Files.delete(log);
        }
    }

    /** Returns the path of one of this JDK's programs. */
    public static String jdk(String program) {
        return Path.of(System.getProperty("java.home"), "bin", program).toString();
    }

    /** Waits long enough for a busy machine, and not so long that the test's timeout hides why. */
    public static ConditionFactory patiently() {
        return Awaitility.await()
                .pollInterval(Duration.ofMillis(25))
                .atMost(Duration.ofSeconds(150));
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public String log() throws IOException {
        return UTF_8.decode(ByteBuffer.wrap(Files.readAllBytes(log))).toString();
    }

    public void awaitLog(String text) throws IOException {
        patiently().alias(text + " in " + log).until(() -> !isAlive() || log().contains(text));
        assertThat(log()).contains(text);
    }

    public String awaitSuccess() throws Exception {
        assertThat(process.waitFor()).as("the exit status after:%n%s", log()).isZero();
        return log();
    }

    /** Ends the process as {@code kill -9} does. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
        Runtime.getRuntime().removeShutdownHook(reaper);
    }
}
