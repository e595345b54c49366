package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.InstanceOfAssertFactories.type;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.ConnectedCollectiveStreams;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a job's graph looks like, and what is refused before any record is read. */
class GraphITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 4);

    private static CollectiveStream<Long> stream(
            StreamExecutionEnvironment env, Rounds<Object> rounds) {
        return Collectives.on(env.fromSequence(1, 9).uid("source-" + UUID.randomUUID()), rounds);
    }

    @ParameterizedTest
    @ValueSource(strings = {"direct", "shuffle"})
    void jobsBuildWithoutGeneratedUidsOrGenericTypes(String route) {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        2,
                        "pipeline.auto-generate-uids=false",
                        "pipeline.generic-types=false",
                        "collectives.route=" + route);
        stream(env, Rounds.endOfInput()).withOrigin().allGather().uid("gather");
        ConnectedCollectiveStreams.Outputs<Long, Long> outputs =
                stream(env, Rounds.endOfInput())
                        .connect(stream(env, Rounds.endOfInput()))
                        .allGather();
        outputs.first().uid("first");
        outputs.second().uid("second");
        if (route.equals("direct")) {
            stream(env, Rounds.endOfInput()).iterate(1, new CountingLoop(null, 1)).uid("loop");
        }
        assertThat(env.getStreamGraph().getJobGraph().getNumberOfVertices()).isPositive();
    }

    @Test
    void settingsOnTheResultReachEveryOperator() {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        stream(env, Rounds.endOfInput())
                .iterate(1, new CountingLoop(null, 1))
                .name("fit")
                .uid("id")
                .setParallelism(3)
                .setMaxParallelism(30)
                .slotSharingGroup("own");
        stream(env, Rounds.count(1)).scan(Ops.sum());
        assertThat(
                        env.getTransformations().stream()
                                .flatMap(last -> last.getTransitivePredecessors().stream())
                                .distinct()
                                .filter(each -> each.getName().matches("(fit|scan).*"))
                                .map(
                                        each ->
                                                String.join(
                                                        " | ",
                                                        each.getName(),
                                                        each.getUid(),
                                                        each.getParallelism()
                                                                + " of "
                                                                + each.getMaxParallelism(),
                                                        each.getSlotSharingGroup()
                                                                .map(SlotSharingGroup::getName)
                                                                .orElse("default"))))
                .containsExactlyInAnyOrder(
                        "fit: Intake | id/Intake | 3 of 30 | own",
                        "fit: Keeper | id/Keeper | 1 of 1 | own",
                        "fit: Conductor | id/Conductor | 1 of 1 | own",
                        "fit | id | 3 of 30 | own",
                        "scan: Intake | null | 2 of -1 | default",
                        "scan: Conductor | null | 1 of 1 | default",
                        "scan | null | 2 of -1 | default");
    }

    @Test
    void whatARouteCannotDoIsRefusedWithTheRemedy() {
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () ->
                                stream(
                                                TestCluster.environment(
                                                        2, "execution.runtime-mode=BATCH"),
                                                Rounds.count(1))
                                        .allGather())
                .withMessageContaining("Set execution.runtime-mode to STREAMING");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () ->
                                stream(
                                                TestCluster.environment(
                                                        2, "collectives.route=shuffle"),
                                                Rounds.endOfInput())
                                        .process((records, context, out) -> {}, Types.LONG))
                .withMessageContaining("Set collectives.route to auto");
    }

    @Test
    void aRefusalAdvisesOnlyWhatHasNotBeenDone() {
        String batch = "execution.runtime-mode=BATCH";
        assertThatThrownBy(
                        () ->
                                stream(TestCluster.environment(2, batch), Rounds.endOfInput())
                                        .iterate(1, new CountingLoop(null, 1)))
                .hasMessageContaining("STREAMING or AUTOMATIC")
                .hasMessageNotContainingAny("before you build", "collectives.route");
        assertThatThrownBy(
                        () ->
                                stream(
                                                TestCluster.environment(
                                                        2, batch, "collectives.route=direct"),
                                                Rounds.endOfInput())
                                        .allGather())
                .hasMessageContaining("collectives.route to auto")
                .hasMessageNotContaining("before you build");
    }

    @ParameterizedTest
    @CsvSource({
        "collectives.route=auto, execution.runtime-mode=BATCH",
        "collectives.route=auto, collectives.route=shuffle",
        "collectives.route=shuffle, collectives.route=direct"
    })
    void aRouteThatIsAskedForTooLateIsRefused(String before, String after) {
        StreamExecutionEnvironment env = TestCluster.environment(2, before);
        stream(env, Rounds.endOfInput()).allGather();
        env.configure(TestCluster.configuration(after));
        assertThatThrownBy(env::getStreamGraph).hasMessageContaining("before you build");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void automaticMeansStreamingForAllThatNeedsIt(boolean late) throws Exception {
        List<Function<StreamExecutionEnvironment, DataStream<?>>> jobs =
                List.of(
                        env -> stream(env, Rounds.count(9)).allGather(),
                        env ->
                                stream(env, Rounds.endOfInput())
                                        .iterate(1, new CountingLoop(null, 1)),
                        env ->
                                stream(env, Rounds.endOfInput())
                                        .process((records, context, out) -> {}, Types.LONG));
        for (Function<StreamExecutionEnvironment, DataStream<?>> job : jobs) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(
                            2, "execution.runtime-mode=" + (late ? "STREAMING" : "AUTOMATIC"));
            var unused = job.apply(env);
            env.setRuntimeMode(RuntimeExecutionMode.AUTOMATIC);
            assertThat(env.getStreamGraph().getJobGraph().getJobType())
                    .isEqualTo(JobType.STREAMING);
        }
    }

    @Test
    void sortUnderAutomaticFollowsWhatNeedsStreamingOrIsRefused() throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(2, "execution.runtime-mode=AUTOMATIC");
        Results<Long> sorted =
                Results.of(Recipes.sort(stream(env, Rounds.count(1)).barrier(), Long::compare));
        CLUSTER.run(env);
        assertThat(sorted.all()).containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L);

        Collectives.on(Recipes.sort(env.fromSequence(1, 9), Long::compare), Rounds.count(1))
                .barrier();
        assertThatThrownBy(env::getStreamGraph).hasMessageContaining("sort was built for BATCH");
    }

    /** A Table's job has only what its sinks read. */
    @ParameterizedTest
    @CsvSource({"direct, true", "direct, false", "shuffle, true"})
    void oneOfTwoGroupsRunsInAJobThatDoesNotReadTheOther(String route, boolean first)
            throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2, "collectives.route=" + route);
        ConnectedCollectiveStreams.Outputs<Long, Long> both =
                Collectives.on(env.fromSequence(1, 2), Rounds.endOfInput())
                        .connect(Collectives.on(env.fromSequence(7, 8), Rounds.endOfInput()))
                        .allGather();
        Results<Long> results = Results.of(first ? both.first() : both.second());
        List<Transformation<?>> all = env.getTransformations();
        all.subList(0, all.size() - 1).clear();
        CLUSTER.run(env);
        assertThat(results.byRank())
                .hasSize(2)
                .allSatisfy(
                        rank ->
                                assertThat(rank)
                                        .containsExactlyInAnyOrderElementsOf(
                                                first ? List.of(7L, 8L) : List.of(1L, 2L)));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void aSlotSharingGroupMayBeSetAnywhereAtAnyTime(int where) {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        SingleOutputStreamOperator<Long> source = env.fromSequence(1, 9);
        SingleOutputStreamOperator<Long> mapped = source.map(value -> value, Types.LONG);
        SingleOutputStreamOperator<Long> sum =
                Collectives.on(mapped, Rounds.endOfInput()).allReduce(Ops.sum()).name("sum");
        SingleOutputStreamOperator<?> loop =
                Collectives.on(sum, Rounds.endOfInput())
                        .iterate(1, new CountingLoop(null, 1))
                        .name("loop");
        SingleOutputStreamOperator<Long> other = env.fromSequence(1, 9);
        ConnectedCollectiveStreams.Outputs<Long, Long> both =
                Collectives.on(mapped, Rounds.count(1))
                        .connect(Collectives.on(other, Rounds.count(1)))
                        .allGather();
        both.first().name("left");
        both.second().name("right");
        env.getStreamGraph(false).getJobGraph();
        List.of(source, mapped, sum, loop, other, both.first()).get(where).slotSharingGroup("late");
        List<JobVertex> vertices =
                env.getStreamGraph().getJobGraph().getVerticesSortedTopologicallyFromSources();
        for (String name : List.of("sum", "loop", "left", "right")) {
            assertThat(vertices)
                    .filteredOn(
                            vertex ->
                                    vertex.getName()
                                            .matches(name + "( -> .*)?|.*" + name + ": Intake.*"))
                    .hasSize(2)
                    .extracting(JobVertex::getCoLocationGroup)
                    .doesNotContainNull()
                    .satisfies(groups -> assertThat(groups.get(0)).isSameAs(groups.get(1)));
        }
    }

    @Test
    void aPortRangeThatIsSetLaterReachesALoopsKeeper() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        stream(env, Rounds.endOfInput()).iterate(1, new CountingLoop(null, 1));
        env.configure(TestCluster.configuration("collectives.port-range=7100-7200"));
        assertThat(env.getStreamGraph().getStreamNodes())
                .filteredOn(node -> node.getOperatorName().endsWith("Keeper"))
                .singleElement()
                .extracting("operatorFactory.source.jobOptions", type(Configuration.class))
                .returns("7100-7200", options -> options.get(CollectiveOptions.PORT_RANGE));
    }

    @Test
    void batchThatIsSetLaterIsRefusedBeforeAnyRecordIsRead() {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        Shared<AtomicInteger> read = new Shared<>(new AtomicInteger());
        Collectives.on(
                        env.fromSequence(1, 9)
                                .map(value -> read.get().incrementAndGet(), Types.INT),
                        Rounds.count(1))
                .allGather();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        assertThatThrownBy(() -> CLUSTER.run(env))
                .hasStackTraceContaining("Set execution.runtime-mode to STREAMING");
        assertThat(read.get()).hasValue(0);
    }

    @Test
    void automaticIsRightWhenALaterSourceMakesItStreaming() throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(2, "execution.runtime-mode=AUTOMATIC");
        Results<Long> sums = Results.of(stream(env, Rounds.endOfInput()).allReduce(Ops.sum()));
        DataStream<Long> unbounded =
                env.fromSource(
                        new GeneratedIdsITCase.Unbounded(),
                        WatermarkStrategy.noWatermarks(),
                        "unbounded",
                        Types.LONG);
        Results<Long> direct =
                Results.of(Collectives.on(unbounded, Rounds.endOfInput()).allReduce(Ops.sum()));
        CLUSTER.run(env);
        assertThat(sums.all()).containsExactly(45L, 45L);
        assertThat(direct.all()).containsExactly(10L, 10L);
    }

    @Test
    void badArgumentsAreNamed() {
        CollectiveStream<Long> stream = stream(TestCluster.environment(2), Rounds.count(1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rounds.count(0))
                .withMessageContaining("recordsPerRank");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rounds.eventTime(Duration.ZERO))
                .withMessageContaining("size");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> stream.gather(-1))
                .withMessageContaining("root");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> stream.cumulative().allGather())
                .withMessageContaining("cumulative");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> stream.reduceScatter(Ops.sum()))
                .withMessageContaining("primitive arrays");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () ->
                                stream.connect(
                                        stream(TestCluster.environment(2), Rounds.endOfInput())))
                .withMessageContaining("one kind");
    }

    @ParameterizedTest
    @ValueSource(strings = {"direct", "shuffle"})
    void aRootOrADestinationOutsideTheGroupIsNamed(String route) {
        List<Consumer<CollectiveStream<Long>>> jobs =
                List.of(
                        stream -> stream.broadcast(2),
                        stream -> stream.reduce(Ops.sum(), 2),
                        stream -> stream.allToAll((value, size) -> 2));
        for (Consumer<CollectiveStream<Long>> job : jobs) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(2, "collectives.route=" + route);
            job.accept(stream(env, Rounds.endOfInput()));
            assertThatThrownBy(() -> CLUSTER.run(env))
                    .rootCause()
                    .hasMessageMatching(".* 2,? (which )?is out of range.*");
        }
    }
}
