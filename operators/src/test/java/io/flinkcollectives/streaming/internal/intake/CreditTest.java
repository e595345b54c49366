package io.flinkcollectives.streaming.internal.intake;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class CreditTest {
    private static final long MILLISECOND = 1_000_000;

    private final Credit credit =
            new Credit(
                    new RoundRule(RoundRule.Type.COUNT, 1, 0, 0), 1 << 20, new HeapBudget(1 << 30));
    private long records;

    // The nano clock may be negative.
    private long nanos = -150 * MILLISECOND;

    private void pass(long eachMillisecond, int millis) {
        for (int i = 0; i < millis; i++) {
            records += eachMillisecond;
            nanos += MILLISECOND;
            credit.pace(records, nanos);
        }
    }

    private long limit() {
        return LongStream.iterate(0, count -> count + 1)
                .filter(count -> credit.isFull(count, ConductorMessage.Grant.FIRST))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void tinyRecordsGetMoreCreditOnlyWhileTheyPassQuickly() {
        credit.observe(32);
        pass(32_768, 3);
        pass(20, 60);
        assertThat(limit()).as("after the first credits, behind a slow sink").isEqualTo(32_768);
        pass(5_000, 130);
        assertThat(limit()).isEqualTo(75_000);
        pass(50_000, 130);
        assertThat(limit()).isEqualTo(122_880);
        pass(20, 130);
        assertThat(limit()).isEqualTo(32_768);
    }

    @Test
    void noPaceLiftsTheLimitsInBytes() {
        credit.observe(1024);
        pass(50_000, 130);
        assertThat(limit()).isEqualTo(4096);
        assertThat(credit.lead(1023, 1023, ConductorMessage.Grant.FIRST))
                .isEqualTo(ConductorMessage.Lead.FREE);
        assertThat(credit.lead(1024, 1024, ConductorMessage.Grant.FIRST))
                .isEqualTo(ConductorMessage.Lead.CAPPED);
    }
}
