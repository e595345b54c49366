/**
 * Tests for your own functions, without a cluster. Start at {@link
 * io.flinkcollectives.streaming.testing.CollectiveHarness}. It runs the operators' own programs.
 */
@NullMarked
package io.flinkcollectives.streaming.testing;

import org.jspecify.annotations.NullMarked;
