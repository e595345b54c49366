/**
 * The value calls, which move objects within a JVM and run schedules on their bytes between JVMs.
 */
@NullMarked
package io.flinkcollectives.internal.values;

import org.jspecify.annotations.NullMarked;
