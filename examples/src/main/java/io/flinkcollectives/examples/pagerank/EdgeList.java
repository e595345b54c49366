package io.flinkcollectives.examples.pagerank;

import com.carrotsearch.hppc.LongArrayList;
import io.flinkcollectives.examples.input.LineParser;
import io.flinkcollectives.examples.input.Tokens;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads lines of {@code source target}, as SNAP publishes them: as text, or as CSV. */
final class EdgeList implements LineParser<byte[]> {
    private static final long serialVersionUID = 1L;

    private static final String ID = "a vertex, as a whole number from 0 to 2^63 - 1";

    private final boolean undirected;
    private final boolean extraColumns;
    private transient @Nullable LongArrayList ends;

    EdgeList(boolean undirected, boolean extraColumns) {
        this.undirected = undirected;
        this.extraColumns = extraColumns;
    }

    @Override
    public byte[] parse(Tokens lines) {
        if (ends == null) {
            ends = new LongArrayList();
        }
        ends.elementsCount = 0;
        while (lines.nextLine()) {
            if (lines.peek() == '%') {
                if (lines.isInFirstLine() && lines.restOfLine().startsWith("%%MatrixMarket")) {
                    throw lines.expected(
                            "an edge list (a matrix's size would pass for an edge, so delete the"
                                    + " lines before its first entry)");
                }
                lines.skipLine();
            } else {
                parseEdge(lines, ends);
            }
        }
        return Edges.pack(ends.buffer, ends.size());
    }

    /**
     * A spreadsheet's empty row, or a header. Only a first line may have names that we do not know,
     * since a later one may be an edge with a slip in it.
     */
    private static boolean holdsNoEdge(Tokens line) {
        String text = line.restOfLine().replace("\"", "").strip();
        String[] names = text.split(text.matches(".*[,;\t].*") ? "\\s*[,;\t]\\s*" : " +", 0);
        int source = indexOf(names, "from|fromnodeid|source|src|id_1");
        int target = indexOf(names, "to|tonodeid|target|dst|dest|destination|id_2");
        if (source == 0 && target == 1) {
            return true;
        }
        if (target == 0) {
            throw line.expected("the source in the first column");
        }
        if (source >= 0 && target >= 0) {
            throw line.expected("the source and the target in the first two columns");
        }
        return names.length == 0
                || (line.isInFirstLine()
                        && Arrays.stream(names).allMatch(name -> name.matches("[A-Za-z_].*")));
    }

    private static int indexOf(String[] names, String spellings) {
        return IntStream.range(0, names.length)
                .filter(i -> names[i].matches("(?i)" + spellings))
                .findFirst()
                .orElse(-1);
    }

    private static long id(Tokens line) {
        boolean quoted = line.take('"');
        long id = line.digits();
        return !quoted || line.take('"') ? id : -1;
    }

    private static boolean takeComma(Tokens line) {
        return line.take(',') || line.take(';');
    }

    private void parseEdge(Tokens line, LongArrayList out) {
        long source = id(line);
        if (source < 0 && holdsNoEdge(line)) {
            line.skipLine();
            return;
        }
        boolean csv = takeComma(line);
        if (source < 0 || !(csv || line.isAtEndOfToken())) {
            throw line.expected(ID);
        }
        line.next();
        long target = id(line);
        // Commas and blanks do not mix, or 1,234 5 would be an edge from 1 to 234.
        boolean more = csv ? takeComma(line) : line.isAtEndOfToken();
        if (target < 0 || !(more || line.isAtEndOfToken())) {
            throw line.expected(ID);
        }
        if (more && extraColumns) {
            line.skipLine();
        } else if (line.next()) {
            throw line.expected(
                    more ? "two columns (--extra-columns ignores the others)" : "a comma");
        }
        out.add(source, target);
        if (undirected && source != target) {
            out.add(target, source);
        }
    }
}
