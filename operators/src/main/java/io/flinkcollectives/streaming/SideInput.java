package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.Serializable;
import java.util.Optional;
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

    private final @Nullable String name;

    private SideInput(DataStream<B> stream, @Nullable String name) {
        this.name = name;
        this.stream = stream;
        this.id = stream.getId();
    }

    /** A restore knows it by the stream's uid, or that of the nearest operator before it. */
    public static <B> SideInput<B> of(DataStream<B> stream) {
        return new SideInput<>(requireNonNull(stream, "stream"), null);
    }

    /** Returns an equal side input, which a restore knows by this name instead of a uid. */
    public SideInput<B> named(String name) {
        checkArgument(!requireNonNull(name, "name").isEmpty(), "The name must not be empty");
        return new SideInput<>(stream(), name);
    }

    /** Returns what was given to {@link #named}. */
    public Optional<String> name() {
        return Optional.ofNullable(name);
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
