/* Documents that are large enough for the library's own threads. The caller frees them. */
#pragma once

#include "tests/support/harness.h"

/* A vector of f64 in `num_blocks` blocks of about `block_size` bytes, each in memory of its own. */
tnio_tensor *bulky_vector(int64_t num_blocks, int64_t block_size);
/* `count` such vectors, at /t0, /t1 and so on. */
tnio_document *bulky_document(int64_t count, int64_t num_blocks, int64_t block_size);
/* The threads of this process. */
int64_t count_threads(void);
