/* A fusion tree as a sparse array, contracted from Clebsch-Gordan coefficients. */
#include <math.h>

#include "core/convert/expand.h"

static int compare_entries(const void *first, const void *second) {
    const tree_entry *a = first;
    const tree_entry *b = second;
    return compare_integers((int64_t[]){a->coupled, a->members},
                            (int64_t[]){b->coupled, b->members}, 2);
}

/* Sorts the entries, and adds up those in one place. */
static void merge_entries(buffer *self) {
    tree_entry *entries = self->data;
    int64_t kept = 0;
    qsort(entries, (size_t)BUFFER_COUNT(self, tree_entry), sizeof *entries, compare_entries);
    for (int64_t i = 0; i < BUFFER_COUNT(self, tree_entry); i++) {
        if (kept > 0 && compare_entries(&entries[kept - 1], &entries[i]) == 0) {
            entries[kept - 1].value += entries[i].value;
        } else {
            entries[kept++] = entries[i];
        }
    }
    buffer_truncate(self, kept * (int64_t)sizeof *entries);
}

/* Coefficients that are sorted by their member `a`. */
typedef struct table {
    const tnio_coefficient *items;
    int64_t count;
} table;

static int64_t first_with(table self, int64_t a) {
    int64_t low = 0;
    for (int64_t high = self.count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (self.items[middle].a < a) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* If it `adds_leg`, `a` is the coupled member so far, and `b` that of a new leg with `members`.
 * Otherwise the last leg's member `a` becomes `b`. */
static tnio_status contract(const tnio_context *ctx, table with, bool adds_leg, int64_t members,
                            buffer *entries, tnio_error **err) {
    SCOPED_BUFFER(result);
    TRY_MEMORY(buffer_extend(&result, 0), err);
    for (int64_t i = 0; i < BUFFER_COUNT(entries, tree_entry); i++) {
        tree_entry old = ((const tree_entry *)entries->data)[i];
        int64_t a = adds_leg ? old.coupled : old.members % members;
        for (int64_t k = first_with(with, a); k < with.count && with.items[k].a == a; k++) {
            const tnio_coefficient *by = &with.items[k];
            tree_entry entry = {adds_leg ? by->c : old.coupled,
                                (adds_leg ? old.members * members : old.members - a) + by->b,
                                old.value * CMPLX(by->real, by->imaginary)};
            TRY_MEMORY(buffer_append(&result, &entry, sizeof entry), err);
        }
        if (result.size > ctx->limits.max_expanded_bytes) {
            return FAIL(
                err, TNIO_ERR_LIMIT,
                "a fusion tree has more coefficients than fit the limit max_expanded_bytes");
        }
    }
    merge_entries(&result);
    buffer_clear(entries);
    *entries = result;
    result = (buffer){0};
    return TNIO_OK;
}

static int compare_by_a(const void *first, const void *second) {
    const tnio_coefficient *x = first;
    const tnio_coefficient *y = second;
    return compare_integers((int64_t[]){x->a, x->b}, (int64_t[]){y->a, y->b}, 2);
}

/* A dual leg enters its tree as the dual sector. The singlet of the two takes it back. */
static tnio_status turn_last_leg(tnio_coupler *coupler, const int64_t *label, const int64_t *dual,
                                 int64_t members, buffer *entries, tnio_error **err) {
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    table singlet = {0};
    SCOPED_ARRAY(tnio_coefficient, turned);
    sector_unit(coupler->symmetry, unit);
    TRY(tnio_coupler_coefficients(coupler, label, dual, unit, 0, &singlet.count, &singlet.items,
                                  err));
    TRY_ALLOCATE(turned, singlet.count, err);
    double root = sqrt((double)members);
    for (int64_t i = 0; i < singlet.count; i++) {
        const tnio_coefficient *item = &singlet.items[i];
        turned[i] =
            (tnio_coefficient){item->b, item->a, 0, root * item->real, -root * item->imaginary};
    }
    qsort(turned, (size_t)singlet.count, sizeof *turned, compare_by_a);
    return contract(coupler->symmetry->ctx, (table){turned, singlet.count}, false, members, entries,
                    err);
}

static tnio_status start_tree(int64_t members, buffer *out, tnio_error **err) {
    buffer_truncate(out, 0);
    for (int64_t k = 0; k < members; k++) {
        TRY_MEMORY(buffer_append(out, &(tree_entry){k, k, 1}, sizeof(tree_entry)), err);
    }
    return TNIO_OK;
}

tnio_status expand_tree(tnio_coupler *coupler, const pattern *structure, int64_t block,
                        int32_t side, buffer *out, tnio_error **err) {
    const tnio_symmetry *symmetry = structure->symmetry;
    const int64_t *key = pattern_key(structure, block);
    bool is_out = side == TNIO_OUT;
    const int64_t *inner =
        key + structure->key_starts[is_out ? TNIO_KEY_OUT_LABELS : TNIO_KEY_IN_LABELS];
    const int64_t *copies =
        key +
        structure->key_starts[is_out ? TNIO_KEY_OUT_MULTIPLICITIES : TNIO_KEY_IN_MULTIPLICITIES];
    int64_t num_legs = is_out ? structure->num_out : structure->rank - structure->num_out;
    int64_t so_far[TNIO_MAX_LABEL_WIDTH];
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    int64_t all_members = 1;
    TRY(start_tree(1, out, err));
    for (int64_t axis = 0, done = 0; !symmetry->is_abelian && axis < structure->rank; axis++) {
        const tnio_leg *leg = structure->legs[axis];
        if (leg->direction != side) {
            continue;
        }
        const int64_t *label = leg_label(leg, key[axis]);
        const int64_t *weights = NULL;
        int64_t members = 0;
        TRY(tnio_coupler_weights(coupler, label, &members, &weights, err));
        if (!checked_mul(all_members, members, &all_members)) {
            return FAIL(err, TNIO_ERR_LIMIT, "the legs of a block have over 2^63 states");
        }
        sector_dual(symmetry, label, dual);
        const int64_t *next = leg->is_dual ? dual : label;
        if (done == 0) {
            TRY(start_tree(members, out, err));
        } else {
            const int64_t *fused = done + 1 < num_legs
                                       ? inner + (done - 1) * symmetry->width
                                       : key + structure->key_starts[TNIO_KEY_COUPLED];
            table vertex = {0};
            TRY(tnio_coupler_coefficients(coupler, so_far, next, fused, copies[done - 1],
                                          &vertex.count, &vertex.items, err));
            TRY(contract(symmetry->ctx, vertex, true, members, out, err));
            next = fused;
        }
        copy_integers(so_far, next, symmetry->width);
        if (leg->is_dual) {
            TRY(turn_last_leg(coupler, label, dual, members, out, err));
        }
        done++;
    }
    return TNIO_OK;
}
