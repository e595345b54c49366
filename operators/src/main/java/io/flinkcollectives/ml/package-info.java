/**
 * Parameter aggregation for data-parallel training: {@link io.flinkcollectives.ml.TensorAggregator}
 * for gradients, {@link io.flinkcollectives.ml.ModelAverager} for local SGD, and {@link
 * io.flinkcollectives.ml.SparseAggregator} for (index, value) pairs and embedding rows.
 */
@NullMarked
package io.flinkcollectives.ml;

import org.jspecify.annotations.NullMarked;
