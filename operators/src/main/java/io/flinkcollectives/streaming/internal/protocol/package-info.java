/** What Intake, Conductor and Rank tell each other. Plain data, with no Flink runtime. */
@NullMarked
package io.flinkcollectives.streaming.internal.protocol;

import org.jspecify.annotations.NullMarked;
