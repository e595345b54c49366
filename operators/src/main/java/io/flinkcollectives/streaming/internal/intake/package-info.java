/** Intake: it hands records to its Rank and tells the Conductor how many. It keeps no state. */
@NullMarked
package io.flinkcollectives.streaming.internal.intake;

import org.jspecify.annotations.NullMarked;
