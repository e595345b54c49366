package io.flinkcollectives.streaming.internal.intake;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.handover.HandOverMessage;
import io.flinkcollectives.streaming.internal.handover.Outlet;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Copier;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.jspecify.annotations.Nullable;

/** Takes a subtask's records. Only its totals leave it on Flink's edge. */
public final class IntakeOperator<T> extends TaskOperator<T, byte[]> implements BoundedOneInput {
    private static final long serialVersionUID = 1L;
    private static final long NOT_PAUSED = -1;

    private final RoundRule rule;
    private final transient IntakeId origin;
    private final transient @Nullable FilterFunction<? super T> marker;
    private final transient TypeSerializer<T> serializer;
    private final transient SizeEstimator<T> estimator;
    private final transient Credit credit;

    /** Whether this subtask's event time is the whole input's, as behind a shuffle. */
    private final boolean seesAllTime;

    /**
     * It then says which records are late, as in Flink's windows, unless another group has a say.
     */
    private final boolean judgesLateness;

    private final transient Preparation<T, ?, ?> preparation;
    private transient @Nullable Outlet<T> outlet;
    private transient @Nullable EarlyFold<T, ?> earlyFold;
    private transient volatile @Nullable MessageChannel<ConductorMessage> conductor;
    private transient volatile ConductorMessage.Grant grant = ConductorMessage.Grant.FIRST;
    private transient ConductorMessage.Progress reported =
            new ConductorMessage.Progress(0, 0, 0, 0, ConductorMessage.Lead.FREE);
    private transient ConductorMessage.Lead lead = ConductorMessage.Lead.FREE;

    /** Set while the next grant would let this operator do something. */
    private volatile boolean wantsGrant;

    /** The count of records at which the input was paused, while it is. */
    private long pausedAt = NOT_PAUSED;

    private long records;
    private long countedRecords;
    private long takenBytes;

    private long units;
    private long marks;
    private long lastBarrier = EdgeMessage.Mark.NO_BARRIER;
    private long watermark = Long.MIN_VALUE;
    private long forwardedWatermark = Long.MIN_VALUE;
    private boolean ended;
    private boolean stopped;
    private boolean rankHasAll;

    public IntakeOperator(
            StreamOperatorParameters<byte[]> parameters,
            int side,
            boolean onlyGroup,
            RoundRule rule,
            @Nullable FilterFunction<? super T> marker,
            Preparation<T, ?, ?> preparation) {
        super(parameters);
        this.rule = rule;
        this.marker = marker;
        this.seesAllTime = rule.type() == RoundRule.Type.EVENT_TIME && readsEverySubtask();
        this.judgesLateness = seesAllTime && onlyGroup;
        this.origin = new IntakeId(side, subtask(), parallelism());
        this.preparation = preparation;
        this.serializer = serializerOf(preparation.inputType());
        this.estimator = new SizeEstimator<>(serializer);
        this.credit =
                own(
                        new Credit(
                                rule,
                                options().get(CollectiveOptions.MAX_SKEW).getBytes(),
                                HeapBudget.JVM));
    }

    private boolean readsEverySubtask() {
        return config.isChainStart()
                && config.getInPhysicalEdges(getUserCodeClassloader()).stream()
                        .noneMatch(edge -> edge.getPartitioner().isPointwise());
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        keepMaxParallelism(context);
    }

    @Override
    public void open() throws Exception {
        requireDirectRoute();
        emit(new EdgeMessage.Opened(origin.side(), parallelism(), maxParallelism()));
        flush();
    }

    @Override
    public void processElement(StreamRecord<T> element) throws Exception {
        long stamp = element.hasTimestamp() ? element.getTimestamp() : RecordIterator.NO_STAMP;
        if (outlet == null) {
            connect();
        }
        if (earlyFold == null) {
            handOver(element.getValue(), stamp, requireNonNull(outlet));
            return;
        }
        earlyFold.add(element.getValue(), stamp);
        if (earlyFold.hasOutgrown(credit)) {
            handOverFold();
            if (isHeld()) {
                hold();
            }
        }
    }

    private void handOver(T value, long stamp, Outlet<T> toRank) throws Exception {
        if (stamp == RecordIterator.NO_STAMP && rule.type() == RoundRule.Type.EVENT_TIME) {
            throw new IllegalArgumentException(
                    (rule.slides() ? "Rounds.sliding" : "Rounds.eventTime")
                            + " got a record without a timestamp; give the stream a"
                            + " WatermarkStrategy with a timestamp assigner");
        }
        if (judgesLateness) {
            toRank.follow(forwardedWatermark);
        }
        boolean isMarker = marker != null && marker.filter(value);
        long bytes = estimator.sizeOf(value);
        credit.observe(bytes);
        toRank.add(value, stamp, isMarker, bytes);
        records++;
        units += isMarker || rule.type() == RoundRule.Type.COUNT ? 1 : 0;
        if (isHeld()) {
            hold();
        }
        if (!toRank.isPacking()) {
            offerProgress();
        }
    }

    /**
     * Pauses the input, so that checkpoints still pass. An operator before this one may be in the
     * middle of emitting, as a flatMap is; it may overdraw the credit once, and must then wait.
     */
    private void hold() throws InterruptedException {
        if (pausedAt == NOT_PAUSED) {
            pausedAt = records;
            mailbox().pauseInputUntil(this::endsPause);
        } else if (earlyFold != null || credit.isOverdrawn(records - pausedAt)) {
            mailbox().awaitBackPressured(this::mayGoOn);
        }
    }

    private boolean endsPause() {
        boolean free = ended || stopped || mayGoOn();
        pausedAt = free ? NOT_PAUSED : pausedAt;
        return free;
    }

    private boolean isHeld() {
        ConductorMessage.Grant current = grant;
        ConductorMessage.Lead now = credit.lead(records, units, current);
        // With G1, storing a reference in a long-lived object costs a memory fence.
        if (now != lead) {
            lead = now;
        }
        return lead != ConductorMessage.Lead.FREE
                || credit.isFull(records, current)
                || lastBarrier >= current.lastsUntil()
                || (earlyFold != null
                        && credit.isFilledByFolds(earlyFold.toRank.addedBytes() - takenBytes))
                || (credit.isOversized()
                        && credit.isFilledBy(requireNonNull(outlet).addedBytes() - takenBytes));
    }

    private boolean mayGoOn() {
        wantsGrant = true;
        if (!isHeld()) {
            return true;
        }
        if (hasNews()) {
            sendProgress();
        }
        return false;
    }

    /** An Intake without records needs no links, and may end before anyone could connect. */
    private void connect() throws IOException, InterruptedException {
        Secret secret = Secret.random();
        String lost = "Intake " + origin.index() + " lost its link to ";
        MessageChannel.Server forConductor =
                own(
                        node().listen(
                                        secret,
                                        ConductorMessage.CODEC,
                                        failingIfLost(lost + "the Conductor", this::onGrant)));
        MessageChannel.Server forRank =
                own(
                        node().listen(
                                        secret,
                                        HandOverMessage.CODEC,
                                        failingIfLost(lost + "its Rank", this::onRankMessage)));
        emit(
                new EdgeMessage.Introduction(
                        origin, forConductor.address(), forRank.address(), secret));
        flush();
        mailbox().awaitBackPressured(() -> outlet != null && conductor != null);
    }

    private <E> void attach(
            MessageChannel<HandOverMessage> rank,
            HandOverMessage.Attach attach,
            Preparation<T, E, ?> input) {
        // Only a chained upstream can reuse objects; Flink's network input makes new ones.
        boolean reuses = getExecutionConfig().isObjectReuseEnabled() && !config.isChainStart();
        UnaryOperator<T> own =
                reuses
                        ? new Copier<>(input.inputType(), serializer, serializers())
                        : value -> value;
        outlet = new Outlet<>(rank, serializer, attach, own);
        if (attach.form() == HandOverMessage.Form.PACKED) {
            credit.liftRecordLimit();
        } else if (attach.form() == HandOverMessage.Form.FOLDS) {
            TypeSerializer<E> folds = serializerOf(input.entryType());
            earlyFold =
                    new EarlyFold<>(
                            requireNonNull(input.recordFold()),
                            serializer.isImmutableType(),
                            own,
                            new Outlet<>(rank, folds, attach, fold -> fold));
        }
    }

    private void onGrant(MessageChannel<ConductorMessage> channel, ConductorMessage message) {
        boolean first = conductor == null;
        conductor = channel;
        grant = (ConductorMessage.Grant) message;
        if (wantsGrant || first) {
            wantsGrant = false;
            mailbox().post(this::useGrant);
        }
    }

    /** The Conductor must hear when a lead has ended, also if no record is waiting. */
    private void useGrant() {
        if (pausedAt == NOT_PAUSED || endsPause()) {
            offerProgress();
        }
    }

    private void onRankMessage(MessageChannel<HandOverMessage> channel, HandOverMessage message) {
        if (message instanceof HandOverMessage.Attach attach) {
            mailbox().post(() -> attach(channel, attach, preparation));
        } else if (message instanceof HandOverMessage.Taken taken) {
            mailbox().post(() -> takenBytes = taken.bytes());
        } else {
            mailbox().post(() -> rankHasAll = true);
        }
    }

    private boolean hasNews() {
        return records != reported.records() || lead != reported.lead();
    }

    /** Reports now if the last report was answered, and else when it is: that batches records. */
    private void offerProgress() {
        if (ended || !hasNews()) {
            return;
        }
        if (!wantsGrant) {
            wantsGrant = true;
        }
        if (grant.answers() == reported.number()) {
            wantsGrant = false;
            sendProgress();
        }
    }

    private void sendProgress() {
        credit.pace(records, System.nanoTime());
        flushRecords();
        if (watermark > forwardedWatermark) {
            forwardWatermark();
        }
        reported =
                new ConductorMessage.Progress(reported.number() + 1, marks, records, units, lead);
        requireNonNull(conductor).send(reported);
    }

    @Override
    public void processWatermark(Watermark mark) {
        watermark = mark.getTimestamp();
        boolean closesWindow =
                rule.type() == RoundRule.Type.EVENT_TIME
                        && rule.closesWindow(forwardedWatermark, watermark);
        if (closesWindow || !hasNews() || watermark == Long.MAX_VALUE) {
            forwardWatermark();
        }
    }

    /** The first mark puts earlier records before the watermark, the second later ones after it. */
    private void forwardWatermark() {
        forwardedWatermark = watermark;
        mark(EdgeMessage.Mark.NO_BARRIER);
        output.emitWatermark(new Watermark(watermark));
        mark(EdgeMessage.Mark.NO_BARRIER);
        flush();
    }

    @Override
    public void processWatermarkStatus(WatermarkStatus status) {
        if (watermark > forwardedWatermark) {
            forwardWatermark();
        }
        mark(EdgeMessage.Mark.NO_BARRIER);
        if (seesAllTime) {
            emit(new EdgeMessage.Idleness(origin, status.isIdle()));
        } else {
            output.emitWatermarkStatus(status);
        }
        flush();
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) throws IOException {
        if (!ended) {
            handOverFold();
            mark(checkpointId);
            lastBarrier = checkpointId;
        }
    }

    /** No grant comes after a savepoint that stops the job, and the task must reach its end. */
    @Override
    protected void onSnapshot(long checkpointId, boolean savepoint, boolean stopsJob) {
        stopped = stopsJob;
    }

    @Override
    public void endInput() throws IOException, InterruptedException {
        handOverFold();
        ended = true;
        mark(EdgeMessage.Mark.NO_BARRIER);
        flush();
        if (outlet != null) {
            outlet.end();
            mailbox()
                    .awaitBackPressured(
                            () -> {
                                wantsGrant = true;
                                return rankHasAll && grant.complete();
                            });
        }
    }

    private void handOverFold() throws IOException {
        int entries = earlyFold == null ? 0 : earlyFold.handOver();
        if (entries > 0) {
            records += entries;
            mailbox().post(this::offerProgress);
        }
    }

    private void mark(long barrier) {
        flushRecords();
        marks++;
        emit(new EdgeMessage.Mark(origin, records, units, barrier, ended));
    }

    private void flushRecords() {
        if (outlet != null) {
            outlet.flush();
            taskMetrics().countOut(records - countedRecords, outlet.takeByteCount());
            countedRecords = records;
        }
    }

    private void emit(EdgeMessage message) {
        taskMetrics().countOut(-1, 0);
        try {
            output.collect(new StreamRecord<>(EdgeMessage.CODEC.encode(message)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws Exception {
        outlet = null;
        earlyFold = null;
        super.close();
    }
}
