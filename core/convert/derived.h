/* Tensors whose numbers are computed from one or two others, whole and on demand. */
#pragma once

#include "core/model/tensor.h"
#include "support/scaled.h"

typedef struct derivation {
    /* Fills `data`, which is zeroed. The sources are in memory; `second` may be NULL. */
    tnio_status (*compute)(const void *settings, const tnio_tensor *first,
                           const tnio_tensor *second, const tnio_tensor *result, char *data,
                           tnio_error **err);
    const tnio_tensor *first, *second;
    void *settings; /* may be NULL; taken over even on failure */
    void (*release)(void *settings);
} derivation;

/* The result has the first source's attributes. It is refused if it is larger than that source and
 * than the limit max_expanded_bytes. */
tnio_status derive_tensor(pattern *structure, const tnio_scalar_type *scalar, int32_t order,
                          derivation how, tnio_tensor **out, tnio_error **err);

/* It gives the source itself where nothing changes. Reading fails if all numbers become zero. */
tnio_status cast_tensor(const tnio_tensor *source, const tnio_scalar_type *to, tnio_tensor **out,
                        tnio_error **err);

typedef struct scaling {
    int64_t axis;
    const scaled *factors;         /* one for each index of the axis, or one if that is negative */
    const tnio_scalar_type *least; /* which the result's type holds; may be NULL */
    int64_t bonds[2];              /* axes on which no index may vanish, or -1 */
} scaling;

/* Reading the results of these three fails if numbers leave the range of their type. */
tnio_status scale_tensor(const tnio_tensor *source, scaling how, tnio_tensor **out,
                         tnio_error **err);
/* Contracts the matrix's second leg with `axis`, which becomes its first. Bosonic Abelian only. */
tnio_status multiply_axis(const tnio_tensor *source, int64_t axis, const tnio_tensor *matrix,
                          tnio_tensor **out, tnio_error **err);
/* `negated` has an entry for each block. It gives the source itself if none is set. */
tnio_status negate_blocks(const tnio_tensor *source, const bool *negated, tnio_tensor **out,
                          tnio_error **err);
/* a + conj(b), for two tensors with one table of blocks and one memory order. */
tnio_status add_conjugate(const tnio_tensor *a, const tnio_tensor *b, tnio_tensor **out,
                          tnio_error **err);
