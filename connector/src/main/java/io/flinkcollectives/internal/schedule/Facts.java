package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.spi.Kind;

/**
 * What an algorithm is chosen on. All ranks of a call know these, and see the same.
 *
 * @param bytes of one rank's buffer, or of one block in allToAll; -1 where ranks may differ
 * @param mayReorder whether operands may be swapped
 * @param mayRegroup whether a fold may be bracketed in any way
 */
public record Facts(
        Kind kind,
        int size,
        int nodes,
        boolean inter,
        long bytes,
        int width,
        boolean mayReorder,
        boolean mayRegroup) {

    public static Facts of(Call<?> call, boolean reproducible) {
        Groups groups = call.groups();
        Kind kind = call.kind();
        boolean known =
                !groups.isInter()
                        && switch (kind) {
                            case BROADCAST, REDUCE, ALL_REDUCE, SCAN, EXCLUSIVE_SCAN -> true;
                            case ALL_TO_ALL -> !call.send().varies() && !call.receive().varies();
                            default -> false;
                        };
        long bytes =
                known
                        ? (long) Math.max(call.send().count(0), call.receive().count(0))
                                * call.type().bytes()
                        : -1;
        Operation op = call.op();
        boolean mayRegroup = !kind.reduces() || !reproducible;
        return new Facts(
                kind,
                groups.total(),
                groups.nodeCount(),
                groups.isInter(),
                bytes,
                call.width(),
                mayRegroup && (op == null || op.isCommutative()),
                mayRegroup);
    }
}
