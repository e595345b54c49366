package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the tensors that a model lists several times, as it does tied weights. */
final class Ties {
    private Ties() {}

    /** Returns for each array or buffer the last place in the list that has the same elements. */
    static int[] lastPlaces(Object[] model, List<? extends Buffer<?>> views) {
        IdentityHashMap<Object, Integer> last = new IdentityHashMap<>(model.length);
        int[] places = new int[model.length];
        Arrays.setAll(places, place -> place);
        for (int place = model.length - 1; place >= 0; place--) {
            if (views.get(place).length() > 0) {
                Integer later = last.putIfAbsent(model[place], place);
                if (later != null) {
                    places[place] = places[later];
                } else if (model[place] instanceof Buffer) {
                    places[place] = lastInSameMemory(views, place);
                }
            }
        }
        return places;
    }

    private static int lastInSameMemory(List<? extends Buffer<?>> views, int place) {
        Buffer<?> tensor = views.get(place);
        for (int later = views.size() - 1; later > place; later--) {
            if (TensorAccess.overlap(tensor, views.get(later))) {
                checkArgument(
                        areEqual(tensor, views.get(later)),
                        "Tensors %s and %s overlap, but are not the same elements",
                        place,
                        later);
                return later;
            }
        }
        return place;
    }

    /** Compares the ends, and the powers of two, one of which comes soon after any first gap. */
    private static boolean areEqual(Buffer<?> first, Buffer<?> second) {
        int length = first.length();
        return length == second.length()
                && IntStream.concat(
                                IntStream.of(0, length - 1),
                                IntStream.iterate(1, at -> at > 0 && at < length, at -> 2 * at))
                        .allMatch(
                                at ->
                                        TensorAccess.overlap(
                                                first.slice(at, 1), second.slice(at, 1)));
    }
}
