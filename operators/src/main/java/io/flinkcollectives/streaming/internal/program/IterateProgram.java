package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.memory.DataOutputViewStreamWrapper;

/** Runs an {@link IterationFunction} in slices of steps, between which checkpoints fall. */
public final class IterateProgram<T, S, R>
        extends FunctionProgram<IterationFunction<T, S, R>, T, R> {
    private static final long serialVersionUID = 1L;
    private static final long SLICE_NANOS = 50_000_000;
    private static final int DONE = 1;
    private static final int HAS_TIME = 2;
    private static final int MAY_WARN = 4;

    private final int maxSteps;
    private final TypeInformation<S> stateType;
    private final ValueStateDescriptor<S> stateDescriptor;
    private final ValueStateDescriptor<Integer> stepsDescriptor =
            new ValueStateDescriptor<>("steps", Types.INT);

    private int pause = Integer.MAX_VALUE;
    private transient int steps;
    private transient long pauses;
    private transient boolean warned;

    /** Whether this copy of the function has prepared the present round. */
    private transient boolean prepared;

    /** Whether prepare has read the records, which are still where they were. */
    private transient boolean packed;

    private transient long passes;

    public IterateProgram(
            IterationFunction<T, S, R> function,
            int maxSteps,
            TypeInformation<S> stateType,
            FunctionSetup setup) {
        super(function, setup);
        this.maxSteps = maxSteps;
        this.stateType = stateType;
        this.stateDescriptor = new ValueStateDescriptor<>("state", stateType);
    }

    @Override
    public boolean loops() {
        return true;
    }

    @Override
    public int steps() {
        return steps;
    }

    /** Makes {@link #run} stop once a loop has run so many steps, for a test. */
    public void pauseAt(int step) {
        pause = step;
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws Exception {
        Records<T> stored = rounds.get(0).records();
        Iterable<T> records =
                () -> {
                    passes++;
                    return stored.iterator();
                };
        RoundContext context = begin(rounds.get(0), out);
        GroupCommunicator communicator = services().communicator();
        NamedStates loop = services().loopState();
        long start = System.nanoTime();
        int oldSize = loop.rescaledFrom(stepsDescriptor.getName());
        if (oldSize > 0) {
            int own = loop.takeShares(stepsDescriptor).stream().findAny().orElse(0);
            loop.get(stepsDescriptor).update(communicator.allReduce(own, Ops.max()));
        }
        ValueState<Integer> savedSteps = loop.get(stepsDescriptor);
        boolean begins = savedSteps.value() == null;
        steps = begins ? 0 : savedSteps.value();
        if (!prepared) {
            passes = 0;
            function.prepare(records, context);
            packed = passes > 0;
            prepared = true;
        }
        S state =
                begins
                        ? function.initialize(records, context)
                        : oldSize > 0
                                ? rescale(
                                        loop.takeShares(stateDescriptor), oldSize, records, context)
                                : loop.get(stateDescriptor).value();
        // While steps make new states, the cell must not keep an old one alive.
        ValueState<S> savedState = loop.get(stateDescriptor);
        savedState.clear();
        int firstStep = steps;
        passes = 0;
        int mayWarn = services().warnings().mayRescale() && !warned ? MAY_WARN : 0;
        for (boolean mustStep = !begins; ; mustStep = false) {
            boolean done = drain || steps >= maxSteps || function.isConverged(state);
            boolean hasTime =
                    steps < pause && (mustStep || System.nanoTime() - start < SLICE_NANOS);
            int agreed =
                    communicator.endRound((done ? DONE : 0) | (hasTime ? HAS_TIME : 0) | mayWarn);
            if ((agreed & DONE) != 0) {
                break;
            }
            if ((agreed & HAS_TIME) == 0) {
                savedState.update(state);
                savedSteps.update(steps);
                // Only at a pause, so that a short loop never pays for the disk.
                if (packed && steps > firstStep && passes == 0) {
                    stored.leaveHeap();
                    packed = false;
                }
                // A state may begin to differ at any step, but to look costs a pass over it.
                if ((agreed & MAY_WARN) != 0 && Long.bitCount(++pauses) == 1 && !canRescale()) {
                    warnIfItDiffers(state);
                }
                return false;
            }
            // A timestamp that one call has set must not depend on where a slice ends.
            out.stamp(rounds.get(0).stamp());
            state = function.step(state, records, context);
            steps++;
        }
        savedSteps.clear();
        prepared = false;
        out.stamp(rounds.get(0).stamp());
        function.finish(state, records, context, out);
        end();
        return true;
    }

    @SuppressWarnings("NullAway")
    private S rescale(List<S> oldStates, int oldSize, Iterable<T> records, RoundContext context)
            throws Exception {
        if (oldSize > 1 || canRescale()) {
            return function.rescale(oldStates, records, context);
        }
        // As a list, since the state may be null.
        List<S> only =
                requireNonNull(
                        context.communicator()
                                .values(Types.LIST(stateType))
                                .broadcast(oldStates, 0));
        return only.isEmpty() ? null : only.get(0);
    }

    private void warnIfItDiffers(S state) throws IOException {
        CRC32C checksum = new CRC32C();
        try (DataOutputViewStreamWrapper bytes =
                new DataOutputViewStreamWrapper(
                        new BufferedOutputStream(
                                new CheckedOutputStream(
                                        OutputStream.nullOutputStream(), checksum)))) {
            Nullables.write(
                    state, stateType.createSerializer(services().serializers()).duplicate(), bytes);
        }
        GroupCommunicator communicator = services().communicator();
        long[] extremes = {checksum.getValue(), -checksum.getValue()};
        communicator.allReduce(Buffer.of(extremes), Buffer.of(extremes), Ops.max());
        communicator.endRound();
        warned = extremes[0] != -extremes[1];
        if (warned && communicator.rank() == 0) {
            services().warnings().loopState(function.getClass());
        }
    }

    private boolean canRescale() throws NoSuchMethodException {
        return function.getClass()
                        .getMethod("rescale", List.class, Iterable.class, RoundContext.class)
                        .getDeclaringClass()
                != IterationFunction.class;
    }
}
