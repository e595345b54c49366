package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.internal.communicator.GroupCommunicator;
import io.flinkcollectives.streaming.internal.records.Store;
import org.apache.flink.api.common.serialization.SerializerConfig;

/** What a program may use once its rank has joined the group. */
public record RankServices(
        GroupCommunicator communicator,
        SerializerConfig serializers,
        Store store,
        Cells groupState,
        Cells rankState,
        Cells loopState) {}
