package io.flinkcollectives;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;

/** The options, read from the job's configuration and then from the cluster's. */
public final class CollectiveOptions {
    /** How ranks reach each other. */
    public enum LinkMode {
        /** Memory within a JVM, TCP between JVMs. */
        AUTO,
        /** TCP even within a JVM. */
        TCP
    }

    /** What carries the records of a ready-made operator. */
    public enum RouteMode {
        /** Links, unless the job may run in BATCH mode. */
        AUTO,
        /** Links between the ranks. */
        DIRECT,
        /** Flink's own edges. */
        SHUFFLE
    }

    /**
     * An algorithm to force on every call between JVMs that it can run; other calls choose as
     * usual.
     */
    public enum AlgorithmChoice {
        AUTO,
        DIRECT,
        BINOMIAL_TREE,
        BRUCK,
        RECURSIVE_DOUBLING,
        SCATTER_GATHER,
        CHAIN,
        /** The same as {@link #AUTO}: every algorithm works within each JVM first. */
        HIERARCHICAL
    }

    public static final ConfigOption<LinkMode> LINK =
            ConfigOptions.key("collectives.link")
                    .enumType(LinkMode.class)
                    .defaultValue(LinkMode.AUTO)
                    .withDescription("'tcp' uses sockets even within a JVM.");

    public static final ConfigOption<RouteMode> ROUTE =
            ConfigOptions.key("collectives.route")
                    .enumType(RouteMode.class)
                    .defaultValue(RouteMode.AUTO)
                    .withDescription("'direct' uses links; 'shuffle' uses Flink's own edges.");

    public static final ConfigOption<String> PORT_RANGE =
            ConfigOptions.key("collectives.port-range")
                    .stringType()
                    .defaultValue("0")
                    .withDescription(
                            "A port, a range or a list of both. A job takes one on each"
                                    + " TaskManager.");

    public static final ConfigOption<Boolean> REPRODUCIBLE =
            ConfigOptions.key("collectives.reproducible")
                    .booleanType()
                    .defaultValue(false)
                    .withDescription(
                            "Folds strictly from the first rank to the last, wherever they run.");

    public static final ConfigOption<AlgorithmChoice> ALGORITHM =
            ConfigOptions.key("collectives.algorithm")
                    .enumType(AlgorithmChoice.class)
                    .defaultValue(AlgorithmChoice.AUTO)
                    .withDescription("Forces an algorithm on the calls that it can run.");

    public static final ConfigOption<MemorySize> MAX_SKEW =
            ConfigOptions.key("collectives.max-skew")
                    .memoryType()
                    .defaultValue(MemorySize.ofMebiBytes(8192))
                    .withDescription(
                            "How far one rank's input may run ahead of a rank that gets no"
                                    + " records.");

    private CollectiveOptions() {}
}
