/* What is saved in a benchmark: a document whose every block is an allocation of its own, as in a
 * program that has just computed it. */
#pragma once

#include <tnio/tnio.h>

typedef struct workload {
    const char *name;        /* borrowed */
    tnio_document *document; /* owned */
    tnio_tensor **tensors;   /* the array is owned */
    int64_t num_tensors, num_blocks, size;
} workload;

/* Ends with NULL. */
extern const char *const workload_names[];

/* A built-in workload, with about `scale` times its usual bytes. The numbers are seeded. */
tnio_status workload_build(workload *self, tnio_context *ctx, const char *name, double scale,
                           tnio_error **err);
/* Retains `document`, and moves its numbers into separate allocations. */
tnio_status workload_adopt(workload *self, const char *name, tnio_document *document,
                           tnio_error **err);
void workload_clear(workload *self);
#define SCOPED_WORKLOAD(name) __attribute__((cleanup(workload_clear))) workload name = {0}

/* The middle site or node of the first chain or network (borrowed), or NULL. */
tnio_tensor *middle_site(const tnio_document *document);
