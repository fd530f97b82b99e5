/* A leg of members from a leg of multiplets, and where each goes. */
#include "core/convert/expand.h"

enum { MAX_RUNS = 1 << 22 };

void leg_map_clear(leg_map *self) {
    free(self->sectors);
    free(self->runs);
}

typedef struct new_sectors {
    int64_t width, count;
    buffer labels, dims;
} new_sectors;

static void sectors_clear(new_sectors *self) {
    buffer_clear(&self->labels);
    buffer_clear(&self->dims);
}

/* Appends `length` indices, to the last sector if it has their label. `out` gets the first. */
static tnio_status add_indices(new_sectors *self, const int64_t *label, int64_t length,
                               member_run *out, tnio_error **err) {
    if (self->count == 0 ||
        compare_integers((int64_t *)self->labels.data + (self->count - 1) * self->width, label,
                         self->width) != 0) {
        TRY_MEMORY(buffer_append(&self->labels, label, self->width * (int64_t)sizeof *label) &&
                       buffer_append(&self->dims, &(int64_t){0}, sizeof(int64_t)),
                   err);
        self->count++;
    }
    int64_t *dim = (int64_t *)self->dims.data + self->count - 1;
    *out = (member_run){self->count - 1, *dim, 1};
    return checked_add(*dim, length, dim)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OVERFLOW, "a leg's dimension would overflow 64 bits");
}

/* Gives each sector its runs, and `rows` a row for each member: its label, sector and number. */
static tnio_status list_members(const restriction *how, const tnio_leg *leg, int64_t layout,
                                leg_map *map, buffer *rows, tnio_error **err) {
    int64_t width = how->symmetry->width;
    int64_t num_runs = 0;
    TRY_ALLOCATE(map->sectors, leg->num_sectors, err);
    for (int64_t sector = 0; sector < leg->num_sectors; sector++) {
        sector_runs *own = &map->sectors[sector];
        const int64_t *weights = NULL;
        TRY(tnio_coupler_weights(how->coupler, leg_label(leg, sector), &own->members, &weights,
                                 err));
        own->first = num_runs;
        own->parts = layout == IN_FULL_ORDER && width && own->members > 1 ? leg->dims[sector] : 1;
        if (own->parts > (MAX_RUNS - num_runs) / own->members ||
            leg->dims[sector] > INT64_MAX / own->members) {
            return FAIL(err, TNIO_ERR_LIMIT, "the multiplets of a leg have over %d members",
                        MAX_RUNS);
        }
        num_runs += own->members * own->parts;
        for (int64_t k = 0; k < own->members; k++) {
            if (layout >= 0 && k != layout) {
                continue;
            }
            int64_t *row = buffer_extend(rows, (width + 2) * (int64_t)sizeof *row);
            TRY_MEMORY(row, err);
            for (int64_t i = 0; i < width; i++) {
                row[i] = weights[k * how->coupler->subgroup->width + how->columns[i]];
            }
            row[width] = sector;
            row[width + 1] = k;
        }
    }
    TRY_ALLOCATE(map->runs, num_runs, err);
    for (int64_t i = 0; i < num_runs; i++) {
        map->runs[i].sector = -1;
    }
    return TNIO_OK;
}

/* The members of `count` rows, all of one sector, alternate along its multiplets. */
static tnio_status place_members(const tnio_leg *leg, const int64_t *rows, int64_t count,
                                 leg_map *map, new_sectors *out, tnio_error **err) {
    int64_t row_width = out->width + 2;
    int64_t sector = rows[out->width];
    const sector_runs *own = &map->sectors[sector];
    for (int64_t part = 0; own->parts > 1 && part < own->parts; part++) {
        for (int64_t k = 0; k < count; k++) {
            TRY(add_indices(out, rows + k * row_width, 1,
                            &map->runs[own->first + k * own->parts + part], err));
        }
    }
    if (own->parts == 1) {
        member_run first;
        TRY(add_indices(out, rows, count * leg->dims[sector], &first, err));
        for (int64_t i = 0; i < count; i++) {
            map->runs[own->first + rows[i * row_width + out->width + 1]] =
                (member_run){first.sector, first.start + i, count};
        }
    }
    return TNIO_OK;
}

tnio_status expand_leg(const restriction *how, const tnio_leg *leg, int64_t layout, leg_map *map,
                       tnio_leg **out, tnio_error **err) {
    int64_t width = how->symmetry->width;
    SCOPED_BUFFER(list);
    __attribute__((cleanup(sectors_clear))) new_sectors sectors = {.width = width};
    TRY(list_members(how, leg, layout, map, &list, err));
    int64_t *rows = list.data;
    int64_t count = BUFFER_COUNT(&list, int64_t) / (width + 2);
    if (layout == BY_CHARGE) {
        sort_rows(rows, count, width + 2);
    }
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const int64_t *row = rows + first * (width + 2);
        const sector_runs *own = &map->sectors[row[width]];
        end = first + (own->parts > 1 ? own->members : 1);
        while (end < count && compare_integers(row, rows + end * (width + 2), width + 1) == 0) {
            end++;
        }
        TRY(place_members(leg, row, end - first, map, &sectors, err));
    }
    TRY(tnio_leg_new(how->symmetry, leg_full_direction(leg), sectors.count,
                     width ? sectors.labels.data : NULL, sectors.dims.data, out, err));
    TRY(tnio_value_set_copy(&(*out)->name, &leg->name, err));
    return tnio_value_set_copy(&(*out)->attributes, &leg->attributes, err);
}

int64_t expanded_index(const leg_map *map, const tnio_leg *expanded, int64_t sector,
                       int64_t multiplet, int64_t member) {
    const sector_runs *own = &map->sectors[sector];
    bool is_split = own->parts > 1;
    const member_run *run = &map->runs[own->first + member * own->parts + is_split * multiplet];
    return expanded->offsets[run->sector] + run->start + !is_split * multiplet * run->stride;
}
