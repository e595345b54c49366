package io.flinkcollectives.streaming.internal.shuffle;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;

/** What crosses the edge: destination, source, slot, and a block of serialized values. */
public final class Envelopes {
    public static final TypeInformation<Tuple4<Integer, Integer, Integer, byte[]>> TYPE =
            Types.TUPLE(Types.INT, Types.INT, Types.INT, Types.PRIMITIVE_ARRAY(Types.BYTE));

    /**
     * The slot of a sender's last envelope, which holds its group's size, its latest timestamp and,
     * since format 2, the round's number.
     */
    static final int SIGN_OFF = -1;

    /** Stands for {@link #SIGN_OFF} if the sender had ended before a restore, and has no more. */
    static final int ENDED_BEFORE = -2;

    private Envelopes() {}
}
