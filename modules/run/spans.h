/* Searching numbers for infinities and NaN. The module mpi uses this too. */
#pragma once

#include "support/support.h"

typedef struct span {
    const void *data;
    int64_t size;
    const tnio_scalar_type *type;
    int64_t owner; /* for the caller */
} span;

typedef struct census {
    int64_t num_spoiled;
    bool has_nan;
} census;

/* Appends a tensor's floats to `spans`. False if they cannot be viewed where they lie. */
bool add_spans(buffer *spans, const tnio_tensor *tensor, int64_t owner);
/* Any thread may call it. */
bool is_spoiled(const span *self);
/* Adds to `out`, and reads the numbers first if need be. */
tnio_status search_tensor(const tnio_tensor *tensor, census *out, tnio_error **err);
