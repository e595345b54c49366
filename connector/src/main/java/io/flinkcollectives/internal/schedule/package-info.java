/**
 * The second layer: it chooses an algorithm, which is a pure function from a call to a {@link
 * io.flinkcollectives.internal.schedule.Schedule}. Nothing here waits or touches data.
 */
@NullMarked
package io.flinkcollectives.internal.schedule;

import org.jspecify.annotations.NullMarked;
