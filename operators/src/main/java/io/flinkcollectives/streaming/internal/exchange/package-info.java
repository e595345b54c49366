/** Moves records between the ranks of a group, a bounded amount at a time. */
@NullMarked
package io.flinkcollectives.streaming.internal.exchange;

import org.jspecify.annotations.NullMarked;
