/** A rank's records between their arrival and their round. */
@NullMarked
package io.flinkcollectives.streaming.internal.pending;

import org.jspecify.annotations.NullMarked;
