/** A rank's records between their arrival and their round, and the state that holds them. */
@NullMarked
package io.flinkcollectives.streaming.internal.pending;

import org.jspecify.annotations.NullMarked;
