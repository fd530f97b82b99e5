/* Contracts two states from the left, one site at a time. */
#include "modules/mps/state.h"

void environment_clear(environment *self) {
    slices_clear(&self->parts);
}

tnio_status environment_start(const algebra *with, environment *self, tnio_error **err) {
    return slices_add(with, &self->parts, (slice){.numbers = {1, 1, 1, (double[]){1, 0}}}, err);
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

scaled environment_value(const algebra *with, const environment *self) {
    return only_number(with, &self->parts, self->exponent);
}

tnio_status norm_of_state(tnio_job *job, const tnio_chain *chain, scaled *out, tnio_error **err) {
    SCOPED(chain, state);
    SCOPED_ENVIRONMENT(square);
    algebra with;
    int64_t exponent = 0;
    TRY(plain_state(chain, &state, err));
    TRY(algebra_start(&with, job, is_complex_chain(state), err));
    TRY(environment_start(&with, &square, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(state); i++) {
        SCOPED_SLICES(site);
        TRY(read_scaled_site(&with, state, i, NULL, &site, &exponent, err));
        TRY(environment_extend(&with, &square, &site, &site, err));
    }
    *out = scaled_product(scaled_root(environment_value(&with, &square)), prefactor_of(state));
    out->exponent += exponent;
    return TNIO_OK;
}
