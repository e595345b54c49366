package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.internal.pending.Round;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/** Runs a {@link CollectiveFunction}. */
public final class ProcessProgram<T, R> extends FunctionProgram<CollectiveFunction<T, R>, T, R> {
    private static final long serialVersionUID = 1L;

    public ProcessProgram(CollectiveFunction<T, R> function, @Nullable TypeInformation<?> keyType) {
        super(function, keyType);
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        for (Round<T> round : rounds) {
            function.process(round.records(), begin(round, out), out);
            services().communicator().endRound();
        }
        return true;
    }
}
