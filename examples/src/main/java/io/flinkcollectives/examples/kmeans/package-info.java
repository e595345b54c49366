/** Clustering, as a loop over cached points. */
@NullMarked
package io.flinkcollectives.examples.kmeans;

import org.jspecify.annotations.NullMarked;
