package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.spi.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;

/** The cost table of the manual, read from the manual. */
final class CostTable {
    private static final Path PAGE = Path.of("..", "docs", "algorithms.md");

    record Row(String call, String algorithm, String op, String steps, String bytes) {
        boolean covers(Kind kind, AlgorithmChoice choice, boolean ordered) {
            return call.equals(kind.toString())
                    && algorithm.equalsIgnoreCase(choice.name())
                    && !op.equals(ordered ? "commutative" : "ordered");
        }
    }

    private CostTable() {}

    static List<Row> read() throws IOException {
        return Files.readAllLines(PAGE).stream()
                .dropWhile(line -> !line.startsWith("| Call | Algorithm | Op |"))
                .skip(2)
                .takeWhile(line -> line.startsWith("|"))
                .map(line -> line.replace("`", "").split(" *\\| *", -1))
                .map(cells -> new Row(cells[1], cells[2], cells[3], cells[4], cells[5]))
                .toList();
    }

    static double evaluate(String formula, int p, int n) {
        Map<Character, Integer> symbols =
                Map.of(
                        'p',
                        p,
                        'n',
                        n,
                        'L',
                        32 - Integer.numberOfLeadingZeros(p - 1),
                        'W',
                        (p + 6) / 8);
        Deque<Character> rest = new ArrayDeque<>();
        // "max(a, b)" is read as "(a, b)", with the comma as the weakest operator.
        formula.replace("max", "").replace(" ", "").chars().forEach(c -> rest.add((char) c));
        rest.add(')');
        return upToBracket(rest, symbols);
    }

    private static double upToBracket(Deque<Character> rest, Map<Character, Integer> symbols) {
        double sum = 0;
        double product = 1;
        while (true) {
            char next = rest.remove();
            switch (next) {
                case ')' -> {
                    return sum + product;
                }
                case ',' -> {
                    return Math.max(sum + product, upToBracket(rest, symbols));
                }
                case '+', '-' -> {
                    sum += product;
                    product = next == '+' ? 1 : -1;
                }
                case '/' -> product /= valueOf(rest.remove(), symbols);
                case '(' -> product *= upToBracket(rest, symbols);
                default -> product *= valueOf(next, symbols);
            }
        }
    }

    private static int valueOf(char symbol, Map<Character, Integer> symbols) {
        return Character.isDigit(symbol) ? symbol - '0' : symbols.get(symbol);
    }
}
