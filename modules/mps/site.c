#include "modules/mps/site.h"

#include <math.h>

/* A block is copied this many columns at a time, so that a transposition stays in the cache. */
enum { TILE = 32 };

site_axes axes_of_site(const tnio_chain *chain, int64_t index, bool opens_edges) {
    static const int32_t order[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_PHYSICAL_IN, TNIO_EXTRA,
                                    TNIO_RIGHT};
    opens_edges &= tnio_chain_boundary(chain) == TNIO_FINITE;
    bool is_last = index == tnio_chain_num_sites(chain) - 1;
    site_axes self = {
        .left = opens_edges && index == 0 ? -1 : tnio_chain_axis(chain, index, TNIO_LEFT),
        .right = opens_edges && is_last ? -1 : tnio_chain_axis(chain, index, TNIO_RIGHT)};
    for (int64_t i = 0; i < COUNT_OF(order); i++) {
        for (int64_t axis = 0; axis < tnio_tensor_rank(tnio_chain_site(chain, index)); axis++) {
            if (tnio_chain_roles(chain, index)[axis] == order[i] && axis != self.left &&
                axis != self.right) {
                self.open[self.num_open++] = axis;
            }
        }
    }
    return self;
}

static int compare_labels(const tnio_leg *leg, int64_t a, int64_t b) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t width = tnio_symmetry_width(symmetry);
    return tnio_sector_compare(symmetry, tnio_leg_labels(leg) + a * width,
                               tnio_leg_labels(leg) + b * width);
}

static int compare_sectors(const void *first, const void *second, void *leg) {
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int order = compare_labels(leg, a, b);
    return order ? order : (a > b) - (a < b);
}

tnio_status sector_members(const tnio_leg *leg, int64_t sector, double *out, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    *out = 1;
    if (!leg || tnio_symmetry_is_abelian(symmetry)) {
        return TNIO_OK;
    }
    TRY(tnio_sector_describe(
        symmetry, tnio_leg_labels(leg) + sector * tnio_symmetry_width(symmetry), out, NULL, err));
    return isnormal(*out) && *out > 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "a sector of %s has the quantum dimension %g",
                      tnio_symmetry_name(symmetry), *out);
}

tnio_status bond_of_leg(const tnio_leg *leg, bond *out, tnio_error **err) {
    int64_t count = leg ? tnio_leg_num_sectors(leg) : 1;
    SCOPED_ARRAY(int64_t, sorted);
    TRY_ALLOCATE(sorted, count, err);
    TRY_ALLOCATE(out->groups, count, err);
    TRY_ALLOCATE(out->sectors, count, err);
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = i;
    }
    qsort_r(sorted, (size_t)count, sizeof *sorted, compare_sectors, (void *)leg);
    /* Until groups are numbered, each is known by its first sector. */
    for (int64_t i = 0; i < count; i++) {
        bool repeats = i > 0 && compare_labels(leg, sorted[i - 1], sorted[i]) == 0;
        out->sectors[sorted[i]].group = repeats ? out->sectors[sorted[i - 1]].group : sorted[i];
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t first = out->sectors[i].group;
        int64_t group = first == i ? out->num_groups++ : out->sectors[first].group;
        out->sectors[i] = (bond_sector){group, out->groups[group].dim};
        out->groups[group].first_sector = first;
        out->groups[group].dim += leg ? tnio_leg_dims(leg)[i] : 1;
    }
    for (int64_t i = 0, start = 0; i < out->num_groups; start += out->groups[i++].dim) {
        out->groups[i].start = start;
        TRY(sector_members(leg, out->groups[i].first_sector, &out->groups[i].members, err));
    }
    return TNIO_OK;
}

void bond_clear(bond *self) {
    free(self->groups);
    free(self->sectors);
    *self = (bond){0};
}

void weigh_by_members(const algebra *with, slices *site, const bond *left, const bond *right,
                      double power) {
    for (int64_t i = 0; i < slices_count(site); i++) {
        const slice *at = slices_at(site, i);
        matrix_scale(with, at->numbers,
                     pow(right->groups[at->right].members / left->groups[at->left].members, power));
    }
}

static int64_t sector_of_index(const tnio_leg *leg, int64_t index) {
    int64_t low = 0;
    for (int64_t high = tnio_leg_num_sectors(leg); high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        *(tnio_leg_offsets(leg)[middle] <= index ? &low : &high) = middle;
    }
    return low;
}

tnio_status weigh_open_edge(const algebra *with, const tnio_chain *chain, int64_t index,
                            slices *site, double power, tnio_error **err) {
    const tnio_leg *edge = tnio_chain_leg(chain, index, TNIO_RIGHT);
    bool is_open = edge && axes_of_site(chain, index, true).right < 0;
    for (int64_t i = 0; is_open && i < slices_count(site); i++) {
        const slice *at = slices_at(site, i);
        double members = 1;
        TRY(sector_members(edge, sector_of_index(edge, at->state % tnio_leg_dim(edge)), &members,
                           err));
        matrix_scale(with, at->numbers, pow(members, power));
    }
    return TNIO_OK;
}

/* Where the blocks of a tensor lie in its slices. */
typedef struct placement {
    const tnio_tensor *tensor;
    const site_axes *axes;
    bond left, right;
    int64_t *first_states; /* of each block's outcome. NULL stands for zeros */
} placement;

static void placement_clear(placement *self) {
    bond_clear(&self->left);
    bond_clear(&self->right);
    free(self->first_states);
}

#define SCOPED_PLACEMENT(name, tensor_, axes_)                                                     \
    __attribute__((cleanup(placement_clear)))                                                      \
    placement name = {.tensor = (tensor_), .axes = (axes_)}

/* The outcomes of fusing a sector of each out leg. */
static tnio_status fuse_out_legs(const tnio_tensor *tensor, const int64_t *axes, const int64_t *key,
                                 int64_t **rows, int64_t *count, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t labels[2][TNIO_MAX_LABEL_WIDTH];
    for (int i = 0; i < 2; i++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axes[i]);
        memcpy(labels[i], tnio_leg_labels(leg) + key[axes[i]] * width,
               (size_t)width * sizeof(int64_t));
        if (tnio_leg_is_dual(leg)) {
            TRY(tnio_sector_dual(symmetry, labels[i], labels[i], err));
        }
    }
    return tnio_sector_fuse(symmetry, labels[0], labels[1], rows, count, err);
}

/* `states` is the dimension of the open legs. */
static tnio_status number_outcomes(placement *self, int64_t states, tnio_error **err) {
    const tnio_tensor *tensor = self->tensor;
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t outs[MAX_LEGS];
    int64_t num_outs = 0;
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        if (tnio_leg_direction(tnio_tensor_leg(tensor, axis)) == TNIO_OUT) {
            outs[num_outs++] = axis;
        }
    }
    if (num_outs > 2 || tnio_tensor_rank(tensor) - num_outs > 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its fusion trees are not those of a state's site");
    }
    if (num_outs < 2) {
        return TNIO_OK;
    }
    int64_t coupled = tnio_tensor_key_part(tensor, TNIO_KEY_COUPLED, NULL);
    int64_t copy = tnio_tensor_key_part(tensor, TNIO_KEY_OUT_MULTIPLICITIES, NULL);
    SCOPED_ARRAY(int64_t, rows);
    int64_t count = 0;
    const int64_t *fused = NULL;
    TRY_ALLOCATE(self->first_states, tnio_tensor_num_blocks(tensor), err);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        const int64_t *key = tnio_tensor_keys(tensor) + block * tnio_tensor_key_width(tensor);
        if (!fused || key[outs[0]] != fused[outs[0]] || key[outs[1]] != fused[outs[1]]) {
            free(TAKE(rows));
            TRY(fuse_out_legs(tensor, outs, key, &rows, &count, err));
            fused = key;
        }
        int64_t end = key[copy] + 1;
        bool fits = true;
        for (const int64_t *row = rows; row < rows + count * (width + 1) &&
                                        tnio_sector_compare(symmetry, row, key + coupled) < 0;
             row += width + 1) {
            fits &= checked_add(end, row[width], &end);
        }
        if (!fits || !checked_mul(end, states, &end)) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the number of its states overflows 64 bits");
        }
        self->first_states[block] = end - states;
    }
    return TNIO_OK;
}

static tnio_status placement_start(placement *self, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(self->tensor, err));
    TRY(bond_of_leg(tnio_tensor_leg(self->tensor, self->axes->left), &self->left, err));
    TRY(bond_of_leg(tnio_tensor_leg(self->tensor, self->axes->right), &self->right, err));
    int64_t states = 1;
    for (int64_t i = 0; i < self->axes->num_open; i++) {
        const tnio_leg *leg = tnio_tensor_leg(self->tensor, self->axes->open[i]);
        if (!checked_mul(states, tnio_leg_dim(leg), &states)) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the number of its states overflows 64 bits");
        }
    }
    return tnio_symmetry_is_abelian(tnio_tensor_symmetry(self->tensor))
               ? TNIO_OK
               : number_outcomes(self, states, err);
}

/* One block. Steps are in numbers. */
typedef struct block_place {
    const int64_t *key;
    int64_t shape[MAX_LEGS], steps[MAX_LEGS];
    int64_t offset, count, first_state, num_states;
    bond_sector left, right;
    int64_t rows, columns, row_step, column_step;
} block_place;

static void place_block(const placement *self, int64_t block, block_place *out) {
    int64_t rank = tnio_tensor_rank(self->tensor);
    tnio_tensor_block(self->tensor, block, &out->key, out->shape, &out->offset, NULL, NULL);
    out->count = 1;
    for (int64_t i = 0; i < rank; i++) {
        int64_t axis = tnio_tensor_order(self->tensor) == TNIO_ROW_MAJOR ? rank - 1 - i : i;
        out->steps[axis] = out->count;
        out->count *= out->shape[axis];
    }
    int64_t left = self->axes->left;
    int64_t right = self->axes->right;
    out->left = self->left.sectors[left < 0 ? 0 : out->key[left]];
    out->right = self->right.sectors[right < 0 ? 0 : out->key[right]];
    out->rows = left < 0 ? 1 : out->shape[left];
    out->columns = right < 0 ? 1 : out->shape[right];
    out->row_step = left < 0 ? 0 : out->steps[left];
    out->column_step = right < 0 ? 0 : out->steps[right];
    out->first_state = self->first_states ? self->first_states[block] : 0;
    out->num_states = out->count / (out->rows * out->columns);
}

/* The site's number for a block's state `own`, and where that state starts in the block. */
static int64_t place_state(const placement *self, const block_place *block, int64_t own,
                           int64_t *start) {
    int64_t state = block->first_state;
    *start = 0;
    for (int64_t i = self->axes->num_open - 1, step = 1; i >= 0; i--) {
        int64_t axis = self->axes->open[i];
        const tnio_leg *leg = tnio_tensor_leg(self->tensor, axis);
        const int64_t *starts =
            self->axes->starts[i] ? self->axes->starts[i] : tnio_leg_offsets(leg);
        int64_t index = own % block->shape[axis];
        own /= block->shape[axis];
        *start += index * block->steps[axis];
        state += (starts[block->key[axis]] + index) * step;
        step *= tnio_leg_dim(leg);
    }
    return state;
}

/* Copies between a part of a slice and a block whose numbers are `width` doubles apart. */
static void copy_part(const algebra *with, matrix part, const block_place *block, double *numbers,
                      int64_t width, bool into_block) {
    for (int64_t first = 0; first < part.columns; first += TILE) {
        int64_t end = min_i64(first + TILE, part.columns);
        for (int64_t row = 0; row < part.rows; row++) {
            for (int64_t column = first; column < end; column++) {
                double *own = matrix_at(with, part, row, column);
                double *stored =
                    numbers + (row * block->row_step + column * block->column_step) * width;
                double *to = into_block ? stored : own;
                const double *from = into_block ? own : stored;
                to[0] = from[0];
                to[with->is_complex] = from[with->is_complex];
            }
        }
    }
}

static void copy_block(const algebra *with, const placement *self, const block_place *block,
                       const slices *site, double *numbers, int64_t width, bool into_block) {
    for (int64_t own = 0; own < block->num_states; own++) {
        int64_t start = 0;
        const slice *whole =
            slices_find(site, block->left.group, place_state(self, block, own, &start));
        if (whole) {
            matrix part = matrix_view(with, whole->numbers, block->left.start, block->right.start,
                                      block->rows, block->columns);
            copy_part(with, part, block, numbers + start * width, width, into_block);
        }
    }
}

/* Gives `out` a zero slice wherever the tensor has a block. */
static tnio_status allocate_slices(const algebra *with, const placement *self, slices *out,
                                   tnio_error **err) {
    SCOPED_SLICES(wanted);
    for (int64_t i = 0; i < tnio_tensor_num_blocks(self->tensor); i++) {
        block_place block;
        place_block(self, i, &block);
        for (int64_t own = 0; own < block.num_states; own++) {
            slice next = {block.left.group, place_state(self, &block, own, &(int64_t){0}),
                          block.right.group,
                          .numbers = {.rows = self->left.groups[block.left.group].dim,
                                      .columns = self->right.groups[block.right.group].dim}};
            TRY_MEMORY(buffer_append(&wanted.items, &next, sizeof next), err);
        }
    }
    slices_sort(&wanted);
    double total = 0;
    for (int64_t i = 0; i < slices_count(&wanted); i++) {
        const slice *next = slices_at(&wanted, i);
        if (i == 0 || next->left != next[-1].left || next->state != next[-1].state) {
            total += (double)next->numbers.rows * (double)next->numbers.columns;
            TRY(algebra_admit(with, total, err));
            TRY(slices_add(with, out, *next, err));
        }
    }
    return TNIO_OK;
}

tnio_status site_read(const algebra *with, const tnio_tensor *tensor, const site_axes *axes,
                      slices *out, tnio_error **err) {
    SCOPED_PLACEMENT(place, tensor, axes);
    SCOPED(tensor, fetched);
    SCOPED_BUFFER(pairs);
    TRY(placement_start(&place, err));
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    TRY(allocate_slices(with, &place, out, err));
    for (int64_t i = 0; i < tnio_tensor_num_blocks(tensor); i++) {
        block_place block;
        const void *stored = NULL;
        place_block(&place, i, &block);
        TRY(tnio_tensor_view_block(fetched, i, 0, &stored, err));
        buffer_truncate(&pairs, 0);
        TRY_MEMORY(buffer_extend(&pairs, block.count * 2 * (int64_t)sizeof(double)), err);
        tnio_tensor_scalar_type(tensor)->to_pairs(stored, block.count, pairs.data);
        copy_block(with, &place, &block, out, pairs.data, 2, false);
    }
    return TNIO_OK;
}

tnio_status site_write(const algebra *with, const slices *numbers, const site_axes *axes,
                       tnio_leg *const *legs, const int64_t *flux, tnio_tensor **out,
                       tnio_error **err) {
    SCOPED(tensor, tensor);
    void *data = NULL;
    int64_t rank = axes->num_open + (axes->left >= 0) + (axes->right >= 0);
    TRY(tnio_tensor_new(tnio_leg_symmetry(legs[0]), with->is_complex ? "c128" : "f64",
                        TNIO_ROW_MAJOR, rank, legs, flux, &tensor, err));
    TRY(algebra_admit(
        with, (double)tnio_tensor_size(tensor) / (double)tnio_tensor_scalar_size(tensor), err));
    TRY(tnio_tensor_allocate(tensor, &data, err));
    SCOPED_PLACEMENT(place, tensor, axes);
    TRY(placement_start(&place, err));
    for (int64_t i = 0; i < tnio_tensor_num_blocks(tensor); i++) {
        block_place block;
        place_block(&place, i, &block);
        copy_block(with, &place, &block, numbers,
                   (double *)data + block.offset / (int64_t)sizeof(double), number_width(with),
                   true);
    }
    *out = TAKE(tensor);
    return TNIO_OK;
}

bool is_complex_tensor(const tnio_tensor *tensor) {
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    return type && type->number_class == TNIO_COMPLEX;
}
