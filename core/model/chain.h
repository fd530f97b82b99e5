/* A matrix product state or operator. */
#pragma once

#include "core/model/tensor.h"

typedef struct channels {
    int64_t id_left, id_right; /* -1 if there is none */
} channels;

/* A site, and the bond on its left. */
typedef struct site {
    tnio_tensor *tensor;
    int32_t *roles;
    double left_exponent, right_exponent;
    tnio_tensor *weights;
    channels channels;
} site;

struct tnio_chain {
    references references;
    tnio_symmetry *symmetry;
    int32_t kind, boundary, form;
    int64_t form_a, form_b;
    double prefactor[2];
    int64_t prefactor_exponent; /* of two; 0 unless the prefactor fits no double */
    bool plus_hc;
    buffer sites;
    channels last_channels;
    tnio_value attributes;
};

static inline bool has_plain_charges(const tnio_symmetry *symmetry) {
    return symmetry->is_abelian && !symmetry->is_fermionic;
}

static inline int64_t chain_length(const tnio_chain *self) {
    return BUFFER_COUNT(&self->sites, site);
}

static inline site *chain_site(const tnio_chain *self, int64_t index) {
    return (site *)self->sites.data + index;
}

/* Of bond 0 to the chain's length. */
channels *chain_channels(const tnio_chain *self, int64_t bond);
/* The site on the left of a bond. For bond 0 that is the last, as in an infinite chain. */
static inline int64_t site_before(const tnio_chain *self, int64_t bond) {
    return (bond ? bond : chain_length(self)) - 1;
}

/* The outer bond on the side `role`, or NULL. */
static inline tnio_leg *chain_edge(const tnio_chain *self, int32_t role) {
    return tnio_chain_leg(self, role == TNIO_LEFT ? 0 : chain_length(self) - 1, role);
}

/* These four hold for a network's edges and prefactor too. */
/* Whether weights suit a bond, of which `left` is an end or NULL. */
tnio_status check_weights(const tnio_symmetry *symmetry, const tnio_leg *left,
                          const pattern *weights, tnio_error **err);
/* Whether only the charges decide if the two legs contract, or with `are_opposite` false, if they
 * stand for each other. */
bool are_turned_alike(const tnio_leg *a, const tnio_leg *b, bool are_opposite);
/* Index by index, with the power `exponent` of the weights between. Each may be NULL. */
bool bond_contracts(const tnio_leg *before, const tnio_leg *after, const tnio_tensor *weights,
                    double exponent);
/* In the one form that its value has. */
tnio_status store_prefactor(double real, double imaginary, int64_t exponent, double *pair,
                            int64_t *stored_exponent, tnio_error **err);

/* Of its sites and of the weights that they lack. It needs an Abelian symmetry and its plugins. */
tnio_status chain_total_flux(const tnio_chain *self, int64_t *out, tnio_error **err);
/* Whether all physical legs have the wrong sign, so that the chain has the opposite convention. */
bool chain_is_inverted(const tnio_chain *self);
/* Whether the physical legs add up to the dual of this edge's label. */
bool chain_conjugates_edge(const tnio_chain *self, const tnio_leg *edge);
/* Whether they are indices of `leg`, an end of that bond, which may be NULL. */
tnio_status check_channels(int64_t bond, const tnio_leg *leg, channels marked, tnio_error **err);
/* (left, physical, [physical in,] right), and their number. */
const int32_t *standard_roles(int32_t kind, int64_t *count);
bool chain_has_standard_roles(const tnio_chain *self, int64_t index);
bool chain_has_prefactor(const tnio_chain *self);
tnio_status chain_scalar(const tnio_chain *self, const tnio_scalar_type **out, tnio_error **err);
