package io.flinkcollectives.internal.net;

import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.util.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One thread that serves a selector, tasks and timers. It sleeps while there are none. */
public final class EventLoop {
    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);

    private record Timer(long dueNanos, Runnable task) {}

    private final Selector selector;
    private final Thread thread;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final PriorityQueue<Timer> timers =
            new PriorityQueue<>((a, b) -> Long.signum(a.dueNanos - b.dueNanos));
    private boolean stopped;

    EventLoop() throws IOException {
        selector = Selector.open();
        thread = new Thread(this::run, "collectives-node");
        thread.setDaemon(true);
        thread.start();
    }

    /** Runs a task on the loop's thread. Any thread may call this. */
    public void execute(Runnable task) {
        tasks.add(task);
        selector.wakeup();
    }

    /** Runs a task on the loop's thread, later. Any thread may call this. */
    public void schedule(Duration delay, Runnable task) {
        Timer timer = new Timer(System.nanoTime() + delay.toNanos(), task);
        execute(() -> timers.add(timer));
    }

    SelectionKey register(SelectableChannel channel, int interest, Runnable onReady)
            throws IOException {
        return channel.register(selector, interest, onReady);
    }

    /** Stops the loop, and closes the channels that it still serves. */
    void stop() {
        execute(() -> stopped = true);
    }

    void awaitStop() {
        Uninterruptibly.await(
                () -> {
                    thread.join();
                    return true;
                });
    }

    private void run() {
        try (selector) {
            while (!stopped) {
                Timer next = timers.peek();
                long millis =
                        next == null
                                ? 0
                                : Math.max(1, (next.dueNanos - System.nanoTime()) / 1_000_000 + 1);
                selector.select(key -> runSafely((Runnable) key.attachment()), millis);
                for (Runnable task; (task = tasks.poll()) != null; ) {
                    runSafely(task);
                }
                while (!timers.isEmpty() && timers.element().dueNanos - System.nanoTime() <= 0) {
                    runSafely(timers.remove().task);
                }
            }
            selector.keys().stream()
                    .filter(SelectionKey::isValid)
                    .map(SelectionKey::channel)
                    .toList()
                    .forEach(IOUtils::closeQuietly);
        } catch (IOException e) {
            LOG.error("The selector of the collectives failed", e);
        }
    }

    private static void runSafely(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            LOG.error("A network task of the collectives failed", e);
        }
    }
}
