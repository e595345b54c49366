package io.flinkcollectives.streaming.internal.conductor;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.conductor.statemachine.ConductorStateMachine;
import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.LinkMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.jspecify.annotations.Nullable;

/** Reads notes, broadcasts cues, and hosts the hub of the control link. */
public final class ConductorOperator extends TaskOperator<byte[], byte[]>
        implements BoundedOneInput {
    private static final long serialVersionUID = 1L;

    /** The 1 is this state's format version. */
    private static final String ENDED_SIDES = "ended-sides-1";

    private final transient List<RoundRule> rules;
    private final boolean kept;
    private final boolean checkpointing;
    private final long checkpointTimeoutMillis;
    private final transient Queue<Runnable> events = new ConcurrentLinkedQueue<>();
    private final transient AtomicBoolean decisionPosted = new AtomicBoolean();
    private final transient Map<IntakeId, MessageChannel<LinkMessage>> intakes = new HashMap<>();
    private transient @Nullable MessageChannel<LinkMessage> keeper;
    private transient @Nullable ConductorStateMachine score;
    private transient @Nullable ListState<Integer> endedSides;
    private transient @Nullable ScheduledFuture<?> timer;
    private long timerDeadline = Long.MAX_VALUE;
    private long warnedOfCueFrom;
    private boolean keeperReleased;

    /** Makes a Conductor whose input is {@code kept} open by a {@link KeeperSource}, or is not. */
    public ConductorOperator(
            StreamOperatorParameters<byte[]> parameters, List<RoundRule> rules, boolean kept) {
        super(parameters);
        this.rules = rules;
        this.kept = kept;
        this.checkpointing = options().contains(CheckpointingOptions.CHECKPOINTING_INTERVAL);
        this.checkpointTimeoutMillis =
                options().get(CheckpointingOptions.CHECKPOINTING_TIMEOUT).toMillis();
    }

    private ConductorStateMachine score() {
        return requireNonNull(score);
    }

    private long now() {
        return getProcessingTimeService().getCurrentProcessingTime();
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        endedSides =
                context.getOperatorStateStore()
                        .getListState(
                                new ListStateDescriptor<>(ENDED_SIDES, IntSerializer.INSTANCE));
        Set<Integer> ended = new HashSet<>();
        endedSides.get().forEach(ended::add);
        long patience = options().get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).toMillis();
        score =
                new ConductorStateMachine(
                        rules,
                        ended,
                        patience,
                        checkpointTimeoutMillis,
                        new ConductorStateMachine.Effects() {
                            @Override
                            public void cue(Cue.Run cue) {
                                emit(cue);
                            }

                            @Override
                            public void grant(IntakeId intake, LinkMessage.Grant grant) {
                                requireNonNull(intakes.get(intake)).send(grant);
                            }
                        });
    }

    @Override
    public void open() throws Exception {
        requireDirectRoute();
        Hub hub =
                own(
                        new Hub(
                                node(),
                                rules.size(),
                                new Hub.Owner() {
                                    @Override
                                    public void onFormed(int firstSize, int size) {
                                        enqueue(() -> score().formed(firstSize, size));
                                    }

                                    @Override
                                    public void onMessage(int rank, byte[] message) {
                                        enqueue(() -> acknowledge(rank, message));
                                    }

                                    @Override
                                    public void onFailure(String message) {
                                        fail(message);
                                    }
                                }));
        emit(new Cue.Welcome(hub.address(), hub.secret()));
    }

    private void acknowledge(int rank, byte[] message) {
        try {
            Acknowledgement held = Acknowledgement.CODEC.decode(message);
            score().report(rank, held.waitingRounds(), held.openRecords(), held.looping(), now());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Takes an event from another thread. One decision then covers all that have come. */
    private void enqueue(Runnable event) {
        events.add(event);
        postDecision();
    }

    private void postDecision() {
        if (decisionPosted.compareAndSet(false, true)) {
            post(
                    () -> {
                        decisionPosted.set(false);
                        decide();
                    });
        }
    }

    private void fail(String message) {
        post(
                () -> {
                    throw new CollectiveException(message);
                });
    }

    private void decide() {
        for (Runnable event; (event = events.poll()) != null; ) {
            event.run();
        }
        score().decide(now());
        if (keeper != null && !keeperReleased && score().isDone()) {
            keeperReleased = true;
            keeper.send(new LinkMessage.End());
        }
        long deadline = Math.min(score().deadline(), warnOfLongRound());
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
    private long warnOfLongRound() {
        long since = score().busySince().orElse(warnedOfCueFrom);
        if (since == warnedOfCueFrom || !checkpointing) {
            return Long.MAX_VALUE;
        }
        if (now() - since < checkpointTimeoutMillis / 2) {
            return since + checkpointTimeoutMillis / 2;
        }
        warnedOfCueFrom = since;
        LOG.warn(
                "A round of {} has run for {} ms, and no checkpoint can complete during a round;"
                    + " they time out after {} ms. If the round is a loop, write it with iterate,"
                    + " which takes checkpoints between steps.",
                getOperatorName(),
                now() - since,
                checkpointTimeoutMillis);
        return Long.MAX_VALUE;
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) throws IOException {
        EdgeMessage note = EdgeMessage.CODEC.decode(element.getValue());
        if (note instanceof EdgeMessage.Mark mark) {
            score().mark(mark, now());
        } else if (note instanceof EdgeMessage.Introduction intake) {
            intakes.put(
                    intake.origin(),
                    connect(
                            intake.address(),
                            intake.secret(),
                            "Intake " + intake.origin().index(),
                            talk ->
                                    score().progress(
                                                    intake.origin(), (LinkMessage.Progress) talk)));
            score().introduce(intake);
        } else if (note instanceof EdgeMessage.Keeper source) {
            keeper =
                    connect(
                            source.address(),
                            source.secret(),
                            "the source that keeps it open",
                            talk -> {});
        }
        postDecision();
    }

    private MessageChannel<LinkMessage> connect(
            Address address, Secret secret, String name, Consumer<LinkMessage> handler)
            throws IOException {
        MessageChannel<LinkMessage> channel =
                node().connect(
                                address,
                                secret,
                                LinkMessage.CODEC,
                                new MessageChannel.Receiver<>() {
                                    @Override
                                    public void onMessage(
                                            MessageChannel<LinkMessage> from, LinkMessage message) {
                                        enqueue(() -> handler.accept(message));
                                    }

                                    @Override
                                    public void onClosed(
                                            MessageChannel<LinkMessage> from,
                                            @Nullable IOException failure) {
                                        if (failure != null) {
                                            fail(
                                                    "The Conductor lost its link to "
                                                            + name
                                                            + " at "
                                                            + address
                                                            + ": "
                                                            + failure.getMessage());
                                        }
                                    }
                                });
        own(channel::close);
        return channel;
    }

    @Override
    public void processWatermark(Watermark mark) {
        score().watermark(mark.getTimestamp(), now());
        postDecision();
    }

    @Override
    public void processWatermarkStatus(WatermarkStatus status) {
        score().idle(status.isIdle());
        postDecision();
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) {
        score().beforeBarrier(checkpointId, now());
    }

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        requireNonNull(endedSides).update(List.copyOf(score().endedSides()));
        score().afterBarrier(checkpointId);
        if (options.getCheckpointType() instanceof SavepointType savepoint
                && savepoint.isSynchronous()) {
            score().halt();
        }
        postDecision();
        return super.snapshotState(checkpointId, timestamp, options, factory);
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) throws Exception {
        super.notifyCheckpointAborted(checkpointId);
        score().abort(checkpointId);
        postDecision();
    }

    /** Stays until the last round is over, so that no Rank leaves while a peer needs it. */
    @Override
    public void endInput() throws InterruptedException {
        score().endOfInput(kept && !keeperReleased);
        keeperReleased = true;
        decide();
        await(score()::isDone);
        score().halt();
    }

    private void emit(Cue cue) {
        try {
            output.collect(new StreamRecord<>(Cue.CODEC.encode(cue)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        flush();
    }
}
