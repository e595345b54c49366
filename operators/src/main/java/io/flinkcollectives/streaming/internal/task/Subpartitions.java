package io.flinkcollectives.streaming.internal.task;

import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.writer.RecordWriter;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.runtime.streamrecord.StreamElement;
import org.apache.flink.streaming.runtime.streamrecord.StreamElementSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Sends each reader of a task's edges a record of its own, in order with what the task broadcasts.
 * Flink keeps barriers aligned on a broadcast edge, which it would not behind a partitioner of
 * ours.
 */
public final class Subpartitions {
    private final ResultPartitionWriter[] edges;
    private final SerializationDelegate<StreamElement> element =
            new SerializationDelegate<>(
                    new StreamElementSerializer<>(BytePrimitiveArraySerializer.INSTANCE));
    private final DataOutputSerializer frame = new DataOutputSerializer(128);

    public Subpartitions(Environment task) {
        edges = task.getAllWriters();
    }

    /** Takes a function from an edge's number of readers to a record for each. */
    public void send(FunctionWithException<Integer, List<byte[]>, IOException> records)
            throws IOException {
        for (ResultPartitionWriter edge : edges) {
            int reader = 0;
            for (byte[] record : records.apply(edge.getNumberOfSubpartitions())) {
                element.setInstance(new StreamRecord<>(record));
                edge.emitRecord(RecordWriter.serializeRecord(frame, element), reader++);
            }
        }
    }
}
