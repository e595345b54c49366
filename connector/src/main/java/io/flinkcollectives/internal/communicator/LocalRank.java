package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.internal.group.HubClient;
import io.flinkcollectives.internal.link.Mesh;
import org.apache.flink.api.common.serialization.SerializerConfig;

/** What all communicators of one rank share. */
public record LocalRank(
        HubClient hub,
        Mesh mesh,
        Lanes lanes,
        RoundCheck round,
        boolean reproducible,
        CollectiveOptions.AlgorithmChoice algorithm,
        SerializerConfig serializers) {
    /** Returns the communicator of all ranks. */
    public DefaultCommunicator world(Team all) {
        return new DefaultCommunicator(new Context(this, all, 0, 0));
    }
}
