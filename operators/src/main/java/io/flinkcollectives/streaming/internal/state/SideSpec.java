package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.SideInput;
import java.io.Serializable;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/**
 * How an operator reads a side input.
 *
 * @param isSet whether every round sees all of it, and else only what is new
 */
public record SideSpec<B>(
        SideInput<B> input, TypeInformation<B> type, boolean isSet, SideIdentity identity)
        implements Serializable {
    public static <B> SideSpec<B> of(SideInput<B> input, boolean isSet) {
        return new SideSpec<>(input, input.stream().getType(), isSet, new SideIdentity(input));
    }
}
