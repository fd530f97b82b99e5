#include "modules/mps/bases.h"

static tnio_status certain_basis(const tnio_chain *state, int64_t index, tnio_basis **out,
                                 tnio_error **err) {
    int32_t certainty = 0;
    const tnio_leg *leg = tnio_chain_leg(state, index, TNIO_PHYSICAL);
    TRY(tnio_leg_find_basis(leg, NULL, 0, &certainty, out, err));
    /* A qubit is a spin under another name. */
    if (same_text(tnio_basis_kind(*out), "qubit")) {
        tnio_basis_free(TAKE(*out));
        TRY(tnio_leg_find_basis(leg, "spin", 0, &certainty, out, err));
    }
    if (certainty < TNIO_BASIS_IMPLIED) {
        tnio_basis_free(TAKE(*out));
    }
    return TNIO_OK;
}

static tnio_status have_same_states(const tnio_basis *a, const tnio_basis *b, bool *same,
                                    tnio_error **err) {
    int64_t dim = tnio_basis_dim(a);
    SCOPED_ARRAY(const char *, names);
    TRY_ALLOCATE(names, dim, err);
    for (int64_t i = 0; i < dim; i++) {
        names[tnio_basis_standard_index(a, i)] = tnio_basis_state(a, i);
    }
    *same = dim > 0 && dim == tnio_basis_dim(b);
    for (int64_t i = 0; *same && i < dim; i++) {
        *same = same_text(names[tnio_basis_standard_index(b, i)], tnio_basis_state(b, i));
    }
    return TNIO_OK;
}

tnio_status shared_bases(const tnio_chain *const *states, int64_t index, tnio_basis **of_a,
                         tnio_basis **of_b, tnio_error **err) {
    SCOPED(basis, a);
    SCOPED(basis, b);
    bool same = false;
    TRY(certain_basis(states[0], index, &a, err));
    TRY(certain_basis(states[1], index, &b, err));
    TRY(have_same_states(a, b, &same, err));
    *of_a = same ? TAKE(a) : NULL;
    *of_b = same ? TAKE(b) : NULL;
    return TNIO_OK;
}

static tnio_status standard_order(tnio_job *job, const tnio_tensor *site, int64_t axis,
                                  int64_t *order, tnio_error **err) {
    (void)job;
    SCOPED(basis, basis);
    bool is_in_order = true;
    TRY(tnio_leg_find_basis(tnio_tensor_leg(site, axis), NULL, 0, &(int32_t){0}, &basis, err));
    for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
        order[tnio_basis_standard_index(basis, i)] = i;
        is_in_order &= tnio_basis_standard_index(basis, i) == i;
    }
    order[0] = is_in_order ? -1 : order[0];
    return TNIO_OK;
}

tnio_status order_by_basis(tnio_chain **state, tnio_error **err) {
    static const tnio_capabilities ordered = {
        .struct_size = sizeof ordered, .holds = UINT32_MAX, .order_states = standard_order};
    SCOPED(chain, stored);
    stored = TAKE(*state);
    return tnio_chain_fit(stored, &ordered, NULL, state, err);
}
