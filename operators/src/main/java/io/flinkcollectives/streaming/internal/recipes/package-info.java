/** The functions behind the recipes. They use the public API, Flink, and the record store. */
@NullMarked
package io.flinkcollectives.streaming.internal.recipes;

import org.jspecify.annotations.NullMarked;
