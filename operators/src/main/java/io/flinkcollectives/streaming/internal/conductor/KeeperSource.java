package io.flinkcollectives.streaming.internal.conductor;

import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.task.Nodes;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the Conductor's input open until the Conductor releases it. Flink starts checkpoints at
 * running sources, and a task that waits at the end of its input takes none.
 */
public final class KeeperSource
        implements Source<byte[], NumberSequenceSplit, Collection<NumberSequenceSplit>> {
    private static final long serialVersionUID = 1L;

    /** Lends its enumerator, since Flink requires one. The reader never asks for a split. */
    private final NumberSequenceSource splits = new NumberSequenceSource(0, 0);

    private final Configuration jobOptions;

    /** Makes the source with the job's options, which Flink does not show to a reader. */
    public KeeperSource(Configuration jobOptions) {
        this.jobOptions = jobOptions;
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public SourceReader<byte[], NumberSequenceSplit> createReader(SourceReaderContext context)
            throws IOException {
        return new KeeperReader(
                Nodes.acquire(
                        context.metricGroup(),
                        context.getConfiguration(),
                        jobOptions,
                        context.getLocalHostName()));
    }

    @Override
    public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> createEnumerator(
            SplitEnumeratorContext<NumberSequenceSplit> context) {
        return restoreEnumerator(context, List.of());
    }

    @Override
    public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> restoreEnumerator(
            SplitEnumeratorContext<NumberSequenceSplit> context,
            Collection<NumberSequenceSplit> checkpoint) {
        return splits.restoreEnumerator(context, checkpoint);
    }

    @Override
    public SimpleVersionedSerializer<NumberSequenceSplit> getSplitSerializer() {
        return splits.getSplitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<Collection<NumberSequenceSplit>>
            getEnumeratorCheckpointSerializer() {
        return splits.getEnumeratorCheckpointSerializer();
    }

    private static final class KeeperReader
            implements SourceReader<byte[], NumberSequenceSplit>,
                    MessageChannel.Receiver<ConductorMessage> {
        private final Node node;
        private final CompletableFuture<Void> released = new CompletableFuture<>();
        private MessageChannel.@Nullable Server server;
        private volatile @Nullable MessageChannel<ConductorMessage> conductor;
        private volatile long checkpoint = -1;

        KeeperReader(Node node) {
            this.node = node;
        }

        @Override
        public InputStatus pollNext(ReaderOutput<byte[]> output) throws IOException {
            if (server == null) {
                Secret secret = Secret.random();
                server = node.listen(secret, ConductorMessage.CODEC, this);
                output.collect(
                        EdgeMessage.CODEC.encode(new EdgeMessage.Keeper(server.address(), secret)));
                output.markIdle();
            }
            return released.isDone() ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return server == null ? CompletableFuture.completedFuture(null) : released;
        }

        @Override
        public void onMessage(MessageChannel<ConductorMessage> channel, ConductorMessage message) {
            conductor = channel;
            if (((ConductorMessage.Keep) message).open()) {
                announce();
            } else {
                released.complete(null);
            }
        }

        private void announce() {
            MessageChannel<ConductorMessage> channel = conductor;
            if (channel != null && checkpoint >= 0) {
                channel.send(new ConductorMessage.CheckpointBegun(checkpoint));
            }
        }

        /** The Conductor reports a lost link. */
        @Override
        public void onClosed(
                MessageChannel<ConductorMessage> channel, @Nullable IOException failure) {}

        @Override
        public void start() {}

        @Override
        public List<NumberSequenceSplit> snapshotState(long checkpointId) {
            checkpoint = checkpointId;
            announce();
            return List.of();
        }

        @Override
        public void addSplits(List<NumberSequenceSplit> splits) {}

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {
            IOUtils.closeQuietly(server);
            node.close();
        }
    }
}
