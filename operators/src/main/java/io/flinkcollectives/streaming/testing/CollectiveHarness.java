package io.flinkcollectives.streaming.testing;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import io.flinkcollectives.streaming.internal.program.FunctionSetup;
import io.flinkcollectives.streaming.internal.program.IterateProgram;
import io.flinkcollectives.streaming.internal.program.ProcessProgram;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.ClosureCleaner;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;

/**
 * Runs a function round by round on ranks that are threads, as its operator would.
 *
 * <pre>{@code
 * try (var harness = CollectiveHarness.process(2, new MyFunction(), Types.LONG, Types.LONG)) {
 *     RoundOutput<Long> output = harness.round(List.of(List.of(1L, 2L), List.of()));
 *     assertEquals(List.of(List.of(3L), List.of(3L)), output.byRank());
 * }
 * }</pre>
 *
 * <p>Each rank has its own serialized copy of the function. If a rank throws, the group ends and
 * the first cause is thrown to the test; {@link #restore} starts a new group.
 *
 * @param <IN> the type of the records
 * @param <OUT> the type of the results
 */
public final class CollectiveHarness<IN, OUT> implements AutoCloseable {
    /** The state of all ranks between two rounds, or two steps of a loop. */
    public static final class Checkpoint {
        private final long nextRound;
        private final List<HarnessRank.SavedRank> ranks;

        private final int keyGroups;

        private Checkpoint(long nextRound, int keyGroups, List<HarnessRank.SavedRank> ranks) {
            this.keyGroups = keyGroups;
            this.nextRound = nextRound;
            this.ranks = ranks;
        }
    }

    private static final int NO_PAUSE = Integer.MAX_VALUE;

    private final boolean loops;
    private final Function<FunctionSetup, Program<IN, OUT>> programs;
    private final TypeInformation<IN> inputType;
    private final TypeInformation<OUT> outputType;
    private ReadableConfig options = new Configuration();
    private @Nullable RankThreads<HarnessRank<IN, OUT>> ranks;
    private int size;
    private int keyGroups;
    private FunctionSetup setup = FunctionSetup.NONE;
    private volatile long watermark = Long.MIN_VALUE;
    private volatile long time;
    private int attempts;
    private long nextRound;
    private int pause = NO_PAUSE;
    private boolean paused;
    private boolean ended;

    private CollectiveHarness(
            int size,
            Function<FunctionSetup, Program<IN, OUT>> programs,
            TypeInformation<IN> inputType,
            TypeInformation<OUT> outputType) {
        this.size = checkSize(size);
        this.keyGroups = KeyGroupRangeAssignment.computeDefaultMaxParallelism(size);
        this.loops = programs.apply(setup).loops();
        this.programs = programs;
        this.inputType = inputType;
        this.outputType = outputType;
    }

    /** Tests a function for {@code process} on {@code size} ranks. */
    public static <IN, OUT> CollectiveHarness<IN, OUT> process(
            int size,
            CollectiveFunction<IN, OUT> function,
            TypeInformation<IN> inputType,
            TypeInformation<OUT> outputType)
            throws IOException {
        CollectiveFunction<IN, OUT> copy = copyOf(function);
        return new CollectiveHarness<>(
                size, setup -> new ProcessProgram<>(copy, setup), inputType, outputType);
    }

    /** Tests a function for {@code iterate}. A round runs its whole loop, unless it pauses. */
    public static <IN, S, OUT> CollectiveHarness<IN, OUT> iterate(
            int size,
            int maxSteps,
            IterationFunction<IN, S, OUT> function,
            TypeInformation<IN> inputType,
            TypeInformation<S> stateType,
            TypeInformation<OUT> outputType)
            throws IOException {
        checkArgument(maxSteps >= 0, "maxSteps must not be negative, but is %s", maxSteps);
        IterationFunction<IN, S, OUT> copy = copyOf(function);
        return new CollectiveHarness<>(
                size,
                setup -> new IterateProgram<>(copy, maxSteps, stateType, setup),
                inputType,
                outputType);
    }

    /** Sets the job's options, such as {@code collectives.link}, before the first round. */
    public CollectiveHarness<IN, OUT> withOptions(ReadableConfig jobOptions) {
        checkState(ranks == null, "Set the options before the first round");
        options = jobOptions;
        keyGroups =
                options.getOptional(PipelineOptions.MAX_PARALLELISM)
                        .filter(max -> max > 0)
                        .orElse(keyGroups);
        return this;
    }

    /** Gives the function keyed state, in Flink's heap backend. Call it before the first round. */
    public CollectiveHarness<IN, OUT> withKeyedState(TypeInformation<?> keyType) {
        return with(setup.withKeyType(requireNonNull(keyType, "keyType")), "withKeyedState");
    }

    /** Returns a side input that is only for a harness, where no job has a stream for it. */
    public static <B> SideInput<B> sideInput(TypeInformation<B> type) {
        return SideInput.of(
                new StreamExecutionEnvironment()
                        .fromSequence(0, 0)
                        .flatMap((number, out) -> {}, type));
    }

    /** Gives the function a side input, of which each round sees what is new. */
    public CollectiveHarness<IN, OUT> withBroadcast(SideInput<?> side) {
        return with(setup.with(SideSpec.of(side, false)), "withBroadcast");
    }

    /** Gives the function a side input, of which each round sees all. */
    public CollectiveHarness<IN, OUT> withBroadcastSet(SideInput<?> side) {
        return with(setup.with(SideSpec.of(side, true)), "withBroadcastSet");
    }

    /** Lets the function call {@code setTimestamp}. */
    public CollectiveHarness<IN, OUT> keepingTimestamps() {
        return with(setup.keepingStamps(true), "keepingTimestamps");
    }

    private CollectiveHarness<IN, OUT> with(FunctionSetup changed, String method) {
        checkState(ranks == null, "Call %s before the first round", method);
        setup = changed;
        return this;
    }

    /** Adds records to a side input. The first round ends a set. */
    public <B> CollectiveHarness<IN, OUT> broadcast(SideInput<B> side, List<B> records)
            throws Exception {
        return broadcastTimestamped(side, unstamped(records));
    }

    /** As {@link #broadcast}, for records with timestamps. */
    public <B> CollectiveHarness<IN, OUT> broadcastTimestamped(
            SideInput<B> side, List<Timestamped<B>> records) throws Exception {
        SideSpec<?> spec =
                setup.sideInputs().stream()
                        .filter(known -> known.input().equals(side))
                        .findAny()
                        .orElseThrow(
                                () ->
                                        new IllegalArgumentException(
                                                "Pass the side input to withBroadcast or"
                                                        + " withBroadcastSet first"));
        checkState(!spec.isSet() || nextRound == 0, "A set ends before the first round");
        ranks().onEach(
                        rank -> {
                            rank.broadcast(side, records);
                            return true;
                        });
        return this;
    }

    /** Sets the watermark that the next rounds see. A restore takes it back, as in a job. */
    public CollectiveHarness<IN, OUT> watermark(long timestamp) {
        watermark = timestamp;
        return this;
    }

    /** Sets the clock, at first 0, by which keyed state with a time-to-live expires. */
    public void setStateTtlProcessingTime(long millis) {
        time = millis;
    }

    /** Returns the rank that owns a key, and to which {@code keyBy} would send it. */
    public int rankOf(Object key) {
        return new KeyedStates(null, keyGroups, 0, size).rankOf(key);
    }

    /** Runs the next round on copies of each rank's records. */
    public RoundOutput<OUT> round(List<? extends List<IN>> recordsByRank) throws Exception {
        return round(recordsByRank, null);
    }

    /** As {@link #round(List)}, for a window. The round sees a watermark that has closed it. */
    public RoundOutput<OUT> round(
            List<? extends List<IN>> recordsByRank, @Nullable TimeWindow window) throws Exception {
        return timestampedRound(
                recordsByRank.stream().map(CollectiveHarness::<IN>unstamped).toList(), window);
    }

    private static <V> List<Timestamped<V>> unstamped(List<V> records) {
        return records.stream()
                .map(record -> new Timestamped<>(record, RecordIterator.NO_STAMP))
                .toList();
    }

    /** As {@link #round(List)}, for records with timestamps. */
    public RoundOutput<OUT> timestampedRound(List<? extends List<Timestamped<IN>>> recordsByRank)
            throws Exception {
        return timestampedRound(recordsByRank, null);
    }

    /** As {@link #timestampedRound(List)}, for a round in event time. */
    public RoundOutput<OUT> timestampedRound(
            List<? extends List<Timestamped<IN>>> recordsByRank, @Nullable TimeWindow window)
            throws Exception {
        checkArgument(
                recordsByRank.size() == size,
                "There are %s lists of records for %s ranks",
                recordsByRank.size(),
                size);
        checkState(!paused, "A loop has paused. Resume it before the next round.");
        checkState(!ended, "The input has ended. Only a restored job has rounds after that.");
        long number = nextRound++;
        long latest =
                recordsByRank.stream()
                        .flatMap(List::stream)
                        .mapToLong(Timestamped::timestamp)
                        .reduce(RecordIterator.NO_STAMP, Math::max);
        long stamp =
                window != null
                        ? window.maxTimestamp()
                        : latest == RecordIterator.NO_STAMP ? latest : Math.max(latest, notLate());
        ranks().onEach(
                        rank -> {
                            rank.begin(number, recordsByRank.get(rank.rank()), stamp, window);
                            return true;
                        });
        return run();
    }

    private long notLate() {
        return watermark == Long.MIN_VALUE ? RecordIterator.NO_STAMP : watermark + 1;
    }

    /** Ends the input. As in a job, the function hears of it only once after the last round. */
    public RoundOutput<OUT> endInput() throws Exception {
        checkState(!paused, "A loop has paused. Resume it before the input ends.");
        ended = true;
        return new RoundOutput<>(
                ranks().onEach(rank -> rank.endInput(nextRound, notLate(), outputType)));
    }

    /**
     * Makes the next loop that runs so many steps pause there, so that you can take a checkpoint in
     * its middle. {@code round} or {@code resume} then returns what it has emitted so far.
     */
    public CollectiveHarness<IN, OUT> pauseAt(int step) {
        checkState(loops, "Only iterate has steps to pause at");
        checkArgument(step >= 0, "The step must not be negative, but is %s", step);
        pause = step;
        return this;
    }

    /** Goes on with a loop that has paused, or was restored in its middle. */
    public RoundOutput<OUT> resume() throws Exception {
        checkState(paused, "No loop has paused");
        return run();
    }

    private RoundOutput<OUT> run() throws Exception {
        RoundOutput<OUT> output =
                new RoundOutput<>(ranks().onEach(rank -> rank.run(pause, outputType)));
        paused = ranks().onEach(HarnessRank::isPaused).get(0);
        pause = paused ? NO_PAUSE : pause;
        return output;
    }

    /** Returns each rank's value of a group state, or null where it has none. */
    public <S> List<@Nullable S> groupState(ValueStateDescriptor<S> descriptor) throws Exception {
        return values(rank -> rank.groupState().get(descriptor), descriptor);
    }

    /** Returns each rank's value of a rank state, or null where it has none. */
    public <S> List<@Nullable S> rankState(ValueStateDescriptor<S> descriptor) throws Exception {
        return values(rank -> rank.rankState().get(descriptor), descriptor);
    }

    /** As {@link #rankState(ValueStateDescriptor)}, also right after rescaling. */
    public <S> List<@Nullable S> rankState(
            ValueStateDescriptor<S> descriptor, ReduceFunction<S> merge) throws Exception {
        return values(rank -> rank.rankState().get(descriptor, merge), descriptor);
    }

    /** Returns the values of a keyed state, of all ranks' keys. */
    public <K, S> Map<K, S> keyedState(ValueStateDescriptor<S> descriptor) throws Exception {
        Map<K, S> all = new HashMap<>();
        ranks().onEach(rank -> rank.<K, S>copyOfKeyedState(descriptor)).forEach(all::putAll);
        return all;
    }

    /** Serializes the state. Of the group state it keeps rank 0's, as all ranks' must be equal. */
    public Checkpoint checkpoint() throws Exception {
        return new Checkpoint(nextRound, keyGroups, ranks().onEach(HarnessRank::save));
    }

    /** Goes on from a checkpoint with new copies of the function, as after a failure. */
    public void restore(Checkpoint checkpoint) throws Exception {
        restore(checkpoint, checkpoint.ranks.size());
    }

    /**
     * As {@link #restore(Checkpoint)}, on another number of ranks. A loop's records are spread
     * evenly.
     */
    public void restore(Checkpoint checkpoint, int newSize) throws Exception {
        restore(checkpoint, newSize, null);
    }

    /** As {@link #restore(Checkpoint, int)}, for a loop whose records came by this key. */
    public void restore(Checkpoint checkpoint, int newSize, @Nullable KeySelector<IN, ?> key)
            throws Exception {
        checkSize(newSize);
        close();
        keyGroups = checkpoint.keyGroups;
        size = newSize;
        ended = false;
        watermark = Long.MIN_VALUE;
        nextRound = checkpoint.nextRound;
        paused = checkpoint.ranks.get(0).looping() != null;
        start(checkpoint.ranks, key);
    }

    /** Closes the functions, and ends the threads. */
    @Override
    public void close() throws Exception {
        if (ranks != null) {
            ranks.close();
        }
    }

    private <S> List<@Nullable S> values(
            Function<HarnessRank<IN, OUT>, ValueState<S>> state, ValueStateDescriptor<S> descriptor)
            throws Exception {
        return ranks().onEach(rank -> rank.copyOfValue(state.apply(rank), descriptor));
    }

    private RankThreads<HarnessRank<IN, OUT>> ranks() throws Exception {
        RankThreads<HarnessRank<IN, OUT>> running = ranks == null ? start(List.of(), null) : ranks;
        checkState(
                !running.hasEnded(),
                "The group has failed or was closed. Restore a checkpoint to go on.");
        return running;
    }

    private RankThreads<HarnessRank<IN, OUT>> start(
            List<HarnessRank.SavedRank> saved, @Nullable KeySelector<IN, ?> key) throws Exception {
        TypeInformation<?> keyType = setup.keyType();
        byte[] program = InstantiationUtil.serializeObject(programs.apply(setup));
        checkState(
                keyType == null || size <= keyGroups,
                "%s ranks are more than the maximum parallelism %s",
                size,
                keyGroups);
        HarnessRank.Keys keys =
                new HarnessRank.Keys(
                        keyType,
                        keyGroups,
                        () -> time,
                        saved.stream()
                                .flatMap(rank -> Stream.ofNullable(rank.keyedState()))
                                .toList());
        ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
        RankThreads<HarnessRank<IN, OUT>> started =
                new RankThreads<>(
                        size,
                        options,
                        world ->
                                new HarnessRank<>(
                                        InstantiationUtil.<Program<IN, OUT>>deserializeObject(
                                                program, classLoader),
                                        inputType,
                                        keys,
                                        () -> watermark,
                                        world,
                                        options));
        ranks = started;
        int attempt = attempts++;
        started.onEach(
                rank -> {
                    if (!saved.isEmpty()) {
                        rank.restore(saved, key);
                    }
                    rank.open(attempt);
                    return true;
                });
        return started;
    }

    private static int checkSize(int size) {
        checkArgument(size > 0, "The size must be positive, but is %s", size);
        return size;
    }

    private static <F extends Serializable> F copyOf(F function) throws IOException {
        ClosureCleaner.clean(function, ExecutionConfig.ClosureCleanerLevel.RECURSIVE, true);
        try {
            return InstantiationUtil.clone(
                    function, Thread.currentThread().getContextClassLoader());
        } catch (ClassNotFoundException e) {
            throw new IOException(e);
        }
    }
}
