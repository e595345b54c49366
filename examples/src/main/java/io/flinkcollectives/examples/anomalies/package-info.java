/** Alarms on a stream: sliding and empty windows, a side input, and a summary at the end. */
@NullMarked
package io.flinkcollectives.examples.anomalies;

import org.jspecify.annotations.NullMarked;
