/* The Schmidt form: a sweep of QR decompositions to the right, then one of SVDs back.
 *
 * The sweeps treat multiplets as single states. That gives singular values and right isometries
 * that hold roots of the quantum dimensions, which are taken out at the end. */
#include <math.h>

#include "modules/mps/state.h"

typedef struct sweep {
    algebra with;
    tnio_chain *state;
    int64_t length;
    slices *sites;
    /* What the last decomposition left over for the next site: one slice for each group. */
    slices carry;
    scaled norm;
    square check; /* of the sites as read, for its noise */
    /* For each bond, the Schmidt values of each group, as a real column. */
    slices *values;
} sweep;

static void sweep_clear(sweep *self) {
    for (int64_t i = 0; i < self->length; i++) {
        slices_clear(&self->sites[i]);
        slices_clear(&self->values[i]);
    }
    free(self->sites);
    free(self->values);
    slices_clear(&self->carry);
    square_clear(&self->check);
    tnio_chain_free(self->state);
}

#define SCOPED_SWEEP(name) __attribute__((cleanup(sweep_clear))) sweep name = {0}

/* Multiplies the carry into one side of a site. Groups that the carry lacks are dropped. */
static tnio_status absorb_carry(sweep *self, slices *site, int32_t side, tnio_error **err) {
    SCOPED_BUFFER(terms);
    for (int64_t i = 0; i < slices_count(site); i++) {
        const slice *at = slices_at(site, i);
        int64_t group = side == TNIO_LEFT ? at->left : at->right;
        int64_t end = slices_seek(&self->carry, group + 1, 0);
        for (int64_t k = slices_seek(&self->carry, group, 0); k < end; k++) {
            const slice *carried = slices_at(&self->carry, k);
            term next = {at->left, at->state, at->right, side == TNIO_LEFT ? carried : at,
                         side == TNIO_LEFT ? at : carried};
            buffer_append(&terms, &next, sizeof next);
        }
    }
    TRY(sum_terms(&self->with, A_B, &terms, site, err));
    slices_clear(&self->carry);
    return TNIO_OK;
}

/* A run of slices that share a group, joined on their other side: one below the other if they share
 * the right one, else side by side. */
typedef struct stack {
    const slices *site;
    bool shares_right;
    int64_t first, end;
} stack;

static int64_t shared_group(const stack *self, int64_t index) {
    const slice *at = slices_at(self->site, index);
    return self->shares_right ? at->right : at->left;
}

static bool next_stack(stack *self) {
    self->first = self->end;
    while (self->end < slices_count(self->site) &&
           shared_group(self, self->end) == shared_group(self, self->first)) {
        self->end++;
    }
    return self->end > self->first;
}

/* The part of `whole` for a slice. `*start` moves past it. */
static matrix stack_part(const algebra *with, const stack *self, matrix whole, int64_t index,
                         int64_t *start) {
    matrix own = slices_at(self->site, index)->numbers;
    int64_t at = *start;
    *start += self->shares_right ? own.rows : own.columns;
    return self->shares_right ? matrix_view(with, whole, at, 0, own.rows, whole.columns)
                              : matrix_view(with, whole, 0, at, whole.rows, own.columns);
}

static tnio_status stack_join(const algebra *with, const stack *self, matrix *out,
                              tnio_error **err) {
    matrix size = slices_at(self->site, self->first)->numbers;
    for (int64_t i = self->first + 1; i < self->end; i++) {
        matrix own = slices_at(self->site, i)->numbers;
        size.rows += self->shares_right ? own.rows : 0;
        size.columns += self->shares_right ? 0 : own.columns;
    }
    TRY(matrix_new(with, size.rows, size.columns, out, err));
    for (int64_t i = self->first, start = 0; i < self->end; i++) {
        matrix_copy(with, slices_at(self->site, i)->numbers,
                    stack_part(with, self, *out, i, &start));
    }
    return TNIO_OK;
}

static tnio_status stack_split(const algebra *with, const stack *self, matrix whole, slices *out,
                               tnio_error **err) {
    for (int64_t i = self->first, start = 0; i < self->end; i++) {
        slice part = *slices_at(self->site, i);
        part.numbers = stack_part(with, self, whole, i, &start);
        TRY(slices_add(with, out, part, err));
    }
    return TNIO_OK;
}

static bool is_zero_column(const algebra *with, matrix self, int64_t column) {
    const double *numbers = matrix_at(with, self, 0, column);
    for (int64_t i = 0; i < self.rows * number_width(with); i++) {
        if (numbers[i] != 0) {
            return false;
        }
    }
    return true;
}

/* Gives `flat` a run that shares its right group, with one slice in each place. Each column is
 * taken in its highest layer, which goes to `tops`. That loses nothing that counts, as a QR
 * decomposition treats each column by its own size. */
static tnio_status flatten(const algebra *with, const stack *run, int64_t *tops, slices *flat,
                           tnio_error **err) {
    int64_t columns = slices_at(run->site, run->first)->numbers.columns;
    for (int64_t column = 0; column < columns; column++) {
        tops[column] = INT64_MIN;
        for (int64_t i = run->first; i < run->end; i++) {
            const slice *at = slices_at(run->site, i);
            if (at->layer > tops[column] && !is_zero_column(with, at->numbers, column)) {
                tops[column] = at->layer;
            }
        }
    }
    for (int64_t i = run->first; i < run->end; i++) {
        const slice *at = slices_at(run->site, i);
        if (i == run->first || at->left != at[-1].left || at->state != at[-1].state) {
            slice zeros = {at->left, at->state, at->right,
                           .numbers = {.rows = at->numbers.rows, .columns = columns}};
            TRY(slices_add(with, flat, zeros, err));
        }
        for (int64_t column = 0; column < columns; column++) {
            double factor =
                at->layer > tops[column] ? 0 : scale_by(1, LAYER_BITS * (at->layer - tops[column]));
            const double *from = matrix_at(with, at->numbers, 0, column);
            double *to = matrix_at(with, slices_last(flat), 0, column);
            for (int64_t k = 0; k < at->numbers.rows * number_width(with); k++) {
                to[k] += factor * from[k];
            }
        }
    }
    return TNIO_OK;
}

/* Puts each column of `r` into the carry, in its own layer. */
static tnio_status carry_columns(sweep *self, int64_t group, matrix r, const int64_t *layers,
                                 tnio_error **err) {
    int64_t first = slices_count(&self->carry);
    for (int64_t column = 0; column < r.columns; column++) {
        matrix to = {0};
        if (layers[column] != INT64_MIN) {
            slice like = {group, .numbers = r, .layer = layers[column]};
            TRY(find_layer(&self->with, &self->carry, first, like, &to, err));
            matrix_copy(&self->with, matrix_view(&self->with, r, 0, column, r.rows, 1),
                        matrix_view(&self->with, to, 0, column, r.rows, 1));
        }
    }
    return TNIO_OK;
}

static tnio_status decompose(sweep *self, const stack *layered, slices *isometry,
                             tnio_error **err) {
    const algebra *with = &self->with;
    const slice *first = slices_at(layered->site, layered->first);
    SCOPED_ARRAY(int64_t, layers);
    SCOPED_SLICES(flat);
    SCOPED_MATRIX(whole);
    SCOPED_MATRIX(r);
    TRY_ALLOCATE(layers, first->numbers.columns, err);
    TRY(flatten(with, layered, layers, &flat, err));
    stack run = {&flat, true, 0, slices_count(&flat)};
    TRY(stack_join(with, &run, &whole, err));
    TRY(matrix_new(with, min_i64(whole.rows, whole.columns), whole.columns, &r, err));
    TRY(with->kernels->qr(with->is_complex, whole, r, err));
    TRY(carry_columns(self, first->right, r, layers, err));
    return stack_split(with, &run, matrix_view(with, whole, 0, 0, whole.rows, r.rows), isometry,
                       err);
}

static tnio_status make_left_isometry(sweep *self, int64_t index, tnio_error **err) {
    const algebra *with = &self->with;
    SCOPED_SLICES(site);
    int64_t exponent = 0;
    TRY(read_scaled_site(with, self->state, index, NULL, &site, &exponent, err));
    TRY(square_extend(with, &self->check, &site, err));
    self->norm.exponent += exponent;
    self->check.value.exponent += 2 * exponent;
    self->check.noise.exponent += 2 * exponent;
    TRY(absorb_carry(self, &site, TNIO_LEFT, err));
    TRY(slices_rescale(with, &site, &self->norm.exponent, err));
    slices_sort_by_right(&site);
    for (stack run = {&site, true, 0, 0}; next_stack(&run);) {
        TRY(decompose(self, &run, &self->sites[index], err));
    }
    slices_sort(&self->sites[index]);
    return slices_rescale(with, &self->carry, &self->norm.exponent, err);
}

static tnio_status make_right_isometry(sweep *self, int64_t index, tnio_error **err) {
    const algebra *with = &self->with;
    const algebra reals = {with->job, with->kernels, false};
    SCOPED_SLICES(isometry);
    SCOPED_BOND(left);
    TRY(bond_of_leg(tnio_chain_leg(self->state, index, TNIO_LEFT), &left, err));
    for (stack run = {&self->sites[index], false, 0, 0}; next_stack(&run);) {
        SCOPED_MATRIX(whole);
        SCOPED_FACTORS(svd);
        TRY(stack_join(with, &run, &whole, err));
        TRY(matrix_svd(with, whole, &svd, err));
        int64_t rank = svd.v.rows;
        while (rank > 0 && svd.values[rank - 1] < SMALLEST_SCHMIDT_VALUE) {
            rank--;
        }
        if (rank == 0) {
            continue;
        }
        slice kept = {.left = shared_group(&run, run.first),
                      .numbers = {rank, 1, rank, svd.values}};
        TRY(slices_add(&reals, &self->values[index], kept, err));
        matrix_scale(&reals, slices_last(&self->values[index]),
                     1 / sqrt(left.groups[kept.left].members));
        kept.numbers = matrix_view(with, svd.u, 0, 0, whole.rows, rank);
        matrix_weigh(with, kept.numbers, NULL, svd.values);
        TRY(slices_add(with, &self->carry, kept, err));
        TRY(stack_split(with, &run, matrix_view(with, svd.v, 0, 0, rank, whole.columns), &isometry,
                        err));
    }
    slices_move(&self->sites[index], &isometry);
    return TNIO_OK;
}

/* The last carry is a single number. Its size is the norm, and its phase stays in the sites. */
static tnio_status take_norm(sweep *self, tnio_error **err) {
    scaled last = only_number(&self->with, &self->carry, self->norm.exponent);
    TRY(check_noise(&self->with, &self->check, last, 1, err));
    last = scaled_product(last, prefactor_of(self->state));
    double size = cabs(last.value);
    if (size == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the state is zero, so it has no Schmidt values");
    }
    self->norm = (scaled){size, last.exponent};
    slices_clear(&self->carry);
    return slices_add_number(&self->with, &self->carry, creal(last.value) / size,
                             cimag(last.value) / size, err);
}

static tnio_status run_sweeps(sweep *self, tnio_job *job, const tnio_chain *chain,
                              tnio_error **err) {
    TRY(plain_state(chain, &self->state, err));
    TRY(algebra_start(&self->with, job, is_complex_chain(self->state), err));
    int64_t length = tnio_chain_num_sites(chain);
    TRY_ALLOCATE(self->sites, length, err);
    TRY_ALLOCATE(self->values, length, err);
    self->length = length;
    TRY(slices_add_number(&self->with, &self->check.value.parts, 1, 0, err));
    TRY(slices_add_number(&self->with, &self->carry, 1, 0, err));
    for (int64_t i = 0; i < length; i++) {
        TRY(make_left_isometry(self, i, err));
    }
    TRY(take_norm(self, err));
    for (int64_t i = length - 1; i >= 0; i--) {
        TRY(absorb_carry(self, &self->sites[i], TNIO_RIGHT, err));
        if (i > 0) {
            TRY(make_right_isometry(self, i, err));
        }
        TRY(tnio_job_advance(job, tnio_tensor_size(tnio_chain_site(chain, i)), err));
    }
    return TNIO_OK;
}

/* A bond's values, group by group. */
static tnio_status list_values(const slices *values, buffer *out, tnio_error **err) {
    for (int64_t i = 0; i < slices_count(values); i++) {
        matrix column = slices_at(values, i)->numbers;
        buffer_append(out, column.data, column.rows * (int64_t)sizeof(double));
    }
    return out->data && !out->failed ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status list_multiplets(tnio_job *job, const tnio_chain *chain, buffer *out, tnio_error **err) {
    SCOPED_SWEEP(self);
    TRY(run_sweeps(&self, job, chain, err));
    for (int64_t i = 1; i < self.length; i++) {
        SCOPED_BOND(left);
        TRY(bond_of_leg(tnio_chain_leg(self.state, i, TNIO_LEFT), &left, err));
        for (int64_t k = 0; k < slices_count(&self.values[i]); k++) {
            const slice *column = slices_at(&self.values[i], k);
            bond_group group = left.groups[column->left];
            for (int64_t row = 0; row < column->numbers.rows; row++) {
                bond_multiplet next = {i, group.first_sector, group.members,
                                       column->numbers.data[row]};
                buffer_append(out, &next, sizeof next);
            }
        }
    }
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* A leg that points in `direction`, and counts what `old` would with these labels. It keeps the
 * name and attributes of `old`. */
static tnio_status leg_like(const tnio_leg *old, int32_t direction, int64_t count,
                            const int64_t *labels, const int64_t *dims, tnio_leg **out,
                            tnio_error **err) {
    tnio_symmetry *symmetry = tnio_leg_symmetry(old);
    int64_t width = tnio_symmetry_width(symmetry);
    bool conjugates = tnio_leg_sign(old) !=
                      (direction == TNIO_OUT || direction == (TNIO_IN | TNIO_DUAL) ? 1 : -1);
    SCOPED_ARRAY(int64_t, own);
    own = copy_array(labels, count * width, sizeof *own);
    TRY_MEMORY(own, err);
    for (int64_t i = 0; conjugates && i < count; i++) {
        TRY(tnio_sector_dual(symmetry, own + i * width, own + i * width, err));
    }
    TRY(tnio_leg_new(symmetry, direction, count, own, dims, out, err));
    TRY(tnio_value_set_copy(tnio_leg_name(*out), tnio_leg_name(old), err));
    return tnio_value_set_copy(tnio_leg_attributes(*out), tnio_leg_attributes(old), err);
}

tnio_status schmidt_leg(const tnio_leg *old, int32_t direction, const slices *values,
                        tnio_leg **out, tnio_error **err) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(old));
    SCOPED_BOND(groups);
    SCOPED_BUFFER(labels);
    SCOPED_BUFFER(dims);
    TRY(bond_of_leg(old, &groups, err));
    for (int64_t i = 0; i < slices_count(values); i++) {
        const slice *kept = slices_at(values, i);
        buffer_append(&labels,
                      tnio_leg_labels(old) + groups.groups[kept->left].first_sector * width,
                      width * (int64_t)sizeof(int64_t));
        buffer_append(&dims, &kept->numbers.rows, sizeof(int64_t));
    }
    TRY_MEMORY(!labels.failed && !dims.failed, err);
    return leg_like(old, direction, slices_count(values), labels.data, dims.data, out, err);
}

static tnio_status new_bond_leg(const sweep *self, int64_t index, int32_t role, tnio_leg **out,
                                tnio_error **err) {
    tnio_symmetry *symmetry = tnio_chain_symmetry(self->state);
    const tnio_leg *old = tnio_chain_leg(self->state, index, role);
    int64_t bond_index = index + (role == TNIO_RIGHT);
    /* Only with plain charges does a dual leg equal a plain one. */
    bool is_dual = !has_plain_charges(self->state) &&
                   (tnio_leg_is_dual(tnio_chain_leg(self->state, bond_index, TNIO_LEFT)) ||
                    tnio_leg_is_dual(tnio_chain_leg(self->state, bond_index - 1, TNIO_RIGHT)));
    int32_t direction = (role == TNIO_LEFT ? TNIO_OUT : TNIO_IN) | (is_dual ? TNIO_DUAL : 0);
    if (!old) {
        int64_t unit[TNIO_MAX_LABEL_WIDTH];
        TRY(tnio_sector_unit(symmetry, unit, err));
        return tnio_leg_new(symmetry, direction, 1, unit, &(int64_t){1}, out, err);
    }
    if (bond_index == 0 || bond_index == self->length) {
        return leg_like(old, direction, tnio_leg_num_sectors(old), tnio_leg_labels(old),
                        tnio_leg_dims(old), out, err);
    }
    return schmidt_leg(old, direction, &self->values[bond_index], out, err);
}

static tnio_status remove_dimensions(sweep *self, int64_t index, tnio_error **err) {
    const tnio_tensor *old = tnio_chain_site(self->state, index);
    site_axes axes = axes_of_site(self->state, index, true);
    SCOPED_BOND(left);
    SCOPED_BOND(right);
    TRY(bond_of_leg(tnio_tensor_leg(old, axes.left), &left, err));
    TRY(bond_of_leg(tnio_tensor_leg(old, axes.right), &right, err));
    weigh_by_members(&self->with, &self->sites[index], &left, &right, -0.5);
    return weigh_open_edge(&self->with, self->state, index, &self->sites[index], -0.5, err);
}

static tnio_status add_site(sweep *self, int64_t index, tnio_chain *chain, tnio_error **err) {
    const tnio_tensor *old = tnio_chain_site(self->state, index);
    site_axes inner = axes_of_site(self->state, index, false);
    int64_t last = inner.num_open + 1;
    int32_t roles[MAX_LEGS + 2] = {TNIO_LEFT};
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, last + 1), err);
    if (last >= MAX_LEGS) {
        return FAIL(err, TNIO_ERR_LIMIT, "a site has too many legs");
    }
    TRY(new_bond_leg(self, index, TNIO_LEFT, &legs.items[0], err));
    TRY(new_bond_leg(self, index, TNIO_RIGHT, &legs.items[last], err));
    roles[last] = TNIO_RIGHT;
    for (int64_t i = 0; i < inner.num_open; i++) {
        legs.items[i + 1] = tnio_leg_retain(tnio_tensor_leg(old, inner.open[i]));
        roles[i + 1] = tnio_chain_roles(self->state, index)[inner.open[i]];
    }
    bool is_last = index == self->length - 1;
    site_axes axes = {.left = index == 0 ? -1 : 0, .right = is_last ? -1 : last};
    for (int64_t axis = index > 0; axis < last + is_last; axis++) {
        axes.open[axes.num_open++] = axis;
    }
    TRY(remove_dimensions(self, index, err));
    /* The groups that were dropped leave gaps in the numbering. */
    slices *site = &self->sites[index];
    for (int64_t i = 0; index > 0 && i < slices_count(site); i++) {
        slices_at(site, i)->left = slices_seek(&self->values[index], slices_at(site, i)->left, 0);
    }
    SCOPED(tensor, tensor);
    TRY(site_write(&self->with, site, &axes, legs.items, tnio_tensor_flux(old), &tensor, err));
    slices_clear(site);
    TRY(tnio_value_set_copy(tnio_tensor_attributes(tensor), tnio_tensor_attributes(old), err));
    TRY(tnio_chain_add_site(chain, tensor, roles, err));
    return tnio_chain_set_exponents(chain, index, 0, 1, err);
}

tnio_status set_schmidt_values(tnio_chain *chain, int64_t index, const slices *values,
                               tnio_error **err) {
    SCOPED_BUFFER(list);
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    SCOPED(tensor, weights);
    void *data = NULL;
    TRY(list_values(values, &list, err));
    TRY(tnio_symmetry_new(tnio_symmetry_context(tnio_chain_symmetry(chain)), NULL, 0, NULL,
                          &trivial, err));
    TRY(tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){BUFFER_COUNT(&list, double)},
                     &leg, err));
    TRY(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &weights, err));
    TRY(tnio_tensor_allocate(weights, &data, err));
    memcpy(data, list.data, (size_t)list.size);
    return tnio_chain_set_weights(chain, index, weights, err);
}

tnio_status schmidt_form(tnio_job *job, const tnio_chain *chain, tnio_chain **out,
                         tnio_error **err) {
    SCOPED_SWEEP(self);
    SCOPED(chain, result);
    TRY(run_sweeps(&self, job, chain, err));
    TRY(tnio_chain_new(tnio_chain_symmetry(chain), TNIO_MPS, TNIO_FINITE, &result, err));
    for (int64_t i = 0; i < self.length; i++) {
        TRY(add_site(&self, i, result, err));
        if (i > 0) {
            TRY(set_schmidt_values(result, i, &self.values[i], err));
        }
    }
    const tnio_leg *edge = edge_of(result, TNIO_LEFT);
    double members = 1;
    TRY(sector_members(edge, 0, &members, err));
    bool has_wide_edge = tnio_leg_dim(edge) > 1 || members > 1 + WHOLE_TOLERANCE;
    TRY(tnio_chain_set_form(result, has_wide_edge ? TNIO_FORM_MIXED : TNIO_FORM_RIGHT, 0, 0, err));
    TRY(tnio_chain_set_scaled_prefactor(result, creal(self.norm.value), 0, self.norm.exponent,
                                        err));
    TRY(tnio_value_set_copy(tnio_chain_attributes(result), tnio_chain_attributes(chain), err));
    *out = TAKE(result);
    return TNIO_OK;
}
