package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.communicator.GroupCommunicator;
import io.flinkcollectives.streaming.internal.records.Records;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Moves a routing operator's records over the links. */
final class DirectRouting<T, R> implements Program<T, R> {
    private static final long serialVersionUID = 1L;

    private final Routing<T, R> routing;
    private transient @Nullable RecordExchange<T> exchange;

    DirectRouting(Routing<T, R> routing) {
        this.routing = routing;
    }

    @Override
    public int onlySource() {
        return routing.onlySource();
    }

    @Override
    public void join(RankServices services) {
        GroupCommunicator communicator = services.communicator();
        exchange =
                new RecordExchange<>(
                        communicator,
                        routing.type,
                        services.serializers(),
                        services.store(),
                        routing.kind,
                        routing.root,
                        routing.topology(communicator.size()));
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        List<Records<T>> records = rounds.stream().map(Round::records).toList();
        requireNonNull(exchange)
                .run(
                        records,
                        (round, record, index, count, slots) ->
                                routing.slot(record, index, count, slots),
                        new RecordExchange.Sink<>() {
                            @Override
                            public void begin(int round) {
                                out.stamp(rounds.get(round).stamp());
                            }

                            @Override
                            public void accept(int round, T record) {
                                out.collect(routing.finish.apply(record));
                            }
                        });
        return true;
    }
}
