/** Carries records from an Intake's outlet to its Rank's inlet, past Flink's edges. */
@NullMarked
package io.flinkcollectives.streaming.internal.handover;

import org.jspecify.annotations.NullMarked;
