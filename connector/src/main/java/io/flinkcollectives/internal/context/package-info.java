/** Numbers a checked call, and runs it on a lane, through memory or over links. */
@NullMarked
package io.flinkcollectives.internal.context;

import org.jspecify.annotations.NullMarked;
