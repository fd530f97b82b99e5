/* Contracts two states from the left, one site at a time. */
#include "modules/mps/state.h"

void environment_clear(environment *self) {
    slices_clear(&self->parts);
}

tnio_status environment_start(const algebra *with, environment *self, tnio_error **err) {
    return slices_add(with, &self->parts, (slice){.numbers = {1, 1, 1, (double[]){1, 0}}}, err);
}

/* bra^dagger * part * ket, which adds to one slice of the next environment. */
typedef struct term {
    const slice *bra, *part, *ket;
} term;

static int compare_targets(const term *a, const term *b) {
    int64_t difference = a->bra->right != b->bra->right ? a->bra->right - b->bra->right
                                                        : a->ket->right - b->ket->right;
    return (difference > 0) - (difference < 0);
}

/* The order is total, so that sums round alike on every run. */
static int compare_terms(const void *first, const void *second) {
    const term *a = first;
    const term *b = second;
    int order = compare_targets(a, b);
    order = order ? order : (a->part > b->part) - (a->part < b->part);
    return order ? order : (a->bra > b->bra) - (a->bra < b->bra);
}

static void list_terms(const slices *parts, const slices *bra, const slices *ket, buffer *out) {
    for (int64_t i = 0; i < slices_count(parts); i++) {
        const slice *part = slices_at(parts, i);
        int64_t end = slices_seek(bra, part->left + 1, 0);
        for (int64_t k = slices_seek(bra, part->left, 0); k < end; k++) {
            int64_t state = slices_at(bra, k)->state;
            term next = {slices_at(bra, k), part, slices_find(ket, part->state, state)};
            if (next.ket) {
                buffer_append(out, &next, sizeof next);
            }
        }
    }
    if (out->size) {
        qsort(out->data, (size_t)BUFFER_COUNT(out, term), sizeof(term), compare_terms);
    }
}

tnio_status environment_extend(const algebra *with, environment *self, const slices *bra,
                               const slices *ket, tnio_error **err) {
    SCOPED_BUFFER(terms);
    SCOPED_SLICES(next);
    list_terms(&self->parts, bra, ket, &terms);
    TRY(terms.failed ? FAIL_MEMORY(err) : TNIO_OK);
    for (int64_t i = 0; i < BUFFER_COUNT(&terms, term); i++) {
        const term *at = (const term *)terms.data + i;
        matrix a = at->bra->numbers;
        matrix b = at->ket->numbers;
        if (i == 0 || compare_targets(at - 1, at) != 0) {
            slice sum = {at->bra->right, at->ket->right, 0,
                         (matrix){.rows = a.columns, .columns = b.columns}};
            TRY(slices_add(with, &next, sum, err));
        }
        SCOPED_MATRIX(half);
        TRY(matrix_new(with, a.rows, b.columns, &half, err));
        add_product(with, A_B, at->part->numbers, b, half);
        add_product(with, ADJOINT_A_B, a, half, slices_last(&next));
    }
    slices_move(&self->parts, &next);
    return slices_rescale(with, &self->parts, &self->exponent, err);
}

scaled environment_value(const algebra *with, const environment *self) {
    if (slices_count(&self->parts) == 0) {
        return (scaled){0};
    }
    const double *number = slices_last(&self->parts).data;
    return (scaled){number[0] + I * (with->is_complex ? number[1] : 0), self->exponent};
}

tnio_status norm_of_sites(tnio_job *job, const tnio_chain *chain, scaled *out, tnio_error **err) {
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
    *out = scaled_root(environment_value(&with, &square));
    out->exponent += exponent;
    return TNIO_OK;
}
