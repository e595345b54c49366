/** Times communicator calls on the rate-limited network of {@code benchmarks/peers/hosts}. */
@NullMarked
package io.flinkcollectives.benchmarks.hosts;

import org.jspecify.annotations.NullMarked;
