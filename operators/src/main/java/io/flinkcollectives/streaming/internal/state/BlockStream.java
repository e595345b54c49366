package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Iterator;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;

/**
 * A stream of blocks, each behind its length, ended by the length -1. No value crosses a block, so
 * state of any size is written and read with one block on the heap.
 */
public final class BlockStream {
    private static final int BLOCK_BYTES = 256 << 10;

    private final DataOutputStream stream;
    private final DataOutputSerializer block = new DataOutputSerializer(256);

    public BlockStream(OutputStream stream) {
        this.stream = new DataOutputStream(stream);
    }

    /** Returns where to write the next value. */
    public DataOutputView next() throws IOException {
        if (block.length() >= BLOCK_BYTES) {
            endBlock();
        }
        return block;
    }

    public void endBlock() throws IOException {
        if (block.length() > 0) {
            stream.writeInt(block.length());
            stream.write(block.getSharedBuffer(), 0, block.length());
            block.clear();
        }
    }

    public void end() throws IOException {
        endBlock();
        stream.writeInt(-1);
    }

    /** Reads a stream's blocks into a log. */
    public static RecordLog<byte[]> read(InputStream stream, RecordStore store) throws IOException {
        DataInputStream in = new DataInputStream(stream);
        RecordLog<byte[]> blocks = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
        for (int length; (length = in.readInt()) >= 0; ) {
            byte[] bytes = new byte[length];
            in.readFully(bytes);
            blocks.add(bytes);
        }
        return blocks;
    }

    /** Reads values from blocks. */
    public static final class Reader {
        private final Iterator<byte[]> blocks;
        private final DataInputDeserializer block = new DataInputDeserializer(new byte[0]);

        public Reader(Iterable<byte[]> blocks) {
            this.blocks = blocks.iterator();
        }

        public boolean hasNext() {
            return block.available() > 0 || blocks.hasNext();
        }

        /** Returns an iterator that reads a value whenever it is asked for one, and never ahead. */
        public <T> Iterator<T> values(TypeSerializer<T> serializer) {
            return new Iterator<>() {
                @Override
                public boolean hasNext() {
                    return Reader.this.hasNext();
                }

                @Override
                public T next() {
                    try {
                        return Nullables.read(serializer, Reader.this.next());
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                }
            };
        }

        /** Returns where to read the next value. */
        public DataInputView next() {
            if (block.available() == 0) {
                block.setBuffer(blocks.next());
            }
            return block;
        }
    }
}
