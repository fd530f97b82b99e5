/* A stored tensor: whether it is sound, which symmetries its blocks allow, and its tnio_tensor. */
#include "plugins/formats/hdf5/yastn/yastn.h"

void yastn_stored_clear(yastn_stored *self) {
    free(self->signatures);
    free(self->flux);
    free(self->charges);
    free(self->shapes);
    buffer_clear(&self->histories);
    tnio_tensor_free(self->numbers);
    tnio_tensor_free(self->verbatim);
}

tnio_status yastn_spend(yastn_reader *self, int64_t steps, tnio_error **err) {
    if (steps > self->steps_left) {
        return FAIL(err, TNIO_ERR_LIMIT, "it describes far more than the file's size can hold");
    }
    self->steps_left -= steps;
    return TNIO_OK;
}

static const int64_t *charge_at(const yastn_stored *self, int64_t block, int64_t axis) {
    return self->charges + (block * self->rank + axis) * self->width;
}

/* The numbers that "matrix" has for a block, or -1. */
static int64_t stored_size(const yastn_stored *self, int64_t block) {
    const int64_t *shape = self->shapes + block * self->rank;
    int64_t size = 1;
    for (int64_t axis = self->is_diagonal; axis < self->rank; axis++) {
        if (shape[axis] < 1 || !checked_mul(size, shape[axis], &size)) {
            return -1;
        }
    }
    return self->is_diagonal && shape[0] != shape[1] ? -1 : size;
}

static tnio_status check_stored(tnio_context *ctx, const yastn_stored *self, tnio_error **err) {
    int64_t total = 0;
    if (self->width > YASTN_MAX_CHARGES) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has more than %d charges", YASTN_MAX_CHARGES);
    }
    if (self->rank > tnio_context_limit(ctx, "max_rank")) {
        return FAIL(err, TNIO_ERR_LIMIT, "its %" PRId64 " legs exceed the limit max_rank",
                    self->rank);
    }
    if (self->is_diagonal && self->rank != 2) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is diagonal, and has %" PRId64 " legs", self->rank);
    }
    for (int64_t axis = 0; axis < self->rank; axis++) {
        if (self->signatures[axis] != 1 && self->signatures[axis] != -1) {
            return FAIL(err, TNIO_ERR_CORRUPT, "\"s\" has a signature that is neither 1 nor -1");
        }
    }
    for (int64_t i = 0; i < self->width; i++) {
        TRY(yastn_check_charge(self->flux[i], err));
    }
    for (int64_t block = 0; block < self->num_blocks; block++) {
        if (block > 0 && compare_integers(charge_at(self, block - 1, 0), charge_at(self, block, 0),
                                          self->rank * self->width) >= 0) {
            return FAIL(err, TNIO_ERR_CORRUPT, "the rows of \"ts\" do not ascend");
        }
        for (int64_t i = 0; i < self->rank * self->width; i++) {
            TRY(yastn_check_charge(charge_at(self, block, 0)[i], err));
        }
        int64_t size = stored_size(self, block);
        if (size < 0 || !checked_add(total, size, &total)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "\"Ds\" gives block %" PRId64 " no possible shape",
                        block);
        }
    }
    int64_t count = tnio_leg_dim(tnio_tensor_leg(self->numbers, 0));
    return total == count ? TNIO_OK
                          : FAIL(err, TNIO_ERR_CORRUPT,
                                 "\"matrix\" has %" PRId64 " numbers, and its blocks need %" PRId64,
                                 count, total);
}

/* What an object's blocks say about one of its charges. */
typedef struct evidence {
    int64_t lowest, highest;
    int64_t divisor; /* the greatest one of what the blocks' sums differ from their flux by */
} evidence;

static void see_charge(evidence *self, int64_t charge) {
    self->lowest = min_i64(self->lowest, charge);
    self->highest = max_i64(self->highest, charge);
}

static void gather_evidence(evidence *self, const yastn_stored *tensor, int64_t component) {
    see_charge(self, tensor->flux[component]);
    for (int64_t block = 0; block < tensor->num_blocks; block++) {
        int64_t excess = -tensor->flux[component];
        for (int64_t axis = 0; axis < tensor->rank; axis++) {
            see_charge(self, charge_at(tensor, block, axis)[component]);
            excess += tensor->signatures[axis] * charge_at(tensor, block, axis)[component];
        }
        for (excess = llabs(excess); excess != 0;) {
            int64_t rest = self->divisor % excess;
            self->divisor = excess;
            excess = rest;
        }
    }
}

static bool allows(const evidence *self, int64_t modulus) {
    return modulus == 0
               ? self->divisor == 0
               : self->divisor % modulus == 0 && self->lowest >= 0 && self->highest < modulus;
}

static void offer(yastn_readings *self, const yastn_symmetry *symmetry, int64_t width,
                  const evidence *seen) {
    bool fits = symmetry->width == width;
    for (int64_t i = 0; fits && i < width; i++) {
        fits = symmetry->moduli[i] != 1 && allows(&seen[i], symmetry->moduli[i]);
    }
    if (fits) {
        self->items[self->count++] = *symmetry;
    }
}

tnio_status yastn_find_readings(tnio_context *ctx, const yastn_stored *tensors, int64_t count,
                                const char *named, yastn_readings *out, tnio_error **err) {
    evidence seen[YASTN_MAX_CHARGES] = {0};
    yastn_symmetry own = {.width = tensors->width};
    *out = (yastn_readings){0};
    for (int64_t i = 0; i < count; i++) {
        if (check_stored(ctx, &tensors[i], err) != TNIO_OK) {
            SCOPED_BUFFER(place);
            buffer_printf(&place, "site %" PRId64, i);
            return tnio_error_prefix(err, count > 1 ? place.data : NULL);
        }
        if (tensors[i].width != own.width) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its sites differ in their number of charges");
        }
        for (int64_t component = 0; component < own.width; component++) {
            gather_evidence(&seen[component], &tensors[i], component);
            own.moduli[component] = seen[component].divisor;
        }
    }
    for (int64_t i = 0; i < YASTN_NUM_SYMMETRIES; i++) {
        offer(out, &yastn_symmetries[i], own.width, seen);
    }
    /* Users define symmetries of their own, such as Z4. */
    if (out->count == 0) {
        offer(out, &own, own.width, seen);
    }
    if (!named) {
        return out->count ? TNIO_OK
                          : FAIL(err, TNIO_ERR_CORRUPT, "its blocks obey no Abelian symmetry");
    }
    yastn_readings fitting = *out;
    yastn_symmetry wanted;
    TRY(yastn_parse_symmetry(ctx, named, &wanted, err));
    out->count = 0;
    offer(out, &wanted, own.width, seen);
    return out->count
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "its blocks do not obey the symmetry %s%s%s",
                      yastn_spell(&wanted).text, fitting.count ? "; they fit " : "",
                      fitting.count ? yastn_spell(fitting.items).text : "");
}

void yastn_describe_readings(const yastn_readings *self, int64_t chosen, buffer *out) {
    if (self->items[chosen].width == 0) {
        return;
    }
    buffer_printf(out, "the symmetry is taken to be %s (", yastn_spell(&self->items[chosen]).text);
    for (int64_t i = 0, listed = 0; i < self->count; i++) {
        if (i != chosen) {
            buffer_printf(out, "%s%s", listed++ ? " and " : "it also fits ",
                          yastn_spell(&self->items[i]).text);
        }
    }
    buffer_printf(out, "%s; the input option symmetry names it)",
                  self->count > 1 ? "" : "no other of YASTN's fits");
}

tnio_status yastn_mark_guesses(const yastn_choices *choices, const yastn_symmetry *symmetry,
                               const char *site, tnio_value *attributes, tnio_error **err) {
    if (!choices->symmetry && symmetry->width > 0) {
        put_text(tnio_value_put(attributes, YASTN_GUESSES, err), YASTN_SYMMETRY,
                 yastn_spell(symmetry).text, err);
    }
    if (!choices->site && site) {
        put_text(tnio_value_put(attributes, YASTN_GUESSES, err), YASTN_SITE, site, err);
    }
    return tnio_error_status(*err);
}

tnio_status yastn_stored_space(const yastn_stored *self, int64_t axis, buffer *space,
                               tnio_error **err) {
    for (int64_t block = 0; block < self->num_blocks; block++) {
        TRY(yastn_add_sector(space, self->width, charge_at(self, block, axis),
                             self->shapes[block * self->rank + axis], err));
    }
    TRY_AT(yastn_sort_space(space, err), err, "leg %" PRId64, axis);
    return TNIO_OK;
}

tnio_status yastn_build_tensor(yastn_stored *self, tnio_symmetry *symmetry, const buffer *spaces,
                               const yastn_site *site, yastn_gathering *how, tnio_tensor **out,
                               tnio_error **err) {
    SCOPED_LEGS(legs);
    SCOPED_ARRAY(int64_t, keys);
    int64_t count = 0;
    TRY_MEMORY(leg_list_allocate(&legs, self->rank), err);
    TRY_ALLOCATE(keys, self->num_blocks * self->rank, err);
    for (int64_t axis = 0; axis < self->rank; axis++) {
        TRY(yastn_build_leg(symmetry, self->signatures[axis], &spaces[axis], &legs.items[axis],
                            err));
        if (site && (axis == YASTN_PHYSICAL || axis == YASTN_INPUT)) {
            int64_t numbers[YASTN_MAX_STATES];
            yastn_site_states(site, numbers);
            TRY(yastn_set_basis(site, numbers, legs.items[axis], err));
        }
    }
    for (int64_t block = 0, start = 0; block < self->num_blocks; block++) {
        const int64_t *shape = self->shapes + block * self->rank;
        bool is_kept = true;
        for (int64_t axis = 0; axis < self->rank; axis++) {
            int64_t *sector = &keys[count * self->rank + axis];
            *sector = yastn_find_sector(&spaces[axis], self->width, charge_at(self, block, axis));
            is_kept &= *sector >= 0;
        }
        yastn_piece piece = {start, self->rank > YASTN_RIGHT ? shape[YASTN_RIGHT] : 0, false};
        buffer_append(&how->pieces, &piece, is_kept ? sizeof piece : 0);
        count += is_kept;
        start += stored_size(self, block);
    }
    TRY(tnio_tensor_new_sparse(symmetry, tnio_tensor_scalar(self->numbers), TNIO_ROW_MAJOR,
                               self->rank, legs.items, self->flux, count, keys, out, err));
    if (!self->is_diagonal && tnio_tensor_size(*out) == tnio_tensor_size(self->numbers)) {
        self->verbatim = tnio_tensor_retain(*out);
    }
    how->is_diagonal = self->is_diagonal;
    return yastn_gather(how, self->numbers, *out, err);
}

tnio_status yastn_read_tensor(yastn_reader *reader, yastn_stored *stored,
                              const yastn_choices *choices, buffer *guesses, tnio_tensor **out,
                              tnio_error **err) {
    yastn_readings readings;
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, tensor);
    SCOPED_BUFFERS(spaces);
    SCOPED_GATHERING(how);
    TRY(yastn_find_readings(reader->ctx, stored, 1, choices->symmetry, &readings, err));
    TRY(yastn_build_symmetry(reader->ctx, readings.items, 0, &symmetry, err));
    TRY(yastn_allocate_buffers(&spaces, stored->rank, err));
    for (int64_t axis = 0; axis < stored->rank; axis++) {
        TRY(yastn_stored_space(stored, axis, &spaces.items[axis], err));
    }
    TRY(yastn_build_tensor(stored, symmetry, spaces.items, NULL, &how, &tensor, err));
    if (stored->is_diagonal) {
        if (tnio_tensor_size(tensor) >
            tnio_context_limit(reader->ctx, "max_expanded_bytes") - reader->expanded) {
            return FAIL(err, TNIO_ERR_LIMIT,
                        "as full matrices, the file's diagonal tensors exceed the limit "
                        "max_expanded_bytes");
        }
        reader->expanded += tnio_tensor_size(tensor);
    }
    TRY(yastn_mark_guesses(choices, readings.items, NULL, tnio_tensor_attributes(tensor), err));
    if (!choices->symmetry) {
        yastn_describe_readings(&readings, 0, guesses);
    }
    *out = TAKE(tensor);
    return TNIO_OK;
}
