/** PageRank by power iteration. Edges stay where they were read, and the scores are sharded. */
@NullMarked
package io.flinkcollectives.examples.pagerank;

import org.jspecify.annotations.NullMarked;
