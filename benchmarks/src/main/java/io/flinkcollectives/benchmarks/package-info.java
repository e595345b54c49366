/**
 * Runs the suites and reports them. Each suite's timings come from child processes, so that no
 * suite's warm-up or garbage reaches another's.
 */
@NullMarked
package io.flinkcollectives.benchmarks;

import org.jspecify.annotations.NullMarked;
