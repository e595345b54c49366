package io.flinkcollectives.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.internal.communicator.DefaultCommunicator;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;

/** The ways in which a test's ranks reach each other. */
public enum Links {
    MEMORY,
    TCP,
    /** Even and odd ranks are on two nodes. */
    MIXED;

    /** What each rank does. */
    public interface Action {
        void run(DefaultCommunicator world) throws Exception;
    }

    public <R> List<R> call(int size, ThreadGroupRunner.Body<R> body) throws Exception {
        return ThreadGroupRunner.call(placement(size), options(), body);
    }

    public void run(int size, Action action) throws Exception {
        call(
                size,
                world -> {
                    action.run(world);
                    return true;
                });
    }

    /** Returns the first cause of a group that must fail. */
    public Throwable failure(int size, Action action) {
        Throwable failure = catchThrowable(() -> run(size, action));
        assertThat(failure).as("the group's failure").isNotNull();
        return failure;
    }

    public int[] placement(int size) {
        return IntStream.range(0, size).map(rank -> this == MIXED ? rank % 2 : 0).toArray();
    }

    public Configuration options() {
        return new Configuration()
                .set(
                        CollectiveOptions.LINK,
                        this == TCP
                                ? CollectiveOptions.LinkMode.TCP
                                : CollectiveOptions.LinkMode.AUTO);
    }
}
