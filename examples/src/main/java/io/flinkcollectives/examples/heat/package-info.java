/** Heat diffusion, with a halo exchange on a Cartesian grid. */
@NullMarked
package io.flinkcollectives.examples.heat;

import org.jspecify.annotations.NullMarked;
