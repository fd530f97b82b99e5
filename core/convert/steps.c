/* The order of the steps for a chain, and when each is taken. */
#include "core/convert/steps.h"

static bool must_close(const shaping *self, const tnio_chain *chain) {
    return (self->needs & TNIO_NEEDS_CLOSED_MPO) && is_open_mpo(chain);
}

static bool must_add_conjugate(const shaping *self, const tnio_chain *chain) {
    return (self->needs & TNIO_NEEDS_CLOSED_MPO) && chain->plus_hc;
}

static bool must_move_flux(const shaping *self, const tnio_chain *chain) {
    if ((self->needs & TNIO_NEEDS_LEFT_CHARGE) && has_closed_edges(chain)) {
        return has_flux(chain) || is_edge_charged(chain, TNIO_RIGHT);
    }
    return (self->needs & TNIO_NEEDS_NO_FLUX) && has_flux(chain);
}

/* It makes a flux, so it yields to the needs that forbid one. */
static bool must_neutralise_left(const shaping *self, const tnio_chain *chain) {
    return (self->needs & TNIO_NEEDS_NEUTRAL_LEFT) &&
           !(self->needs & (TNIO_NEEDS_NO_FLUX | TNIO_NEEDS_LEFT_CHARGE)) &&
           has_closed_edges(chain) && is_edge_charged(chain, TNIO_LEFT);
}

static bool will_change_bonds(const shaping *self, const tnio_chain *chain) {
    return must_close(self, chain) || must_move_flux(self, chain) ||
           must_neutralise_left(self, chain) || disturbs_weights(self, chain);
}

/* "Plus its conjugate" conjugates the prefactor too, so it cannot stay outside the sum. */
static bool cannot_keep_prefactor(const shaping *self, const tnio_chain *chain) {
    return must_add_conjugate(self, chain) ||
           (chain->prefactor_exponent != 0 && !(self->holds & TNIO_HOLDS_SCALED_PREFACTOR));
}

static bool always(const shaping *self, const tnio_chain *chain) {
    (void)self, (void)chain;
    return true;
}

static bool has_own_order(const shaping *self, const tnio_chain *chain) {
    (void)chain;
    return self->order_basis || self->order_states;
}

static tnio_status check_bonds(shaping *self, tnio_chain *chain, tnio_error **err) {
    (void)self;
    return tnio_chain_check_bonds(chain, err);
}

/* A step runs if the format has one of its `needs`, or if the chain as it is by then meets its
 * `condition`. */
static const struct chain_step {
    tnio_status (*run)(shaping *self, tnio_chain *chain, tnio_error **err);
    uint32_t needs;
    bool (*condition)(const shaping *self, const tnio_chain *chain);
} chain_steps[] = {
    /* First, since the conditions of later steps look at directions. */
    {reverse_if_inverted, TNIO_NEEDS_SITE_DIRECTIONS, NULL},
    /* Before any bond changes, so that the error describes the user's own chain. */
    {check_bonds, TNIO_NEEDS_AGREEING_BONDS, NULL},
    /* Closing an MPO needs the standard axes, and the edges must exist before they are judged. */
    {standardise_axes, TNIO_NEEDS_SITE_AXES, must_close},
    /* Weights describe a bond as it is now, so they go before any step that changes one. */
    {absorb_weights, TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_DENSE, will_change_bonds},
    /* Cutting an edge voids the canonical form, which decides where the prefactor goes. */
    {close_edges, 0, must_close},
    /* After the weights, which may move part of their scale to the prefactor. */
    {absorb_prefactor, TNIO_NEEDS_NO_PREFACTOR, cannot_keep_prefactor},
    /* Before the conjugate is added: a dense sum exists even for an operator that changes charge.
     */
    {make_chain_dense, TNIO_NEEDS_DENSE, NULL},
    /* It needs closed edges, and no prefactor. */
    {add_hermitian_conjugate, 0, must_add_conjugate},
    /* The next three move charge. They change labels, so they come before legs are sorted. */
    {move_flux_to_edge, 0, must_move_flux},
    {neutralise_left_edge, 0, must_neutralise_left},
    {drop_edges, TNIO_NEEDS_NO_EDGES, NULL},
    /* Directions, sorted sectors, absent blocks and the memory order, in one pass over the numbers.
     */
    {shape_legs, 0, always},
    /* A format finds its order of states from the final labels and directions. */
    {order_physical_states, 0, has_own_order},
    /* After shape_legs, which would take the dual flag off a bond again. */
    {dualise_left_edge, TNIO_NEEDS_LEFT_CHARGE, NULL},
    /* Last, so that a format's order of states can still see the names. */
    {drop_leg_names, TNIO_NEEDS_UNNAMED_SITES, NULL},
};

tnio_status shape_chain(shaping *self, tnio_chain *chain, tnio_error **err) {
    for (int64_t i = 0; i < COUNT_OF(chain_steps); i++) {
        const struct chain_step *step = &chain_steps[i];
        if ((self->needs & step->needs) || (step->condition && step->condition(self, chain))) {
            TRY(step->run(self, chain, err));
        }
    }
    return TNIO_OK;
}

tnio_status test_form(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t left_end = 0;
    int64_t right_start = 0;
    tnio_chain_isometries(chain, &left_end, &right_start);
    for (int64_t i = 0; has_plain_charges(chain->symmetry) && i < chain_length(chain); i++) {
        int32_t holds = true;
        if (i < left_end || i >= right_start) {
            int64_t bond = tnio_chain_axis(chain, i, i < left_end ? TNIO_RIGHT : TNIO_LEFT);
            TRY_AT(tnio_tensor_test_isometry(tnio_chain_site(chain, i), bond, &holds, err), err,
                   "site %" PRId64, i);
        }
        if (!holds) {
            TRY(tnio_chain_set_form(chain, TNIO_FORM_UNKNOWN, 0, 0, err));
            return shaping_note(self, err,
                                "its canonical form is dropped, as site %" PRId64
                                " is not the isometry that it claims",
                                i);
        }
    }
    return TNIO_OK;
}
