package io.flinkcollectives.examples.neural;

import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.util.List;
import org.bytedeco.pytorch.MemoryFormatOptional;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorOptions;
import org.bytedeco.pytorch.global.torch;

/** Some specimens as tensors, with a row for each. There may be none. */
record Batch(Tensor features, Tensor labels, int size) {
    static Batch of(List<Specimen> specimens) {
        int size = specimens.size();
        Batch batch =
                new Batch(
                        torch.empty(size, Specimen.FEATURES),
                        torch.empty(
                                new long[] {size},
                                new TensorOptions(torch.ScalarType.Long),
                                new MemoryFormatOptional()),
                        size);
        if (size > 0) {
            FloatBuffer features = batch.features.createBuffer();
            LongBuffer labels = batch.labels.createBuffer();
            for (Specimen specimen : specimens) {
                features.put(specimen.features());
                labels.put(specimen.label());
            }
        }
        return batch;
    }
}
