/* Tensors whose numbers are another's, rearranged. Each keeps its source, and reads it whole when
 * its own numbers are asked for. */
#pragma once

#include "core/model/tensor.h"

enum { NO_SOURCE = -1 };

/* A stretch of indices of the new axis. */
typedef struct piece {
    int64_t sector; /* of the source's leg, or NO_SOURCE for zeros */
    int64_t start, length;
} piece;

/* How one axis of the new tensor comes from the source. */
typedef struct axis_edit {
    int64_t source_axis; /* NO_SOURCE for a new axis of dimension 1 */
    int32_t direction;   /* with TNIO_DUAL */
    int64_t count;
    piece *pieces;            /* in their new order */
    int64_t *labels;          /* one for each piece */
    bool merge;               /* neighbours with one label become one sector */
    bool keeps_implied_basis; /* which the new labels may not imply any more */
} axis_edit;

/* Source axes that no edit names must have dimension 1. */
typedef struct tensor_edit {
    const tnio_tensor *source;
    tnio_symmetry *symmetry; /* borrowed: the new one, which gives the labels' width */
    int64_t rank;
    axis_edit axes[MAX_RANK];
    int64_t flux[TNIO_MAX_LABEL_WIDTH];
    int32_t order;
    bool fill_blocks;
    bool drop_names; /* of the legs */
} tensor_edit;

void edit_clear(tensor_edit *self);
#define SCOPED_EDIT(name) __attribute__((cleanup(edit_clear))) tensor_edit name = {0}

/* Starts with no axes. A `symmetry` of another width than the source's gets zero labels and flux.
 */
void edit_begin(tensor_edit *self, const tnio_tensor *source, tnio_symmetry *symmetry);
/* Appends a source axis as it is, or a new one with the unit label in `direction`. */
tnio_status edit_keep_axis(tensor_edit *self, int64_t source_axis, tnio_error **err);
tnio_status edit_pad_axis(tensor_edit *self, int32_t direction, tnio_error **err);
/* edit_begin, and every axis as it is. */
tnio_status edit_identity(tensor_edit *self, const tnio_tensor *source, tnio_error **err);

static inline int64_t *edit_label(const tensor_edit *self, const axis_edit *axis, int64_t index) {
    return axis->labels + index * self->symmetry->width;
}

/* Changes the direction, and conjugates the labels if that keeps their charges. */
void edit_turn_axis(const tensor_edit *self, axis_edit *axis, int32_t direction);
void edit_conjugate_labels(const tensor_edit *self, axis_edit *axis);
tnio_status edit_shift_labels(const tensor_edit *self, axis_edit *axis, const int64_t *shift,
                              tnio_error **err);
/* Stable, and merges equal labels. */
tnio_status edit_sort_axis(const tensor_edit *self, axis_edit *axis, tnio_error **err);
/* Piece i becomes the old piece `order[i]`, and equal neighbours are merged. */
tnio_status edit_order_axis(const tensor_edit *self, axis_edit *axis, const int64_t *order,
                            tnio_error **err);
/* The same index by index, for an axis that is as it was. */
tnio_status edit_permute_indices(const tensor_edit *self, axis_edit *axis, const int64_t *indices,
                                 tnio_error **err);
/* Keeps the one index of an axis that is as it was. */
void edit_select_index(const tensor_edit *self, axis_edit *axis, int64_t index);
/* For an axis that is as it was. It gets the sectors that contract with `other`: its own sector
 * `partners[i]` for sector i of that, or zeros for -1. */
tnio_status edit_take_sectors(const tensor_edit *self, axis_edit *axis, const tnio_leg *other,
                              const int64_t *partners, tnio_error **err);
/* Adds zeros with the sectors of `other`, in front or behind. */
tnio_status edit_add_zeros(const tensor_edit *self, axis_edit *axis, const axis_edit *other,
                           bool in_front, tnio_error **err);
/* Where an index of the source's leg ends up; -1 if it is dropped or negative. */
int64_t edit_new_index(const tensor_edit *self, const axis_edit *axis, int64_t index);
/* Whether indices change their order. If so, appends the source index of each new one. */
bool edit_permutes(const tensor_edit *self, const axis_edit *axis, buffer *text);

/* Gives the source itself if the edit changes nothing. */
tnio_status edit_apply(const tensor_edit *self, tnio_tensor **out, tnio_error **err);
