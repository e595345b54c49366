/**
 * The operators of {@code byKey}. Each rank folds its records for each key, and only those folds
 * move: to the key's owner, which merges them in rank order. They travel and wait in blocks.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.keyed;

import org.jspecify.annotations.NullMarked;
