/* The sectors of a leg, which YASTN does not store: they are the charges that its blocks have. */
#include "plugins/formats/hdf5/yastn/yastn.h"

static int by_label(const void *a, const void *b) {
    return compare_integers(((const yastn_sector *)a)->label, ((const yastn_sector *)b)->label,
                            YASTN_MAX_CHARGES);
}

tnio_status yastn_add_sector(buffer *space, int64_t width, const int64_t *label, int64_t dim,
                             tnio_error **err) {
    yastn_sector sector = {.dim = dim};
    if (dim < 1) {
        return FAIL(err, TNIO_ERR_CORRUPT, "a sector has the dimension %" PRId64, dim);
    }
    for (int64_t i = 0; i < width; i++) {
        TRY(yastn_check_charge(label[i], err));
        sector.label[i] = label[i];
    }
    TRY_MEMORY(buffer_append(space, &sector, sizeof sector), err);
    return TNIO_OK;
}

tnio_status yastn_sort_space(buffer *space, tnio_error **err) {
    yastn_sector *sectors = yastn_sectors(space);
    int64_t last = 0;
    TRY_MEMORY(!space->failed, err);
    if (space->size == 0) {
        return TNIO_OK;
    }
    qsort(sectors, (size_t)yastn_count(space), sizeof *sectors, by_label);
    for (int64_t i = 1; i < yastn_count(space); i++) {
        if (by_label(&sectors[last], &sectors[i]) != 0) {
            sectors[++last] = sectors[i];
        } else if (sectors[last].dim != sectors[i].dim) {
            return FAIL(err, TNIO_ERR_CORRUPT, "one charge has the sizes %" PRId64 " and %" PRId64,
                        min_i64(sectors[last].dim, sectors[i].dim),
                        max_i64(sectors[last].dim, sectors[i].dim));
        }
    }
    buffer_truncate(space, (last + 1) * (int64_t)sizeof *sectors);
    return TNIO_OK;
}

int64_t yastn_find_sector(const buffer *space, int64_t width, const int64_t *label) {
    yastn_sector wanted = {0};
    memcpy(wanted.label, label, (size_t)width * sizeof *label);
    const yastn_sector *found =
        bsearch(&wanted, buffer_text(space), (size_t)yastn_count(space), sizeof wanted, by_label);
    return found ? found - yastn_sectors(space) : -1;
}

tnio_status yastn_build_leg(tnio_symmetry *symmetry, int64_t signature, const buffer *space,
                            tnio_leg **out, tnio_error **err) {
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t count = yastn_count(space);
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    TRY_ALLOCATE(labels, count * width, err);
    TRY_ALLOCATE(dims, count, err);
    for (int64_t i = 0; i < count; i++) {
        memcpy(labels + i * width, yastn_sectors(space)[i].label, (size_t)width * sizeof *labels);
        dims[i] = yastn_sectors(space)[i].dim;
    }
    return tnio_leg_new(symmetry, signature > 0 ? TNIO_OUT : TNIO_IN, count, labels, dims, out,
                        err);
}

tnio_status yastn_allocate_buffers(yastn_buffers *self, int64_t count, tnio_error **err) {
    TRY_ALLOCATE(self->items, count, err);
    self->count = count;
    return TNIO_OK;
}

void yastn_buffers_clear(yastn_buffers *self) {
    for (int64_t i = 0; i < self->count; i++) {
        buffer_clear(&self->items[i]);
    }
    free(self->items);
}
