/** Holds records on the heap while memory lasts, and in Flink's temporary directories after. */
@NullMarked
package io.flinkcollectives.streaming.internal.storage;

import org.jspecify.annotations.NullMarked;
