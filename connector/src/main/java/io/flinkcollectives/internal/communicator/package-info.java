/** The implementation of {@link io.flinkcollectives.Communicator}, and its splits. */
@NullMarked
package io.flinkcollectives.internal.communicator;

import org.jspecify.annotations.NullMarked;
