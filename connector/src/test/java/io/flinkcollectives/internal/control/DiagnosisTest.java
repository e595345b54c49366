package io.flinkcollectives.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DiagnosisTest {
    private static final CallId CALL = new CallId(0, 1, 5, Signature.of(Kind.BARRIER));
    private static final Control.Status COMPUTING =
            new Control.Status(false, List.of(), List.of(), List.of());

    private final List<String> log = new ArrayList<>();
    private final Diagnosis diagnosis =
            new Diagnosis(
                    IntStream.range(0, 3)
                            .mapToObj(
                                    rank ->
                                            new Address(
                                                    "host" + rank,
                                                    70,
                                                    new UUID(0, rank),
                                                    new UUID(1, rank)))
                            .toList(),
                    Duration.ofSeconds(50),
                    log::add);

    private static Control.Status waiting(int forRank, int checks, Control.Traffic... traffic) {
        return new Control.Status(
                true,
                List.of(new Control.Stall(CALL, forRank, checks, List.of(forRank))),
                List.of(CALL),
                List.of(traffic));
    }

    private static Control.Status after(Signature signature, Control.Traffic... traffic) {
        return new Control.Status(
                false, List.of(), List.of(new CallId(0, 1, 5, signature)), List.of(traffic));
    }

    private Control.Verdict at(int seconds, Control.Status... statuses) {
        return diagnosis.examine(List.of(statuses), TimeUnit.SECONDS.toNanos(seconds));
    }

    @Test
    void logsTheMissingRankAfterAFifthOfTheTimeoutAndThenLessOften() {
        List<Integer> loggedAt = new ArrayList<>();
        for (int second = 0; second < 100; second++) {
            assertThat(at(second, waiting(1, second), waiting(2, second), COMPUTING)).isNull();
            if (log.size() > loggedAt.size()) {
                loggedAt.add(second);
            }
        }
        assertThat(loggedAt).containsExactly(10, 20, 40, 80);
        assertThat(log.get(0))
                .startsWith("barrier in round 5 has waited 10000 ms. Missing: rank 2 at host2:70.");
    }

    @Test
    void aDeadlockNeedsEveryRankToHaveLookedAgain() {
        for (int poll = 0; poll < 10; poll++) {
            assertThat(at(0, waiting(1, poll), waiting(2, poll), waiting(0, 0))).isNull();
        }
        assertThat(at(0, waiting(1, 10), waiting(2, 10), waiting(0, 2)).message())
                .contains("wait for each other");
    }

    @Test
    void aLinkIsSilentOnlyWhileSentBytesFailToArrive() {
        Control.Status sender = after(CALL.signature(), new Control.Traffic(0, 0, 1000, 0, false));
        IntFunction<Control.Status> reader =
                read -> waiting(1, 0, new Control.Traffic(1, 0, 0, read, true));
        assertThat(at(0, reader.apply(10), sender, COMPUTING)).isNull();
        assertThat(at(60, reader.apply(20), sender, COMPUTING)).isNull();
        assertThat(at(110, reader.apply(20), sender, COMPUTING)).isNull();
        assertThat(at(111, reader.apply(20), sender, COMPUTING).message())
                .contains("from rank 1 at host1:70 to rank 0", "silent");
    }

    @Test
    void aRankWithoutNeighboursAgreesWithAnyType() {
        Function<Character, Control.Status> withType =
                type ->
                        after(
                                new Signature(
                                        Kind.NEIGHBOR_ALL_GATHER,
                                        type,
                                        0,
                                        0,
                                        Signature.PAIRWISE,
                                        9));
        assertThat(
                        at(
                                0,
                                withType.apply('D'),
                                withType.apply(Signature.NO_TYPE),
                                withType.apply('D')))
                .isNull();
        assertThat(
                        at(
                                        0,
                                        withType.apply('D'),
                                        withType.apply(Signature.NO_TYPE),
                                        withType.apply('I'))
                                .message())
                .contains("rank 0", "double", "rank 2", "int");
    }
}
