/** What a Rank checkpoints, its format, and how a group restores it at any parallelism. */
@NullMarked
package io.flinkcollectives.streaming.internal.state;

import org.jspecify.annotations.NullMarked;
