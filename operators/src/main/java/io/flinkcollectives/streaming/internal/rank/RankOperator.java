package io.flinkcollectives.streaming.internal.rank;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.spi.WaitListener;
import io.flinkcollectives.streaming.internal.handover.Inlet;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
import io.flinkcollectives.streaming.internal.state.Restorer;
import io.flinkcollectives.streaming.internal.state.StatePartition;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.jspecify.annotations.Nullable;

/** Follows the Conductor's cues. Its barriers come between them, so it snapshots between rounds. */
public final class RankOperator<IN, E, T, R> extends TaskOperator<byte[], R> {
    private static final long serialVersionUID = 1L;

    private final RankPlan<IN, E, T, R> plan;
    private final boolean foldsEarly;
    private final transient RecordStore store;
    private final transient RankState<IN, E> state;
    private final transient StampingEmitter<R> emitter;
    private final transient RankMetrics rankMetrics;
    private final transient TypeSerializer<IN> inputSerializer;
    private final transient Map<IntakeId, Inlet<IN>> inlets = new HashMap<>();
    private transient List<StatePartition> shares = List.of();
    private transient @Nullable Member member;
    private transient @Nullable RoundRunner<IN, E, T, R> player;
    private boolean idle;

    @SuppressWarnings("unchecked")
    public RankOperator(StreamOperatorParameters<R> parameters, RankPlan<IN, E, T, R> plan) {
        super(parameters);
        this.plan = plan;
        this.store = newStore();
        this.emitter = new StampingEmitter<>(output);
        this.rankMetrics = new RankMetrics(getMetricGroup());
        // An early fold is cut at each barrier, so its bits depend on when checkpoints fall.
        this.foldsEarly =
                plan.rule().type() == RoundRule.Type.END_OF_INPUT
                        && plan.preparation().isReduction()
                        && !options().get(CollectiveOptions.REPRODUCIBLE);
        Preparation<IN, E, T> preparation =
                foldsEarly
                        ? (Preparation<IN, E, T>) plan.preparation().afterEarlyFold()
                        : plan.preparation();
        this.inputSerializer = preparation.inputType().createSerializer(serializers());
        int onlySource = plan.program().onlySource();
        boolean drops = onlySource != Preparation.EVERY_SOURCE && onlySource != subtask();
        this.state =
                new RankState<>(
                        plan.rule(),
                        preparation,
                        drops,
                        this::onLateRecord,
                        store,
                        serializers(),
                        getUserCodeClassloader());
    }

    @Override
    public void initializeState(StateInitializationContext context) throws IOException {
        shares = StatePartition.readAll(context, store);
    }

    @Override
    public void open() throws Exception {
        own(plan.program()::close);
        plan.program().open(getRuntimeContext());
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) throws Exception {
        Cue cue = Cue.CODEC.decode(element.getValue());
        try {
            if (cue instanceof Cue.Run run) {
                follow(run);
            } else {
                join((Cue.Welcome) cue);
            }
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            if (member != null && !member.fail(e)) {
                awaitCancellation();
            }
            throw e;
        }
        rankMetrics.update(state, store);
    }

    /** The first cause must reach Flink first, or it is hidden and may cost a second restart. */
    private void awaitCancellation() throws InterruptedException {
        if (!getContainingTask().isCanceled()) {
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
        GroupCommunicator communicator = member.awaitWorld(WaitListener.NONE);
        member.onFailure(
                message ->
                        post(
                                () -> {
                                    throw new CollectiveException(message);
                                }));
        new Restorer<>(
                        state,
                        communicator.local(),
                        serializers(),
                        store,
                        plan.program().onlySource())
                .restore(shares);
        shares = List.of();
        plan.program()
                .join(
                        new RankServices(
                                communicator,
                                serializers(),
                                store,
                                state.groupState,
                                state.rankState,
                                state.loopState));
        player = new RoundRunner<>(plan, state, communicator, emitter);
        report();
    }

    private void follow(Cue.Run cue) throws Exception {
        admit(cue);
        if (cue.plays()) {
            if (idle && (!cue.idle() || cue.last())) {
                setIdle(false);
            }
            requireNonNull(player).play(cue);
            long watermark = cue.last() ? Long.MAX_VALUE : cue.watermark();
            if (state.looping == null && watermark > state.watermark) {
                state.watermark = watermark;
                output.emitWatermark(new Watermark(watermark));
            }
            if (!idle && cue.idle() && !cue.last() && state.looping == null) {
                setIdle(true);
            }
        }
        report();
    }

    private void setIdle(boolean now) {
        idle = now;
        output.emitWatermarkStatus(now ? WatermarkStatus.IDLE : WatermarkStatus.ACTIVE);
    }

    private void admit(Cue.Run cue) throws Exception {
        Member joined = requireNonNull(member);
        for (EdgeMessage.Introduction intake : cue.introductions()) {
            if (intake.origin().side() == plan.side()
                    && intake.origin().rank(parallelism()) == subtask()) {
                inlets.put(
                        intake.origin(),
                        own(
                                new Inlet<>(
                                        node(),
                                        intake,
                                        inputSerializer,
                                        foldsEarly,
                                        joined::reportFailure)));
            }
        }
        state.pending.tick(cue.clock());
        for (Cue.Admission admission : cue.admissions()) {
            Inlet<IN> inlet = inlets.get(admission.origin());
            if (inlet != null && !inlet.take(admission.records(), state)) {
                // A lost link has been reported. Else the Intake's task has failed or is cancelled.
                throw joined.failFromElsewhere(
                        "Intake " + admission.origin().index() + " has closed");
            }
        }
    }

    private void onLateRecord(IN record, long stamp, boolean marker) {
        rankMetrics.countLateRecord();
        if (plan.lateTag() != null) {
            emitter.stamp(stamp);
            emitter.output(plan.lateTag(), record);
        }
    }

    private void report() throws IOException {
        requireNonNull(member)
                .send(
                        Acknowledgement.CODEC.encode(
                                new Acknowledgement(
                                        state.pending.waitingRounds(),
                                        state.pending.openRecords(),
                                        state.looping != null)));
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        state.write(StatePartition.begin(context, subtask(), parallelism()));
    }
}
