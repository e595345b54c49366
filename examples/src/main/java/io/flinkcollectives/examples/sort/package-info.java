/** A sample sort with a global index, from two recipes. */
@NullMarked
package io.flinkcollectives.examples.sort;

import org.jspecify.annotations.NullMarked;
