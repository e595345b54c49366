/** Adds a collective's operators to a job's graph, on the client. */
@NullMarked
package io.flinkcollectives.streaming.internal.graph;

import org.jspecify.annotations.NullMarked;
