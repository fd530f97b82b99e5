/* tenet's order of blocks: by the out tree, then the in tree. Trees compare by their uncoupled
 * labels, inner labels, multiplicity indices and coupled label. */
#include "plugins/formats/npz/tenet/tenet.h"

/* One thing to compare: `count` integers of the key, from `start` on. If `labels` is set, the key
 * has a sector's index at `start`, and that sector's label is compared instead. */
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
        int order = compare_integers(compared_integers(by, a->key), compared_integers(by, b->key),
                                     by->count);
        if (order != 0) {
            return order;
        }
    }
    return 0;
}

/* In a tree, a dual leg has the duals of its labels. */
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

static void add_key_part(criteria *self, const tnio_tensor *tensor, int32_t part) {
    criterion by = {0};
    by.start = tnio_tensor_key_part(tensor, part, &by.count);
    if (by.count > 0) {
        self->items[self->count++] = by;
    }
}

/* Adds the criteria of the out or the in tree. An Abelian tree has only those of its legs. */
static tnio_status add_tree(criteria *self, const tnio_tensor *tensor, bool is_in,
                            tnio_error **err) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        if ((tnio_leg_direction(leg) == TNIO_IN) == is_in) {
            TRY(add_leg(self, leg, axis, err));
        }
    }
    add_key_part(self, tensor, is_in ? TNIO_KEY_IN_LABELS : TNIO_KEY_OUT_LABELS);
    add_key_part(self, tensor, is_in ? TNIO_KEY_IN_MULTIPLICITIES : TNIO_KEY_OUT_MULTIPLICITIES);
    add_key_part(self, tensor, TNIO_KEY_COUPLED);
    return TNIO_OK;
}

tnio_status tenet_block_order(const tnio_tensor *tensor, int64_t **out, tnio_error **err) {
    enum { CRITERIA_BEYOND_LEGS = 6 };
    int64_t count = tnio_tensor_num_blocks(tensor);
    __attribute__((cleanup(criteria_clear))) criteria by = {
        allocate_array(tnio_tensor_rank(tensor) + CRITERIA_BEYOND_LEGS, sizeof(criterion)), 0};
    SCOPED_ARRAY(entry, entries);
    SCOPED_ARRAY(int64_t, order);
    entries = allocate_array(count, sizeof *entries);
    order = allocate_array(count, sizeof *order);
    TRY_MEMORY(by.items && entries && order, err);
    TRY(add_tree(&by, tensor, false, err));
    TRY(add_tree(&by, tensor, true, err));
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
