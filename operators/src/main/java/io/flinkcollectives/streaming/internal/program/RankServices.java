package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.state.KeyedStates;
import io.flinkcollectives.streaming.internal.state.LogState;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.state.RescalingWarnings;
import io.flinkcollectives.streaming.internal.state.SideState;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.util.function.ToLongFunction;
import org.apache.flink.api.common.serialization.SerializerConfig;

/** What a program may use once its rank has joined the group. */
public record RankServices(
        GroupCommunicator communicator,
        SerializerConfig serializers,
        RecordStore store,
        NamedStates groupState,
        NamedStates rankState,
        NamedStates loopState,
        LogState logState,
        KeyedStates keyedState,
        SideState sideState,
        ToLongFunction<Round<?>> watermarkOf,
        RescalingWarnings warnings) {}
