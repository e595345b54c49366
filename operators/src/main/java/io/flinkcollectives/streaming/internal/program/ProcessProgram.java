package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;

/** Runs a {@link CollectiveFunction}. */
public final class ProcessProgram<T, R> extends FunctionProgram<CollectiveFunction<T, R>, T, R> {
    private static final long serialVersionUID = 1L;

    private static final int ENDED = 0;
    private static final int LATEST_STAMP = 1;

    /** Whether endInput has run since the last round, and the latest timestamp of a round. */
    private final ValueStateDescriptor<long[]> progress =
            new ValueStateDescriptor<>(
                    "flink-collectives.endInput",
                    PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO);

    private final boolean hasEndInput;

    public ProcessProgram(CollectiveFunction<T, R> function, FunctionSetup setup) {
        super(function, setup);
        this.hasEndInput =
                Arrays.stream(function.getClass().getMethods())
                        .anyMatch(
                                method ->
                                        method.getName().equals("endInput")
                                                && method.getParameterCount() == 2
                                                && method.getDeclaringClass()
                                                        != CollectiveFunction.class);
    }

    @Override
    public boolean emitsAtEnd() {
        return hasEndInput;
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        for (Round<T> round : rounds) {
            function.process(round.records(), begin(round, out), out);
            end();
            if (hasEndInput) {
                save(false, Math.max(saved()[LATEST_STAMP], round.stamp()));
            }
        }
        return true;
    }

    @Override
    public void endInput(Round<T> end, Emitter<R> out) throws Exception {
        long[] saved = hasEndInput ? saved() : new long[] {1, RecordIterator.NO_STAMP};
        // Of two groups, one may be new or have nothing to do.
        if (services().communicator().whole().allReduce(saved[ENDED], Ops.min()) == 1) {
            return;
        }
        long stamp = Math.max(saved[LATEST_STAMP], end.stamp());
        function.endInput(
                begin(new Round<>(end.number(), end.records(), stamp, null), Long.MAX_VALUE, out),
                out);
        end();
        if (hasEndInput) {
            save(true, stamp);
        }
    }

    private long[] saved() throws IOException {
        long[] saved = services().groupState().get(progress).value();
        return saved == null ? new long[] {0, RecordIterator.NO_STAMP} : saved;
    }

    private void save(boolean ended, long stamp) throws IOException {
        services().groupState().get(progress).update(new long[] {ended ? 1 : 0, stamp});
    }
}
