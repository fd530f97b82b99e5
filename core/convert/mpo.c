/* Steps that make the product of an MPO's sites the whole operator. */
#include "core/convert/derived.h"
#include "core/convert/steps.h"

bool has_channels(const tnio_chain *chain) {
    bool found = chain->plus_hc;
    for (int64_t bond = 0; bond <= chain_length(chain); bond++) {
        found |=
            chain_channels(chain, bond)->id_left >= 0 || chain_channels(chain, bond)->id_right >= 0;
    }
    return found;
}

bool is_open_mpo(const tnio_chain *chain) {
    return chain->kind == TNIO_MPO && (has_channels(chain) || has_wide_edge(chain));
}

static tnio_status close_edge(shaping *self, tnio_chain *chain, int64_t index, int32_t role,
                              int64_t channel, tnio_error **err) {
    const tnio_leg *edge = tnio_chain_leg(chain, index, role);
    if (!edge || edge->dim == 1) {
        return TNIO_OK;
    }
    if (channel < 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its %s edge has dimension %" PRId64
                    ", and no channel says which index is the operator",
                    role == TNIO_LEFT ? "left" : "right", edge->dim);
    }
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, chain_site(chain, index)->tensor, err));
    edit_select_index(&edit, &edit.axes[tnio_chain_axis(chain, index, role)], channel);
    TRY(tnio_chain_set_form(chain, TNIO_FORM_UNKNOWN, 0, 0, err));
    return shaping_apply(self, &edit, &chain_site(chain, index)->tensor, err);
}

tnio_status close_edges(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t length = chain_length(chain);
    if (chain->boundary == TNIO_FINITE && length > 0) {
        TRY(close_edge(self, chain, 0, TNIO_LEFT, chain_channels(chain, 0)->id_left, err));
        TRY(close_edge(self, chain, length - 1, TNIO_RIGHT, chain_channels(chain, length)->id_right,
                       err));
    } else if (chain_channels(chain, 0)->id_left >= 0 || chain_channels(chain, 0)->id_right >= 0) {
        TRY(shaping_note(self, err,
                         "the channels are dropped; on bond 0, IdL is %" PRId64
                         " and IdR is %" PRId64,
                         chain_channels(chain, 0)->id_left, chain_channels(chain, 0)->id_right));
    }
    for (int64_t bond = 0; bond <= length; bond++) {
        *chain_channels(chain, bond) = (channels){-1, -1};
    }
    return TNIO_OK;
}

/* The site of H + H^dagger is the direct sum of the two on its inner bonds. */
static tnio_status add_conjugate_site(shaping *self, tnio_chain *chain, int64_t index,
                                      tnio_error **err) {
    static const int64_t transposed[] = {0, 2, 1, 3};
    tnio_tensor **slot = &chain_site(chain, index)->tensor;
    if (!leg_contracts_with(tnio_tensor_leg(*slot, 1), tnio_tensor_leg(*slot, 2))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its input and output legs differ");
    }
    SCOPED_EDIT(plain);
    SCOPED_EDIT(adjoint);
    SCOPED_EDIT(before);
    TRY(edit_identity(&plain, *slot, err));
    TRY(edit_identity(&before, *slot, err));
    edit_begin(&adjoint, *slot, chain->symmetry);
    plain.fill_blocks = adjoint.fill_blocks = true;
    for (int64_t axis = 0; axis < 4; axis++) {
        TRY(edit_keep_axis(&adjoint, transposed[axis], err));
        edit_conjugate_labels(&adjoint, &adjoint.axes[axis]);
        edit_turn_axis(&adjoint, &adjoint.axes[axis], plain.axes[axis].direction);
        plain.axes[axis].merge = adjoint.axes[axis].merge = chain->symmetry->num_kinds == 0;
        if (axis == 0 ? index > 0 : axis == 3 && index < chain_length(chain) - 1) {
            TRY(edit_add_zeros(&plain, &plain.axes[axis], &adjoint.axes[axis], false, err));
            TRY(edit_add_zeros(&adjoint, &adjoint.axes[axis], &before.axes[axis], true, err));
        } else if (compare_integers(plain.axes[axis].labels, adjoint.axes[axis].labels,
                                    plain.axes[axis].count * chain->symmetry->width) != 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "the operator changes the charge, so its conjugate has another flux");
        }
    }
    SCOPED(tensor, first);
    SCOPED(tensor, second);
    tnio_tensor *sum = NULL;
    TRY(edit_apply(&plain, &first, err));
    TRY(edit_apply(&adjoint, &second, err));
    TRY(add_conjugate(first, second, &sum, err));
    shaping_replace(self, slot, sum);
    return TNIO_OK;
}

tnio_status add_hermitian_conjugate(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (chain->boundary == TNIO_INFINITE) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it is infinite and stands for itself plus its conjugate, which %s cannot say",
                    self->target);
    }
    TRY(require_plain_charges(self, chain->symmetry, "adding the conjugate", err));
    TRY(move_flux_to_edge(self, chain, err));
    for (int64_t i = 0; i < chain_length(chain); i++) {
        TRY_AT(add_conjugate_site(self, chain, i, err), err,
               "cannot add the conjugate at site %" PRId64, i);
    }
    chain->plus_hc = false;
    return tnio_chain_set_form(chain, TNIO_FORM_UNKNOWN, 0, 0, err);
}
