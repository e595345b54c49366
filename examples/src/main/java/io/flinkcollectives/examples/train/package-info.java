/** Logistic regression by L-BFGS, as a loop with an all-reduced gradient. */
@NullMarked
package io.flinkcollectives.examples.train;

import org.jspecify.annotations.NullMarked;
