/**
 * The Conductor as a Flink operator: it feeds events to its state machine, and sends what that
 * decides.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.conductor;

import org.jspecify.annotations.NullMarked;
