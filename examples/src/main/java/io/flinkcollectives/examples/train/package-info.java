/** Logistic regression by L-BFGS, as a loop whose vectors are sharded among the ranks. */
@NullMarked
package io.flinkcollectives.examples.train;

import org.jspecify.annotations.NullMarked;
