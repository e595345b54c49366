package io.flinkcollectives.examples.train;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.examples.support.ExampleException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.apache.flink.api.common.typeinfo.Types;

/**
 * Which labels are positive: the greater of two, or of more those above 0.
 *
 * @param labels the two labels in order, or none if there are more
 */
@SuppressWarnings("ArrayRecordComponent")
public record Classes(double[] labels) implements Serializable {
    /** Looks at all ranks' labels, and returns the same on every rank. */
    static Classes of(Iterable<Rows> training, Communicator group) {
        NavigableSet<Double> seen = new TreeSet<>();
        double least = Double.NaN;
        double greatest = Double.NaN;
        for (Rows rows : training) {
            for (double label : rows.labels()) {
                if (label != least && label != greatest) {
                    keep(seen, label);
                    least = seen.first();
                    greatest = seen.last();
                }
            }
        }
        for (List<Double> theirs :
                group.values(Types.LIST(Types.DOUBLE)).allGather(new ArrayList<>(seen))) {
            requireNonNull(theirs).forEach(label -> keep(seen, label));
        }
        Example.check(!seen.isEmpty(), "the input has no rows");
        Example.check(
                seen.size() > 1, "training needs two classes, but every label is " + seen.first());
        Example.check(
                seen.size() == 2 || (seen.first() <= 0 && seen.last() > 0),
                "training needs two labels, or labels on both sides of 0, but they include "
                        + seen);
        return new Classes(
                seen.size() == 2 ? new double[] {seen.first(), seen.last()} : new double[0]);
    }

    /** The extremes and one label between them tell all that matters. */
    private static void keep(NavigableSet<Double> seen, double label) {
        if (seen.add(label) && seen.size() > 3) {
            seen.remove(seen.higher(seen.first()));
        }
    }

    boolean isPositive(double label) {
        return label > (labels.length == 0 ? 0 : labels[0]);
    }

    /** Refuses test rows whose labels would be put into a class by chance. */
    void checkKnown(Rows test) {
        for (double label : test.labels()) {
            if (labels.length > 0 && label != labels[0] && label != labels[1]) {
                throw new ExampleException(
                        "the test rows have the label "
                                + label
                                + ", but the model knows only "
                                + Arrays.toString(labels));
            }
        }
    }
}
