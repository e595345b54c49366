package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.Serializable;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/**
 * A second stream, all of whose records every rank can read. A function may capture it.
 *
 * <pre>{@code
 * SideInput<Rule> rules = SideInput.of(ruleStream);
 * Collectives.on(events, Rounds.count(100))
 *         .withBroadcast(rules)
 *         .process((records, context, out) -> {
 *             for (Rule rule : context.sideInput(rules)) { ... }
 *         }, Types.STRING);
 * }</pre>
 *
 * @param <B> the type of the records
 */
public final class SideInput<B> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final transient @Nullable DataStream<B> stream;
    private final int id;

    private SideInput(DataStream<B> stream) {
        this.stream = stream;
        this.id = stream.getId();
    }

    public static <B> SideInput<B> of(DataStream<B> stream) {
        return new SideInput<>(requireNonNull(stream, "stream"));
    }

    /** Returns the stream, while the job is being built. */
    public DataStream<B> stream() {
        checkState(
                stream != null,
                "A running function reads a side input with context.sideInput(side)");
        return requireNonNull(stream);
    }

    /** Side inputs of one stream are equal. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SideInput<?> that && id == that.id;
    }

    @Override
    public int hashCode() {
        return id;
    }
}
