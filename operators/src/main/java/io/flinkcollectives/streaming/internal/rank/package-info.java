/** The Rank: it holds the pending records and runs each round on its task's thread. */
@NullMarked
package io.flinkcollectives.streaming.internal.rank;

import org.jspecify.annotations.NullMarked;
