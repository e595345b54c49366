package io.flinkcollectives.testing;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Map;

/** Checks that bad arguments are refused by name. */
public final class Mistakes {
    private Mistakes() {}

    /** Takes each mistake under the words that its error must contain. */
    public static void assertNamed(Map<String, Runnable> mistakes) {
        mistakes.forEach(
                (name, mistake) ->
                        assertThatIllegalArgumentException()
                                .isThrownBy(mistake::run)
                                .withMessageContaining(name));
    }
}
