/**
 * The Conductor's decisions, as a plain state machine with no Flink runtime, threads or clock, so
 * that tests can try every order of events. Start at {@link
 * io.flinkcollectives.streaming.internal.conductor.statemachine.ConductorStateMachine}.
 */
@NullMarked
package io.flinkcollectives.streaming.internal.conductor.statemachine;

import org.jspecify.annotations.NullMarked;
