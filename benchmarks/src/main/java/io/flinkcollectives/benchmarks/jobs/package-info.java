/** Times Flink jobs with our operators against the jobs that a Flink user would write by hand. */
@NullMarked
package io.flinkcollectives.benchmarks.jobs;

import org.jspecify.annotations.NullMarked;
