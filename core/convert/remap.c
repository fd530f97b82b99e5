/* Applies an edit: builds the new legs and blocks now, and moves the numbers when they are read. */
#include "core/convert/remap.h"

#include "core/convert/derived.h"
#include "core/model/basis.h"
#include "core/model/strided.h"

/* Where a piece goes. */
typedef struct move {
    int64_t sector, start, length;
    int64_t new_sector, new_start;
} move;

/* One allocation. The moves of each axis are sorted by their source sector. */
typedef struct plan {
    int64_t rank;
    struct {
        int64_t source_axis, first, end;
    } * axes;
    move moves[];
} plan;

static int compare_moves(const void *a, const void *b) {
    return compare_integers(&((const move *)a)->sector, &((const move *)b)->sector, 2);
}

/* States follow their indices. A leg that is cut or padded is no whole site any more. */
static tnio_status carry_basis(const axis_edit *axis, const tnio_leg *old, tnio_leg *leg,
                               tnio_error **err) {
    SCOPED(basis, basis);
    SCOPED_ARRAY(int64_t, indices);
    basis = tnio_basis_retain(old->basis);
    if (!basis && axis->keeps_implied_basis) {
        TRY(basis_implied(old, UINT32_MAX, &basis, err));
    }
    if (!basis || leg->dim != old->dim) {
        return TNIO_OK;
    }
    TRY_ALLOCATE(indices, old->dim, err);
    for (int64_t i = 0, index = 0; i < axis->count; i++) {
        const piece *part = &axis->pieces[i];
        if (part->sector == NO_SOURCE) {
            return TNIO_OK;
        }
        for (int64_t k = 0; k < part->length; k++) {
            indices[index++] = old->offsets[part->sector] + part->start + k;
        }
    }
    return basis_permuted(basis, indices, &leg->basis, err);
}

static tnio_status plan_axis(const tensor_edit *edit, int64_t index, plan *out, tnio_leg **leg,
                             tnio_error **err) {
    const axis_edit *axis = &edit->axes[index];
    int64_t width = edit->symmetry->width;
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    TRY_ALLOCATE(labels, axis->count * width, err);
    TRY_ALLOCATE(dims, axis->count, err);
    int64_t first = index ? out->axes[index - 1].end : 0;
    int64_t sectors = 0;
    for (int64_t i = 0; i < axis->count; i++) {
        const int64_t *label = edit_label(edit, axis, i);
        if (i == 0 || !axis->merge || compare_integers(label - width, label, width) != 0) {
            copy_integers(labels + sectors++ * width, label, width);
        }
        const piece *part = &axis->pieces[i];
        out->moves[first + i] =
            (move){part->sector, part->start, part->length, sectors - 1, dims[sectors - 1]};
        if (!checked_add(dims[sectors - 1], part->length, &dims[sectors - 1])) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "a leg's dimension would overflow 64 bits");
        }
    }
    qsort(out->moves + first, (size_t)axis->count, sizeof(move), compare_moves);
    out->axes[index].source_axis = axis->source_axis;
    out->axes[index].first = first;
    out->axes[index].end = first + axis->count;
    TRY(tnio_leg_new(edit->symmetry, axis->direction, sectors, labels, dims, leg, err));
    const tnio_leg *old = tnio_tensor_leg(edit->source, axis->source_axis);
    if (!old) {
        return TNIO_OK;
    }
    if (!edit->drop_names) {
        TRY(tnio_value_set_copy(&(*leg)->name, &old->name, err));
    }
    TRY(carry_basis(axis, old, *leg, err));
    return tnio_value_set_copy(&(*leg)->attributes, &old->attributes, err);
}

/* Steps through the boxes that one source block is cut into. */
typedef struct box_walk {
    const plan *plan;
    int64_t first[MAX_RANK], end[MAX_RANK], at[MAX_RANK];
} box_walk;

static int64_t first_move_from(const plan *self, int64_t axis, int64_t sector) {
    int64_t low = self->axes[axis].first;
    for (int64_t high = self->axes[axis].end; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (self->moves[middle].sector < sector) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool first_box(box_walk *self, const int64_t *source_key) {
    for (int64_t axis = 0; axis < self->plan->rank; axis++) {
        int64_t from = self->plan->axes[axis].source_axis;
        int64_t sector = from == NO_SOURCE ? 0 : source_key[from];
        self->at[axis] = self->first[axis] = first_move_from(self->plan, axis, sector);
        self->end[axis] = first_move_from(self->plan, axis, sector + 1);
        if (self->first[axis] == self->end[axis]) {
            return false;
        }
    }
    return true;
}

static bool next_box(box_walk *self) {
    for (int64_t axis = self->plan->rank - 1; axis >= 0; axis--) {
        if (++self->at[axis] < self->end[axis]) {
            return true;
        }
        self->at[axis] = self->first[axis];
    }
    return false;
}

/* Fusion trees, where there are any, stay as they are. */
static void box_key(const box_walk *self, const pattern *source, int64_t block,
                    const pattern *target, int64_t *key) {
    for (int64_t axis = 0; axis < target->rank; axis++) {
        key[axis] = self->plan->moves[self->at[axis]].new_sector;
    }
    copy_integers(key + target->rank, pattern_key(source, block) + source->rank,
                  target->key_width - target->rank);
}

static void copy_box(const box_walk *box, const tnio_tensor *source, int64_t block,
                     const tnio_tensor *result, int64_t new_block, char *data) {
    int64_t shape[MAX_RANK];
    int64_t old_strides[MAX_RANK];
    int64_t from_strides[MAX_RANK];
    int64_t to_strides[MAX_RANK];
    pattern_shape(source->pattern, block, shape);
    packed_strides(source->pattern->rank, shape, source->order, old_strides);
    pattern_shape(result->pattern, new_block, shape);
    packed_strides(result->pattern->rank, shape, result->order, to_strides);
    const char *from = block_data(source, block);
    char *to = data + block_offset(result, new_block);
    for (int64_t axis = 0; axis < box->plan->rank; axis++) {
        const move *part = &box->plan->moves[box->at[axis]];
        int64_t source_axis = box->plan->axes[axis].source_axis;
        shape[axis] = part->length;
        from_strides[axis] = source_axis == NO_SOURCE ? 0 : old_strides[source_axis];
        from += part->start * from_strides[axis] * source->scalar_size;
        to += part->new_start * to_strides[axis] * source->scalar_size;
    }
    copy_strided(box->plan->rank, shape, source->scalar_size, from, from_strides, to, to_strides);
}

static tnio_status move_numbers(const void *settings, const tnio_tensor *source,
                                const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                tnio_error **err) {
    (void)unused;
    SCOPED_ARRAY(int64_t, key);
    TRY_ALLOCATE(key, result->pattern->key_width, err);
    box_walk box = {.plan = settings};
    for (int64_t block = 0; block < source->pattern->num_blocks; block++) {
        for (bool more = first_box(&box, pattern_key(source->pattern, block)); more;
             more = next_box(&box)) {
            box_key(&box, source->pattern, block, result->pattern, key);
            int64_t new_block = pattern_find(result->pattern, key);
            if (new_block < 0) {
                return FAIL(err, TNIO_ERR_PLUGIN,
                            "block %" PRId64 " has no place after reshaping; the fusion "
                            "rules of %s are inconsistent",
                            block, source->pattern->symmetry->name);
            }
            copy_box(&box, source, block, result, new_block, data);
        }
    }
    return TNIO_OK;
}

/* Gives `target` just the blocks that receive numbers. */
static tnio_status set_touched_blocks(const plan *moves, const pattern *source, pattern *target,
                                      tnio_error **err) {
    SCOPED_BUFFER(list);
    int64_t width = target->key_width;
    int64_t count = 0;
    box_walk box = {.plan = moves};
    for (int64_t block = 0; block < source->num_blocks; block++) {
        for (bool more = first_box(&box, pattern_key(source, block)); more;
             more = next_box(&box), count++) {
            int64_t *key = buffer_extend(&list, width * (int64_t)sizeof *key);
            TRY_MEMORY(key, err);
            box_key(&box, source, block, target, key);
        }
    }
    count = unique_rows(list.data, count, width);
    return pattern_set_blocks(target, count, list.data, err);
}

static bool changes_nothing(const tensor_edit *self) {
    const pattern *old = self->source->pattern;
    int64_t width = old->symmetry->width;
    bool same = self->symmetry == old->symmetry && self->rank == old->rank &&
                self->order == self->source->order && (old->has_all_blocks || !self->fill_blocks) &&
                compare_integers(self->flux, old->flux, width) == 0;
    for (int64_t i = 0; same && i < self->rank; i++) {
        const axis_edit *axis = &self->axes[i];
        const tnio_leg *leg = old->legs[i];
        same = !(self->drop_names && leg->name.type != TNIO_NULL) && axis->source_axis == i &&
               axis->count == leg->num_sectors && axis->direction == leg_full_direction(leg) &&
               compare_integers(axis->labels, leg->labels, axis->count * width) == 0;
        for (int64_t k = 0; same && k < axis->count; k++) {
            same = axis->pieces[k].sector == k && axis->pieces[k].length == leg->dims[k] &&
                   !(axis->merge && k > 0 &&
                     compare_integers(leg_label(leg, k - 1), leg_label(leg, k), width) == 0);
        }
    }
    return same;
}

tnio_status edit_apply(const tensor_edit *self, tnio_tensor **out, tnio_error **err) {
    TRY(tensor_build_table(self->source, err));
    if (changes_nothing(self)) {
        *out = tnio_tensor_retain((tnio_tensor *)self->source);
        return TNIO_OK;
    }
    int64_t count = 0;
    for (int64_t i = 0; i < self->rank; i++) {
        count += self->axes[i].count;
    }
    SCOPED_ARRAY(plan, moves);
    SCOPED_LEGS(legs);
    moves = allocate_array((int64_t)(sizeof *moves + (size_t)count * sizeof(move) +
                                     (size_t)self->rank * sizeof *moves->axes),
                           1);
    TRY_MEMORY(moves && leg_list_allocate(&legs, self->rank), err);
    moves->rank = self->rank;
    moves->axes = (void *)(moves->moves + count);
    for (int64_t i = 0; i < self->rank; i++) {
        TRY(plan_axis(self, i, moves, &legs.items[i], err));
    }
    SCOPED_PATTERN(structure);
    TRY(pattern_new(self->symmetry, self->rank, legs.items, self->flux, &structure, err));
    if (self->fill_blocks) {
        TRY(pattern_set_all_blocks(structure, err));
    } else {
        TRY(set_touched_blocks(moves, self->source->pattern, structure, err));
    }
    return derive_tensor(structure, self->source->scalar, self->order,
                         (derivation){move_numbers, self->source, NULL, TAKE(moves), free}, out,
                         err);
}
