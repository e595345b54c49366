package io.flinkcollectives.examples.pagerank;

import com.carrotsearch.hppc.LongArrayList;
import io.flinkcollectives.examples.input.LineParser;
import io.flinkcollectives.examples.input.Tokens;
import java.util.Arrays;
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
            if (lines.peek() == '%' || (lines.isInFirstLine() && isHeader(lines))) {
                lines.skipLine();
            } else {
                parseEdge(lines, ends);
            }
        }
        return Edges.pack(ends.buffer, ends.size());
    }

    /** Names such as id_1,id_2 or "from","to". An edge with a slip in it is not one. */
    private static boolean isHeader(Tokens line) {
        return Arrays.stream(line.restOfLine().split("[,\\s]+", 0))
                .allMatch(name -> name.matches("\"?[A-Za-z_].*"));
    }

    private void parseEdge(Tokens line, LongArrayList out) {
        long source = line.digits();
        boolean csv = line.take(',');
        if (source < 0 || !(csv || line.isAtEndOfToken())) {
            throw line.expected(ID);
        }
        line.next();
        long target = line.digits();
        // Commas and blanks do not mix, or 1,234 5 would be an edge from 1 to 234.
        boolean more = csv ? line.take(',') : line.isAtEndOfToken();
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
