/**
 * The third layer between JVMs: byte links to peers, and the one executor that runs every schedule
 * over them on the calling thread.
 */
@NullMarked
package io.flinkcollectives.internal.link;

import org.jspecify.annotations.NullMarked;
