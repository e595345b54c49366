package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.Rounds;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.util.OutputTag;
import org.apache.flink.util.StringUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Operators without a uid keep the IDs that release 0.1.0 gave them, or its savepoints would not
 * restore. Each digest is of that release's names and IDs.
 */
class GeneratedIdsITCase {
    @ParameterizedTest
    @CsvSource({
        "STREAMING, auto, 008d1825-ac69-3cfa-afcf-5e9095b247ac",
        "STREAMING, shuffle, ead3f8e8-b6b2-3ab6-bb79-b68078c587f6",
        "AUTOMATIC, auto, ba4600ad-3e0a-3305-a125-b91062bf064f"
    })
    void areThoseOfTheFirstRelease(String mode, String route, String digest) {
        StreamExecutionEnvironment env = job(mode, route);
        assertThat(digest(env.getStreamGraph(false))).isEqualTo(digest);
        assertThat(digest(env.getStreamGraph(false))).as("generated again").isEqualTo(digest);
    }

    static StreamExecutionEnvironment job(String mode, String route) {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        2, "execution.runtime-mode=" + mode, "collectives.route=" + route);
        DataStream<Long> source = env.fromSequence(1, 9);
        source.filter(value -> true);
        SingleOutputStreamOperator<Long> mapped = source.map(value -> value, Types.LONG);
        for (DataStream<Long> input :
                List.of(
                        source,
                        mapped,
                        mapped.keyBy(value -> value, Types.LONG),
                        mapped.union(source),
                        mapped.getSideOutput(new OutputTag<>("side", Types.LONG)),
                        env.fromSequence(1, 9).setParallelism(3).slotSharingGroup("own"))) {
            DataStream<Long> sum = Collectives.on(input, Rounds.endOfInput()).allReduce(Ops.sum());
            Collectives.on(sum, Rounds.endOfInput()).gather(1).filter(value -> true);
            Collectives.on(source, Rounds.endOfInput())
                    .connect(Collectives.on(input, Rounds.endOfInput()))
                    .allGather()
                    .second()
                    .filter(value -> true);
            Recipes.topK(input, 1, Long::compare);
            Recipes.zipWithIndex(input);
            if (route.equals("auto")) {
                Collectives.on(input, Rounds.endOfInput()).iterate(1, new CountingLoop(null, 1));
                DataStream<Long> scanned = Collectives.on(input, Rounds.count(1)).scan(Ops.sum());
                Collectives.on(scanned, Rounds.endOfInput()).allGather();
            }
        }
        DataStream<Long> unbounded =
                env.fromSource(
                        new Unbounded(), WatermarkStrategy.noWatermarks(), "unbounded", Types.LONG);
        Collectives.on(unbounded, Rounds.endOfInput()).allGather();
        if (route.equals("auto")) {
            Recipes.sort(unbounded, Long::compare);
        }
        return env;
    }

    static String digest(StreamGraph graph) {
        List<String> ids =
                new StreamGraphHasherV2()
                        .traverseStreamGraphAndGenerateHashes(graph).entrySet().stream()
                                .map(
                                        id ->
                                                graph.getStreamNode(id.getKey()).getOperatorName()
                                                        + StringUtils.byteToHexString(
                                                                id.getValue()))
                                .sorted()
                                .toList();
        return UUID.nameUUIDFromBytes(ids.toString().getBytes(StandardCharsets.UTF_8)).toString();
    }

    static final class Unbounded extends NumberSequenceSource {
        Unbounded() {
            super(1, 4);
        }

        @Override
        public Boundedness getBoundedness() {
            return Boundedness.CONTINUOUS_UNBOUNDED;
        }
    }
}
