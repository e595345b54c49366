/**
 * Authenticated connections between JVMs, and message channels that work within one too. It knows
 * nothing of collectives.
 */
@NullMarked
package io.flinkcollectives.internal.net;

import org.jspecify.annotations.NullMarked;
