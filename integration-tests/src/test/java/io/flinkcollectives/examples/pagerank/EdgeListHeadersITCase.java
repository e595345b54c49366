package io.flinkcollectives.examples.pagerank;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.examples.input.Tokens;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A slash stands for the end of a line. */
class EdgeListHeadersITCase {
    private static byte[] parse(String lines) {
        byte[] text = (lines + "/").replace('/', '\n').getBytes(StandardCharsets.UTF_8);
        return new EdgeList(false, true).parse(new Tokens(text, text.length, true));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "# exported today/source,target/1,2/3,4",
                "sep=;/\"Source\";\"Target\"/1;2/3;4",
                "src dst/1 2/src dst/3 4",
                "Source node\tTarget node/1\t2/3\t4",
                "source,target,from,to/1,2,1990,1999/3,4,2000,2009",
                "1,2,from,to/3,4,to,from",
                "a,b/1,2/,/3,4/;;/\"\",\"\""
            })
    void skipsHeadersAndEmptyRows(String lines) {
        assertThat(parse(lines)).isEqualTo(Edges.pack(new long[] {1, 2, 3, 4}, 4));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "id,source,target/0,1,2 | in the first two columns",
                ",source,target/0,1,2 | in the first two columns",
                "source weight target/1 5 2 | in the first two columns",
                "# exported today/target,source/1,2 | the source in the first column",
                "%%MatrixMarket matrix coordinate pattern general/3 3 1/1 2 | a matrix's size",
                "1,2/alice,bob | found 'alice,bob'",
                "1,2/\"3, | expected a vertex",
                "1,2/,4 | found ',4'"
            })
    void refusesWhatWouldGiveOtherEdges(String lines, String message) {
        assertThatThrownBy(() -> parse(lines)).hasMessageContaining(message);
    }
}
