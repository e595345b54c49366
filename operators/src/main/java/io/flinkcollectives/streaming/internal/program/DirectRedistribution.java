package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Moves a redistribution's records over the links. */
final class DirectRedistribution<T, R> implements Program<T, R> {
    private static final long serialVersionUID = 1L;

    private final Redistribution<T, R> operator;
    private transient @Nullable RecordExchange<T> exchange;

    DirectRedistribution(Redistribution<T, R> operator) {
        this.operator = operator;
    }

    @Override
    public int onlySource() {
        return operator.onlySource();
    }

    @Override
    public boolean keepsStamps() {
        return true;
    }

    @Override
    public void join(RankServices services) {
        GroupCommunicator communicator = services.communicator();
        exchange =
                new RecordExchange<>(
                        communicator,
                        operator.type,
                        services.serializers(),
                        services.store(),
                        operator.kind,
                        operator.root,
                        operator.topology(communicator.size()));
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        List<Records<T>> records = rounds.stream().map(Round::records).toList();
        requireNonNull(exchange)
                .run(
                        records,
                        rounds.stream().anyMatch(round -> round.stamp() != RecordIterator.NO_STAMP),
                        (round, record, index, count, slots) ->
                                operator.slot(record, index, count, slots),
                        new RecordExchange.Arrivals<>() {
                            @Override
                            public void begin(int round) {
                                out.stamp(rounds.get(round).stamp());
                            }

                            @Override
                            public void stamp(int round, long stamp) {
                                out.stamp(stamp, rounds.get(round).stamp());
                            }

                            @Override
                            public void accept(int round, T record) {
                                out.collect(operator.finish.apply(record));
                            }
                        });
        return true;
    }
}
