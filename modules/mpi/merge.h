/* The one document that the ranks' documents stand for. */
#pragma once

#include "modules/mpi/team.h"

typedef struct merged {
    tnio_document *document; /* without numbers */
    /* For each of its tensors: this rank's own (borrowed) if it is the owner, else NULL. */
    buffer tensors;
} merged;

void merged_clear(merged *self);
#define SCOPED_MERGED(name) __attribute__((cleanup(merged_clear))) merged name = {0}

/* Collective. Fails if structures disagree, or if a tensor has two owners or none. */
tnio_status merge(const team *crew, const tnio_document *document, int64_t num_owned,
                  tnio_tensor *const *owned, merged *out, tnio_error **err);
