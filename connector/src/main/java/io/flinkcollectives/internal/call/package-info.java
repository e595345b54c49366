/**
 * The first layer: it checks arguments and turns them into a {@link
 * io.flinkcollectives.internal.call.Call}. It knows nothing of algorithms, links or threads.
 */
@NullMarked
package io.flinkcollectives.internal.call;

import org.jspecify.annotations.NullMarked;
