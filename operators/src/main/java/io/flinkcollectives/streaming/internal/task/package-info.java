/** What all our operators need from the Flink task that runs them. */
@NullMarked
package io.flinkcollectives.streaming.internal.task;

import org.jspecify.annotations.NullMarked;
