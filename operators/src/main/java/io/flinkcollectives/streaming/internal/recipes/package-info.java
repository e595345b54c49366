/**
 * The functions behind {@link io.flinkcollectives.streaming.Recipes}. They use only what a user
 * could: this project's public API, and Flink.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.recipes;

import org.jspecify.annotations.NullMarked;
