/* The algorithms on whole chains. */
#pragma once

#include "modules/mps/layers.h"
#include "modules/mps/site.h"

static inline scaled scaled_product(scaled a, scaled b) {
    return (scaled){a.value * b.value, a.exponent + b.exponent};
}
/* The root of a squared norm. */
scaled scaled_root(scaled self);
double scaled_log10(scaled self);
/* Whether it is zero, or its magnitude is a normal double. */
bool scaled_fits(scaled self);
/* Puts the magnitude as `key`, or null if it fits no double, and its logarithm as log10_`key`, or
 * null if it is zero. */
tnio_status put_magnitude(tnio_value *map, const char *key, scaled self, tnio_error **err);

/* Whether the weights of any bond are a matrix. */
bool has_matrices(const tnio_chain *chain);
/* Whether its symmetry is Abelian and bosonic, so that its blocks are parts of full arrays. */
bool has_plain_charges(const tnio_chain *chain);
/* Refuses any other symmetry, for a chain with matrices on its bonds. */
tnio_status require_plain_charges(const tnio_chain *chain, tnio_error **err);
/* Refuses the sites that could only be contracted with F and R symbols, or with fermionic signs. */
tnio_status require_plain_product(const tnio_chain *chain, tnio_error **err);
/* The outer bond of a finite chain on the side `role`, or NULL. */
const tnio_leg *edge_of(const tnio_chain *chain, int32_t role);
/* How far, relatively, a plugin's quantum dimension may be from the whole number that it means. */
#define WHOLE_TOLERANCE 1e-9
/* Whether a site, weight or the prefactor is complex. */
bool is_complex_chain(const tnio_chain *chain);
/* The bytes of its sites, by which progress is counted. */
int64_t chain_size(const tnio_chain *chain);
/* The largest error that rounding to the chain's least precise type explains. */
double chain_tolerance(const tnio_chain *chain);
/* The same, or what truncation does to stored Schmidt values, if that is more. */
double weights_tolerance(const tnio_chain *chain);

/* Refuses all but a finite MPS that is the plain product of its sites, and whose bonds agree. */
tnio_status require_state(const tnio_chain *chain, tnio_error **err);
/* The same, and gives the state with its weights inside its sites. Its prefactor may differ. */
tnio_status plain_state(const tnio_chain *chain, tnio_chain **out, tnio_error **err);
/* Reads a site of a plain state, and rescales it into `*exponent`. `axes` have open edges; NULL
 * stands for the stored order. The right edge counts with all its members. */
tnio_status read_scaled_site(const algebra *with, const tnio_chain *state, int64_t index,
                             const site_axes *axes, slices *out, int64_t *exponent,
                             tnio_error **err);

/* The overlap of the first sites of two plain states. Its slices run from a group of the bra's bond
 * (`left`) to one of the ket's (`state`). */
typedef struct environment {
    slices parts;
    int64_t exponent;
} environment;

void environment_clear(environment *self);
#define SCOPED_ENVIRONMENT(name) __attribute__((cleanup(environment_clear))) environment name = {0}
/* Takes in one more site. Before the first site, `parts` must be the number 1. */
tnio_status environment_extend(const algebra *with, environment *self, const slices *bra,
                               const slices *ket, tnio_error **err);

/* The squared norm of the first sites of a plain state, and an estimate of its rounding error in
 * units of the precision. That noise is each bond's diagonal, as the later sites magnify it. It is
 * large if the state is a small difference of large terms, or a bond mixes unequal branches. */
typedef struct square {
    environment value, noise;
    bool ignores_noise; /* which halves the work */
} square;

void square_clear(square *self);
#define SCOPED_SQUARE(name) __attribute__((cleanup(square_clear))) square name = {0}
tnio_status square_extend(const algebra *with, square *self, const slices *site, tnio_error **err);
/* Refuses a `norm` of the sites that is lost in the noise. It was found in numbers that hold the
 * state to the power `degree`: 2 in an environment, 1 in a QR decomposition. */
tnio_status check_noise(const algebra *with, const square *self, scaled norm, int degree,
                        tnio_error **err);
/* After the last site. */
tnio_status square_root(const algebra *with, const square *self, scaled *out, tnio_error **err);
tnio_status norm_of_state(tnio_job *job, const tnio_chain *chain, scaled *out, tnio_error **err);

/* The largest magnitude in a stored site's Gram matrix less the identity. */
tnio_status isometry_error(tnio_job *job, const tnio_chain *chain, int64_t index, int32_t side,
                           double *out, tnio_error **err);
/* The same with each index of the Gram matrix times its weight. The chain has weight vectors, and
 * the site holds them as such an isometry does. */
tnio_status weighted_isometry_error(tnio_job *job, const tnio_chain *chain, int64_t index,
                                    int32_t side, double *out, tnio_error **err);
/* Whether every inner bond has a vector of weights. */
bool has_weight_vectors(const tnio_chain *chain);
/* How far such weights are from Schmidt values: the largest magnitude by which a bond's density
 * matrix, as a site and its weights give it, differs from their squares. */
typedef struct weights_report {
    double error;
    int64_t worst_site;
    double least; /* of all weights */
} weights_report;
tnio_status check_weights(tnio_job *job, const tnio_chain *chain, weights_report *out,
                          tnio_error **err);

/* Smaller Schmidt values are rounding noise, and their indices are dropped. A multiplet's value
 * counts times the root of its dimension. */
#define SMALLEST_SCHMIDT_VALUE 1e-14
/* For these two, `values` has a real column for each group of a bond that keeps any. The new leg
 * counts the charges that `old` did, so its site keeps its flux. */
tnio_status schmidt_leg(const tnio_leg *old, int32_t direction, const slices *values,
                        tnio_leg **out, tnio_error **err);
tnio_status set_schmidt_values(tnio_chain *chain, int64_t index, const slices *values,
                               tnio_error **err);
/* As tnio_mps_canonicalize. This and the next report twice chain_size as progress. */
tnio_status schmidt_form(tnio_job *job, const tnio_chain *chain, tnio_chain **out,
                         tnio_error **err);

/* The Schmidt value of each member of one multiplet. */
typedef struct bond_multiplet {
    int64_t bond;
    int64_t sector; /* of the left leg of the site after the bond */
    double members, value;
} bond_multiplet;
/* Appends those of all inner bonds, bond by bond. */
tnio_status list_multiplets(tnio_job *job, const tnio_chain *chain, buffer *out, tnio_error **err);

/* As tnio_mps_overlap, and as tnio_mps_check for one object. */
tnio_status report_overlap(tnio_job *job, const tnio_chain *a, const tnio_chain *b, tnio_value *out,
                           tnio_error **err);
tnio_status report_checks(tnio_job *job, const tnio_document *document, int64_t index,
                          tnio_value *out, tnio_error **err);
