#include "modules/plot/grid.h"

enum { MAX_LISTED = 1 << 16, NO_BLOCK = -1 };

/* A line is a run of rows or columns that blocks share. It is stored as integers: its group's
 * sector, its part of a block's key (sector indices, then a fusion tree), and a block or NO_BLOCK.
 */
typedef struct arranger {
    const tnio_tensor *tensor;
    const tnio_symmetry *symmetry;
    grid_side *side;
    bool is_rows;
    const int64_t *axes;
    int64_t num_axes, label_width, tree_start, tree_width, line_width;
} arranger;

/* The rows are the out legs. Where no fusion tree forbids it and a side would be empty, they are
 * the first half. */
static tnio_status split_legs(grid *self, const tnio_tensor *tensor, tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tensor);
    int64_t outs = 0;
    for (int64_t axis = 0; axis < rank; axis++) {
        outs += tnio_leg_direction(tnio_tensor_leg(tensor, axis)) == TNIO_OUT;
    }
    bool halves =
        (outs == 0 || outs == rank) && tnio_symmetry_is_abelian(tnio_tensor_symmetry(tensor));
    for (int64_t axis = 0; axis < rank; axis++) {
        bool is_row = halves ? 2 * axis < rank
                             : tnio_leg_direction(tnio_tensor_leg(tensor, axis)) == TNIO_OUT;
        grid_side *side = is_row ? &self->rows : &self->columns;
        TRY_MEMORY(buffer_append(&side->axes, &axis, sizeof axis), err);
    }
    return TNIO_OK;
}

/* What the row legs add up to: for columns, the flux less their own charges. */
static tnio_status abelian_sector(const arranger *self, const int64_t *indices, int64_t *sector,
                                  tnio_error **err) {
    TRY(tnio_sector_unit(self->symmetry, sector, err));
    if (!self->is_rows) {
        TRY(tnio_sector_add(self->symmetry, sector, tnio_tensor_flux(self->tensor), sector, err));
    }
    for (int64_t i = 0; i < self->num_axes; i++) {
        const tnio_leg *leg = tnio_tensor_leg(self->tensor, self->axes[i]);
        const int64_t *label = tnio_leg_labels(leg) + indices[i] * self->label_width;
        int64_t dual[TNIO_MAX_LABEL_WIDTH];
        if ((tnio_leg_sign(leg) > 0) != self->is_rows) {
            TRY(tnio_sector_dual(self->symmetry, label, dual, err));
            label = dual;
        }
        TRY(tnio_sector_add(self->symmetry, sector, label, sector, err));
    }
    return TNIO_OK;
}

static tnio_status add_line(const arranger *self, const int64_t *key, int64_t block,
                            tnio_error **err) {
    int64_t *line = buffer_extend(&self->side->lines, self->line_width * (int64_t)sizeof *line);
    TRY_MEMORY(line, err);
    int64_t *indices = line + self->label_width;
    for (int64_t i = 0; i < self->num_axes; i++) {
        indices[i] = key[self->axes[i]];
    }
    line[self->line_width - 1] = block;
    if (tnio_symmetry_is_abelian(self->symmetry)) {
        return self->label_width > 0 ? abelian_sector(self, indices, line, err) : TNIO_OK;
    }
    memcpy(line, key + tnio_tensor_key_part(self->tensor, TNIO_KEY_COUPLED, NULL),
           (size_t)self->label_width * sizeof *line);
    memcpy(indices + self->num_axes, key + self->tree_start,
           (size_t)self->tree_width * sizeof *line);
    return TNIO_OK;
}

static tnio_status add_blocks(const arranger *self, const tnio_tensor *source, tnio_error **err) {
    for (int64_t block = 0; block < tnio_tensor_num_blocks(source); block++) {
        const int64_t *key = NULL;
        TRY(tnio_tensor_block(source, block, &key, NULL, NULL, NULL, err));
        TRY(add_line(self, key, source == self->tensor ? block : NO_BLOCK, err));
    }
    return TNIO_OK;
}

static int64_t sectors_on(const arranger *self, int64_t index) {
    return tnio_leg_num_sectors(tnio_tensor_leg(self->tensor, self->axes[index]));
}

static tnio_status add_every_choice_of_sectors(const arranger *self, tnio_error **err) {
    int64_t choices = 1;
    for (int64_t i = 0; i < self->num_axes; i++) {
        choices = min_i64(choices * sectors_on(self, i), MAX_LISTED + 1);
    }
    self->side->is_partial = choices > MAX_LISTED;
    SCOPED_ARRAY(int64_t, key);
    TRY_ALLOCATE(key, tnio_tensor_rank(self->tensor), err);
    for (int64_t choice = 0; !self->side->is_partial && choice < choices; choice++) {
        for (int64_t i = 0, rest = choice; i < self->num_axes; rest /= sectors_on(self, i++)) {
            key[self->axes[i]] = rest % sectors_on(self, i);
        }
        TRY(add_line(self, key, NO_BLOCK, err));
    }
    return TNIO_OK;
}

static tnio_status add_every_fusion_tree(const arranger *self, tnio_error **err) {
    if (tnio_tensor_has_all_blocks(self->tensor)) {
        return TNIO_OK;
    }
    int64_t rank = tnio_tensor_rank(self->tensor);
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, rank), err);
    for (int64_t axis = 0; axis < rank; axis++) {
        legs.items[axis] = tnio_leg_retain(tnio_tensor_leg(self->tensor, axis));
    }
    tnio_symmetry *symmetry = tnio_tensor_symmetry(self->tensor);
    int64_t blocks = 0;
    int64_t elements = 0;
    self->side->is_partial = tnio_tensor_measure(symmetry, rank, legs.items, NULL, &blocks,
                                                 &elements, NULL) != TNIO_OK ||
                             blocks > MAX_LISTED;
    if (self->side->is_partial) {
        return TNIO_OK;
    }
    SCOPED(tensor, full);
    TRY(tnio_tensor_new(symmetry, tnio_tensor_scalar(self->tensor), TNIO_ROW_MAJOR, rank,
                        legs.items, NULL, &full, err));
    return add_blocks(self, full, err);
}

static int compare_lines(const void *left, const void *right, void *user) {
    const arranger *self = user;
    const int64_t *a = left;
    const int64_t *b = right;
    int order = tnio_sector_compare(self->symmetry, a, b);
    for (int64_t i = self->label_width; order == 0 && i < self->line_width - 1; i++) {
        order = (a[i] > b[i]) - (a[i] < b[i]);
    }
    return order;
}

static double line_length(const arranger *self, const int64_t *line) {
    double length = 1;
    for (int64_t i = 0; i < self->num_axes; i++) {
        const int64_t *dims = tnio_leg_dims(tnio_tensor_leg(self->tensor, self->axes[i]));
        length *= (double)dims[line[self->label_width + i]];
    }
    /* Keeps sums finite where a tensor of high rank stores none of its huge blocks. */
    return length < 1e200 ? length : 1e200;
}

static tnio_status place_lines(arranger *self, tnio_error **err) {
    grid_side *side = self->side;
    int64_t count = BUFFER_COUNT(&side->lines, int64_t) / self->line_width;
    if (count > 0) {
        qsort_r(side->lines.data, (size_t)count, (size_t)self->line_width * sizeof(int64_t),
                compare_lines, self);
    }
    grid_span span = {0};
    grid_group *group = NULL;
    for (int64_t i = 0; i < count; i++) {
        const int64_t *line = (const int64_t *)side->lines.data + i * self->line_width;
        if (!group || tnio_sector_compare(self->symmetry, group->sector, line) != 0) {
            group = buffer_extend(&side->groups, sizeof *group);
            TRY_MEMORY(group, err);
            *group = (grid_group){line, {side->length, 0}};
        }
        if (i == 0 || compare_lines(line - self->line_width, line, self) != 0) {
            span = (grid_span){side->length, line_length(self, line)};
            side->length += span.length;
            group->span.length += span.length;
        }
        if (line[self->line_width - 1] != NO_BLOCK) {
            side->blocks[line[self->line_width - 1]] = span;
        }
    }
    return TNIO_OK;
}

static tnio_status arrange_side(grid *whole, grid_side *side, const tnio_tensor *tensor,
                                tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    arranger self = {.tensor = tensor,
                     .symmetry = symmetry,
                     .side = side,
                     .is_rows = side == &whole->rows,
                     .axes = side->axes.data,
                     .num_axes = BUFFER_COUNT(&side->axes, int64_t),
                     .label_width = tnio_symmetry_width(symmetry)};
    int32_t labels = self.is_rows ? TNIO_KEY_OUT_LABELS : TNIO_KEY_IN_LABELS;
    int64_t tree_end = self.is_rows ? tnio_tensor_key_part(tensor, TNIO_KEY_IN_LABELS, NULL)
                                    : tnio_tensor_key_width(tensor);
    self.tree_start = tnio_tensor_key_part(tensor, labels, NULL);
    self.tree_width = tree_end - self.tree_start;
    self.line_width = self.label_width + self.num_axes + self.tree_width + 1;
    TRY_ALLOCATE(side->blocks, tnio_tensor_num_blocks(tensor), err);
    TRY(add_blocks(&self, tensor, err));
    if (tnio_symmetry_is_abelian(symmetry)) {
        TRY(add_every_choice_of_sectors(&self, err));
    } else {
        TRY(add_every_fusion_tree(&self, err));
    }
    return place_lines(&self, err);
}

tnio_status grid_arrange(grid *self, const tnio_tensor *tensor, tnio_error **err) {
    TRY(split_legs(self, tensor, err));
    TRY(arrange_side(self, &self->rows, tensor, err));
    return arrange_side(self, &self->columns, tensor, err);
}

static void clear_side(grid_side *side) {
    buffer_clear(&side->axes);
    buffer_clear(&side->groups);
    buffer_clear(&side->lines);
    free(TAKE(side->blocks));
}

void grid_clear(grid *self) {
    clear_side(&self->rows);
    clear_side(&self->columns);
}
