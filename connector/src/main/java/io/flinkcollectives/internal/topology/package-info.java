/** The geometry behind {@link io.flinkcollectives.Topology}: plain data, with no communication. */
@NullMarked
package io.flinkcollectives.internal.topology;

import org.jspecify.annotations.NullMarked;
