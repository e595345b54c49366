/**
 * Puts the three layers together behind {@link io.flinkcollectives.Communicator}. A rank's life in
 * its group starts at {@link io.flinkcollectives.spi.Member}.
 */
@NullMarked
package io.flinkcollectives.internal.communicator;

import org.jspecify.annotations.NullMarked;
