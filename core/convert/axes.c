/* Steps that give a site the standard axes, or make a tensor dense. */
#include "core/convert/steps.h"

/* A site of the usual rank is never raw: a reader would give its legs the usual roles. */
static bool is_raw_site(const tnio_chain *chain, int64_t index) {
    const site *at = chain_site(chain, index);
    int64_t usual_rank = 0;
    standard_roles(chain->kind, &usual_rank);
    if (at->tensor->pattern->rank == usual_rank) {
        return false;
    }
    for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
        if (at->roles[axis] != TNIO_EXTRA) {
            return false;
        }
    }
    return true;
}

/* Appends the site's legs of one role to `edit`, and that role to `roles` for each. */
static tnio_status keep_role(const site *at, int32_t role, tensor_edit *edit, int32_t *roles,
                             tnio_error **err) {
    int64_t first = edit->rank;
    for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
        if (at->roles[axis] == role) {
            TRY(edit_keep_axis(edit, axis, err));
        }
    }
    if (edit->rank == first && is_physical(role)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it lacks a physical leg");
    }
    if (edit->rank == first && is_bond(role)) {
        TRY(edit_pad_axis(edit, side_of(role), err));
    }
    for (int64_t axis = first; axis < edit->rank; axis++) {
        roles[axis] = role;
    }
    return TNIO_OK;
}

tnio_status standardise_site(shaping *self, tnio_chain *chain, int64_t index, tnio_error **err) {
    site *at = chain_site(chain, index);
    int64_t count = 0;
    const int32_t *standard = standard_roles(chain->kind, &count);
    /* Nothing says what the conjugate does to an extra leg. */
    if (tnio_chain_axis(chain, index, TNIO_EXTRA) >= 0 &&
        (!(self->holds & TNIO_HOLDS_EXTRA_LEGS) || chain->plus_hc)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has legs that are neither bonds nor physical, which %s cannot hold",
                    self->target);
    }
    TRY(require_plain_charges(self, chain->symmetry, "another order of axes", err));
    SCOPED_EDIT(edit);
    SCOPED_ARRAY(int32_t, roles);
    edit_begin(&edit, at->tensor, chain->symmetry);
    TRY_ALLOCATE(roles, at->tensor->pattern->rank + count, err);
    for (int64_t i = 0; i < count; i++) {
        if (standard[i] == TNIO_RIGHT) {
            TRY(keep_role(at, TNIO_EXTRA, &edit, roles, err));
        }
        TRY(keep_role(at, standard[i], &edit, roles, err));
    }
    TRY(shaping_apply(self, &edit, &at->tensor, err));
    free(at->roles);
    at->roles = TAKE(roles);
    return TNIO_OK;
}

tnio_status standardise_axes(shaping *self, tnio_chain *chain, tnio_error **err) {
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!chain_has_standard_roles(chain, i) &&
            !((self->holds & TNIO_HOLDS_RAW_SITES) && is_raw_site(chain, i))) {
            TRY_AT(standardise_site(self, chain, i, err), err, "site %" PRId64, i);
        }
    }
    return TNIO_OK;
}

tnio_status transpose_weights(shaping *self, tnio_tensor **weights, tnio_error **err) {
    if ((*weights)->pattern->rank != 2) {
        return TNIO_OK;
    }
    TRY(require_plain_charges(self, (*weights)->pattern->symmetry, "a transposed matrix", err));
    SCOPED_EDIT(edit);
    edit_begin(&edit, *weights, (*weights)->pattern->symmetry);
    TRY(edit_keep_axis(&edit, 1, err));
    TRY(edit_keep_axis(&edit, 0, err));
    return shaping_apply(self, &edit, weights, err);
}

/* `roles` is NULL unless it is a site. */
static tnio_status densify_site(shaping *self, tnio_symmetry *trivial, const int32_t *roles,
                                tnio_tensor **tensor, tnio_error **err) {
    SCOPED_EDIT(edit);
    edit_begin(&edit, *tensor, trivial);
    edit.fill_blocks = true;
    edit.order = needed_order(self, *tensor);
    for (int64_t axis = 0; axis < (*tensor)->pattern->rank; axis++) {
        TRY(edit_keep_axis(&edit, axis, err));
        edit.axes[axis].merge = true;
        edit.axes[axis].keeps_implied_basis = roles && is_physical(roles[axis]);
    }
    return shaping_apply(self, &edit, tensor, err);
}

tnio_status densify(shaping *self, tnio_symmetry *trivial, tnio_tensor **tensor, tnio_error **err) {
    return densify_site(self, trivial, NULL, tensor, err);
}

tnio_status trivial_for(const shaping *self, tnio_symmetry *symmetry, tnio_symmetry **out,
                        tnio_error **err) {
    TRY(require_plain_charges(self, symmetry, "the full array", err));
    if (symmetry->num_kinds == 0) {
        *out = tnio_symmetry_retain(symmetry);
        return TNIO_OK;
    }
    return tnio_symmetry_new(symmetry->ctx, NULL, 0, NULL, out, err);
}

tnio_status make_tensor_dense(shaping *self, tnio_tensor **tensor, tnio_error **err) {
    SCOPED(symmetry, trivial);
    TRY(trivial_for(self, (*tensor)->pattern->symmetry, &trivial, err));
    return densify(self, trivial, tensor, err);
}

tnio_status make_chain_dense(shaping *self, tnio_chain *chain, tnio_error **err) {
    SCOPED(symmetry, trivial);
    SCOPED(error, disagreement);
    TRY(trivial_for(self, chain->symmetry, &trivial, err));
    if (tnio_chain_check_bonds(chain, &disagreement) != TNIO_OK) {
        TRY(shaping_note(self, err, "the product of the sites means nothing: %s",
                         tnio_error_message(disagreement)));
    }
    if (chain->kind == TNIO_MPS && has_wide_edge(chain)) {
        TRY(shaping_note(
            self, err,
            "its edges are wider than 1, so the product of the sites keeps two open indices"));
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        site *at = chain_site(chain, i);
        TRY_AT(densify_site(self, trivial, at->roles, &at->tensor, err), err, "site %" PRId64, i);
    }
    tnio_symmetry_free(chain->symmetry);
    chain->symmetry = symmetry_use(trivial);
    return TNIO_OK;
}
