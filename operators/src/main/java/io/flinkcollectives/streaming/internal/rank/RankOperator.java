package io.flinkcollectives.streaming.internal.rank;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.streaming.internal.checkpoint.CheckpointedOperator;
import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.handover.HandOverMessage;
import io.flinkcollectives.streaming.internal.handover.Inlet;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.OpenRound;
import io.flinkcollectives.streaming.internal.pending.PendingQueue;
import io.flinkcollectives.streaming.internal.pending.PendingWindows;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.state.Contents;
import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.state.LateRecords;
import io.flinkcollectives.streaming.internal.state.RankFormat;
import io.flinkcollectives.streaming.internal.state.RankState;
import io.flinkcollectives.streaming.internal.state.RescalingWarnings;
import io.flinkcollectives.streaming.internal.state.Restorer;
import io.flinkcollectives.streaming.internal.state.SideSpec;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.task.OutputRoom;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/** Follows the Conductor's cues. Its barriers come between them, so it snapshots between rounds. */
public final class RankOperator<IN, E, T, R> extends CheckpointedOperator<byte[], R> {
    private static final long serialVersionUID = 1L;

    private final RankPlan<IN, E, T, R> plan;
    private final HandOverMessage.Form form;

    private transient RankState<IN, E> state;
    private final transient RankFormat<E> format;
    private transient OutputClock outputClock;
    private final transient StampingEmitter<R> emitter;
    private final transient RankMetrics rankMetrics;
    private final transient OutputRoom room;
    private transient LateRecords<IN> late;
    private final transient TypeSerializer<IN> inputSerializer;
    private final transient Map<IntakeId, Feed<?>> feeds = new HashMap<>();

    /** By the side of their Intakes. */
    private final transient Map<Integer, SideExchange<?>> sideInputs = new HashMap<>();

    private transient List<StatePartition> partitions = List.of();
    private transient @Nullable Member member;
    private transient @Nullable GroupCommunicator communicator;
    private transient @Nullable KeyedStateOperator keyed;
    private transient @Nullable RoundRunner<IN, E, T, R> runner;

    /** The start of the snapshot for the barrier that is about to come. */
    private transient @Nullable FrozenState begun;

    private long begunFor;
    private boolean awaitsSets;

    /** An inlet, and where its records go. */
    private record Feed<V>(Inlet<V> inlet, RecordBatch.RecordSink<V> sink) {
        boolean take(long records) throws Exception {
            return inlet.take(records, sink);
        }
    }

    @SuppressWarnings("unchecked")
    public RankOperator(StreamOperatorParameters<R> parameters, RankPlan<IN, E, T, R> plan) {
        super(parameters, StatePartition.Role.RANK);
        this.plan = plan;

        this.emitter = new StampingEmitter<>(output);
        this.rankMetrics = new RankMetrics(getMetricGroup());
        this.form = HandOverForm.of(plan, options(), serializerOf(plan.preparation().inputType()));
        Preparation<IN, E, T> preparation =
                form == HandOverMessage.Form.FOLDS
                        ? (Preparation<IN, E, T>) plan.preparation().afterEarlyFold()
                        : plan.preparation();
        this.inputSerializer = serializerOf(preparation.inputType());
        this.room =
                own(new OutputRoom(getContainingTask().getEnvironment(), taskMetrics(), mailbox()));
        this.late = new LateRecords<>(store.newLog(inputSerializer));
        int onlySource = plan.program().onlySource();
        TypeSerializer<E> entries = serializerOf(preparation.entryType());
        RecordLog<E> log = store.newLog(entries);
        OpenRound<IN, E> open =
                new OpenRound<>(
                        log.sibling(),
                        preparation.recordFold(),
                        Preparation.drops(onlySource, subtask()));
        this.state =
                new RankState<>(
                        plan.rule().hasWindows()
                                ? new PendingWindows<>(plan.rule(), open, this::onLateRecord)
                                : new PendingQueue<>(plan.rule(), open, store),
                        log,
                        preparation.recordFold() != null,
                        plan.program().sideInputs(),
                        serializers());
        this.format =
                new RankFormat<>(
                        plan.rule(),
                        Contents.of(plan.rule(), plan.preparation(), onlySource),
                        entries,
                        getUserCodeClassloader());
        this.outputClock = new OutputClock(output, state, plan.rule());
    }

    @Override
    protected void restore(List<StatePartition> dealt) throws IOException {
        partitions = dealt;
        for (StatePartition partition :
                plan.lateTag() == null ? List.<StatePartition>of() : dealt) {
            late.restore(partition, getUserCodeClassloader());
        }
    }

    @Override
    public void open() throws Exception {
        if (plan.keyedState() != null) {
            keyed =
                    KeyedStateOperator.borrow(
                            this,
                            plan.keyedState(),
                            options().get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT));
            own(keyed::giveBack);
        }
        own(plan.program()::close);
        plan.program().open(getRuntimeContext());
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) throws Exception {
        Cue cue = Cue.CODEC.decode(element.getValue());
        taskMetrics().countIn(-1, 0);
        dropSnapshot();
        try {
            if (cue instanceof Cue.Run run) {
                follow(run);
            } else if (cue instanceof Cue.BeforeBarrier barrier) {
                beginSnapshot(barrier.checkpointId());
            } else {
                join((Cue.Welcome) cue);
            }
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            onFailure(e);
            throw e;
        }
        rankMetrics.update(state, store);
    }

    /** The first cause must reach Flink first, or it is hidden and may cost a second restart. */
    @Override
    protected void onFailure(Exception cause) throws InterruptedException {
        if (member != null && !member.fail(cause) && !getContainingTask().isCanceled()) {
            Thread.sleep(options().get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).toMillis() / 5);
        }
    }

    private void join(Cue.Welcome welcome) throws Exception {
        member =
                own(
                        new Member(
                                node(),
                                welcome.hub(),
                                welcome.secret(),
                                plan.side(),
                                subtask(),
                                parallelism(),
                                options(),
                                serializers()));

        rankMetrics.watch(member.metrics());
        communicator = member.awaitWorld(taskMetrics()::setIdle);
        member.onFailure(message -> fail(new CollectiveException(message)));
        Restorer.Job<IN> job =
                new Restorer.Job<>(
                        jobId(),
                        plan.preparation(),
                        plan.program().loops(),
                        plan.partitioning(),
                        welcome.inputs().stream()
                                .filter(input -> input.side() == plan.side())
                                .findAny()
                                .orElse(null),
                        maxParallelism());
        new Restorer<>(job, state, format, communicator, serializers(), store).restore(partitions);
        partitions = List.of();
        checkKeyGroups(job);
        RescalingWarnings warnings =
                RescalingWarnings.of(
                        getOperatorConfig().getOperatorName(), options(), maxParallelism());
        if (subtask() == 0) {
            warnings.checkInput(
                    plan.partitioning(), plan.preparation(), plan.program().onlySource());
        }
        plan.program()
                .join(
                        new RankServices(
                                communicator,
                                serializers(),
                                store,
                                state.groupState,
                                state.rankState,
                                state.loopState,
                                state.logState,
                                new KeyedStates(
                                        keyed == null ? null : keyed.backend(),
                                        maxParallelism(),
                                        subtask(),
                                        parallelism()),
                                state.sideState,
                                outputClock::watermarkOf,
                                warnings));
        for (SideSpec<?> side : plan.program().sideInputs()) {
            sideInputs.put(
                    IntakeId.sideOf(plan.side(), sideInputs.size()),
                    new SideExchange<>(side, state.sideState, communicator.local(), serializers()));
        }
        runner = new RoundRunner<>(plan, state, communicator, emitter, room);
        report();
    }

    /** The Intakes of a savepoint in format 1 have no state, so Flink gives them the default. */
    private void checkKeyGroups(Restorer.Job<IN> job) {
        EdgeMessage.Opened input = job.input();
        checkState(
                keyed == null
                        || job.partitioning() == null
                        || input == null
                        || input.maxParallelism() == maxParallelism(),
                "The keyed state of %s has the max parallelism %s, but its input has another. Call"
                        + " setMaxParallelism(%s) on the collective's result.",
                getOperatorName(),
                maxParallelism(),
                maxParallelism());
    }

    private String jobId() {
        return getRuntimeContext().getJobInfo().getJobId().toString();
    }

    private void follow(Cue.Run cue) throws Exception {
        admit(cue);
        state.pending.watermark(cue.watermark());
        RoundRunner<IN, E, T, R> rounds = requireNonNull(runner);
        if (cue.runsRounds()) {
            awaitsSets = cue.awaitsSets();
            outputClock.beforeRounds(cue);
            emitLateRecords();
            rounds.run(cue, outputClock.watermark());
            outputClock.afterRounds(
                    cue,
                    requireNonNull(communicator).whole(),
                    plan.program().keepsStamps(),
                    plan.program().emitsAtEnd() && !rounds.hasEnded());
        }
        if (rounds.hasEnded()) {
            state.sideState.trimAfterEnd();
        }
        report();
    }

    private void admit(Cue.Run cue) throws Exception {
        for (EdgeMessage.Introduction intake : cue.introductions()) {
            SideExchange<?> side = sideInputs.get(intake.origin().side());
            if (side != null) {
                connect(intake, side);
            } else if (intake.origin().side() == plan.side()) {
                connect(intake, inputSerializer, form, state);
            }
        }
        state.pending.tick(cue.clock());
        for (Cue.Admission admission : cue.admissions()) {
            Feed<?> feed = feeds.get(admission.origin());
            if (feed == null) {
                continue;
            }
            if (!feed.take(admission.records())) {
                // A lost link has been reported. Else the Intake's task has failed or is cancelled.
                throw requireNonNull(member)
                        .failFromElsewhere("Intake " + admission.origin().index() + " has closed");
            }
            taskMetrics().countIn(admission.records(), feed.inlet.takeByteCount());
        }
        for (int side : cue.sideInputs()) {
            SideExchange<?> exchange = sideInputs.get(side);
            if (exchange != null) {
                exchange.share();
            }
        }
    }

    private <B> void connect(EdgeMessage.Introduction intake, SideExchange<B> side)
            throws IOException {
        connect(intake, side.serializer(), HandOverMessage.Form.RECORDS, side);
    }

    private <V> void connect(
            EdgeMessage.Introduction intake,
            TypeSerializer<V> serializer,
            HandOverMessage.Form wanted,
            RecordBatch.RecordSink<V> sink)
            throws IOException {
        Inlet<V> inlet =
                new Inlet<>(
                        node(), intake, serializer, wanted, requireNonNull(member)::reportFailure);
        feeds.put(intake.origin(), new Feed<>(own(inlet), sink));
    }

    private void onLateRecord(IN record, long stamp, boolean marker) throws IOException {
        rankMetrics.countLateRecord();
        if (plan.lateTag() != null) {
            late.add(record, stamp);
        }
    }

    private void emitLateRecords() throws InterruptedException {
        long end = System.nanoTime() + RoundRunner.SLICE_NANOS;
        for (long left;
                !late.isEmpty()
                        && (left = end - System.nanoTime()) > 0
                        && room.comesWithin(left); ) {
            late.emitOne(
                    (record, stamp) -> {
                        emitter.stamp(stamp);
                        emitter.output(requireNonNull(plan.lateTag()), record);
                    });
        }
    }

    private void report() throws IOException {
        requireNonNull(member)
                .send(
                        Acknowledgement.CODEC.encode(
                                new Acknowledgement(
                                        state.roundsRun(),
                                        state.pending.waitingRounds(),
                                        state.pending.openRecords(),
                                        state.pending.nextWindowEnd(),
                                        Math.max(
                                                awaitsSets ? 0 : state.dueRounds(),
                                                late.isEmpty() ? 0 : 1))));
    }

    private void beginSnapshot(long checkpointId) throws IOException {
        begun = new FrozenState(store);
        begunFor = checkpointId;
        state.freezeTogether(begun, requireNonNull(communicator).local());
    }

    private void dropSnapshot() {
        if (begun != null) {
            begun.release();
            begun = null;
        }
    }

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        if (keyed != null) {
            keyed.snapshotWithRank(checkpointId, timestamp, options, factory);
        }
        return super.snapshotState(checkpointId, timestamp, options, factory);
    }

    @Override
    protected FrozenState freeze(long checkpointId, boolean savepoint) throws IOException {
        FrozenState snapshot = begun;
        if (snapshot == null || begunFor != checkpointId) {
            // The Conductor has finished.
            dropSnapshot();
            snapshot = new FrozenState(store);
            state.freezeAlone(snapshot);
        }
        begun = null;
        if (subtask() == 0) {
            state.sideState.write(snapshot.section(Section.SIDE_INPUTS));
        }
        state.freezeRest(snapshot, format, savepoint ? "" : jobId());
        late.freeze(snapshot);
        return snapshot;
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) throws Exception {
        super.notifyCheckpointComplete(checkpointId);
        plan.program().checkpointListener().notifyCheckpointComplete(checkpointId);
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) throws Exception {
        super.notifyCheckpointAborted(checkpointId);
        plan.program().checkpointListener().notifyCheckpointAborted(checkpointId);
    }

    @Override
    @SuppressWarnings("NullAway")
    public void close() throws Exception {
        state = null;
        late = null;
        outputClock = null;
        runner = null;
        member = null;
        communicator = null;
        begun = null;
        keyed = null;
        partitions = List.of();
        feeds.clear();
        sideInputs.clear();
        super.close();
    }
}
