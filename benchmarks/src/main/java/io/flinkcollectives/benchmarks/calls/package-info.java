/** Times communicator calls, by the method of {@code benchmarks/peers/mpi_bench.c}. */
@NullMarked
package io.flinkcollectives.benchmarks.calls;

import org.jspecify.annotations.NullMarked;
