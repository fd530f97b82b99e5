/* The overlap and both norms, in one pass over the sites. */
#include "modules/mps/match.h"

static const char *const PLACES[] = {"the first state", "the second state"};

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
    TRY_AT(start_square(&with, match->states[0], &aa, err), err, "%s", PLACES[0]);
    TRY_AT(start_square(&with, match->states[1], &bb, err), err, "%s", PLACES[1]);
    TRY(slices_add_number(&with, &ab.parts, 1, 0, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(match->states[0]); i++) {
        SCOPED_SLICES(a);
        SCOPED_SLICES(b);
        TRY_AT(matching_read(match, &with, 0, i, &a, &exponents[0], err), err, "%s", PLACES[0]);
        TRY_AT(matching_read(match, &with, 1, i, &b, &exponents[1], err), err, "%s", PLACES[1]);
        TRY(square_extend(&with, &aa, &a, err));
        TRY(environment_extend(&with, &ab, &a, &b, err));
        TRY(square_extend(&with, &bb, &b, err));
    }
    out->overlap = only_number(&with, &ab.parts, ab.exponent);
    for (int which = 0; which < 2; which++) {
        scaled factor = prefactor_of(match->states[which]);
        factor.exponent += exponents[which];
        scaled sites;
        TRY_AT(square_root(&with, which ? &bb : &aa, &sites, err), err, "%s", PLACES[which]);
        out->norms[which] = scaled_product(sites, factor);
        factor.value = which ? factor.value : conj(factor.value);
        out->overlap = scaled_product(out->overlap, factor);
        if (out->norms[which].value == 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s is zero, so there is no fidelity",
                        PLACES[which]);
        }
    }
    return TNIO_OK;
}

tnio_status report_overlap(tnio_job *job, const tnio_chain *a, const tnio_chain *b, tnio_value *out,
                           tnio_error **err) {
    SCOPED(chain, bra);
    SCOPED(chain, ket);
    matching match;
    products found;
    TRY_AT(plain_state(a, &bra, err), err, "%s", PLACES[0]);
    TRY_AT(plain_state(b, &ket, err), err, "%s", PLACES[1]);
    TRY(matching_start(&match, job, &bra, &ket, err));
    TRY(contract(job, &match, &found, err));
    scaled overlap = found.overlap;
    scaled norms = scaled_product(found.norms[0], found.norms[1]);
    scaled cosine = {cabs(overlap.value) / cabs(norms.value), overlap.exponent - norms.exponent};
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
