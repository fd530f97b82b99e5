/* Projects a state: couples its sites, compresses them in a sweep back, and makes them tensors. */
#include "modules/mps/lapack/impose_project.h"

/* What the compression of a large projection may add to the lost weight, as a share of that. */
#define TRUNCATED_SHARE 0.1

static void reduced_state_clear(reduced_state *self) {
    for (int64_t i = 0; self->labels && i <= self->task->length; i++) {
        slices_clear(&self->sites[i]);
        buffer_clear(&self->labels[i]);
    }
    free(self->sites);
    free(self->labels);
}

/* Stacks the slices of each right sector, times the carry, and decomposes them. `site` is left with
 * the slices that the carry reaches, in that order. */
static tnio_status decompose_site(const algebra *with, slices *site, const slices *carry,
                                  bond_svd *out, tnio_error **err) {
    SCOPED_SLICES(products);
    slices_sort_by_right(site);
    for (int64_t i = 0; i < slices_count(site); i++) {
        slice at = *slices_at(site, i);
        const slice *carried = slices_find(carry, at.left, 0);
        if (carried) {
            slice zeros = {
                at.left, at.state, at.right,
                .numbers = {.rows = carried->numbers.rows, .columns = at.numbers.columns}};
            TRY(slices_add(with, &products, zeros, err));
            add_product(with, A_B, carried->numbers, at.numbers, slices_last(&products));
        }
    }
    slices_move(site, &products);
    for (int64_t first = 0, end = 0; first < slices_count(site); first = end) {
        const slice *head = slices_at(site, first);
        SCOPED_MATRIX(whole);
        int64_t rows = 0;
        for (; end < slices_count(site) && slices_at(site, end)->right == head->right; end++) {
            rows += slices_at(site, end)->numbers.rows;
        }
        TRY(matrix_new(with, rows, head->numbers.columns, &whole, err));
        for (int64_t i = first, row = 0; i < end; row += slices_at(site, i++)->numbers.rows) {
            matrix own = slices_at(site, i)->numbers;
            matrix_copy(with, own, matrix_view(with, whole, row, 0, own.rows, own.columns));
        }
        TRY(bond_svd_add(with, out, whole, first, end, err));
    }
    return TNIO_OK;
}

/* Makes a site a left isometry. The carry has a slice for each sector of the bond that is left. */
static tnio_status compress_site(reduced_state *self, int64_t index, double allowance,
                                 slices *carry, tnio_error **err) {
    const algebra *with = &self->with;
    slices *site = &self->sites[index];
    SCOPED_BOND_SVD(parts);
    SCOPED_SLICES(isometry);
    TRY(decompose_site(with, site, carry, &parts, err));
    TRY(bond_svd_truncate(&parts, allowance, INT64_MAX, self, err));
    slices_clear(carry);
    for (int64_t k = 0; k < BUFFER_COUNT(&parts.sectors, sector_svd); k++) {
        const sector_svd *part = (const sector_svd *)parts.sectors.data + k;
        if (part->rank == 0) {
            continue;
        }
        for (int64_t i = part->first, row = 0; i < part->end; i++) {
            slice own = *slices_at(site, i);
            own.numbers = matrix_view(with, part->svd.u, row, 0, own.numbers.rows, part->rank);
            row += own.numbers.rows;
            TRY(slices_add(with, &isometry, own, err));
        }
        for (int64_t i = 0; i < part->rank; i++) {
            part->svd.values[i] /= sqrt(parts.kept);
        }
        slice rest = {.left = slices_at(site, part->first)->right,
                      .numbers =
                          matrix_view(with, part->svd.v, 0, 0, part->rank, part->svd.v.columns)};
        matrix_weigh(with, rest.numbers, part->svd.values, NULL);
        TRY(slices_add(with, carry, rest, err));
    }
    slices_move(site, &isometry);
    return TNIO_OK;
}

/* The weight that each bond may drop. Noise goes, and so does the long tail of a large projection.
 */
static double choose_allowance(const reduced_state *self, double tolerance) {
    double lost = -expm1(self->log_kept);
    double total = lost <= tolerance                        ? fmin(lost, (tolerance - lost) / 2)
                   : self->most_multiplets > FEW_MULTIPLETS ? TRUNCATED_SHARE * lost
                                                            : 0;
    return fmax(total / (double)self->task->length, NOISE_WEIGHT);
}

/* The leg for the bond whose sectors and dims `carry` has. */
static tnio_status new_bond(const reduced_state *self, int64_t index, const slices *carry,
                            int32_t direction, tnio_leg **out, tnio_error **err) {
    tnio_symmetry *symmetry = self->task->symmetry;
    SCOPED_BUFFER(labels);
    SCOPED_BUFFER(dims);
    for (int64_t i = 0; i < slices_count(carry); i++) {
        buffer_append(&labels, bond_label(self, index, slices_at(carry, i)->left),
                      tnio_symmetry_width(symmetry) * (int64_t)sizeof(int64_t));
        buffer_append(&dims, &slices_at(carry, i)->numbers.rows, sizeof(int64_t));
    }
    TRY_MEMORY(!labels.failed && !dims.failed, err);
    return index == 0 ? new_left_edge(symmetry, labels.data, out, err)
                      : tnio_leg_new(symmetry, direction, slices_count(carry), labels.data,
                                     dims.data, out, err);
}

static tnio_status write_slice(const reduced_state *self, const slice *at, tnio_tensor *site,
                               double *data, tnio_error **err) {
    const tnio_leg *physical = tnio_tensor_leg(site, 1);
    const int64_t *offsets = tnio_leg_offsets(physical);
    int64_t index = at->state % tnio_leg_dim(physical);
    int64_t key[TNIO_MAX_LABEL_WIDTH + 4] = {at->left, 0, at->right};
    while (offsets[key[1] + 1] <= index) {
        key[1]++;
    }
    if (!tnio_symmetry_is_abelian(self->task->symmetry)) {
        memcpy(key + tnio_tensor_key_part(site, TNIO_KEY_COUPLED, NULL),
               label_at(tnio_tensor_leg(site, 2), at->right),
               (size_t)tnio_symmetry_width(self->task->symmetry) * sizeof *key);
        key[tnio_tensor_key_part(site, TNIO_KEY_OUT_MULTIPLICITIES, NULL)] =
            at->state / tnio_leg_dim(physical);
    }
    int64_t block = 0;
    int64_t shape[3] = {0};
    int64_t offset = 0;
    tnio_tensor_find_block(site, key, &block, err);
    TRY(tnio_tensor_block(site, block, NULL, shape, &offset, NULL, err));
    matrix whole = {shape[0] * shape[1], shape[2], shape[0] * shape[1], NULL};
    whole.data = data + offset / (int64_t)sizeof *data;
    matrix_copy(&self->with, at->numbers,
                matrix_view(&self->with, whole, (index - offsets[key[1]]) * shape[0], 0, shape[0],
                            shape[2]));
    return TNIO_OK;
}

static tnio_status add_site(reduced_state *self, int64_t index, double allowance, slices *carry,
                            tnio_chain *chain, tnio_error **err) {
    slices *numbers = &self->sites[index];
    SCOPED_LEGS(legs);
    SCOPED_ARRAY(int64_t, places); /* of the left bond's sectors on its leg */
    TRY_MEMORY(leg_list_allocate(&legs, 3), err);
    TRY_ALLOCATE(places, BUFFER_COUNT(&self->labels[index], int64_t), err);
    for (int64_t i = 0; i < slices_count(carry); i++) {
        places[slices_at(carry, i)->left] = i;
    }
    TRY(new_bond(self, index, carry, TNIO_OUT, &legs.items[0], err));
    legs.items[1] = tnio_leg_retain(self->task->spaces[index].leg);
    TRY(compress_site(self, index, allowance, carry, err));
    TRY(new_bond(self, index + 1, carry, TNIO_IN, &legs.items[2], err));
    SCOPED(tensor, site);
    void *data = NULL;
    TRY(tnio_tensor_new(self->task->symmetry, self->with.is_complex ? "c128" : "f64",
                        TNIO_COLUMN_MAJOR, 3, legs.items, NULL, &site, err));
    TRY(tnio_tensor_allocate(site, &data, err));
    for (int64_t i = 0; i < slices_count(numbers); i++) {
        slice at = *slices_at(numbers, i);
        at.left = places[at.left];
        at.right = slices_seek(carry, at.right, 0);
        TRY(write_slice(self, &at, site, data, err));
    }
    slices_clear(numbers);
    return tnio_chain_add_site(chain, site, NULL, err);
}

static tnio_status couple_state(reduced_state *self, tnio_error **err) {
    const imposing *task = self->task;
    SCOPED(chain, schmidt);
    tnio_job_expect(task->job, 2 * chain_size(task->state));
    TRY(schmidt_form(task->job, task->state, &schmidt, err));
    tnio_job_expect(task->job, chain_size(schmidt));
    TRY(algebra_start(&self->with, task->job,
                      is_complex_chain(schmidt) || tnio_coupler_is_complex(task->coupler), err));
    self->prefactor = prefactor_of(schmidt);
    return couple_sites(self, schmidt, err);
}

tnio_status project_state(const imposing *self, double tolerance, projection *out,
                          tnio_error **err) {
    __attribute__((cleanup(reduced_state_clear))) reduced_state state = {.task = self};
    SCOPED(chain, chain);
    SCOPED_SLICES(carry);
    TRY_ALLOCATE(state.sites, self->length + 1, err);
    TRY_ALLOCATE(state.labels, self->length + 1, err);
    TRY(couple_state(&state, err));
    double allowance = choose_allowance(&state, tolerance);
    TRY(slices_add_number(&state.with, &carry, 1, 0, err));
    slices_at(&carry, 0)->left = slices_at(&state.sites[0], 0)->left;
    TRY(tnio_chain_new(self->symmetry, TNIO_MPS, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < self->length; i++) {
        TRY(add_site(&state, i, allowance, &carry, chain, err));
        TRY(tnio_job_advance(self->job, 0, err));
    }
    const double *last = slices_last(&carry).data;
    double complex prefactor =
        state.prefactor.value * complex_of(last[0], state.with.is_complex ? last[1] : 0);
    TRY(tnio_chain_set_form(chain, TNIO_FORM_LEFT, 0, 0, err));
    TRY(tnio_chain_set_scaled_prefactor(chain, creal(prefactor), cimag(prefactor),
                                        state.prefactor.exponent, err));
    *out = (projection){TAKE(chain), state.log_kept, state.member};
    return TNIO_OK;
}
