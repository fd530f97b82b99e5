/* Decomposes a bond sector by sector, and chooses which multiplets stay. */
#include "modules/mps/lapack/impose_project.h"

void bond_svd_clear(bond_svd *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->sectors, sector_svd); i++) {
        factors_clear(&((sector_svd *)self->sectors.data)[i].svd);
    }
    buffer_clear(&self->sectors);
}

tnio_status bond_svd_add(const algebra *with, bond_svd *self, matrix whole, int64_t first,
                         int64_t end, tnio_error **err) {
    sector_svd *added = buffer_extend(&self->sectors, sizeof *added);
    TRY_MEMORY(added, err);
    *added = (sector_svd){.first = first, .end = end, .rank = min_i64(whole.rows, whole.columns)};
    return matrix_svd(with, whole, &added->svd, err);
}

typedef struct ranked {
    double weight;
    sector_svd *sector;
} ranked;

static int ascending(const void *first, const void *second) {
    const ranked *a = first;
    const ranked *b = second;
    return a->weight != b->weight ? (a->weight > b->weight) - (a->weight < b->weight)
                                  : (a->sector < b->sector) - (a->sector > b->sector);
}

tnio_status bond_svd_truncate(bond_svd *self, double allowance, int64_t cap, reduced_state *state,
                              tnio_error **err) {
    SCOPED_BUFFER(list);
    double total = 0;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->sectors, sector_svd); i++) {
        sector_svd *sector = (sector_svd *)self->sectors.data + i;
        for (int64_t k = 0; k < sector->rank; k++) {
            ranked next = {sector->svd.values[k] * sector->svd.values[k], sector};
            total += next.weight;
            TRY_MEMORY(buffer_append(&list, &next, sizeof next), err);
        }
    }
    if (!list.data || !(total > 0)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "nothing of it is left");
    }
    ranked *values = list.data;
    int64_t count = BUFFER_COUNT(&list, ranked);
    qsort(values, (size_t)count, sizeof *values, ascending);
    double dropped = 0;
    for (int64_t i = 0; i < count; i++) {
        if (dropped + values[i].weight <= allowance * total || count - i > cap) {
            dropped += values[i].weight;
            values[i].sector->rank--;
        } else {
            self->kept += values[i].weight;
            state->most_multiplets = max_i64(state->most_multiplets, count - i);
        }
    }
    /* From what is dropped, as the difference of two weights near 1 would have no digits left. */
    state->log_kept += log1p(-dropped / total);
    return TNIO_OK;
}
