/** Reads text files of numbers in parallel. It knows lines and tokens, but no format. */
@NullMarked
package io.flinkcollectives.examples.input;

import org.jspecify.annotations.NullMarked;
