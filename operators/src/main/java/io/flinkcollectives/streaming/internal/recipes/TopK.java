package io.flinkcollectives.streaming.internal.recipes;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;

/**
 * Keeps the k greatest records. Once a list has k, its first k are sorted, and later candidates
 * wait behind them until there are k more. So most records cost one comparison.
 */
public final class TopK<T>
        implements AggregateFunction<T, List<T>, List<T>>,
                ResultTypeQueryable<List<T>>,
                RecordFold.Configured {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<T> type;
    private final int k;
    private final Comparator<? super T> order;

    public TopK(TypeInformation<T> type, int k, Comparator<? super T> order) {
        checkArgument(k > 0, "k must be positive, but is %s", k);
        this.type = type;
        this.k = k;
        this.order = order;
    }

    @Override
    public String settings() {
        return "topK(" + k + ")";
    }

    @Override
    public List<T> createAccumulator() {
        return new ArrayList<>();
    }

    @Override
    public List<T> add(T record, List<T> best) {
        if (best.size() >= k && order.compare(record, best.get(k - 1)) <= 0) {
            return best;
        }
        best.add(record);
        return best.size() == k || best.size() >= 2L * k ? trim(best) : best;
    }

    @Override
    public List<T> merge(List<T> left, List<T> right) {
        left.addAll(right);
        return trim(left);
    }

    @Override
    public List<T> getResult(List<T> best) {
        return trim(new ArrayList<>(best));
    }

    private List<T> trim(List<T> best) {
        best.sort(order.reversed());
        best.subList(Math.min(k, best.size()), best.size()).clear();
        return best;
    }

    @Override
    public TypeInformation<List<T>> getProducedType() {
        return Types.LIST(type);
    }
}
