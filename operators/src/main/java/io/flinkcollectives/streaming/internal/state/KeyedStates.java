package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Iterator;
import org.apache.flink.api.common.state.AggregatingState;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.ReducingState;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.KeyedStateFunction;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/**
 * A rank's keys, and their state in a keyed backend of Flink's. That has one current key, but a
 * function may hold the states of several, so each state sets its own before every use.
 */
public final class KeyedStates {
    /** What a job with keyed state has. */
    public record Backend(KeyedStateBackend<Object> states, TypeInformation<?> keyType) {}

    private final @Nullable Backend backend;
    private final int keyGroups;
    private final int rank;
    private final int size;

    public KeyedStates(@Nullable Backend backend, int keyGroups, int rank, int size) {
        this.backend = backend;
        this.keyGroups = keyGroups;
        this.rank = rank;
        this.size = size;
    }

    public int rankOf(Object key) {
        return KeyGroupRangeAssignment.assignKeyToParallelOperator(
                requireNonNull(key, "key"), keyGroups, size);
    }

    public <S extends State> S get(Object key, StateDescriptor<S, ?> descriptor) {
        Backend keyed = backend();
        // An Integer in place of a Long would be another key on the heap.
        if (!keyed.keyType.getTypeClass().isInstance(requireNonNull(key, "key"))) {
            throw new IllegalArgumentException(
                    String.format(
                            "The key %s is a %s, but withKeyedState has %s",
                            key, key.getClass().getName(), keyed.keyType));
        }
        if (rankOf(key) != rank) {
            throw new IllegalArgumentException(
                    String.format(
                            "The key %s belongs to rank %s, not to rank %s. Use keyBy on the input,"
                                    + " or send the key to context.rankOf(key).",
                            key, rankOf(key), rank));
        }
        try {
            return bound(
                    key,
                    descriptor,
                    keyed.states.getPartitionedState(
                            VoidNamespace.INSTANCE, VoidNamespaceSerializer.INSTANCE, descriptor));
        } catch (Exception e) {
            throw new FlinkRuntimeException(
                    "Cannot get the keyed state '" + descriptor.getName() + "'", e);
        }
    }

    @SuppressWarnings("unchecked")
    public <K, S extends State> void forEachKey(
            StateDescriptor<S, ?> descriptor, KeyedStateFunction<K, S> function) throws Exception {
        backend()
                .states
                .applyToAllKeys(
                        VoidNamespace.INSTANCE,
                        VoidNamespaceSerializer.INSTANCE,
                        descriptor,
                        (key, state) -> function.process((K) key, bound(key, descriptor, state)));
    }

    private Backend backend() {
        checkState(
                backend != null,
                "Keyed state needs withKeyedState(keyType) before process or iterate");
        return requireNonNull(backend);
    }

    @SuppressWarnings("unchecked")
    private <S extends State> S bound(Object key, StateDescriptor<S, ?> descriptor, S state) {
        return (S)
                switch (descriptor.getType()) {
                    case VALUE -> new BoundValue<>(backend().states, key, (ValueState<?>) state);
                    case LIST -> proxy(key, ListState.class, state);
                    case MAP -> proxy(key, MapState.class, state);
                    case REDUCING -> proxy(key, ReducingState.class, state);
                    case AGGREGATING -> proxy(key, AggregatingState.class, state);
                    default ->
                            throw new IllegalArgumentException(
                                    "Unknown kind of keyed state: " + descriptor);
                };
    }

    /** Flink's iterables and iterators are lazy, and use the current key as well. */
    private Object proxy(Object key, Class<?> type, Object target) {
        KeyedStateBackend<Object> states = backend().states;
        return Proxy.newProxyInstance(
                KeyedStates.class.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> {
                    states.setCurrentKey(key);
                    try {
                        Object result = method.invoke(target, arguments);
                        Class<?> returned =
                                type == ListState.class ? Iterable.class : method.getReturnType();
                        return (returned == Iterable.class || returned == Iterator.class)
                                        && returned.isInstance(result)
                                ? proxy(key, returned, result)
                                : result;
                    } catch (InvocationTargetException e) {
                        throw e.getTargetException();
                    }
                });
    }

    /** The common kind, without reflection. */
    private record BoundValue<T>(KeyedStateBackend<Object> states, Object key, ValueState<T> state)
            implements ValueState<T> {
        @Override
        public T value() throws IOException {
            states.setCurrentKey(key);
            return state.value();
        }

        @Override
        public void update(T value) throws IOException {
            states.setCurrentKey(key);
            state.update(value);
        }

        @Override
        public void clear() {
            states.setCurrentKey(key);
            state.clear();
        }
    }
}
