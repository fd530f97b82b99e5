/* A local basis: the kind of a site, and which state each index of its leg is. It never changes. */
#pragma once

#include "core/model/symmetry.h"

enum { MAX_BASIS_DIM = 1 << 16, MOST_FERMION_STATES = 4 };

typedef enum site_kind { SPIN, FERMION, ELECTRON, TJ, BOSON, QUBIT, CLOCK, USERS_KIND } site_kind;

typedef struct basis_state {
    int64_t number; /* its place in the standard order */
    int64_t name;   /* where that starts in `text` */
} basis_state;

struct tnio_basis {
    references references;
    site_kind kind;
    int64_t dim;
    buffer text; /* the kind's name, and then the states', each with its NUL */
    basis_state states[];
};

static inline bool is_of_fermions(const tnio_basis *self) {
    return self->kind == FERMION || self->kind == ELECTRON || self->kind == TJ;
}

site_kind site_kind_named(const char *name);
bool site_kind_has_dim(site_kind kind, int64_t dim);
/* As tnio_basis_amount, for the state with this number. */
int64_t state_count(site_kind kind, int64_t dim, int64_t number, int32_t what);
/* Of a built-in kind. `numbers` is a permutation, or NULL for the standard order. */
tnio_status basis_numbered(site_kind kind, int64_t dim, const int64_t *numbers, tnio_basis **out,
                           tnio_error **err);
/* Its index i is the old `indices[i]`. */
tnio_status basis_permuted(const tnio_basis *self, const int64_t *indices, tnio_basis **out,
                           tnio_error **err);
/* Such as "spin (down, up)". */
void basis_append_text(const tnio_basis *self, buffer *out);

/* What the charges alone say without doubt, or NULL. Of the symmetry's names and flags, it uses
 * those among the TNIO_HOLDS_ bits of `holds`. */
tnio_status basis_implied(const tnio_leg *leg, uint32_t holds, tnio_basis **out, tnio_error **err);
/* Whether the leg's charges stand for a site like its basis, but with the states in another order.
 */
bool basis_is_contrary(const tnio_leg *leg);
