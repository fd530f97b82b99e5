/* Building the edits that remap.c applies. */
#include "core/convert/remap.h"

enum { INDICES_SHOWN = 64 };

void edit_clear(tensor_edit *self) {
    for (int64_t i = 0; i < self->rank; i++) {
        free(self->axes[i].pieces);
        free(self->axes[i].labels);
    }
    self->rank = 0;
}

static bool keeps_labels(const tensor_edit *self) {
    return self->symmetry->width == self->source->pattern->symmetry->width;
}

void edit_begin(tensor_edit *self, const tnio_tensor *source, tnio_symmetry *symmetry) {
    self->source = source;
    self->symmetry = symmetry;
    self->order = source->order;
    copy_integers(self->flux, source->pattern->flux, keeps_labels(self) ? symmetry->width : 0);
}

static tnio_status add_axis(tensor_edit *self, axis_edit added, tnio_error **err) {
    if (self->rank == MAX_RANK) {
        return FAIL(err, TNIO_ERR_LIMIT, "the result would have more than %d legs", MAX_RANK);
    }
    added.pieces = allocate_array(added.count, sizeof(piece));
    added.labels = allocate_array(added.count * self->symmetry->width, sizeof(int64_t));
    self->axes[self->rank++] = added;
    return added.pieces && added.labels ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status edit_keep_axis(tensor_edit *self, int64_t source_axis, tnio_error **err) {
    const tnio_leg *leg = self->source->pattern->legs[source_axis];
    TRY(add_axis(self,
                 (axis_edit){.source_axis = source_axis,
                             .direction = leg_full_direction(leg),
                             .count = leg->num_sectors},
                 err));
    axis_edit *axis = &self->axes[self->rank - 1];
    copy_integers(axis->labels, leg->labels,
                  keeps_labels(self) ? axis->count * self->symmetry->width : 0);
    for (int64_t i = 0; i < axis->count; i++) {
        axis->pieces[i] = (piece){i, 0, leg->dims[i]};
    }
    return TNIO_OK;
}

tnio_status edit_pad_axis(tensor_edit *self, int32_t direction, tnio_error **err) {
    TRY(add_axis(self, (axis_edit){.source_axis = NO_SOURCE, .direction = direction, .count = 1},
                 err));
    axis_edit *axis = &self->axes[self->rank - 1];
    axis->pieces[0] = (piece){0, 0, 1};
    sector_unit(self->symmetry, axis->labels);
    return TNIO_OK;
}

tnio_status edit_identity(tensor_edit *self, const tnio_tensor *source, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(source, err));
    edit_begin(self, source, source->pattern->symmetry);
    for (int64_t axis = 0; axis < source->pattern->rank; axis++) {
        TRY(edit_keep_axis(self, axis, err));
    }
    return TNIO_OK;
}

void edit_conjugate_labels(const tensor_edit *self, axis_edit *axis) {
    for (int64_t i = 0; i < axis->count; i++) {
        int64_t dual[TNIO_MAX_LABEL_WIDTH];
        sector_dual(self->symmetry, edit_label(self, axis, i), dual);
        copy_integers(edit_label(self, axis, i), dual, self->symmetry->width);
    }
}

void edit_turn_axis(const tensor_edit *self, axis_edit *axis, int32_t direction) {
    if (direction_is_negative(axis->direction) != direction_is_negative(direction)) {
        edit_conjugate_labels(self, axis);
    }
    axis->direction = direction;
}

tnio_status edit_shift_labels(const tensor_edit *self, axis_edit *axis, const int64_t *shift,
                              tnio_error **err) {
    for (int64_t i = 0; i < axis->count; i++) {
        int64_t *label = edit_label(self, axis, i);
        TRY(tnio_sector_add(self->symmetry, label, shift, label, err));
    }
    return TNIO_OK;
}

typedef struct sorting {
    const tensor_edit *edit;
    const axis_edit *axis;
} sorting;

static int compare_pieces(const void *first, const void *second, void *context) {
    const sorting *by = context;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int order = tnio_sector_compare(by->edit->symmetry, edit_label(by->edit, by->axis, a),
                                    edit_label(by->edit, by->axis, b));
    return order ? order : (a > b) - (a < b);
}

/* Makes the axis the pieces of `from[0]` and then `from[1]`, in the order of `indices` if given. */
static tnio_status rebuild_axis(const tensor_edit *self, axis_edit *axis, const axis_edit *first,
                                const axis_edit *second, const int64_t *indices, tnio_error **err) {
    int64_t count = first->count + second->count;
    int64_t width = self->symmetry->width;
    SCOPED_ARRAY(piece, pieces);
    SCOPED_ARRAY(int64_t, labels);
    TRY_ALLOCATE(pieces, count, err);
    TRY_ALLOCATE(labels, count * width, err);
    for (int64_t i = 0; i < count; i++) {
        const axis_edit *from = i < first->count ? first : second;
        int64_t index = indices ? indices[i] : i < first->count ? i : i - first->count;
        pieces[i] = from->pieces[index];
        pieces[i].sector = from == axis ? pieces[i].sector : NO_SOURCE;
        copy_integers(labels + i * width, edit_label(self, from, index), width);
    }
    free(axis->pieces);
    free(axis->labels);
    axis->pieces = TAKE(pieces);
    axis->labels = TAKE(labels);
    axis->count = count;
    return TNIO_OK;
}

tnio_status edit_sort_axis(const tensor_edit *self, axis_edit *axis, tnio_error **err) {
    SCOPED_ARRAY(int64_t, indices);
    TRY_ALLOCATE(indices, axis->count, err);
    for (int64_t i = 0; i < axis->count; i++) {
        indices[i] = i;
    }
    qsort_r(indices, (size_t)axis->count, sizeof *indices, compare_pieces, &(sorting){self, axis});
    return edit_order_axis(self, axis, indices, err);
}

tnio_status edit_order_axis(const tensor_edit *self, axis_edit *axis, const int64_t *order,
                            tnio_error **err) {
    axis->merge = true;
    return rebuild_axis(self, axis, axis, &(axis_edit){0}, order, err);
}

tnio_status edit_permute_indices(const tensor_edit *self, axis_edit *axis, const int64_t *indices,
                                 tnio_error **err) {
    const tnio_leg *leg = self->source->pattern->legs[axis->source_axis];
    int64_t width = self->symmetry->width;
    free(TAKE(axis->pieces));
    free(TAKE(axis->labels));
    TRY_ALLOCATE(axis->pieces, leg->dim, err);
    TRY_ALLOCATE(axis->labels, leg->dim * width, err);
    axis->count = 0;
    for (int64_t sector = 0; sector < leg->num_sectors; sector++) {
        for (int64_t k = 0; k < leg->dims[sector]; k++) {
            copy_integers(edit_label(self, axis, axis->count), leg_label(leg, sector), width);
            axis->pieces[axis->count++] = (piece){sector, k, 1};
        }
    }
    return edit_order_axis(self, axis, indices, err);
}

tnio_status edit_take_sectors(const tensor_edit *self, axis_edit *axis, const tnio_leg *other,
                              const int64_t *partners, tnio_error **err) {
    free(TAKE(axis->pieces));
    free(TAKE(axis->labels));
    TRY_ALLOCATE(axis->pieces, other->num_sectors, err);
    TRY_ALLOCATE(axis->labels, other->num_sectors * self->symmetry->width, err);
    axis->count = other->num_sectors;
    copy_integers(axis->labels, other->labels, axis->count * self->symmetry->width);
    for (int64_t i = 0; i < axis->count; i++) {
        axis->pieces[i] = (piece){partners[i] < 0 ? NO_SOURCE : partners[i], 0, other->dims[i]};
    }
    if (direction_is_negative(axis->direction) == leg_is_negative(other)) {
        edit_conjugate_labels(self, axis);
    }
    return TNIO_OK;
}

tnio_status edit_add_zeros(const tensor_edit *self, axis_edit *axis, const axis_edit *other,
                           bool in_front, tnio_error **err) {
    return rebuild_axis(self, axis, in_front ? other : axis, in_front ? axis : other, NULL, err);
}

void edit_select_index(const tensor_edit *self, axis_edit *axis, int64_t index) {
    int64_t at = 0;
    for (; index >= axis->pieces[at].length; at++) {
        index -= axis->pieces[at].length;
    }
    axis->pieces[0] = (piece){axis->pieces[at].sector, axis->pieces[at].start + index, 1};
    copy_integers(axis->labels, edit_label(self, axis, at), self->symmetry->width);
    axis->count = 1;
}

int64_t edit_new_index(const tensor_edit *self, const axis_edit *axis, int64_t index) {
    const tnio_leg *leg = tnio_tensor_leg(self->source, axis->source_axis);
    int64_t sector = 0;
    for (; leg && sector < leg->num_sectors && index >= leg->dims[sector]; sector++) {
        index -= leg->dims[sector];
    }
    for (int64_t i = 0, start = 0; i < axis->count; start += axis->pieces[i++].length) {
        const piece *part = &axis->pieces[i];
        if (part->sector == sector && in_range(index - part->start, part->length)) {
            return start + index - part->start;
        }
    }
    return -1;
}

bool edit_permutes(const tensor_edit *self, const axis_edit *axis, buffer *text) {
    bool permutes = false;
    for (int64_t i = 1; i < axis->count; i++) {
        const piece *before = &axis->pieces[i - 1];
        permutes |= before->sector == before[1].sector ? before->start > before[1].start
                                                       : before->sector > before[1].sector;
    }
    const tnio_leg *leg = tnio_tensor_leg(self->source, axis->source_axis);
    for (int64_t i = 0, shown = 0; permutes && i < axis->count && shown <= INDICES_SHOWN; i++) {
        int64_t start = leg->offsets[max_i64(axis->pieces[i].sector, 0)] + axis->pieces[i].start;
        for (int64_t k = 0; k < axis->pieces[i].length && shown <= INDICES_SHOWN; k++, shown++) {
            buffer_printf(text, shown < INDICES_SHOWN ? "%s%" PRId64 : "%s...%.0" PRId64,
                          shown ? ", " : "", shown < INDICES_SHOWN ? start + k : 0);
        }
    }
    return permutes;
}
