/**
 * The control link: a star from every rank's {@link io.flinkcollectives.internal.control.HubClient}
 * to one {@link io.flinkcollectives.spi.Hub}. It forms the group, picks the first cause of a
 * failure, and looks into stalls. No payload travels here.
 */
@NullMarked
package io.flinkcollectives.internal.control;

import org.jspecify.annotations.NullMarked;
