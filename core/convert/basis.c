/* The order of physical states: the option "basis", and the order that a format's library has. */
#include "core/model/basis.h"
#include "core/convert/lists.h"
#include "core/convert/steps.h"

static tnio_status check_permutation(const int64_t *indices, int64_t count, bool *valid,
                                     tnio_error **err) {
    SCOPED_ARRAY(bool, seen);
    TRY_ALLOCATE(seen, count, err);
    *valid = true;
    for (int64_t i = 0; *valid && i < count; i++) {
        *valid = in_range(indices[i], count) && !seen[indices[i]];
        seen[*valid ? indices[i] : 0] = true;
    }
    return TNIO_OK;
}

static tnio_status permute_leg(const tensor_edit *edit, axis_edit *axis, const char *text,
                               bool *moved, tnio_error **err) {
    int64_t dim = edit->source->pattern->legs[axis->source_axis]->dim;
    SCOPED_TEXT_LIST(items);
    SCOPED_ARRAY(int64_t, indices);
    TRY(text_list_split(&items, text, ',', err));
    TRY_ALLOCATE(indices, items.count, err);
    bool valid = items.count == dim;
    bool is_identity = true;
    for (int64_t i = 0; valid && i < items.count; i++) {
        valid = parse_integer(items.items[i], &indices[i]);
        is_identity &= indices[i] == i;
    }
    if (valid) {
        TRY(check_permutation(indices, dim, &valid, err));
    }
    if (!valid) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "basis: \"%s\" does not list each of its %" PRId64 " states once, from 0", text,
                    dim);
    }
    *moved |= !is_identity;
    return is_identity ? TNIO_OK : edit_permute_indices(edit, axis, indices, err);
}

static tnio_status permute_site(shaping *self, site *at, const char *text, bool *had_attributes,
                                tnio_error **err) {
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, at->tensor, err));
    bool moved = false;
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        if (is_physical(at->roles[axis])) {
            TRY(permute_leg(&edit, &edit.axes[axis], text, &moved, err));
        }
    }
    if (!moved) {
        return TNIO_OK;
    }
    TRY(shaping_apply(self, &edit, &at->tensor, err));
    TRY(clear_attributes(self, &at->tensor->attributes, had_attributes, err));
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        tnio_value *attributes = &at->tensor->pattern->legs[axis]->attributes;
        if (is_physical(at->roles[axis])) {
            TRY(clear_attributes(self, attributes, had_attributes, err));
        }
    }
    return TNIO_OK;
}

tnio_status change_basis(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (!chain) {
        return FAIL(err, TNIO_ERR_OPTION, "basis: only a chain has physical legs");
    }
    if (!chain->symmetry->is_abelian) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "basis: a %s leg counts multiplets, so its states cannot be permuted",
                    chain->symmetry->name);
    }
    SCOPED_TEXT_LIST(lists);
    TRY(text_list_split(&lists, tnio_job_option(self->job, "basis"), ';', err));
    if (lists.count > max_i64(chain_length(chain), 1)) {
        return FAIL(err, TNIO_ERR_OPTION, "basis: it has %" PRId64 " lists for %" PRId64 " sites",
                    lists.count, chain_length(chain));
    }
    bool had_attributes = false;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_PHYSICAL)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "site %" PRId64 ": basis: it lacks a physical leg", i);
        }
        const char *order = lists.items[i % lists.count];
        TRY_AT(permute_site(self, chain_site(chain, i), order, &had_attributes, err), err,
               "site %" PRId64, i);
    }
    return had_attributes ? shaping_note(self, err,
                                         "the attributes of the sites and their physical legs are "
                                         "dropped, as they may describe the old basis")
                          : TNIO_OK;
}

static tnio_status require_permutation(const shaping *self, const int64_t *order, int64_t count,
                                       tnio_error **err) {
    bool valid = false;
    TRY(check_permutation(order, count, &valid, err));
    return valid ? TNIO_OK
                 : FAIL(err, TNIO_ERR_PLUGIN, "the order_basis of %s gave no permutation",
                        self->target);
}

static tnio_status order_sectors(const shaping *self, tensor_edit *edit, int64_t axis,
                                 tnio_error **err) {
    SCOPED_ARRAY(int64_t, order);
    TRY_ALLOCATE(order, edit->axes[axis].count, err);
    if (!self->order_basis(self->job, edit->source, axis, order)) {
        return TNIO_OK;
    }
    TRY(require_permutation(self, order, edit->axes[axis].count, err));
    return edit_order_axis(edit, &edit->axes[axis], order, err);
}

/* Orders `axis` as the format wants the states of `model`, which has its dimension. */
static tnio_status order_states(const shaping *self, tensor_edit *edit, int64_t axis, int64_t model,
                                tnio_error **err) {
    SCOPED_ARRAY(int64_t, order);
    int64_t dim = edit->source->pattern->legs[axis]->dim;
    if (dim == 0 || dim > MAX_BASIS_DIM) {
        return TNIO_OK;
    }
    TRY_ALLOCATE(order, dim, err);
    order[0] = -1;
    TRY(tnio_error_set(err, self->order_states(self->job, edit->source, model, order, err), NULL));
    if (order[0] < 0) {
        return TNIO_OK;
    }
    TRY(require_permutation(self, order, dim, err));
    return edit_permute_indices(edit, &edit->axes[axis], order, err);
}

tnio_status order_tied_fermions(tnio_job *job, const tnio_tensor *tensor, int64_t axis,
                                int64_t *order, tnio_error **err) {
    (void)job, (void)err;
    const tnio_leg *leg = tensor->pattern->legs[axis];
    if (!leg->basis || !is_of_fermions(leg->basis)) {
        return TNIO_OK;
    }
    const int64_t *labels[MOST_FERMION_STATES];
    int64_t width = leg->symmetry->width;
    bool moved = false;
    for (int64_t i = 0, sector = 0; i < leg->dim; i++) {
        sector += i == leg->offsets[sector + 1];
        labels[i] = leg_label(leg, sector);
        order[i] = i;
        for (int64_t k = 0; k < i; k++) {
            int64_t first = order[k];
            if (compare_integers(labels[k], labels[i], width) == 0 &&
                leg->basis->states[first].number > leg->basis->states[order[i]].number) {
                order[k] = order[i];
                order[i] = first;
                moved = true;
            }
        }
    }
    order[0] = moved ? order[0] : -1;
    return TNIO_OK;
}

tnio_status order_dense_states(tnio_job *job, const tnio_tensor *tensor, int64_t axis,
                               int64_t *order, tnio_error **err) {
    (void)job, (void)err;
    const tnio_basis *basis = tensor->pattern->legs[axis]->basis;
    for (int64_t i = 0; basis && basis->kind != USERS_KIND && i < basis->dim; i++) {
        order[basis->states[i].number] = i;
    }
    return TNIO_OK;
}

/* An operator's input or a purification's ancilla that says nothing itself has the states of the
 * physical leg that it mirrors. */
static int64_t model_of(const pattern *structure, const int32_t *roles, int64_t axis) {
    bool may_mirror = roles[axis] == TNIO_PHYSICAL_IN || roles[axis] == TNIO_EXTRA;
    for (int64_t out = 0; may_mirror && out < structure->rank; out++) {
        if (roles[out] == TNIO_PHYSICAL && !structure->legs[axis]->basis &&
            leg_contracts_with(structure->legs[out], structure->legs[axis])) {
            return out;
        }
    }
    return axis;
}

tnio_status order_basis(const shaping *self, const int32_t *roles, tensor_edit *edit,
                        tnio_error **err) {
    for (int64_t axis = 0; axis < edit->rank; axis++) {
        int64_t model = model_of(edit->source->pattern, roles, axis);
        if (is_physical(roles[model]) && self->order_states) {
            TRY(order_states(self, edit, axis, model, err));
        } else if (is_physical(roles[axis])) {
            TRY(order_sectors(self, edit, axis, err));
        }
    }
    return TNIO_OK;
}

tnio_status knows_states(const tnio_leg *leg, bool *knows, tnio_error **err) {
    SCOPED(basis, basis);
    int32_t certainty = 0;
    TRY(tnio_leg_find_basis(leg, NULL, 0, &certainty, &basis, err));
    *knows = certainty >= TNIO_BASIS_IMPLIED;
    return TNIO_OK;
}

static bool is_odd_sector(const tnio_leg *leg, int64_t sector) {
    const int64_t *label = leg_label(leg, sector);
    int32_t parity = 0;
    tnio_sector_describe(leg->symmetry, label, NULL, &parity, NULL);
    for (int64_t i = 0; !leg->symmetry->is_fermionic && i < leg->symmetry->num_kinds; i++) {
        parity ^= leg->symmetry->kinds[i]->counts_fermions && *label % 2;
        label += leg->symmetry->kinds[i]->width;
    }
    return parity;
}

tnio_status guess_basis(const tnio_leg *leg, bool has_fermions, int32_t *certainty,
                        tnio_basis **out, tnio_error **err) {
    SCOPED(leg, unnamed);
    TRY(tnio_leg_new(leg->symmetry, TNIO_OUT, leg->num_sectors, leg->labels, leg->dims, &unnamed,
                     err));
    TRY(tnio_leg_find_basis(unnamed, NULL, 0, certainty, out, err));
    if (!*out && has_fermions && site_kind_has_dim(ELECTRON, leg->dim)) {
        TRY(tnio_leg_find_basis(unnamed, "electron", 0, certainty, out, err));
    }
    bool fits = *out && *certainty != TNIO_BASIS_UNEXPLAINED;
    for (int64_t sector = 0; fits && has_fermions && sector < leg->num_sectors; sector++) {
        for (int64_t i = leg->offsets[sector]; i < leg->offsets[sector + 1]; i++) {
            fits &= is_odd_sector(leg, sector) ==
                    (is_of_fermions(*out) && tnio_basis_amount(*out, i, TNIO_COUNTS_QUANTA) % 2);
        }
    }
    if (!fits) {
        *certainty = TNIO_BASIS_UNEXPLAINED;
        tnio_basis_free(TAKE(*out));
    }
    return TNIO_OK;
}

tnio_status find_lost_basis(const shaping *self, const tnio_chain *chain, buffer *out,
                            bool *are_all_implied, tnio_error **err) {
    *are_all_implied = chain_length(chain) > 0;
    for (int64_t i = 0; out->size == 0 && i < chain_length(chain); i++) {
        const tnio_leg *leg = tnio_chain_leg(chain, i, TNIO_PHYSICAL);
        SCOPED(basis, implied);
        if (leg && leg->basis && leg->symmetry->is_fermionic && !leg_is_negative(leg)) {
            TRY(guess_basis(leg, true, &(int32_t){0}, &implied, err));
        } else if (leg) {
            TRY(basis_implied(leg, self->holds, &implied, err));
        }
        bool is_lost = leg && leg->basis && !tnio_basis_equal(leg->basis, implied);
        *are_all_implied &= implied && !is_lost;
        if (is_lost) {
            buffer_printf(out, "what its sites are, such as site %" PRId64 ", now ", i);
            basis_append_text(leg->basis, out);
        }
    }
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}
