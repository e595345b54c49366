package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.ConnectedCollectiveStreams;
import io.flinkcollectives.streaming.Rounds;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Restores the savepoints in {@code src/test/resources/savepoints}, which hold every kind of
 * operator in the middle of its work. They are never rewritten, and neither are these jobs. A new
 * format version adds a folder: run {@code Released*} with {@code -Dsavepoints.write=FOLDER} on the
 * oldest Flink.
 */
class ReleasedSavepointITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 3);

    private static final long[] LENGTHS = {30, 30, 30};

    /** Where each rank stood. No count or marker round could have run, since rank 1 had nothing. */
    private static final long[] SAVED_AT = {20, 0, 11};

    private static final int LOOP_STEPS = 1_000;

    private final Shared<CountingLoop.Probe> probe = new Shared<>(new CountingLoop.Probe());
    private final Shared<AtomicInteger> played = new Shared<>(new AtomicInteger());
    private final Map<String, Results<Long>> results = new HashMap<>();
    private final Map<String, List<List<Long>>> expected = new HashMap<>();
    private Results<double[]> loop;

    private StreamExecutionEnvironment job(String route, boolean pauses) {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        3,
                        "collectives.route=" + route,
                        "execution.checkpointing.data-inline-threshold=1 mb");
        Shared<AtomicInteger> count = played;
        ScriptedSource.Script<Long> script = RoundKind.script(Kit.LONG);
        DataStream<Long> input =
                ScriptedSource.add(
                                env,
                                Types.LONG,
                                LENGTHS,
                                (rank, index, out) ->
                                        !(pauses && index == SAVED_AT[rank])
                                                && script.play(rank, index, out)
                                                && count.get().incrementAndGet() > 0)
                        .uid("source");
        for (RoundKind kind :
                route.equals("direct")
                        ? List.of(
                                RoundKind.END_OF_INPUT,
                                RoundKind.COUNT_3,
                                RoundKind.UNTIL,
                                RoundKind.EVENT_TIME,
                                RoundKind.ONE_PROCESSING_TIME_WINDOW)
                        : List.of(RoundKind.END_OF_INPUT)) {
            CollectiveStream<Long> stream = Collectives.on(input, kind.rounds(Kit.LONG));
            List<List<List<Long>>> rounds = kind.cut(RoundKind.input(LENGTHS));
            add(
                    kind + " folded",
                    stream.allReduce(Kit::compose),
                    Operator.ALL_REDUCE.expect(rounds, 3));
            add(kind + " kept", stream.allGather(), Operator.ALL_GATHER.expect(rounds, 3));
        }
        if (route.equals("direct")) {
            addOperatorsThatHadRunRounds(env, input);
        }
        return env;
    }

    private void addOperatorsThatHadRunRounds(
            StreamExecutionEnvironment env, DataStream<Long> input) {
        // With the records of ranks 0 and 2 on two ranks, 3 rounds had run.
        DataStream<Long> two =
                input.filter(value -> value.intValue() / 1_000_000 != 1)
                        .uid("filter")
                        .partitionCustom(
                                (value, size) -> value.intValue() / 2_000_000, value -> value);
        List<List<List<Long>>> rounds =
                RoundKind.COUNT_3.cut(
                        List.of(RoundKind.input(LENGTHS).get(0), RoundKind.input(LENGTHS).get(2)));
        add(
                "carry",
                Collectives.on(two, Rounds.count(3))
                        .cumulative()
                        .allReduce(Kit::compose)
                        .setParallelism(2),
                after(3, Operator.CUMULATIVE_ALL_REDUCE.expect(rounds, 2)));
        add(
                "state",
                ((SingleOutputStreamOperator<Long>)
                                Operator.PROCESS.build(
                                        Collectives.on(two, Rounds.count(3)),
                                        Kit.LONG,
                                        2,
                                        () -> {}))
                        .setParallelism(2),
                after(6, Operator.PROCESS.expect(rounds, 2)));

        ConnectedCollectiveStreams.Outputs<Long, Long> groups =
                Collectives.on(input, Rounds.endOfInput())
                        .connect(
                                Collectives.on(
                                        env.fromSequence(7, 7).setParallelism(1).uid("seven"),
                                        Rounds.endOfInput()))
                        .allGather();
        add("first", groups.first(), Collections.nCopies(3, List.of(7L)));
        add("second", groups.second(), List.of(Operator.flat(RoundKind.input(LENGTHS))));

        loop =
                Results.of(
                        Collectives.on(env.fromSequence(3, 3).uid("three"), Rounds.endOfInput())
                                .iterate(LOOP_STEPS, new CountingLoop(probe, LOOP_STEPS))
                                .uid("loop"),
                        "loop results");
    }

    private static List<List<Long>> after(int emitted, List<List<Long>> byRank) {
        return byRank.stream().map(all -> all.subList(emitted, all.size())).toList();
    }

    private void add(
            String uid, SingleOutputStreamOperator<Long> operator, List<List<Long>> itsResults) {
        results.put(uid, Results.of(operator.uid(uid), uid + " results"));
        expected.put(uid, itsResults);
    }

    @ParameterizedTest
    @CsvSource({"1, direct", "1, shuffle", "2, direct", "2, shuffle"})
    void restoresWhole(int version, String route) throws Exception {
        CLUSTER.await(
                CLUSTER.submit(
                        job(route, false),
                        Path.of("src/test/resources/savepoints", String.valueOf(version), route)
                                .toAbsolutePath()
                                .toUri()
                                .toString()));
        results.forEach(
                (uid, result) -> assertThat(result.byRank()).as(uid).isEqualTo(expected.get(uid)));
        if (loop != null) {
            double total =
                    IntStream.rangeClosed(1, LOOP_STEPS)
                            .mapToDouble(step -> CountingLoop.term(3, step))
                            .reduce(0, Double::sum);
            assertThat(loop.all())
                    .hasSize(3)
                    .allMatch(result -> Math.abs(result[1] - total) < 1e-6);
            assertThat(probe.get().initialized).hasValue(0);
        }
    }

    @EnabledIfSystemProperty(named = "savepoints.write", matches = ".+")
    @ParameterizedTest
    @ValueSource(strings = {"direct", "shuffle"})
    void writesNewOnes(String route, @TempDir Path scratch) throws Exception {
        probe.get().onStep = step -> LockSupport.parkNanos(100_000_000);
        JobID job = CLUSTER.submit(job(route, true));
        CLUSTER.awaitWhileRunning(
                job,
                () ->
                        played.get().get() == Arrays.stream(SAVED_AT).sum()
                                && (loop == null
                                        || (probe.get().step.get() > 3
                                                && results.get("carry").size() == 6
                                                && results.get("state").size() == 12)));
        keep(CLUSTER.stop(job, scratch, false), route);
    }

    static void keep(String location, String name) throws IOException {
        Path savepoint = Path.of(URI.create(location));
        Path folder =
                Files.createDirectories(Path.of(System.getProperty("savepoints.write"), name));
        assertThat(savepoint.toFile().list()).containsExactly("_metadata");
        Files.copy(savepoint.resolve("_metadata"), folder.resolve("_metadata"));
    }
}
