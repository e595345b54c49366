package io.flinkcollectives.internal.call;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Op;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.topology.Neighbors;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Reads what the public types keep private. The compiler turns each into a plain field read. */
public final class Internals {
    private static final VarHandle LAYOUT = field(Buffer.class, "layout", Layout.class);
    private static final VarHandle OPERATION = field(Op.class, "operation", Operation.class);
    private static final VarHandle NEIGHBORS = field(Topology.class, "neighbors", Neighbors.class);

    private Internals() {}

    @SuppressWarnings("unchecked")
    public static <A> Layout<A> layout(Buffer<A> buffer) {
        return (Layout<A>) LAYOUT.get(buffer);
    }

    public static Operation operation(Op<?> op) {
        return (Operation) OPERATION.get(op);
    }

    static Neighbors neighbors(Topology topology) {
        return (Neighbors) NEIGHBORS.get(topology);
    }

    private static VarHandle field(Class<?> owner, String name, Class<?> type) {
        try {
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
                    .findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(owner + " has no " + name, e);
        }
    }
}
