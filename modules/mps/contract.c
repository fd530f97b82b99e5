/* Contracts two states from the left, one site at a time. */
#include <float.h>

#include "modules/mps/state.h"

/* The relative error past which a result is refused. Its estimate is on the high side. */
static const double MOST_ERROR = 1e-5;

void environment_clear(environment *self) {
    slices_clear(&self->parts);
}

tnio_status environment_extend(const algebra *with, environment *self, const slices *bra,
                               const slices *ket, tnio_error **err) {
    SCOPED_BUFFER(terms);
    SCOPED_SLICES(half);
    for (int64_t i = 0; i < slices_count(&self->parts); i++) {
        const slice *part = slices_at(&self->parts, i);
        int64_t end = slices_seek(ket, part->state + 1, 0);
        for (int64_t k = slices_seek(ket, part->state, 0); k < end; k++) {
            const slice *at = slices_at(ket, k);
            if (slices_find(bra, part->left, at->state)) {
                term next = {part->left, at->state, at->right, part, at};
                buffer_append(&terms, &next, sizeof next);
            }
        }
    }
    TRY(sum_terms(with, A_B, &terms, &half, err));
    slices_clear(&self->parts);
    TRY(slices_rescale(with, &half, &self->exponent, err));
    buffer_truncate(&terms, 0);
    for (int64_t i = 0; i < slices_count(&half); i++) {
        const slice *at = slices_at(&half, i);
        int64_t end = slices_seek(bra, at->left, at->state + 1);
        for (int64_t k = slices_seek(bra, at->left, at->state); k < end; k++) {
            term next = {slices_at(bra, k)->right, at->right, 0, slices_at(bra, k), at};
            buffer_append(&terms, &next, sizeof next);
        }
    }
    TRY(sum_terms(with, ADJOINT_A_B, &terms, &self->parts, err));
    return slices_rescale(with, &self->parts, &self->exponent, err);
}

void square_clear(square *self) {
    environment_clear(&self->value);
    environment_clear(&self->noise);
}

tnio_status square_extend(const algebra *with, square *self, const slices *site, tnio_error **err) {
    environment *noise = &self->noise;
    if (!self->ignores_noise) {
        TRY(add_diagonal(with, &noise->parts, &self->value.parts,
                         self->value.exponent - noise->exponent, err));
        TRY(slices_rescale(with, &noise->parts, &noise->exponent, err));
        TRY(environment_extend(with, noise, site, site, err));
    }
    return environment_extend(with, &self->value, site, site, err);
}

tnio_status check_noise(const algebra *with, const square *self, scaled norm, int degree,
                        tnio_error **err) {
    scaled noise = only_number(with, &self->noise.parts, self->noise.exponent);
    if (noise.value == 0 || degree * (scaled_log10(noise) / 2 - scaled_log10(norm)) <=
                                log10(MOST_ERROR / DBL_EPSILON)) {
        return TNIO_OK;
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "its sites cancel each other so far that its norm is lost in rounding");
}

tnio_status square_root(const algebra *with, const square *self, scaled *out, tnio_error **err) {
    *out = scaled_root(only_number(with, &self->value.parts, self->value.exponent));
    return check_noise(with, self, *out, 2, err);
}

tnio_status norm_of_state(tnio_job *job, const tnio_chain *chain, scaled *out, tnio_error **err) {
    SCOPED(chain, state);
    SCOPED_SQUARE(sum);
    algebra with;
    int64_t exponent = 0;
    TRY(plain_state(chain, &state, err));
    TRY(algebra_start(&with, job, is_complex_chain(state), err));
    TRY(slices_add_number(&with, &sum.value.parts, 1, 0, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(state); i++) {
        SCOPED_SLICES(site);
        TRY(read_scaled_site(&with, state, i, NULL, &site, &exponent, err));
        TRY(square_extend(&with, &sum, &site, err));
    }
    TRY(square_root(&with, &sum, out, err));
    *out = scaled_product(*out, prefactor_of(state));
    out->exponent += exponent;
    return TNIO_OK;
}
