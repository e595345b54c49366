/**
 * The collectives as DataStream operators. Start at {@link
 * io.flinkcollectives.streaming.Collectives}. Everything under {@code internal} may change.
 *
 * @serial exclude
 */
@NullMarked
package io.flinkcollectives.streaming;

import org.jspecify.annotations.NullMarked;
