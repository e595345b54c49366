package io.flinkcollectives.examples.neural;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.examples.support.Example;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.openblas.global.openblas;
import org.bytedeco.pytorch.LongOptional;
import org.bytedeco.pytorch.NoGradGuard;
import org.bytedeco.pytorch.Scalar;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.global.torch;

/** A perceptron in PyTorch, with ReLU between its layers, and SGD with momentum. */
final class Network {
    private static final double MOMENTUM = 0.9;

    private final int layers;

    /** Each layer's weights and bias, the last layer's first, as the backward pass reaches them. */
    private final List<Tensor> parameters = new ArrayList<>();

    private final List<Tensor> velocities = new ArrayList<>();

    /** Views of the parameters and the velocities. */
    private final List<FloatBuffer> state = new ArrayList<>();

    private final List<Buffer<float[]>> gradients = new ArrayList<>();

    /** Makes the same network on every rank, given the widths from the input to the output. */
    Network(int... widths) {
        // The ranks are the threads.
        torch.set_num_threads(1);
        openblas.blas_set_num_threads(1);
        this.layers = widths.length - 1;
        SplittableRandom random = new SplittableRandom(3);
        for (int layer = layers - 1; layer >= 0; layer--) {
            FloatBuffer weights = addParameter(widths[layer + 1], widths[layer]);
            while (weights.hasRemaining()) {
                weights.put((float) (random.nextGaussian() / Math.sqrt(widths[layer])));
            }
            addParameter(widths[layer + 1]);
        }
    }

    private FloatBuffer addParameter(long... shape) {
        Tensor parameter = torch.zeros(shape).requires_grad_();
        // Autograd adds to a gradient that exists in place, so one view of it serves every step.
        Tensor gradient = parameter.mutable_grad().put(torch.zeros(shape));
        Tensor velocity = torch.zeros(shape);
        parameters.add(parameter);
        velocities.add(velocity);
        gradients.add(Buffer.of(gradient.<FloatBuffer>createBuffer()));
        state.add(parameter.createBuffer());
        state.add(velocity.createBuffer());
        return parameter.createBuffer();
    }

    /** Views PyTorch's own memory, in the order in which {@link #backward} fills it. */
    List<Buffer<float[]>> gradients() {
        return gradients;
    }

    /** Computes the gradients of a batch's mean loss, and tells the index of each as it is done. */
    void backward(Batch batch, IntConsumer ready) {
        try (PointerScope temporaries = new PointerScope()) {
            // Each layer is a graph of its own, so that autograd returns here after each.
            Tensor[] inputs = new Tensor[layers];
            Tensor[] outputs = new Tensor[layers];
            for (int layer = 0; layer < layers; layer++) {
                inputs[layer] =
                        layer == 0
                                ? batch.features()
                                : outputs[layer - 1].detach().requires_grad_();
                outputs[layer] = apply(layer, inputs[layer]);
            }
            for (int layer = layers - 1; layer >= 0; layer--) {
                Tensor loss =
                        layer == layers - 1
                                ? torch.cross_entropy_loss(outputs[layer], batch.labels())
                                : outputs[layer].mul(inputs[layer + 1].grad()).sum();
                loss.backward();
                ready.accept(weightsOf(layer));
                ready.accept(weightsOf(layer) + 1);
            }
        }
    }

    private int weightsOf(int layer) {
        return 2 * (layers - 1 - layer);
    }

    private Tensor apply(int layer, Tensor input) {
        Tensor output =
                torch.linear(
                        input,
                        parameters.get(weightsOf(layer)),
                        parameters.get(weightsOf(layer) + 1));
        return layer == layers - 1 ? output : torch.relu(output);
    }

    /** Takes a step against the gradients, and clears them. */
    void descend(double rate) {
        try (PointerScope temporaries = new PointerScope();
                NoGradGuard untracked = new NoGradGuard()) {
            for (int i = 0; i < parameters.size(); i++) {
                Tensor parameter = parameters.get(i);
                Tensor velocity =
                        velocities.get(i).mul_(new Scalar(MOMENTUM)).add_(parameter.grad());
                parameter.sub_(velocity, new Scalar(rate));
                parameter.grad().zero_();
            }
        }
    }

    /** Adds a batch's size, its whole loss and its right answers to these three totals. */
    void score(Batch batch, double[] totals) {
        if (batch.size() == 0) {
            return;
        }
        try (PointerScope temporaries = new PointerScope();
                NoGradGuard untracked = new NoGradGuard()) {
            Tensor output = batch.features();
            for (int layer = 0; layer < layers; layer++) {
                output = apply(layer, output);
            }
            totals[0] += batch.size();
            totals[1] +=
                    batch.size() * torch.cross_entropy_loss(output, batch.labels()).item_double();
            totals[2] +=
                    output.argmax(new LongOptional(1), false).eq(batch.labels()).sum().item_long();
        }
    }

    int stateLength() {
        return state.stream().mapToInt(FloatBuffer::capacity).sum();
    }

    float[] save(float[] to) {
        FloatBuffer target = FloatBuffer.wrap(to);
        state.forEach(view -> target.put(view.clear()));
        return to;
    }

    void load(float[] from) {
        Example.check(
                from.length == stateLength(), "the checkpoint is of a network with other widths");
        int at = 0;
        for (FloatBuffer view : state) {
            view.put(0, from, at, view.capacity());
            at += view.capacity();
        }
    }
}
