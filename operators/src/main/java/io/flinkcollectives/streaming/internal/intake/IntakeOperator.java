package io.flinkcollectives.streaming.internal.intake;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.handover.Outlet;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.LinkMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.jspecify.annotations.Nullable;

/** Takes a subtask's records. Only notes leave it on Flink's edge. */
public final class IntakeOperator<T> extends TaskOperator<T, byte[]> implements BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final RoundRule rule;
    private final transient IntakeId origin;
    private final transient @Nullable FilterFunction<? super T> marker;
    private final transient TypeSerializer<T> serializer;
    private final transient SizeEstimator<T> sizer;
    private final transient Credit window;

    private final transient Preparation<T, ?, ?> preparation;
    private transient @Nullable Outlet<T> handOver;
    private transient @Nullable EarlyFold<T, ?> earlyFold;
    private transient volatile @Nullable MessageChannel<LinkMessage> conductor;
    private transient volatile LinkMessage.Grant grant = new LinkMessage.Grant(0, 0, 1, 0, false);
    private transient LinkMessage.Progress reported =
            new LinkMessage.Progress(0, 0, 0, 0, LinkMessage.Lead.FREE);
    private transient LinkMessage.Lead lead = LinkMessage.Lead.FREE;

    /** Set while the next grant would let this operator do something. */
    private volatile boolean wantsGrant;

    private long records;
    private long units;
    private long marks;
    private long watermark = Long.MIN_VALUE;
    private long forwardedWatermark = Long.MIN_VALUE;
    private boolean ended;
    private boolean rankHasAll;

    public IntakeOperator(
            StreamOperatorParameters<byte[]> parameters,
            int side,
            RoundRule rule,
            @Nullable FilterFunction<? super T> marker,
            Preparation<T, ?, ?> preparation) {
        super(parameters);
        this.rule = rule;
        this.marker = marker;
        this.origin = new IntakeId(side, subtask(), parallelism());
        this.preparation = preparation;
        this.serializer = preparation.inputType().createSerializer(serializers());
        this.sizer = new SizeEstimator<>(serializer);
        this.window = new Credit(rule, options().get(CollectiveOptions.MAX_SKEW).getBytes());
    }

    @Override
    public void open() throws Exception {
        requireDirectRoute();
    }

    @Override
    public void processElement(StreamRecord<T> element) throws Exception {
        T value = element.getValue();
        long stamp = element.hasTimestamp() ? element.getTimestamp() : RecordBatch.NO_STAMP;
        if (stamp == RecordBatch.NO_STAMP && rule.type() == RoundRule.Type.EVENT_TIME) {
            throw new IllegalArgumentException(
                    "Rounds.eventTime got a record without a timestamp; give the stream a"
                            + " WatermarkStrategy with a timestamp assigner");
        }
        Outlet<T> toRank = handOver == null ? connect() : handOver;
        if (earlyFold != null) {
            earlyFold.add(value, stamp);
            return;
        }
        boolean isMarker = marker != null && marker.filter(value);
        window.observe(sizer.sizeOf(value));
        toRank.add(value, stamp, isMarker);
        records++;
        units += isMarker || rule.type() == RoundRule.Type.COUNT ? 1 : 0;
        if (isHeld()) {
            await(this::mayGoOn);
        }
        offerProgress();
    }

    private boolean isHeld() {
        LinkMessage.Grant current = grant;
        LinkMessage.Lead now = window.lead(records, units, current);
        // With G1, storing a reference in a long-lived object costs a memory fence.
        if (now != lead) {
            lead = now;
        }
        return lead != LinkMessage.Lead.FREE || window.isFull(records, current);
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
    private Outlet<T> connect() throws IOException, InterruptedException {
        Secret secret = Secret.random();
        MessageChannel.Server server = own(node().listen(secret, LinkMessage.CODEC, new Links()));
        emit(new EdgeMessage.Introduction(origin, server.address(), secret));
        flush();
        await(() -> handOver != null && conductor != null);
        return requireNonNull(handOver);
    }

    private <E> void attach(
            MessageChannel<LinkMessage> rank,
            LinkMessage.Attach attach,
            Preparation<T, E, ?> input) {
        // Only a chained upstream can reuse objects; Flink's network input makes new ones.
        boolean reuses = getExecutionConfig().isObjectReuseEnabled() && !config.isChainStart();
        UnaryOperator<T> own = value -> reuses && value != null ? serializer.copy(value) : value;
        handOver = new Outlet<>(rank, serializer, attach.byReference(), own);
        if (attach.folded()) {
            TypeSerializer<E> folds = input.entryType().createSerializer(serializers());
            earlyFold =
                    new EarlyFold<>(
                            requireNonNull(input.folder()),
                            own,
                            new Outlet<>(rank, folds, attach.byReference(), fold -> fold));
        }
    }

    private final class Links implements MessageChannel.Receiver<LinkMessage> {
        @Override
        public void onMessage(MessageChannel<LinkMessage> channel, LinkMessage message) {
            if (message instanceof LinkMessage.Grant latest) {
                boolean first = conductor == null;
                conductor = channel;
                grant = latest;
                if (wantsGrant || first) {
                    wantsGrant = false;
                    post(IntakeOperator.this::offerProgress);
                }
            } else if (message instanceof LinkMessage.Attach attach) {
                post(() -> attach(channel, attach, preparation));
            } else {
                post(() -> rankHasAll = true);
            }
        }

        @Override
        public void onClosed(MessageChannel<LinkMessage> channel, @Nullable IOException failure) {
            if (failure != null) {
                post(
                        () -> {
                            throw new CollectiveException(
                                    "Intake "
                                            + origin.index()
                                            + " lost its link to "
                                            + (channel == conductor ? "the Conductor" : "its Rank")
                                            + ": "
                                            + failure.getMessage(),
                                    failure);
                        });
            }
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
        requireNonNull(handOver).flush();
        if (watermark > forwardedWatermark) {
            forwardWatermark();
        }
        reported = new LinkMessage.Progress(reported.number() + 1, marks, records, units, lead);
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
        output.emitWatermarkStatus(status);
        flush();
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) throws IOException {
        if (!ended) {
            handOverFold();
            mark(checkpointId);
        }
    }

    @Override
    public void endInput() throws IOException, InterruptedException {
        handOverFold();
        ended = true;
        mark(EdgeMessage.Mark.NO_BARRIER);
        flush();
        if (handOver != null) {
            handOver.end();
            await(
                    () -> {
                        wantsGrant = true;
                        return rankHasAll && grant.complete();
                    });
        }
    }

    private void handOverFold() throws IOException {
        if (earlyFold != null && earlyFold.handOver()) {
            records++;
            post(this::offerProgress);
        }
    }

    private void mark(long barrier) {
        if (handOver != null) {
            handOver.flush();
        }
        marks++;
        emit(new EdgeMessage.Mark(origin, records, units, barrier, ended));
    }

    private void emit(EdgeMessage note) {
        try {
            output.collect(new StreamRecord<>(EdgeMessage.CODEC.encode(note)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
