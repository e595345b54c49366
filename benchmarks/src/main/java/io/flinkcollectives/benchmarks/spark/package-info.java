/** Whole processes of the examples beside Spark's, which the folder {@code spark} builds apart. */
@NullMarked
package io.flinkcollectives.benchmarks.spark;

import org.jspecify.annotations.NullMarked;
