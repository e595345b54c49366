package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import io.flinkcollectives.testing.Scenario;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class AsyncTest {
    private static final Scenario LARGE =
            Scenario.of(Kind.ALL_REDUCE, 3, Elements.MATRICES, 50_000);
    private static final Scenario SMALL = Scenario.of(Kind.ALL_TO_ALL, 3, Elements.INTS, 3);

    @OverEveryLink
    void aCallAdvancesWhileItsCallerDoesSomethingElse(Links links) throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        CountDownLatch othersDone = new CountDownLatch(2);
        links.run(
                3,
                world -> {
                    if (world.rank() > 0) {
                        started.await();
                        LARGE.check(world);
                        othersDone.countDown();
                        return;
                    }
                    Scenario.Part part = LARGE.part(0);
                    Request request = part.start(world);
                    assertThat(request.test()).isFalse();
                    started.countDown();
                    othersDone.await();
                    await().until(request::test);
                    part.verify();
                });
    }

    @OverEveryLink
    void callsOnOneCommunicatorOverlapAndMayBeAwaitedInAnyOrder(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    List<Scenario.Part> parts =
                            Stream.of(LARGE, SMALL, LARGE)
                                    .map(scenario -> scenario.part(world.rank()))
                                    .toList();
                    List<Request> requests =
                            new ArrayList<>(parts.stream().map(part -> part.start(world)).toList());
                    SMALL.check(world);
                    Collections.rotate(requests, world.rank());
                    requests.forEach(Request::await);
                    requests.forEach(Request::await);
                    parts.forEach(Scenario.Part::verify);
                });
    }

    @OverEveryLink
    void callsOnSeveralCommunicatorsMayStartInAnyOrder(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    List<Communicator> all = new ArrayList<>(List.of(world));
                    while (all.size() < 8) {
                        all.add(world.split(0, 0));
                    }
                    Collections.shuffle(all, new Random(world.rank()));
                    List<Scenario.Part> parts =
                            all.stream().map(any -> SMALL.part(world.rank())).toList();
                    IntStream.range(0, all.size())
                            .mapToObj(i -> parts.get(i).start(all.get(i)))
                            .toList()
                            .forEach(Request::await);
                    parts.forEach(Scenario.Part::verify);
                });
    }

    @OverEveryLink
    void aCommunicatorDoesNotWaitForItsSiblingsOrItsParent(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    Communicator rows = world.split(0, 0);
                    List<Communicator> all =
                            new ArrayList<>(
                                    List.of(
                                            rows,
                                            world.split(0, 0),
                                            rows.split(0, 0),
                                            rows.split(0, 0)));
                    Collections.rotate(all, world.rank());
                    List<Request> requests = all.stream().map(Communicator::barrierAsync).toList();
                    requests.forEach(Request::await);
                    assertThat(requests).allMatch(Request::test);
                });
    }

    @OverEveryLink
    void anOpenRequestFailsTheRound(Links links) {
        assertThat(
                        links.failure(
                                3,
                                world -> {
                                    Request request = world.barrierAsync();
                                    if (world.rank() != 1) {
                                        request.await();
                                    }
                                }))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContaining("1 open request");
    }

    @OverEveryLink
    void testThrowsWhatTheCallThrew(Links links) {
        assertThat(
                        links.failure(
                                2,
                                world -> {
                                    Request request =
                                            world.broadcastAsync(
                                                    Buffer.of(new int[1 + world.rank()]), 0);
                                    await().dontCatchUncaughtExceptions().until(request::test);
                                }))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContainingAll("int[1]", "int[2]");
    }
}
