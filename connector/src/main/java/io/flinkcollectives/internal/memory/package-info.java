/**
 * The third layer within a JVM: ranks show each other their calls, and work on each other's arrays.
 * There are no messages and no schedules here.
 */
@NullMarked
package io.flinkcollectives.internal.memory;

import org.jspecify.annotations.NullMarked;
