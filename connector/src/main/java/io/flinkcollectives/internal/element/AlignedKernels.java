package io.flinkcollectives.internal.element;

import static java.lang.invoke.MethodType.methodType;

import io.flinkcollectives.Op;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.apache.flink.util.ExceptionUtils;

/**
 * Calls a user's kernel on ranges with equal indexes. Java 17 vectorises its loop only if it sees
 * that the three offsets are one value, so it must inline the kernel into a caller that passes one.
 * A hot method handle is compiled on its own, which gives each kernel class such a caller.
 */
final class AlignedKernels extends ClassValue<MethodHandle> {
    private static final AlignedKernels CALLERS = new AlignedKernels();

    /** For each parameter of {@code combine}, which one of {@link #ALIGNED} it takes. */
    private static final int[] ARGUMENTS = {0, 1, 4, 2, 4, 3, 4, 5};

    /** The kernel, the three arrays, the offset and the length. */
    private static final MethodType ALIGNED =
            methodType(
                    void.class,
                    Op.Kernel.class,
                    Object.class,
                    Object.class,
                    Object.class,
                    int.class,
                    int.class);

    static <A> void combine(Op.Kernel<A> kernel, A left, A right, A out, int at, int length) {
        try {
            CALLERS.get(kernel.getClass()).invokeExact(kernel, left, right, out, at, length);
        } catch (Throwable failure) {
            ExceptionUtils.rethrow(failure);
        }
    }

    @Override
    protected MethodHandle computeValue(Class<?> kernelClass) {
        try {
            MethodHandle combine =
                    MethodHandles.lookup().unreflect(Op.Kernel.class.getMethods()[0]);
            // The cast tells the compiler which kernel this is.
            MethodHandle exact = combine.asType(combine.type().changeParameterType(0, kernelClass));
            MethodType aligned = ALIGNED.changeParameterType(0, kernelClass);
            return MethodHandles.permuteArguments(exact, aligned, ARGUMENTS).asType(ALIGNED);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }
}
