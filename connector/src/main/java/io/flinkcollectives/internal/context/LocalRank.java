package io.flinkcollectives.internal.context;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.internal.control.HubClient;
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
        SerializerConfig serializers) {}
