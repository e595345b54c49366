package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.util.List;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** Runs an {@link IterationFunction} in slices of steps, between which checkpoints fall. */
public final class IterateProgram<T, S, R>
        extends FunctionProgram<IterationFunction<T, S, R>, T, R> {
    private static final long serialVersionUID = 1L;
    private static final long SLICE_NANOS = 50_000_000;
    private static final int DONE = 1;
    private static final int HAS_TIME = 2;

    private final int maxSteps;
    private final ValueStateDescriptor<S> stateDescriptor;
    private final ValueStateDescriptor<Integer> stepsDescriptor =
            new ValueStateDescriptor<>("steps", Types.INT);

    public IterateProgram(
            IterationFunction<T, S, R> function, int maxSteps, TypeInformation<S> stateType) {
        super(function);
        this.maxSteps = maxSteps;
        this.stateDescriptor = new ValueStateDescriptor<>("state", stateType);
    }

    @Override
    public boolean loops() {
        return true;
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        Records<T> records = rounds.get(0).records();
        RoundContext context = begin(rounds.get(0), out);
        GroupCommunicator communicator = services().communicator();
        ValueState<S> savedState = services().loopState().get(stateDescriptor);
        ValueState<Integer> savedSteps = services().loopState().get(stepsDescriptor);
        long start = System.nanoTime();
        boolean begins = savedSteps.value() == null;
        S state = begins ? function.initialize(records, context) : savedState.value();
        int steps = begins ? 0 : savedSteps.value();
        for (boolean mustStep = !begins; ; mustStep = false) {
            boolean done = drain || steps >= maxSteps || function.isConverged(state);
            boolean hasTime = mustStep || System.nanoTime() - start < SLICE_NANOS;
            int agreed = communicator.endRound((done ? DONE : 0) | (hasTime ? HAS_TIME : 0));
            if ((agreed & DONE) != 0) {
                break;
            }
            if ((agreed & HAS_TIME) == 0) {
                savedState.update(state);
                savedSteps.update(steps);
                return false;
            }
            state = function.step(state, records, context);
            steps++;
        }
        savedState.clear();
        savedSteps.clear();
        function.finish(state, records, context, out);
        communicator.endRound();
        return true;
    }
}
