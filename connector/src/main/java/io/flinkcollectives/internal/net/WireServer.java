package io.flinkcollectives.internal.net;

import java.util.ArrayList;
import java.util.List;

/** An endpoint that takes wires, and closes them when it closes. */
public final class WireServer<M> implements Node.Acceptor, AutoCloseable {
    private final Node node;
    private final RecordCodec<M> codec;
    private final Wire.Receiver<M> receiver;
    private final List<Wire<M>> wires = new ArrayList<>();
    private final Address address;
    private boolean closed;

    public WireServer(Node node, Secret secret, RecordCodec<M> codec, Wire.Receiver<M> receiver) {
        this.node = node;
        this.codec = codec;
        this.receiver = receiver;
        this.address = node.listen(secret, this);
    }

    public Address address() {
        return address;
    }

    @Override
    public void accept(Connection connection, int from, int channel) {
        keep(TcpWire.accept(node, connection, codec, receiver));
    }

    void accept(LocalWire<M> client) {
        keep(client.join(receiver));
    }

    private void keep(Wire<M> wire) {
        synchronized (wires) {
            if (!closed) {
                wires.add(wire);
                return;
            }
        }
        wire.close();
    }

    @Override
    public void close() {
        node.stopListening(address);
        synchronized (wires) {
            closed = true;
        }
        wires.forEach(Wire::close);
    }
}
