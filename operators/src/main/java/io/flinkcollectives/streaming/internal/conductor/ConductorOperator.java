package io.flinkcollectives.streaming.internal.conductor;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.conductor.statemachine.ConductorStateMachine;
import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.task.Subpartitions;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.streaming.api.operators.BoundedMultiInput;
import org.apache.flink.streaming.api.operators.Input;
import org.apache.flink.streaming.api.operators.MultipleInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds the Intakes' messages to the state machine, broadcasts its cues, and hosts the group's hub.
 * It keeps no state. Its first input is the first group's, and a second is the second group's or
 * the keeper's. Each side input has another. So Flink says when each has ended, also if that was
 * before a restore.
 */
public final class ConductorOperator extends TaskOperator<byte[], byte[]>
        implements TwoInputStreamOperator<byte[], byte[], byte[]>,
                MultipleInputStreamOperator<byte[]>,
                BoundedMultiInput {
    private static final long serialVersionUID = 1L;
    private static final Logger WARNINGS = LoggerFactory.getLogger(ConductorOperator.class);

    private final int groups;
    private final boolean kept;
    private final int timedInputs;
    private final int inputs;
    private final transient Set<Integer> openSets = new HashSet<>();
    private final long checkpointIntervalMillis;
    private final long checkpointTimeoutMillis;
    private final transient ConductorStateMachine decisions;
    private final transient KeeperRelease keeperRelease;
    private final transient Output<StreamRecord<byte[]>> toRanks;
    private final transient Subpartitions toEachRank;
    private final transient Queue<ThrowingRunnable<IOException>> events =
            new ConcurrentLinkedQueue<>();
    private final transient AtomicBoolean decisionPosted = new AtomicBoolean();
    private final transient Map<IntakeId, MessageChannel<ConductorMessage>> intakes =
            new HashMap<>();
    private final transient Map<Integer, EdgeMessage.Opened> openedSides = new HashMap<>();
    private final transient Set<Integer> endedInputs = new HashSet<>();
    private final transient List<BitSet> idleIntakes = List.of(new BitSet(), new BitSet());

    /** The cues that must follow the welcome, until that has gone out. */
    private transient @Nullable List<Cue> beforeWelcome = new ArrayList<>();

    private transient @Nullable Hub hub;
    private transient @Nullable MessageChannel<ConductorMessage> keeper;
    private transient @Nullable ScheduledFuture<?> timer;
    private long timerDeadline = Long.MAX_VALUE;
    private long warnedOfCueFrom;
    private boolean keeperReleased;
    private boolean consistent;

    /**
     * Makes a Conductor whose input is {@code kept} open by a {@link KeeperSource}, or is not.
     *
     * @param sets for each side input, whether it is a set
     */
    public ConductorOperator(
            StreamOperatorParameters<byte[]> parameters,
            List<RoundRule> rules,
            boolean keyed,
            boolean kept,
            List<Boolean> sets) {
        super(parameters);
        this.groups = rules.size();
        this.kept = kept;
        // Flink's checkpoint coordinator takes neither from the cluster's options.
        this.checkpointIntervalMillis =
                jobOptions()
                        .get(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ZERO)
                        .toMillis();
        this.checkpointTimeoutMillis =
                jobOptions().get(CheckpointingOptions.CHECKPOINTING_TIMEOUT).toMillis();
        long patience = options().get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).toMillis();
        this.decisions =
                new ConductorStateMachine(
                        new ConductorStateMachine.Settings(
                                rules, keyed, patience, checkpointTimeoutMillis),
                        new Sending());
        this.timedInputs = groups + (kept ? 1 : 0);
        this.inputs = timedInputs + sets.size();
        IntStream.range(0, sets.size())
                .filter(sets::get)
                .forEach(set -> openSets.add(timedInputs + set));
        decisions.awaitSets(!openSets.isEmpty());
        this.keeperRelease = new KeeperRelease(checkpointIntervalMillis);
        this.toRanks = output;
        this.toEachRank = new Subpartitions(getContainingTask().getEnvironment());
        this.output = catchingStatus();
    }

    @Override
    @SuppressWarnings("rawtypes")
    public List<Input> getInputs() {
        return IntStream.range(0, inputs)
                .<Input>mapToObj(index -> new ConductorInput(this, index, timedInputs))
                .toList();
    }

    /** Flink emits the idleness of two inputs by itself, but the Ranks need it in a cue. */
    @SuppressWarnings({"unchecked", "NullAway"})
    private Output<StreamRecord<byte[]>> catchingStatus() {
        return (Output<StreamRecord<byte[]>>)
                Proxy.newProxyInstance(
                        Output.class.getClassLoader(),
                        new Class<?>[] {Output.class},
                        (proxy, method, arguments) -> {
                            if (arguments != null
                                    && arguments[0] instanceof WatermarkStatus status) {
                                decisions.idle(status.isIdle());
                                postDecision();
                                return null;
                            }
                            return method.invoke(toRanks, arguments);
                        });
    }

    private final class Sending implements ConductorStateMachine.Effects {
        @Override
        public void cue(Cue.Run cue) {
            emit(cue);
        }

        @Override
        public void grant(IntakeId intake, ConductorMessage.Grant grant) {
            requireNonNull(intakes.get(intake)).send(grant);
        }

        @Override
        public void warn(String message) {
            WARNINGS.warn("{}: {}", getOperatorName(), message);
        }
    }

    private final class Hosting implements Hub.Owner {
        @Override
        public void onFormed(int firstSize, int size) {
            enqueue(() -> decisions.formed(firstSize, size));
        }

        @Override
        public void onMessage(int rank, byte[] message) {
            enqueue(
                    () ->
                            decisions.acknowledge(
                                    rank, Acknowledgement.CODEC.decode(message), now()));
        }

        @Override
        public void onFailure(String message) {
            fail(new CollectiveException(message));
        }
    }

    private long now() {
        return getProcessingTimeService().getCurrentProcessingTime();
    }

    @Override
    public void open() throws Exception {
        requireDirectRoute();
        hub = own(new Hub(node(), groups, new Hosting()));
    }

    /** The Ranks restore when they are welcomed, and must know by then where keys go. */
    private void welcomeIfInputsAreKnown() {
        List<Cue> waiting = beforeWelcome;
        if (waiting != null
                && IntStream.range(0, groups)
                        .allMatch(
                                side ->
                                        openedSides.containsKey(side)
                                                || endedInputs.contains(side))) {
            beforeWelcome = null;
            emit(
                    new Cue.Welcome(
                            requireNonNull(hub).address(),
                            hub.secret(),
                            List.copyOf(openedSides.values())));
            waiting.forEach(this::emit);
        }
    }

    /** Takes an event from another thread. One decision then covers all that have come. */
    private void enqueue(ThrowingRunnable<IOException> event) {
        events.add(event);
        postDecision();
    }

    private void postDecision() {
        if (decisionPosted.compareAndSet(false, true)) {
            mailbox()
                    .post(
                            () -> {
                                decisionPosted.set(false);
                                decide();
                            });
        }
    }

    private void decide() throws IOException {
        for (ThrowingRunnable<IOException> event; (event = events.poll()) != null; ) {
            event.run();
        }
        decisions.decide(now());
        long deadline =
                Math.min(decisions.deadline(), Math.min(releaseKeeper(), warnOfLongRound()));
        if (deadline < timerDeadline) {
            if (timer != null) {
                timer.cancel(false);
            }
            timerDeadline = deadline;
            timer =
                    getProcessingTimeService()
                            .registerTimer(
                                    deadline,
                                    time -> {
                                        timerDeadline = Long.MAX_VALUE;
                                        decide();
                                    });
        }
    }

    /** Returns when to look again. */
    private long releaseKeeper() {
        if (keeper == null || keeperReleased || !decisions.isDone()) {
            return Long.MAX_VALUE;
        }
        long time = keeperRelease.time(now(), decisions.isCheckpointUnderWay());
        if (now() < time) {
            return time;
        }
        keeperReleased = true;
        keeper.send(new ConductorMessage.Keep(false));
        return Long.MAX_VALUE;
    }

    /** Returns when to look again. */
    private long warnOfLongRound() {
        long since = decisions.busySince().orElse(warnedOfCueFrom);
        if (since == warnedOfCueFrom || checkpointIntervalMillis == 0) {
            return Long.MAX_VALUE;
        }
        if (now() - since < checkpointTimeoutMillis / 2) {
            return since + checkpointTimeoutMillis / 2;
        }
        warnedOfCueFrom = since;
        WARNINGS.warn(
                "A round of {} has run for {} ms, and no checkpoint can complete during a round;"
                    + " they time out after {} ms. If the round is a loop, write it with iterate,"
                    + " which takes checkpoints between steps.",
                getOperatorName(),
                now() - since,
                checkpointTimeoutMillis);
        return Long.MAX_VALUE;
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) throws Exception {
        EdgeMessage message = EdgeMessage.CODEC.decode(element.getValue());
        if (message instanceof EdgeMessage.Mark mark) {
            decisions.mark(mark, now());
        } else if (message instanceof EdgeMessage.Idleness status) {
            follow(status);
        } else if (message instanceof EdgeMessage.Opened input
                && !IntakeId.isSideInput(input.side())) {
            openedSides.put(input.side(), input);
            welcomeIfInputsAreKnown();
        } else if (message instanceof EdgeMessage.Introduction intake) {
            intakes.put(
                    intake.origin(),
                    connect(
                            intake.forConductor(),
                            intake.secret(),
                            "Intake " + intake.origin().index(),
                            progress ->
                                    decisions.progress(
                                            intake.origin(),
                                            (ConductorMessage.Progress) progress)));
            decisions.introduce(intake);
        } else if (message instanceof EdgeMessage.Keeper source) {
            keeper =
                    connect(
                            source.address(),
                            source.secret(),
                            "the source that keeps it open",
                            checkpoint ->
                                    decisions.announce(
                                            ((ConductorMessage.CheckpointBegun) checkpoint).id(),
                                            now()));
            keeper.send(new ConductorMessage.Keep(true));
        }
        postDecision();
    }

    /** A group's input is idle while all its Intakes are. */
    private void follow(EdgeMessage.Idleness status) throws Exception {
        IntakeId intake = status.origin();
        BitSet idle = idleIntakes.get(intake.side());
        idle.set(intake.index(), status.idle());
        new ConductorInput(this, intake.side(), timedInputs)
                .processWatermarkStatus(
                        idle.cardinality() == intake.parallelism()
                                ? WatermarkStatus.IDLE
                                : WatermarkStatus.ACTIVE);
    }

    @Override
    public void processElement1(StreamRecord<byte[]> element) throws Exception {
        processElement(element);
    }

    @Override
    public void processElement2(StreamRecord<byte[]> element) throws Exception {
        processElement(element);
    }

    private MessageChannel<ConductorMessage> connect(
            Address address, Secret secret, String name, Consumer<ConductorMessage> handler)
            throws IOException {
        String lost = "The Conductor lost its link to " + name + " at " + address;
        MessageChannel<ConductorMessage> channel =
                node().connect(
                                address,
                                secret,
                                ConductorMessage.CODEC,
                                failingIfLost(
                                        lost,
                                        (from, message) -> enqueue(() -> handler.accept(message))));
        own(channel::close);
        return channel;
    }

    @Override
    public void processWatermark(Watermark mark) {
        decisions.watermark(mark.getTimestamp(), now());
        postDecision();
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) {
        consistent = decisions.beforeBarrier(checkpointId, now());
        emit(new Cue.BeforeBarrier(checkpointId));
    }

    /** Flink has given up on a checkpoint that comes after its timeout. It must not complete. */
    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        OperatorSnapshotFutures snapshot =
                super.snapshotState(checkpointId, timestamp, options, factory);
        if (!consistent) {
            snapshot.setOperatorStateRawFuture(
                    new FutureTask<>(
                            () -> {
                                throw new CollectiveException(
                                        "Checkpoint "
                                                + checkpointId
                                                + " reached the Conductor after its timeout");
                            }));
        }
        return snapshot;
    }

    @Override
    protected void onSnapshot(long checkpointId, boolean savepoint, boolean stopsJob) {
        decisions.afterBarrier(checkpointId);
        if (stopsJob) {
            decisions.halt();
        } else if (kept && !savepoint) {
            keeperRelease.taken(checkpointId);
        }
        postDecision();
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) throws Exception {
        super.notifyCheckpointComplete(checkpointId);
        keeperRelease.completed(checkpointId, now());
        postDecision();
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) throws Exception {
        super.notifyCheckpointAborted(checkpointId);
        decisions.abort(checkpointId);
        keeperRelease.aborted(checkpointId);
        postDecision();
    }

    /** Stays until the last round is over, so that no Rank leaves while a peer needs it. */
    @Override
    public void endInput(int input) throws IOException, InterruptedException {
        int side = input - 1;
        endedInputs.add(side);
        if (side < groups) {
            decisions.endOfInput(side);
            welcomeIfInputsAreKnown();
        } else if (side >= timedInputs) {
            // Its Intakes have ended, which they do only once their records are admitted.
            openSets.remove(side);
            decisions.awaitSets(!openSets.isEmpty());
        } else if (!keeperReleased) {
            keeperReleased = true;
            decisions.drain();
        }
        decide();
        if (endedInputs.size() == inputs) {
            mailbox().await(decisions::isDone);
            decisions.halt();
        }
    }

    private void emit(Cue cue) {
        if (beforeWelcome != null) {
            beforeWelcome.add(cue);
            return;
        }
        try {
            if (cue instanceof Cue.Run run) {
                toEachRank.send(run::encodeForEachRank);
            } else {
                toRanks.collect(new StreamRecord<>(Cue.CODEC.encode(cue)));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        flush();
    }
}
