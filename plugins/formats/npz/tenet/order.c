/* tenet's order of blocks: by the out tree, then the in tree. Trees compare by their uncoupled
 * labels, inner labels, multiplicity indices and coupled label. */
#include "plugins/formats/npz/tenet/tenet.h"

#include "support/buffer.h"
#include "support/checked.h"
#include "support/fail.h"

/* One thing to compare: `count` integers of the key from `start` on or, with `labels`, the tree
 * label of the sector whose index is there. */
typedef struct criterion {
    int64_t start, count;
    int64_t *labels;
} criterion;

typedef struct criteria {
    criterion *items;
    int64_t count;
} criteria;

typedef struct entry {
    const criteria *by;
    const int64_t *key;
    int64_t block;
} entry;

static void criteria_clear(criteria *self) {
    for (int64_t i = 0; i < self->count; i++) {
        free(self->items[i].labels);
    }
    free(self->items);
}

static const int64_t *compared_integers(const criterion *by, const int64_t *key) {
    return by->labels ? by->labels + key[by->start] * by->count : key + by->start;
}

static int compare_entries(const void *first, const void *second) {
    const entry *a = first;
    const entry *b = second;
    for (const criterion *by = a->by->items; by < a->by->items + a->by->count; by++) {
        const int64_t *x = compared_integers(by, a->key);
        const int64_t *y = compared_integers(by, b->key);
        for (int64_t i = 0; i < by->count; i++) {
            if (x[i] != y[i]) {
                return x[i] < y[i] ? -1 : 1;
            }
        }
    }
    return 0;
}

static tnio_status add_leg(criteria *self, const tnio_leg *leg, int64_t axis, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t count = tnio_leg_num_sectors(leg);
    int64_t *labels = copy_array(tnio_leg_labels(leg), count * width, sizeof *labels);
    TRY_MEMORY(labels, err);
    self->items[self->count++] = (criterion){axis, width, labels};
    for (int64_t i = 0; tnio_leg_is_dual(leg) && i < count; i++) {
        TRY(tnio_sector_dual(symmetry, labels + i * width, labels + i * width, err));
    }
    return TNIO_OK;
}

/* `*start` is where this tree's inner labels and multiplicity indices lie in a key, and moves past
 * them. An Abelian tree is fixed by its legs. The coupled label decides only in the out tree. */
static tnio_status add_tree(criteria *self, const tnio_tensor *tensor, int32_t side, int64_t *start,
                            tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t num_legs = 0;
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        if ((tnio_leg_direction(leg) == TNIO_IN) == (side == TNIO_IN)) {
            TRY(add_leg(self, leg, axis, err));
            num_legs++;
        }
    }
    if (!tnio_symmetry_is_abelian(symmetry)) {
        int64_t count = max_i64(num_legs - 2, 0) * width + max_i64(num_legs - 1, 0);
        self->items[self->count++] = (criterion){.start = *start, .count = count};
        self->items[self->count++] = (criterion){.start = tnio_tensor_rank(tensor), .count = width};
        *start += count;
    }
    return TNIO_OK;
}

tnio_status tenet_block_order(const tnio_tensor *tensor, int64_t **out, tnio_error **err) {
    enum { CRITERIA_BEYOND_LEGS = 4 };
    int64_t count = tnio_tensor_num_blocks(tensor);
    __attribute__((cleanup(criteria_clear))) criteria by = {
        allocate_array(tnio_tensor_rank(tensor) + CRITERIA_BEYOND_LEGS, sizeof(criterion)), 0};
    SCOPED_ARRAY(entry, entries);
    SCOPED_ARRAY(int64_t, order);
    entries = allocate_array(count, sizeof *entries);
    order = allocate_array(count, sizeof *order);
    TRY_MEMORY(by.items && entries && order, err);
    int64_t start = tnio_tensor_rank(tensor) + tnio_symmetry_width(tnio_tensor_symmetry(tensor));
    TRY(add_tree(&by, tensor, TNIO_OUT, &start, err));
    TRY(add_tree(&by, tensor, TNIO_IN, &start, err));
    for (int64_t block = 0; block < count; block++) {
        entries[block] = (entry){.by = &by, .block = block};
        TRY(tnio_tensor_block(tensor, block, &entries[block].key, NULL, NULL, NULL, err));
    }
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int64_t member = 0; member < count; member++) {
        order[member] = entries[member].block;
    }
    *out = TAKE(order);
    return TNIO_OK;
}
