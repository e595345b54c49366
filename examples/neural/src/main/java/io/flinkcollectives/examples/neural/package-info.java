/** A small network on PyTorch's own tensors. It is a module of its own, for its natives. */
@NullMarked
package io.flinkcollectives.examples.neural;

import org.jspecify.annotations.NullMarked;
