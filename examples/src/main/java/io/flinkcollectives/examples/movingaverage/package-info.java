/** An exponential moving average, as a scan with an op that does not commute. */
@NullMarked
package io.flinkcollectives.examples.movingaverage;

import org.jspecify.annotations.NullMarked;
