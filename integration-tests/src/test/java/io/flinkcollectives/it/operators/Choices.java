package io.flinkcollectives.it.operators;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/** A seed's random choices, which describe its job when that fails. */
final class Choices {
    private final SplittableRandom random;
    private final List<Object> made = new ArrayList<>();

    Choices(int seed) {
        random = new SplittableRandom(seed);
        note("seed " + seed);
    }

    <T> T note(T choice) {
        made.add(choice);
        return choice;
    }

    /** Returns a number from {@code least} up to and with {@code most}. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    boolean whether(String what) {
        boolean chosen = random.nextBoolean();
        if (chosen) {
            note(what);
        }
        return chosen;
    }

    @SafeVarargs
    final <T> T among(T... choices) {
        return note(choices[random.nextInt(choices.length)]);
    }

    <T> T those(T[] choices, Predicate<T> allowed) {
        List<T> left = Arrays.stream(choices).filter(allowed).toList();
        return note(left.get(random.nextInt(left.size())));
    }

    @Override
    public String toString() {
        return made.toString();
    }
}
