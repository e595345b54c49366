/**
 * MPI's collectives on primitive arrays and Flink values. Start at {@link
 * io.flinkcollectives.Communicator}; {@link io.flinkcollectives.LocalGroup} runs one without a
 * cluster. This module uses Flink's core types only, never the streaming API.
 */
@NullMarked
package io.flinkcollectives;

import org.jspecify.annotations.NullMarked;
