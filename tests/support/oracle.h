/* What an object means, worked out from the public getters alone. */
#pragma once

#include <complex.h>

#include "tests/support/samples.h"

enum { MAX_AXES = 8, MAX_DIM = 32, MAX_LABEL = 4 };

/* Row-major. */
typedef struct array {
    int64_t rank, size;
    int64_t shape[MAX_AXES];
    double complex *data;
} array;

void array_clear(array *self);
#define SCOPED_FULL(name) __attribute__((cleanup(array_clear))) array name

array expand_tensor(const tnio_tensor *tensor);
/* Axes: the physical leg of each site, then an MPO's inputs. An infinite chain is traced over its
 * unit cell. An edge that no channel selects from must have dimension 1. */
array contract_chain(const tnio_chain *chain);
/* The plain product, whose axes are the outputs. A unit cell is traced, as an infinite chain is. */
array contract_network(const tnio_network *network);
/* Index i of `axis` becomes the old index `old[i]`. */
void permute_axis(array *self, int64_t axis, const int64_t *old);
/* Whether they have the same numbers, within `tolerance` times the largest. */
bool same_numbers(const array *a, const array *b, double tolerance);
bool is_zero(const array *self);

/* NULL if the site has no such leg. */
tnio_leg *site_leg(const tnio_chain *chain, int64_t site, int32_t role);
/* What an index adds to the conservation rule. */
void index_charge(const tnio_leg *leg, int64_t index, int64_t *out);
