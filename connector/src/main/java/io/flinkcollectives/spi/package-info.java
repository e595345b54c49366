/**
 * All that the operators use of the connector beyond its public API: hosting a group ({@link
 * io.flinkcollectives.spi.Hub}), joining one ({@link io.flinkcollectives.spi.Member}), the batch
 * calls ({@link io.flinkcollectives.spi.GroupValues}) and message channels ({@link
 * io.flinkcollectives.spi.Node}). It is not for users, and may change in any release.
 */
@NullMarked
package io.flinkcollectives.spi;

import org.jspecify.annotations.NullMarked;
