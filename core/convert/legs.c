/* Steps that turn, sort and order the legs of tensors, and fill their blocks. */
#include "core/convert/steps.h"

/* The direction that counts the same with no dual flag. */
static int32_t without_dual(int32_t direction) {
    return !(direction & TNIO_DUAL)           ? direction
           : direction_is_negative(direction) ? TNIO_IN
                                              : TNIO_OUT;
}

static bool is_sorted(const tnio_leg *leg) {
    for (int64_t k = 1; leg && k < leg->num_sectors; k++) {
        if (tnio_sector_compare(leg->symmetry, leg_label(leg, k - 1), leg_label(leg, k)) >= 0) {
            return false;
        }
    }
    return true;
}

/* NULL if there is no such leg. Bonds are numbered as for weights, and may be the right edge. */
static const tnio_leg *bond_end(const tnio_chain *chain, int64_t bond, int32_t role) {
    bool wraps = bond == 0 && chain->boundary == TNIO_INFINITE;
    int64_t before = (wraps ? chain_length(chain) : bond) - 1;
    return tnio_chain_leg(chain, role == TNIO_LEFT ? bond : before, role);
}

static bool must_sort_bond(const shaping *self, const tnio_chain *chain, int64_t bond) {
    const tnio_tensor *weights = tnio_chain_weights(chain, bond);
    return (self->needs & TNIO_NEEDS_SORTED_SECTORS) &&
           !(is_sorted(bond_end(chain, bond, TNIO_LEFT)) &&
             is_sorted(bond_end(chain, bond, TNIO_RIGHT)) &&
             is_sorted(tnio_tensor_leg(weights, 0)) && is_sorted(tnio_tensor_leg(weights, 1)));
}

static bool must_turn_end(const shaping *self, const tnio_leg *leg, int32_t role) {
    return leg &&
           (((self->needs & TNIO_NEEDS_SITE_DIRECTIONS) && leg->direction != side_of(role)) ||
            (leg->is_dual && !(self->holds & TNIO_HOLDS_DUAL_LEGS)));
}

static bool must_pair_ends(const shaping *self, const tnio_leg *before, const tnio_leg *after) {
    return (self->needs & TNIO_NEEDS_PAIRED_BONDS) && before && after &&
           before->symmetry->num_kinds > 0 &&
           (before->direction == after->direction || before->is_dual != after->is_dual);
}

/* Whether any bond must become (out, in) without dual flags; then all are turned. One reason is a
 * bond to be sorted whose ends have the same sign: their labels are conjugate, so they would sort
 * differently. */
static bool must_turn_bonds(const shaping *self, const tnio_chain *chain) {
    for (int64_t bond = 0; bond <= chain_length(chain); bond++) {
        const tnio_leg *before = bond_end(chain, bond, TNIO_RIGHT);
        const tnio_leg *after = bond_end(chain, bond, TNIO_LEFT);
        if (must_turn_end(self, before, TNIO_RIGHT) || must_turn_end(self, after, TNIO_LEFT) ||
            must_pair_ends(self, before, after) ||
            (before && after && (self->needs & TNIO_NEEDS_SITE_DIRECTIONS) &&
             before->is_dual != after->is_dual) ||
            (before && after && !leg_same_sectors(before, after) &&
             leg_is_negative(before) == leg_is_negative(after) &&
             must_sort_bond(self, chain, bond))) {
            return true;
        }
    }
    return false;
}

/* All weights are tied to the order of their bond's indices, and matrices also to its labels. */
bool disturbs_weights(const shaping *self, const tnio_chain *chain) {
    for (int64_t bond = 0; bond <= chain_length(chain); bond++) {
        if (must_sort_bond(self, chain, bond)) {
            return true;
        }
    }
    bool turning_disturbs = (self->needs & TNIO_NEEDS_SORTED_SECTORS) || has_matrix_weights(chain);
    return turning_disturbs && must_turn_bonds(self, chain);
}

/* Sorts the sectors, fills the blocks and sets the memory order, as far as `needs` asks. */
static tnio_status finish_edit(const shaping *self, tensor_edit *edit, tnio_error **err) {
    bool is_whole = (self->needs & TNIO_NEEDS_WHOLE_DENSE) && edit->symmetry->num_kinds == 0;
    bool sorts = is_whole || (self->needs & TNIO_NEEDS_SORTED_SECTORS);
    edit->fill_blocks = is_whole || (self->needs & TNIO_NEEDS_ALL_BLOCKS);
    edit->order = needed_order(self, edit->source);
    for (int64_t axis = 0; sorts && axis < edit->rank; axis++) {
        TRY(edit_sort_axis(edit, &edit->axes[axis], err));
    }
    return TNIO_OK;
}

static tnio_status set_direction(const shaping *self, tensor_edit *edit, int64_t axis,
                                 int32_t direction, tnio_error **err) {
    if (edit->axes[axis].direction != direction) {
        TRY(require_plain_charges(self, edit->symmetry, "another direction on a leg", err));
    }
    edit->axes[axis].direction = direction;
    return TNIO_OK;
}

/* A physical leg's labels are the user's charges, so they are conjugated only as a last resort. */
static tnio_status direct_physical(const shaping *self, tensor_edit *edit, int64_t axis,
                                   int32_t role, tnio_error **err) {
    int32_t direction = edit->axes[axis].direction;
    bool holds_dual = self->holds & TNIO_HOLDS_DUAL_LEGS;
    if (role != TNIO_EXTRA && (self->needs & TNIO_NEEDS_SITE_DIRECTIONS)) {
        int32_t side = side_of(role);
        bool agrees = direction_is_negative(direction) == (side == TNIO_IN);
        if (edit->symmetry->num_kinds == 0) {
            direction = holds_dual && direction == (side | TNIO_DUAL) ? direction : side;
        } else if (agrees || holds_dual || (self->preferred & TNIO_NEEDS_SITE_DIRECTIONS)) {
            direction = agrees ? side : side | TNIO_DUAL;
        } else {
            edit_conjugate_labels(edit, &edit->axes[axis]);
            direction = side;
        }
    }
    return set_direction(self, edit, axis, holds_dual ? direction : without_dual(direction), err);
}

/* Sites whose physical bases are permuted alike share one note. */
typedef struct permutation_run {
    buffer text;
    int64_t first, last;
} permutation_run;

static void run_clear(permutation_run *self) {
    buffer_clear(&self->text);
}

static tnio_status extend_run(shaping *self, permutation_run *run, int64_t index, const char *text,
                              tnio_error **err) {
    if (strcmp(buffer_text(&run->text), text) != 0) {
        if (run->text.size) {
            TRY(shaping_note(self, err,
                             "the physical basis of sites %" PRId64 " to %" PRId64
                             " is sorted by charge: its states are now the old %s",
                             run->first, run->last, buffer_text(&run->text)));
        }
        buffer_truncate(&run->text, 0);
        TRY_MEMORY(buffer_append_text(&run->text, text), err);
        run->first = index;
    }
    run->last = index;
    return TNIO_OK;
}

static void move_channels(const tensor_edit *edit, int64_t axis, channels *marked) {
    if (axis >= 0) {
        *marked = (channels){edit_new_index(edit, &edit->axes[axis], marked->id_left),
                             edit_new_index(edit, &edit->axes[axis], marked->id_right)};
    }
}

/* Whether it is an edge whose indices are part of the state, as no channel selects one. */
static bool is_open_edge(const tnio_chain *chain, int64_t index, int32_t role) {
    int64_t length = chain_length(chain);
    return chain->boundary == TNIO_FINITE &&
           (role == TNIO_LEFT ? index == 0 && chain_channels(chain, 0)->id_left < 0
                              : index == length - 1 && chain_channels(chain, length)->id_right < 0);
}

/* Notes the permutation of an open edge, and appends those of legs that are not bonds. */
static tnio_status report_permutations(shaping *self, const tnio_chain *chain, int64_t index,
                                       const tensor_edit *edit, buffer *text, tnio_error **err) {
    for (int64_t axis = 0; axis < edit->rank; axis++) {
        int32_t role = chain_site(chain, index)->roles[axis];
        SCOPED_BUFFER(indices);
        bool is_known = false;
        if ((is_bond(role) && !is_open_edge(chain, index, role)) ||
            !edit_permutes(edit, &edit->axes[axis], &indices)) {
            continue;
        }
        if (is_physical(role)) {
            TRY(knows_states(tnio_chain_leg(chain, index, role), &is_known, err));
        }
        if (is_known) {
            continue;
        }
        if (is_bond(role)) {
            TRY(shaping_note(self, err,
                             "the %s edge is sorted by charge: its indices are now the old (%s)",
                             role == TNIO_LEFT ? "left" : "right", buffer_text(&indices)));
        } else {
            buffer_printf(text, "%s(%s)%s", text->size ? " and " : "", buffer_text(&indices),
                          role == TNIO_PHYSICAL_IN ? " on the input" : "");
            if (role == TNIO_EXTRA) {
                buffer_printf(text, " on leg %" PRId64, axis);
            }
        }
    }
    return text->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* "Plus its conjugate" pairs each output index with an input index, so both must move alike. */
static tnio_status check_conjugate_pairs(const tnio_chain *chain, int64_t index,
                                         const tensor_edit *edit, tnio_error **err) {
    int64_t out = tnio_chain_axis(chain, index, TNIO_PHYSICAL);
    int64_t in = tnio_chain_axis(chain, index, TNIO_PHYSICAL_IN);
    if (!chain->plus_hc || chain->symmetry->num_kinds == 0 || out < 0 || in < 0) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < min_i64(edit->axes[out].count, edit->axes[in].count); i++) {
        if (edit->axes[out].pieces[i].sector != edit->axes[in].pieces[i].sector) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "its input and output legs sort differently, which would change the "
                        "conjugate that the operator includes");
        }
    }
    return TNIO_OK;
}

/* Gives the bonds in a site's edit the directions (out, in). */
static tnio_status turn_bonds(shaping *self, tnio_chain *chain, tensor_edit *edit, int64_t index,
                              tnio_error **err) {
    for (int64_t axis = 0; axis < edit->rank; axis++) {
        int32_t role = chain_site(chain, index)->roles[axis];
        if (is_bond(role) && edit->axes[axis].direction != side_of(role)) {
            TRY(require_plain_charges(self, chain->symmetry, "other directions on the bonds", err));
            edit_turn_axis(edit, &edit->axes[axis], side_of(role));
        }
    }
    return TNIO_OK;
}

typedef enum site_pass { KEEP_BONDS, TURN_BONDS, ORDER_BASIS } site_pass;

static tnio_status shape_site(shaping *self, tnio_chain *chain, int64_t index, site_pass pass,
                              buffer *permutation, tnio_error **err) {
    site *at = chain_site(chain, index);
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, at->tensor, err));
    if (pass == TURN_BONDS) {
        TRY(turn_bonds(self, chain, &edit, index, err));
    }
    if (pass == ORDER_BASIS) {
        TRY(order_basis(self, at->roles, &edit, err));
    }
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        int32_t role = at->roles[axis];
        if (!is_bond(role)) {
            TRY(direct_physical(self, &edit, axis, role, err));
        }
    }
    TRY(finish_edit(self, &edit, err));
    TRY(check_conjugate_pairs(chain, index, &edit, err));
    TRY(report_permutations(self, chain, index, &edit, permutation, err));
    move_channels(&edit, tnio_chain_axis(chain, index, TNIO_LEFT), &at->channels);
    if (index == chain_length(chain) - 1) {
        move_channels(&edit, tnio_chain_axis(chain, index, TNIO_RIGHT), &chain->last_channels);
    }
    return shaping_apply(self, &edit, &at->tensor, err);
}

static tnio_status shape_sites(shaping *self, tnio_chain *chain, site_pass pass, tnio_error **err) {
    __attribute__((cleanup(run_clear))) permutation_run run = {0};
    for (int64_t i = 0; i < chain_length(chain); i++) {
        SCOPED_BUFFER(permutation);
        TRY_AT(shape_site(self, chain, i, pass, &permutation, err), err, "site %" PRId64, i);
        TRY(extend_run(self, &run, i, buffer_text(&permutation), err));
        /* Weights that are still here need no sorting and have no flux. */
        tnio_tensor **weights = &chain_site(chain, i)->weights;
        if (*weights) {
            TRY_AT(shape_tensor(self, weights, err), err, "the weights of bond %" PRId64, i);
        }
    }
    return extend_run(self, &run, 0, "", err);
}

tnio_status shape_legs(shaping *self, tnio_chain *chain, tnio_error **err) {
    return shape_sites(self, chain, must_turn_bonds(self, chain) ? TURN_BONDS : KEEP_BONDS, err);
}

tnio_status order_physical_states(shaping *self, tnio_chain *chain, tnio_error **err) {
    return shape_sites(self, chain, ORDER_BASIS, err);
}

tnio_status drop_leg_names(shaping *self, tnio_chain *chain, tnio_error **err) {
    bool had_names = has_telling_names(chain);
    for (int64_t i = 0; i < chain_length(chain); i++) {
        tnio_tensor **slot = &chain_site(chain, i)->tensor;
        SCOPED_EDIT(edit);
        TRY(edit_identity(&edit, *slot, err));
        edit.drop_names = true;
        TRY(shaping_apply(self, &edit, slot, err));
    }
    return had_names ? shaping_note(self, err,
                                    "the names of legs are dropped, as %s would take a named leg "
                                    "for another than its models' own",
                                    self->target)
                     : TNIO_OK;
}

static tnio_status carry_flux_on_leg(shaping *self, tensor_edit *edit, tnio_error **err) {
    SCOPED_BUFFER(text);
    sector_append_text(edit->symmetry, edit->flux, &text);
    TRY(require_plain_charges(self, edit->symmetry, "the flux on a leg", err));
    TRY(edit_pad_axis(edit, TNIO_IN, err));
    copy_integers(edit->axes[edit->rank - 1].labels, edit->flux, edit->symmetry->width);
    sector_unit(edit->symmetry, edit->flux);
    return shaping_note(self, err, "its flux %s is carried by a new last leg of dimension 1",
                        buffer_text(&text));
}

tnio_status shape_tensor(shaping *self, tnio_tensor **tensor, tnio_error **err) {
    if (self->needs & TNIO_NEEDS_DENSE) {
        TRY(make_tensor_dense(self, tensor, err));
    }
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, *tensor, err));
    for (int64_t axis = 0; !(self->holds & TNIO_HOLDS_DUAL_LEGS) && axis < edit.rank; axis++) {
        TRY(set_direction(self, &edit, axis, without_dual(edit.axes[axis].direction), err));
    }
    if ((self->needs & TNIO_NEEDS_NO_FLUX) && !sector_is_unit(edit.symmetry, edit.flux)) {
        TRY(carry_flux_on_leg(self, &edit, err));
    }
    TRY(finish_edit(self, &edit, err));
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        SCOPED_BUFFER(indices);
        if (edit_permutes(&edit, &edit.axes[axis], &indices)) {
            TRY(shaping_note(
                self, err, "leg %" PRId64 " is sorted by charge: its indices are now the old (%s)",
                axis, buffer_text(&indices)));
        }
    }
    return shaping_apply(self, &edit, tensor, err);
}
