/**
 * What a Rank runs in its rounds: a user's function, a loop, or a ready-made operator. Each
 * ready-made one is written once, as prepare, one exchange, finish, for both routes.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.program;

import org.jspecify.annotations.NullMarked;
