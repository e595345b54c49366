/** Runnable jobs, one in each subpackage. They use only the public API. */
@NullMarked
package io.flinkcollectives.examples;

import org.jspecify.annotations.NullMarked;
