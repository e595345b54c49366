/**
 * Takes an operator's bytes to Flink's checkpoint storage and back: in the background, and each
 * page of records only once. It does not know what the bytes mean.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
