/* Couples the sites to multiplets, from the right edge on.
 *
 * The carry holds the overlaps of the old bond's right states with the members of the new one's
 * multiplets: a slice for each old group, member and new sector. The old charges only say which
 * slices there are, so they need not be those of the subgroup. */
#include "modules/mps/lapack/impose_project.h"

/* A product of an old slice and a carried one, as it adds to the matrix of a new sector. Its rows
 * are an old group and a member, and its columns a channel and a sector of the right bond. */
typedef struct entry {
    int64_t sector;
    int64_t row[2], column[2];
    int64_t product;
    double complex factor;
    int64_t row_start, column_start;
} entry;

typedef struct coupling {
    reduced_state *state;
    int64_t index;
    slices products;
    buffer entries;
    slices overlaps; /* each sector's matrix without the Schmidt values of its rows */
} coupling;

static void coupling_clear(coupling *self) {
    slices_clear(&self->products);
    buffer_clear(&self->entries);
    slices_clear(&self->overlaps);
}

static tnio_status number_sector(buffer *labels, const int64_t *label, int64_t width, int64_t *out,
                                 tnio_error **err) {
    int64_t count = BUFFER_COUNT(labels, int64_t) / width;
    for (*out = 0; *out < count; ++*out) {
        if (compare_integers((const int64_t *)labels->data + *out * width, label, width) == 0) {
            return TNIO_OK;
        }
    }
    TRY_MEMORY(buffer_append(labels, label, width * (int64_t)sizeof *label), err);
    return TNIO_OK;
}

/* Lists where the last product goes in the sector `a`, which has this copy of a x s -> b. */
static tnio_status add_entries(coupling *self, const int64_t *a, int64_t copy, const slice *old,
                               const slice *carried, tnio_error **err) {
    const imposing *task = self->state->task;
    const local_space *space = &task->spaces[self->index];
    local_state own = space->states[old->state];
    const int64_t *b = bond_label(self->state, self->index + 1, carried->right);
    const tnio_coefficient *items = NULL;
    int64_t count = 0;
    double sizes[2] = {0};
    entry next = {.row = {old->left},
                  .column = {tnio_leg_offsets(space->leg)[own.sector] + own.copy +
                                 copy * tnio_leg_dim(space->leg),
                             carried->right},
                  .product = slices_count(&self->products) - 1};
    tnio_sector_describe(task->symmetry, a, &sizes[0], NULL, err);
    tnio_sector_describe(task->symmetry, b, &sizes[1], NULL, err);
    TRY(tnio_coupler_coefficients(task->coupler, a, label_at(space->leg, own.sector), b, copy,
                                  &count, &items, err));
    TRY(number_sector(&self->state->labels[self->index], a, tnio_symmetry_width(task->symmetry),
                      &next.sector, err));
    for (const tnio_coefficient *item = items; item < items + count; item++) {
        if (item->b == own.member && item->c == carried->state) {
            next.row[1] = item->a;
            next.factor = complex_of(item->real, -item->imaginary) * sqrt(sizes[0] / sizes[1]);
            TRY_MEMORY(buffer_append(&self->entries, &next, sizeof next), err);
        }
    }
    return TNIO_OK;
}

static bool is_zero(const algebra *with, matrix whole) {
    for (int64_t i = 0; i < whole.rows * whole.columns * number_width(with); i++) {
        if (whole.data[i] != 0) {
            return false;
        }
    }
    return true;
}

static tnio_status add_pair(coupling *self, const slice *old, const slice *carried,
                            tnio_error **err) {
    const algebra *with = &self->state->with;
    const tnio_symmetry *symmetry = self->state->task->symmetry;
    const local_space *space = &self->state->task->spaces[self->index];
    int64_t width = tnio_symmetry_width(symmetry);
    slice zeros = {.numbers = {.rows = old->numbers.rows, .columns = carried->numbers.columns}};
    TRY(slices_add(with, &self->products, zeros, err));
    add_product(with, A_B, old->numbers, carried->numbers, slices_last(&self->products));
    /* A state with charges that it does not declare would otherwise carry every member along. */
    if (is_zero(with, slices_last(&self->products))) {
        return TNIO_OK;
    }
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    SCOPED_ARRAY(int64_t, outcomes);
    int64_t count = 0;
    tnio_sector_dual(symmetry, label_at(space->leg, space->states[old->state].sector), dual, err);
    TRY(tnio_sector_fuse(symmetry, bond_label(self->state, self->index + 1, carried->right), dual,
                         &outcomes, &count, err));
    for (const int64_t *a = outcomes; a < outcomes + count * (width + 1); a += width + 1) {
        for (int64_t copy = 0; copy < a[width]; copy++) {
            TRY(add_entries(self, a, copy, old, carried, err));
        }
    }
    return TNIO_OK;
}

static int compare_entries(const entry *a, const int64_t *of_a, const entry *b,
                           const int64_t *of_b) {
    /* The product settles ties, so that sums have one order everywhere. */
    return compare_integers((int64_t[]){a->sector, of_a[0], of_a[1], a->product},
                            (int64_t[]){b->sector, of_b[0], of_b[1], b->product}, 4);
}

static int by_row(const void *a, const void *b) {
    return compare_entries(a, ((const entry *)a)->row, b, ((const entry *)b)->row);
}

static int by_column(const void *a, const void *b) {
    return compare_entries(a, ((const entry *)a)->column, b, ((const entry *)b)->column);
}

static matrix product_of(const coupling *self, const entry *at) {
    return slices_at(&self->products, at->product)->numbers;
}

/* Sorts the entries of one sector by row or by column, and gives each its start. Returns the size.
 */
static int64_t lay_out(const coupling *self, entry *entries, int64_t count, bool by_rows) {
    qsort(entries, (size_t)count, sizeof *entries, by_rows ? by_row : by_column);
    int64_t start = 0;
    int64_t size = 0;
    for (entry *at = entries; at < entries + count; at++) {
        if (at == entries || (by_rows ? compare_integers(at->row, at[-1].row, 2)
                                      : compare_integers(at->column, at[-1].column, 2))) {
            start = size;
            size += by_rows ? product_of(self, at).rows : product_of(self, at).columns;
        }
        *(by_rows ? &at->row_start : &at->column_start) = start;
    }
    return size;
}

static void add_multiple(const algebra *with, double complex factor, matrix from, matrix to) {
    for (int64_t column = 0; column < from.columns; column++) {
        const double *x = matrix_at(with, from, 0, column);
        double *sum = matrix_at(with, to, 0, column);
        for (int64_t i = 0; i < from.rows * number_width(with); i++) {
            sum[i] += creal(factor) * x[i];
        }
        for (int64_t i = 0; cimag(factor) != 0 && i < 2 * from.rows; i += 2) {
            sum[i] -= cimag(factor) * x[i + 1];
            sum[i + 1] += cimag(factor) * x[i];
        }
    }
}

/* `values` has the Schmidt values of the old left bond, whose groups start at `offsets`. */
static tnio_status decompose_sector(coupling *self, int64_t first, int64_t end,
                                    const double *values, const int64_t *offsets, bond_svd *out,
                                    tnio_error **err) {
    const algebra *with = &self->state->with;
    entry *entries = (entry *)self->entries.data + first;
    slice zeros = {.numbers.columns = lay_out(self, entries, end - first, false)};
    zeros.numbers.rows = lay_out(self, entries, end - first, true);
    SCOPED_MATRIX(weighted);
    SCOPED_ARRAY(double, scales);
    TRY(slices_add(with, &self->overlaps, zeros, err));
    TRY(matrix_new(with, zeros.numbers.rows, zeros.numbers.columns, &weighted, err));
    TRY_ALLOCATE(scales, weighted.rows, err);
    matrix whole = slices_last(&self->overlaps);
    for (const entry *at = entries; at < entries + end - first; at++) {
        matrix part = product_of(self, at);
        add_multiple(
            with, at->factor, part,
            matrix_view(with, whole, at->row_start, at->column_start, part.rows, part.columns));
        memcpy(scales + at->row_start, values + offsets[at->row[0]],
               (size_t)part.rows * sizeof *scales);
    }
    matrix_copy(with, whole, weighted);
    matrix_weigh(with, weighted, scales, NULL);
    return bond_svd_add(with, out, weighted, first, end, err);
}

/* Gives the site the sector's right singular vectors, and the carry their overlaps. */
static tnio_status keep_sector(coupling *self, const sector_svd *part, matrix overlaps, double norm,
                               slices *carry, tnio_error **err) {
    const algebra *with = &self->state->with;
    entry *entries = (entry *)self->entries.data + part->first;
    int64_t count = part->end - part->first;
    matrix v = matrix_view(with, part->svd.v, 0, 0, part->rank, overlaps.columns);
    SCOPED_MATRIX(carried);
    TRY(matrix_new(with, overlaps.rows, part->rank, &carried, err));
    add_product(with, A_ADJOINT_B, overlaps, v, carried);
    for (const entry *at = entries; at < entries + count; at++) {
        if (at == entries || at->row_start != at[-1].row_start) {
            slice zeros = {at->row[0], at->row[1], at->sector,
                           .numbers = {.rows = product_of(self, at).rows, .columns = part->rank}};
            TRY(slices_add(with, carry, zeros, err));
            add_multiple(
                with, 1 / norm,
                matrix_view(with, carried, at->row_start, 0, zeros.numbers.rows, part->rank),
                slices_last(carry));
        }
    }
    qsort(entries, (size_t)count, sizeof *entries, by_column);
    for (const entry *at = entries; at < entries + count; at++) {
        if (at == entries || at->column_start != at[-1].column_start) {
            slice own = {at->sector, at->column[0], at->column[1],
                         .numbers = matrix_view(with, v, 0, at->column_start, part->rank,
                                                product_of(self, at).columns)};
            TRY(slices_add(with, &self->state->sites[self->index], own, err));
        }
    }
    return TNIO_OK;
}

static tnio_status list_entries(coupling *self, const tnio_chain *schmidt, const slices *carry,
                                tnio_error **err) {
    SCOPED_SLICES(old);
    site_axes axes = {.left = 0, .right = 2, .num_open = 1, .open = {1}};
    TRY(site_read(&self->state->with, tnio_chain_site(schmidt, self->index), &axes, &old, err));
    for (int64_t i = 0; i < slices_count(&old); i++) {
        const slice *at = slices_at(&old, i);
        int64_t end = slices_seek(carry, at->right + 1, 0);
        for (int64_t k = slices_seek(carry, at->right, 0); k < end; k++) {
            TRY(add_pair(self, at, slices_at(carry, k), err));
        }
    }
    if (self->entries.size == 0) {
        return FAIL(err, TNIO_ERR_PLUGIN, "the coefficients couple site %" PRId64 " to nothing",
                    self->index);
    }
    qsort(self->entries.data, (size_t)BUFFER_COUNT(&self->entries, entry), sizeof(entry), by_row);
    return TNIO_OK;
}

static tnio_status couple_site(reduced_state *state, const tnio_chain *schmidt, int64_t index,
                               int64_t cap, slices *carry, tnio_error **err) {
    __attribute__((cleanup(coupling_clear))) coupling self = {.state = state, .index = index};
    SCOPED_BOND_SVD(parts);
    const double *values = &(double){1};
    if (index > 0) {
        TRY(tnio_tensor_view(tnio_chain_weights(schmidt, index), 0, (const void **)&values, err));
    }
    TRY(list_entries(&self, schmidt, carry, err));
    slices_clear(carry);
    const int64_t *offsets = tnio_leg_offsets(tnio_chain_leg(schmidt, index, TNIO_LEFT));
    const entry *entries = self.entries.data;
    for (int64_t first = 0, end = 0; first < BUFFER_COUNT(&self.entries, entry); first = end) {
        while (end < BUFFER_COUNT(&self.entries, entry) &&
               entries[end].sector == entries[first].sector) {
            end++;
        }
        TRY(decompose_sector(&self, first, end, values, offsets, &parts, err));
    }
    /* The left edge keeps one multiplet, and that is the projection. */
    TRY(bond_svd_truncate(&parts, NOISE_WEIGHT, index > 0 ? cap : 1, state, err));
    for (int64_t i = 0; i < BUFFER_COUNT(&parts.sectors, sector_svd); i++) {
        const sector_svd *part = (const sector_svd *)parts.sectors.data + i;
        if (part->rank > 0) {
            TRY(keep_sector(&self, part, slices_at(&self.overlaps, i)->numbers, sqrt(parts.kept),
                            carry, err));
        }
    }
    slices_sort(carry);
    return tnio_job_advance(state->with.job, tnio_tensor_size(tnio_chain_site(schmidt, index)),
                            err);
}

/* The last carry has the state's amplitude for each member of the edge's tree label. The edge
 * pairs those with the members of the total sector by the conjugate singlet, which an amplitude
 * conjugates again. The largest gives the phase. */
static tnio_status find_member(reduced_state *self, const slices *carry, tnio_error **err) {
    const imposing *task = self->task;
    const int64_t *edge = bond_label(self, 0, slices_at(carry, 0)->right);
    int64_t total[TNIO_MAX_LABEL_WIDTH];
    const tnio_coefficient *items = NULL;
    int64_t count = 0;
    TRY(tnio_sector_dual(task->symmetry, edge, total, err));
    TRY(tnio_coupler_coefficients(task->coupler, total, edge, bond_label(self, task->length, 0), 0,
                                  &count, &items, err));
    double complex sum = 0;
    double complex largest = 0;
    double weight = 0;
    for (int64_t i = 0; i < count; i++) {
        const slice *found = slices_find(carry, 0, items[i].b);
        if (found) {
            const double *number = found->numbers.data;
            sum += complex_of(items[i].real, items[i].imaginary) *
                   complex_of(number[0], self->with.is_complex ? number[1] : 0);
        }
        if (i + 1 == count || items[i + 1].a != items[i].a) {
            self->member = cabs(sum) > cabs(largest) ? items[i].a : self->member;
            largest = cabs(sum) > cabs(largest) ? sum : largest;
            weight += cabs(sum) * cabs(sum);
            sum = 0;
        }
    }
    self->member = cabs(largest) * cabs(largest) > (1 - 1e-6) * weight ? self->member : -1;
    self->prefactor.value *= largest / cabs(largest);
    return TNIO_OK;
}

tnio_status couple_sites(reduced_state *self, const tnio_chain *schmidt, tnio_error **err) {
    const imposing *task = self->task;
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    int64_t largest = 0;
    SCOPED_SLICES(carry);
    for (int64_t i = 0; i < task->length; i++) {
        largest = max_i64(largest, tnio_leg_dim(tnio_chain_leg(schmidt, i, TNIO_LEFT)));
    }
    TRY(tnio_sector_unit(task->symmetry, unit, err));
    TRY(number_sector(&self->labels[task->length], unit, tnio_symmetry_width(task->symmetry),
                      &(int64_t){0}, err));
    TRY(slices_add_number(&self->with, &carry, 1, 0, err));
    /* A symmetric state needs no more multiplets than it has states, so the cap spares it. */
    for (int64_t i = task->length - 1; i >= 0; i--) {
        TRY(couple_site(self, schmidt, i, largest + FEW_MULTIPLETS, &carry, err));
    }
    return find_member(self, &carry, err);
}
