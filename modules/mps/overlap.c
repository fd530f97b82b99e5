/* The overlap and both norms, in one pass over the sites. */
#include <math.h>

#include "modules/mps/match.h"
#include "modules/mps/reduced.h"
#include "modules/mps/restrict.h"

typedef struct products {
    scaled overlap, norms[2];
} products;

/* Up to this bond dimension, estimating the noise costs less than testing the claimed form. */
enum { WIDEST_CHEAP_BOND = 32 };

static bool has_wide_bond(const tnio_chain *state) {
    bool found = false;
    for (int64_t i = 1; i < tnio_chain_num_sites(state); i++) {
        found |= tnio_leg_dim(tnio_chain_leg(state, i, TNIO_LEFT)) > WIDEST_CHEAP_BOND;
    }
    return found;
}

static bool has_one_center(const tnio_chain *state) {
    int64_t left_end = 0;
    int64_t right_start = 0;
    tnio_chain_isometries(state, &left_end, &right_start);
    return right_start - left_end <= 1;
}

/* Nothing cancels in the norm of a state whose sites are isometries around one center. */
static tnio_status start_square(const algebra *with, const tnio_chain *state, square *out,
                                tnio_error **err) {
    static const tnio_capabilities true_form = {
        .struct_size = sizeof true_form, .holds = UINT32_MAX, .needs = TNIO_NEEDS_TRUE_FORM};
    /* The core tests no other forms. */
    if (has_plain_charges(state) && has_wide_bond(state) && has_one_center(state)) {
        SCOPED(chain, tested);
        TRY(tnio_chain_fit(state, &true_form, NULL, &tested, err));
        out->ignores_noise = has_one_center(tested);
    }
    return slices_add_number(with, &out->value.parts, 1, 0, err);
}

static tnio_status contract(tnio_job *job, const matching *match, products *out, tnio_error **err) {
    algebra with;
    int64_t exponents[2] = {0};
    SCOPED_SQUARE(aa);
    SCOPED_ENVIRONMENT(ab);
    SCOPED_SQUARE(bb);
    TRY(algebra_start(
        &with, job, is_complex_chain(match->states[0]) || is_complex_chain(match->states[1]), err));
    TRY_AT(start_square(&with, match->states[0], &aa, err), err, "%s", STATE_NAMES[0]);
    TRY_AT(start_square(&with, match->states[1], &bb, err), err, "%s", STATE_NAMES[1]);
    TRY(slices_add_number(&with, &ab.parts, 1, 0, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(match->states[0]); i++) {
        SCOPED_SLICES(a);
        SCOPED_SLICES(b);
        TRY_AT(matching_read(match, &with, 0, i, &a, &exponents[0], err), err, "%s",
               STATE_NAMES[0]);
        TRY_AT(matching_read(match, &with, 1, i, &b, &exponents[1], err), err, "%s",
               STATE_NAMES[1]);
        TRY(square_extend(&with, &aa, &a, err));
        TRY(environment_extend(&with, &ab, &a, &b, err));
        TRY(square_extend(&with, &bb, &b, err));
    }
    out->overlap = only_number(&with, &ab.parts, ab.exponent);
    for (int which = 0; which < 2; which++) {
        scaled factor = prefactor_of(match->states[which]);
        factor.exponent += exponents[which];
        scaled sites;
        TRY_AT(square_root(&with, which ? &bb : &aa, &sites, err), err, "%s", STATE_NAMES[which]);
        out->norms[which] = scaled_product(sites, factor);
        factor.value = which ? factor.value : conj(factor.value);
        out->overlap = scaled_product(out->overlap, factor);
        if (out->norms[which].value == 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s is zero, so there is no fidelity",
                        STATE_NAMES[which]);
        }
    }
    return TNIO_OK;
}

/* Restriction needs coupling data, for want of which `obstacle` is the reason to refuse. */
static tnio_status require_coupling(const tnio_chain *state, const tnio_error *obstacle,
                                    const char *place, tnio_error **err) {
    SCOPED(coupler, coupler);
    SCOPED(error, fault);
    tnio_status status = tnio_coupler_new(tnio_chain_symmetry(state), &coupler, &fault);
    if (obstacle && (status == TNIO_ERR_GAUGE || status == TNIO_ERR_UNSUPPORTED)) {
        return FAIL(err, status == TNIO_ERR_GAUGE ? status : tnio_error_status(obstacle),
                    "%s, and %s cannot be expanded: %s", tnio_error_message(obstacle), place,
                    tnio_error_message(fault));
    }
    return fault ? pass_error(err, &fault) : TNIO_OK;
}

/* The states as they are if their blocks can be contracted with each other, else restricted. */
static tnio_status make_comparable(tnio_job *job, const tnio_chain *const *states, tnio_chain **a,
                                   tnio_chain **b, bool *lack_gauge, tnio_error **err) {
    SCOPED(error, obstacle);
    if (has_plain_charges(states[0]) && has_plain_charges(states[1])) {
        return restrict_pair(job, states, a, b, err);
    }
    tnio_status status = require_same_blocks(states, lack_gauge, &obstacle);
    if (status == TNIO_OK && !tnio_job_option(job, "member")) {
        *a = tnio_chain_retain((tnio_chain *)states[0]);
        *b = tnio_chain_retain((tnio_chain *)states[1]);
        return TNIO_OK;
    }
    if (obstacle && status != TNIO_ERR_GAUGE && status != TNIO_ERR_MISMATCH &&
        status != TNIO_ERR_UNSUPPORTED) {
        return pass_error(err, &obstacle);
    }
    *lack_gauge = false;
    for (int which = 0; which < 2; which++) {
        TRY(require_coupling(states[which], obstacle, STATE_NAMES[which], err));
    }
    return restrict_pair(job, states, a, b, err);
}

tnio_status report_overlap(tnio_job *job, const tnio_chain *a, const tnio_chain *b, tnio_value *out,
                           tnio_error **err) {
    SCOPED(chain, bra);
    SCOPED(chain, ket);
    SCOPED(chain, first);
    SCOPED(chain, second);
    matching match;
    products found;
    bool lack_gauge = false;
    TRY(make_comparable(job, (const tnio_chain *[]){a, b}, &first, &second, &lack_gauge, err));
    TRY_AT(plain_state(first, &bra, err), err, "%s", STATE_NAMES[0]);
    TRY_AT(plain_state(second, &ket, err), err, "%s", STATE_NAMES[1]);
    TRY(matching_start(&match, job, &bra, &ket, err));
    TRY(contract(job, &match, &found, err));
    scaled overlap = found.overlap;
    scaled norms = scaled_product(found.norms[0], found.norms[1]);
    scaled cosine = {cabs(overlap.value) / cabs(norms.value), overlap.exponent - norms.exponent};
    /* Two conventions would hardly give two states the same numbers, so those are one state. */
    double distance = fabs(1 - scale_by(creal(cosine.value), cosine.exponent));
    if (lack_gauge && distance > pow(fmax(chain_tolerance(a), chain_tolerance(b)), 1.5)) {
        return FAIL(err, TNIO_ERR_GAUGE,
                    "their numbers differ, and neither has recorded its gauge, so they may be in "
                    "different conventions");
    }
    tnio_value *parts = tnio_value_put(out, "overlap", err);
    if (scaled_fits(overlap)) {
        tnio_value_set_float(tnio_value_push(parts, err),
                             scale_by(creal(overlap.value), overlap.exponent), err);
        tnio_value_set_float(tnio_value_push(parts, err),
                             scale_by(cimag(overlap.value), overlap.exponent), err);
    }
    put_magnitude(out, "fidelity", scaled_product(cosine, cosine), err);
    put_magnitude(out, "norm_a", found.norms[0], err);
    put_magnitude(out, "norm_b", found.norms[1], err);
    return put_text(out, "matched_by", matching_name(&match), err);
}
