package io.flinkcollectives.examples.support;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.runtime.JobException;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.JobExceptionsHeaders;
import org.apache.flink.runtime.rest.messages.JobExceptionsInfoWithHistory.RootExceptionInfo;
import org.apache.flink.runtime.rest.messages.job.JobExceptionsMessageParameters;
import org.apache.flink.util.SerializedThrowable;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Prints why a job restarts. Flink tells a client that only through the REST API. */
final class Restarts {
    private static final long PERIOD_SECONDS = 1;
    private static final long TIMEOUT_SECONDS = 5;
    private static final String CAUSE = "Caused by: ";

    private final JobID job;
    private final Callable<RestClusterClient<?>> connect;
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("restarts"));
    private @Nullable RestClusterClient<?> client;
    private long lastShown = Long.MIN_VALUE;

    @SuppressWarnings("FutureReturnValueIgnored")
    Restarts(JobID job, Callable<RestClusterClient<?>> connect) {
        this.job = job;
        this.connect = connect;
        timer.scheduleWithFixedDelay(this::show, PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
    }

    /** Shows the last restarts, and stops. */
    synchronized void end() {
        timer.shutdown();
        show();
        if (client != null) {
            client.close();
        }
    }

    private synchronized void show() {
        try {
            if (client == null) {
                client = connect.call();
            }
            JobExceptionsMessageParameters parameters = new JobExceptionsMessageParameters();
            parameters.jobPathParameter.resolve(job);
            List<RootExceptionInfo> newestFirst =
                    client.sendRequest(
                                    JobExceptionsHeaders.getInstance(),
                                    parameters,
                                    EmptyRequestBody.getInstance())
                            .get(TIMEOUT_SECONDS, TimeUnit.SECONDS)
                            .getExceptionHistory()
                            .getEntries();
            for (int i = newestFirst.size() - 1; i >= 0; i--) {
                RootExceptionInfo failure = newestFirst.get(i);
                if (failure.getTimestamp() > lastShown && !isFinal(failure)) {
                    lastShown = failure.getTimestamp();
                    System.err.println("the job restarts after " + innermostCause(failure));
                }
            }
        } catch (Exception | OutOfMemoryError e) {
            // The job may be what has filled the heap, and that is worth another try.
            LoggerFactory.getLogger(Restarts.class)
                    .debug("Could not ask for the job's failures", e);
        }
    }

    /** This is how Flink wraps a failure that it will not recover from. */
    private static boolean isFinal(RootExceptionInfo failure) {
        return failure.getExceptionName().equals(JobException.class.getName());
    }

    private static String innermostCause(RootExceptionInfo failure) {
        String trace = failure.getStacktrace();
        int cause = trace.lastIndexOf("\n" + CAUSE);
        return trace.substring(cause < 0 ? 0 : cause + 1 + CAUSE.length())
                .lines()
                .findFirst()
                .orElse("")
                .replace(SerializedThrowable.class.getName() + ": ", "");
    }
}
