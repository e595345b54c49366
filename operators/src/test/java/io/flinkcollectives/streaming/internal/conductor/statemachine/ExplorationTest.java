package io.flinkcollectives.streaming.internal.conductor.statemachine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tries every order of records, notes, acknowledgements, barriers and aborts in small groups. */
class ExplorationTest {
    static Stream<Model.Job> smallJobs() {
        return Stream.of(
                new Model.Job(List.of(1, 1), 2, 1, 1, true, true, false),
                new Model.Job(List.of(2, 0), 2, 1, 1, false, true, false),
                new Model.Job(List.of(2, 1), 2, 1, 0, true, false, true),
                new Model.Job(List.of(1, 0), 1, 2, 1, false, false, false),
                new Model.Job(List.of(2), 2, 2, 2, false, true, false));
    }

    static Stream<Model.Job> largerJobs() {
        return Stream.of(
                new Model.Job(List.of(3, 1), 2, 1, 0, true, false, true),
                new Model.Job(List.of(1, 1), 1, 2, 1, false, false, false),
                new Model.Job(List.of(3), 2, 2, 2, false, true, false),
                new Model.Job(List.of(1, 1), 2, 1, 1, false, true, true),
                new Model.Job(List.of(1, 0), 2, 1, 2, false, true, false),
                new Model.Job(List.of(1, 0, 0), 3, 1, 1, true, false, false));
    }

    @ParameterizedTest
    @MethodSource("smallJobs")
    void everyOrderIsExactAndEnds(Model.Job job) throws Exception {
        explore(job);
    }

    @Tag("long")
    @Timeout(1800)
    @ParameterizedTest
    @MethodSource("largerJobs")
    void everyOrderOfALargerJobIsExactAndEnds(Model.Job job) throws Exception {
        explore(job);
    }

    private static void explore(Model.Job job) throws IllegalAccessException {
        Set<Long> seen = new HashSet<>();
        Deque<byte[]> paths = new ArrayDeque<>(List.of(new byte[0]));
        long endings = 0;
        while (!paths.isEmpty()) {
            byte[] path = paths.pop();
            assertThat(path.length).as("a run that does not end").isLessThan(200);
            Model model = new Model(job);
            for (byte choice : path) {
                model.events().get(choice).run();
            }
            while (seen.add(Fingerprint.of(model))) {
                List<Runnable> events = model.events();
                if (events.isEmpty()) {
                    assertThat(model.isFinished())
                            .as("stuck after the choices %s", Arrays.toString(path))
                            .isTrue();
                    endings++;
                    break;
                }
                path = Arrays.copyOf(path, path.length + 1);
                for (byte other = 1; other < events.size(); other++) {
                    paths.push(path.clone());
                    paths.element()[path.length - 1] = other;
                }
                events.get(0).run();
            }
        }
        assertThat(endings).isPositive();
        System.out.println(job + ": " + seen.size() + " states");
    }
}
