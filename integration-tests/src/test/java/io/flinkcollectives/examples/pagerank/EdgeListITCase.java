package io.flinkcollectives.examples.pagerank;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.examples.input.Tokens;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EdgeListITCase {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "1 | the end of the line",
                "1 -2 | '-2'",
                "a 2 | 'a'",
                "1.0 2.0 | '1.0'",
                "target,source | the source in the first column, but found 'target,source'",
                "#N/A,2 | a spreadsheet's error",
                "1 2 3 | --extra-columns ignores the others), but found '3'",
                "1,234 5 | a comma, but found '5'",
                "1 2,345 | '2,345'",
                "1\u00A02 | '1<U+00A0>2'",
                "1 9223372036854775808 | '9223372036854775808'"
            })
    void namesTheMalformedToken(String line, String end) {
        byte[] text = (line + "\n").getBytes(StandardCharsets.UTF_8);
        assertThatThrownBy(
                        () -> new EdgeList(false, false).parse(new Tokens(text, text.length, true)))
                .hasMessageEndingWith(end);
    }
}
