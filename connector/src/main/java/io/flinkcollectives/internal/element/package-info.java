/**
 * The eight primitive types and the ops on them. Only the loops here are written for each type;
 * everything above sees an erased array or a {@link io.flinkcollectives.internal.element.View}, and
 * its {@link io.flinkcollectives.internal.element.Primitive}.
 */
@NullMarked
package io.flinkcollectives.internal.element;

import org.jspecify.annotations.NullMarked;
