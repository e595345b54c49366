package io.flinkcollectives.examples.input;

import ch.randelshofer.fastdoubleparser.JavaDoubleParser;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A cursor in whole lines of UTF-8. Spaces and tabs part the tokens, a {@code #} starts a comment,
 * and a CR or an LF ends a line. A token is read in parts: {@link #next} finds its start, and
 * {@link #expected} shows all of it.
 */
public final class Tokens {
    private static final byte[] BYTE_ORDER_MARK = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};
    private static final int SHOWN_BYTES = 40;

    /** As a comment, it would silently take its line along. */
    private static final Pattern SPREADSHEET_ERROR =
            Pattern.compile("#(N/A|NAME\\?|(DIV/0|VALUE|REF|NUM|NULL)!)");

    private final byte[] text;
    private final int limit;
    private boolean isInFirstLine;
    private int position;
    private int token;

    /** The last byte before the limit must end a line, so that no loop here has to count. */
    public Tokens(byte[] text, int limit, boolean startsFile) {
        this.text = text;
        this.limit = limit;
        isInFirstLine = startsFile;
    }

    /** A token that cannot be read. Only the reader can tell its line, from its position. */
    public static final class Malformed extends RuntimeException {
        private static final long serialVersionUID = 1L;

        final int position;

        Malformed(String message, int position) {
            super(message);
            this.position = position;
        }
    }

    public boolean isInFirstLine() {
        return isInFirstLine;
    }

    /** Goes from the end of a line's tokens to the next token, if there is one. */
    public boolean nextLine() {
        while (position < limit) {
            // Files that were joined by cat have a mark each.
            if (text[position] == BYTE_ORDER_MARK[0] && isAtByteOrderMark()) {
                position += BYTE_ORDER_MARK.length;
            }
            if (next()) {
                return true;
            }
            if (peek() == '#' && SPREADSHEET_ERROR.matcher(restOfLine()).lookingAt()) {
                throw new Malformed("expected a number, but found a spreadsheet's error", position);
            }
            skipLine();
            position++;
            isInFirstLine = false;
        }
        return false;
    }

    private boolean isAtByteOrderMark() {
        int end = Math.min(limit, position + BYTE_ORDER_MARK.length);
        return Arrays.equals(text, position, end, BYTE_ORDER_MARK, 0, BYTE_ORDER_MARK.length);
    }

    /** Goes to the next token of this line, if there is one. */
    public boolean next() {
        while (text[position] == ' ' || text[position] == '\t') {
            position++;
        }
        token = position;
        return !endsToken(text[position]);
    }

    public void skipLine() {
        while (!endsLine(text[position])) {
            position++;
        }
    }

    /** Returns the line from the start of the present token. */
    public String restOfLine() {
        int end = position;
        while (!endsLine(text[end])) {
            end++;
        }
        return new String(text, token, end - token, StandardCharsets.UTF_8);
    }

    public byte peek() {
        return text[position];
    }

    /** Skips this character if it comes next. */
    public boolean take(char character) {
        if (text[position] != character) {
            return false;
        }
        position++;
        return true;
    }

    public boolean isAtEndOfToken() {
        return endsToken(text[position]);
    }

    /** Reads digits. Returns -1 if there are none, or too many for a long. */
    public long digits() {
        int start = position;
        int end = start;
        long value = 0;
        for (int digit; (digit = text[end] - '0') >= 0 && digit <= 9; end++) {
            value = 10 * value + digit;
        }
        position = end;
        return end == start ? -1 : end - start < 19 ? value : longDigits(start);
    }

    private long longDigits(int start) {
        try {
            return Long.parseLong(
                    new String(text, start, position - start, StandardCharsets.US_ASCII));
        } catch (NumberFormatException e) {
            return -1;
        }
    }

    /** Reads the rest of the token. Returns NaN if that is no number. */
    public double number() {
        int start = position;
        int end = start;
        while (text[end] > '#') {
            end++;
        }
        position = end;
        // The parser would also take Java's own literals, such as 1f and 2d.
        if (end == start || text[end - 1] > '9' || !endsToken(text[end])) {
            return Double.NaN;
        }
        try {
            return JavaDoubleParser.parseDouble(text, start, end - start);
        } catch (NumberFormatException e) {
            return Double.NaN;
        }
    }

    /** Describes the present token as a wrong one. */
    public Malformed expected(String what) {
        int end = token;
        while (!endsToken(text[end]) && end - token < SHOWN_BYTES) {
            end++;
        }
        String shown = new String(text, token, end - token, StandardCharsets.UTF_8);
        String found =
                shown.isEmpty()
                        ? "the end of the line"
                        : "'" + escape(shown) + (endsToken(text[end]) ? "'" : "...'");
        // UTF-16 has such a byte in every digit.
        String hint =
                shown.contains("\0")
                        ? ". The file is not UTF-8: convert it if it is UTF-16, and if it is"
                                + " compressed, unpack it or end its name in .gz, .bz2 or .xz"
                        : "";
        return new Malformed("expected " + what + ", but found " + found + hint, token);
    }

    /** Makes a no-break space or a typographic minus differ from what it looks like. */
    private static String escape(String text) {
        return text.codePoints()
                .mapToObj(
                        c ->
                                c > ' ' && c <= '~'
                                        ? Character.toString(c)
                                        : String.format(Locale.ROOT, "<U+%04X>", c))
                .collect(Collectors.joining());
    }

    private static boolean endsToken(byte b) {
        return b <= '#' && (b == ' ' || b == '\t' || b == '#' || endsLine(b));
    }

    static boolean endsLine(byte b) {
        return b == '\n' || b == '\r';
    }
}
