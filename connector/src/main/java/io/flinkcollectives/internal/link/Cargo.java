package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.schedule.NodeCall;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Transfer;

/**
 * The data of a call on all of a node's ranks, as one of them works on it: buffers or values. Every
 * schedule runs on either.
 */
public abstract class Cargo implements NodeCall {
    private final CallId id;

    Cargo(CallId id) {
        this.id = id;
    }

    @Override
    public final CallId id() {
        return id;
    }

    /** Makes room for a schedule's scratch. */
    abstract void begin(Schedule schedule);

    /**
     * Does a little of what would follow the schedule, as no link can move. Tells whether there was
     * any.
     */
    protected boolean workAhead() {
        return false;
    }

    abstract ActiveTransfer local(Transfer plan);

    abstract ActiveSend send(Transfer plan, Route route);

    abstract ActiveReceive receive(Transfer plan, Route route);
}
