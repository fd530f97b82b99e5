#include "tests/support/bulky.h"

#include <stdio.h>

#include "tests/support/samples.h"

tnio_tensor *bulky_vector(int64_t num_blocks, int64_t block_size) {
    static uint64_t seed;
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    SCOPED_ARRAY(int64_t, dims);
    tnio_tensor *tensor = NULL;
    trivial = sample_symmetry("trivial");
    dims = allocate_array(num_blocks, sizeof *dims);
    assert_non_null(dims);
    for (int64_t i = 0; i < num_blocks; i++) {
        dims[i] = block_size / (int64_t)sizeof(double) + random_below(&seed, 7);
    }
    OK(tnio_leg_new(trivial, TNIO_OUT, num_blocks, NULL, dims, &leg, &error));
    OK(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &tensor, &error));
    for (int64_t i = 0; i < num_blocks; i++) {
        double *block = allocate_array(dims[i], sizeof *block);
        assert_non_null(block);
        /* Mostly zeros deflate quickly. */
        for (int64_t k = 0; k < dims[i]; k += 61) {
            block[k] = (double)random_below(&seed, 1 << 20);
        }
        OK(tnio_tensor_set_block(tensor, i, block, dims[i] * (int64_t)sizeof *block, &error));
        OK(tnio_tensor_set_owner(tensor, free, block, &error));
    }
    return tensor;
}

tnio_document *bulky_document(int64_t count, int64_t num_blocks, int64_t block_size) {
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    for (int i = 0; i < count; i++) {
        SCOPED(tensor, tensor);
        char path[16];
        (void)snprintf(path, sizeof path, "/t%d", i);
        tensor = bulky_vector(num_blocks, block_size);
        OK(tnio_document_add_tensor(document, path, tensor, &error));
    }
    return document;
}

int64_t count_threads(void) {
    return count_entries("/proc/self/task");
}
