/* The coupling data of a symmetry, as tnio/format.h describes it. */
#pragma once

#include "core/model/symmetry.h"

/* The data of one kind of the symmetry. */
typedef struct coupled_kind {
    const tnio_symmetry *kind;
    const tnio_coupling *data; /* NULL for an Abelian bosonic kind */
    int64_t at;                /* where its integers start in a label */
    int64_t weight_at, weight_width;
} coupled_kind;

struct tnio_coupler {
    references references;
    tnio_symmetry *symmetry, *subgroup;
    coupled_kind *kinds;
    bool is_complex;
    pthread_mutex_t lock; /* guards the results, and is never held while a plugin runs */
    void *results;        /* a tree of tsearch */
};

/* Finds the data for each kind of `self->symmetry`, and builds the subgroup. */
tnio_status coupler_bind(tnio_coupler *self, tnio_error **err);
