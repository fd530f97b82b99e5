#include "core/model/pattern.h"

static _Thread_local allowance *shared_allowance;

static void allowance_free(allowance *self) {
    if (self && drop_reference(&self->references)) {
        free(self);
    }
}

tnio_status begin_sharing_steps(const tnio_context *ctx, allowance **started, tnio_error **err) {
    if (!shared_allowance) {
        TRY_ALLOCATE(*started, 1, err);
        /* Half the range leaves room for what is earned. */
        **started = (allowance){1, min_i64(ctx->limits.max_search_steps, INT64_MAX / 2)};
        shared_allowance = *started;
    }
    return TNIO_OK;
}

void end_sharing_steps(allowance **started) {
    if (*started) {
        allowance_free(TAKE(shared_allowance));
    }
}

static void earn_steps(const pattern *self, int64_t count) {
    if (self->allowance && self->allowance->steps < INT64_MAX / 2) {
        self->allowance->steps += STEPS_EARNED * min_i64(count, INT32_MAX);
    }
}

pattern *pattern_retain(pattern *self) {
    add_reference(&self->references);
    return self;
}

void pattern_free(pattern *self) {
    if (self && drop_reference(&self->references)) {
        for (int64_t i = 0; i < self->rank; i++) {
            tnio_leg_free(self->legs[i]);
        }
        tnio_symmetry_free(self->symmetry);
        free(self->legs);
        free(self->flux);
        free(self->keys);
        free(self->offsets);
        tnio_error_free(self->refusal);
        allowance_free(self->allowance);
        free(self);
    }
}

static tnio_status check_gauges_declared(const tnio_symmetry *symmetry, tnio_error **err) {
    for (int64_t i = 0; i < symmetry->num_kinds; i++) {
        const tnio_symmetry *kind = symmetry->kinds[i];
        if (kind->vtable && kind->vtable->gauges && !kind->properties[TNIO_PROPERTY_GAUGE]) {
            return FAIL(
                err, TNIO_ERR_GAUGE,
                "the numbers of a %s tensor depend on a convention, and no gauge is declared; "
                "set the symmetry's gauge, such as \"%s\"",
                kind->name, kind->vtable->gauges[0] ? kind->vtable->gauges[0] : "mycode:v1");
        }
    }
    return TNIO_OK;
}

static tnio_status set_flux(pattern *self, const int64_t *flux, tnio_error **err) {
    if (!flux) {
        return tnio_sector_unit(self->symmetry, self->flux, err);
    }
    copy_integers(self->flux, flux, self->symmetry->width);
    TRY_AT(sector_validate(self->symmetry, flux, err), err, "flux");
    REQUIRE(self->symmetry->is_abelian || symmetry_missing_plugin(self->symmetry) ||
                sector_is_unit(self->symmetry, flux),
            err, "a non-Abelian tensor has no flux; put it on a leg");
    return TNIO_OK;
}

/* A fusion tree on k legs has k - 2 inner labels and k - 1 multiplicity indices. */
static void lay_out_key(pattern *self) {
    int64_t width = self->symmetry->width;
    int64_t num_in = self->rank - self->num_out;
    const int64_t sizes[NUM_KEY_PARTS] = {
        [TNIO_KEY_SECTORS] = self->rank,
        [TNIO_KEY_COUPLED] = width,
        [TNIO_KEY_OUT_LABELS] = max_i64(self->num_out - 2, 0) * width,
        [TNIO_KEY_OUT_MULTIPLICITIES] = max_i64(self->num_out - 1, 0),
        [TNIO_KEY_IN_LABELS] = max_i64(num_in - 2, 0) * width,
        [TNIO_KEY_IN_MULTIPLICITIES] = max_i64(num_in - 1, 0)};
    for (int32_t part = 0; part < NUM_KEY_PARTS; part++) {
        self->key_width +=
            part == TNIO_KEY_SECTORS || !self->symmetry->is_abelian ? sizes[part] : 0;
        self->key_starts[part + 1] = self->key_width;
    }
}

tnio_status pattern_new(tnio_symmetry *symmetry, int64_t rank, tnio_leg *const *legs,
                        const int64_t *flux, pattern **out, tnio_error **err) {
    if (rank > symmetry->ctx->limits.max_rank) {
        return FAIL(err, TNIO_ERR_LIMIT, "rank %" PRId64 " passes the limit max_rank = %" PRId64,
                    rank, symmetry->ctx->limits.max_rank);
    }
    TRY(check_gauges_declared(symmetry, err));
    SCOPED_PATTERN(self);
    self = allocate_array(1, sizeof *self);
    if (self) {
        *self = (pattern){.references = 1,
                          .symmetry = symmetry_use(symmetry),
                          .legs = allocate_array(rank, sizeof(tnio_leg *)),
                          .flux = allocate_array(symmetry->width, sizeof(int64_t))};
    }
    TRY_MEMORY(self && self->legs && self->flux, err);
    if (shared_allowance) {
        add_reference(&shared_allowance->references);
        self->allowance = shared_allowance;
    }
    for (int64_t i = 0; i < rank; i++) {
        REQUIRE(legs[i], err, "leg %" PRId64 " is NULL", i);
        REQUIRE(tnio_symmetry_equal(legs[i]->symmetry, symmetry), err,
                "the symmetry of leg %" PRId64
                " (%s), or its properties, are not the tensor's (%s)",
                i, legs[i]->symmetry->name, symmetry->name);
        self->legs[self->rank++] = tnio_leg_retain(legs[i]);
        earn_steps(self, legs[i]->num_sectors);
        self->num_out += legs[i]->direction == TNIO_OUT;
    }
    lay_out_key(self);
    TRY(set_flux(self, flux, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status pattern_copy(const pattern *self, pattern **out, tnio_error **err) {
    SCOPED_PATTERN(copy);
    TRY(pattern_new(self->symmetry, self->rank, self->legs, self->flux, &copy, err));
    for (int64_t axis = 0; axis < self->rank; axis++) {
        tnio_leg *own = NULL;
        TRY(leg_copy(self->legs[axis], &own, err));
        tnio_leg_free(copy->legs[axis]);
        copy->legs[axis] = own;
    }
    copy->num_blocks = self->num_blocks;
    copy->num_elements = self->num_elements;
    copy->fingerprint = self->fingerprint;
    copy->has_all_blocks = self->has_all_blocks;
    copy->keys = copy_array(self->keys, self->num_blocks * self->key_width, sizeof(int64_t));
    copy->offsets = copy_array(self->offsets, self->num_blocks + 1, sizeof(int64_t));
    TRY_MEMORY(copy->keys && copy->offsets, err);
    *out = TAKE(copy);
    return TNIO_OK;
}

static tnio_status place_blocks(pattern *self, tnio_error **err) {
    int64_t *offsets = NULL;
    TRY_ALLOCATE(offsets, self->num_blocks + 1, err);
    self->offsets = offsets;
    const int64_t *key = self->keys;
    uint64_t fingerprint = 0;
    for (int64_t block = 0; block < self->num_blocks; block++, key += self->key_width) {
        int64_t elements = 1;
        bool fits = true;
        for (int64_t i = 0; i < self->key_width; i++) {
            fits &=
                i >= self->rank || checked_mul(elements, self->legs[i]->dims[key[i]], &elements);
            fingerprint = mix_hash(fingerprint, (uint64_t)key[i]);
        }
        fingerprint = mix_hash(fingerprint, (uint64_t)elements);
        if (!fits || !checked_add(offsets[block], elements, &offsets[block + 1])) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the extents of its blocks overflow 64 bits");
        }
    }
    self->fingerprint = fingerprint;
    self->num_elements = offsets[self->num_blocks];
    return TNIO_OK;
}

static tnio_status check_block_limit(const pattern *self, int64_t count, int64_t declared,
                                     tnio_error **err) {
    int64_t limit = self->symmetry->ctx->limits.max_blocks;
    if (count > declared && declared < limit) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its legs allow more blocks than the %" PRId64 " that it declares; if it is "
                    "not damaged, the fusion rule of %s has changed",
                    declared, self->symmetry->name);
    }
    return count <= limit ? TNIO_OK
                          : FAIL(err, TNIO_ERR_LIMIT,
                                 "it has more blocks than the limit max_blocks = %" PRId64, limit);
}

/* `declared` is the number that a file claims, past which the search stops. */
static tnio_status find_all_blocks(pattern *self, int64_t declared, tnio_error **err) {
    int64_t *keys = NULL;
    int64_t most = min_i64(declared, self->symmetry->ctx->limits.max_blocks);
    enumerate_blocks(self, most, &self->num_blocks, &self->num_elements, &keys, err);
    self->keys = keys;
    TRY(tnio_error_status(*err));
    TRY(check_block_limit(self, self->num_blocks, most, err));
    self->has_all_blocks = true;
    return place_blocks(self, err);
}

tnio_status pattern_set_all_blocks(pattern *self, tnio_error **err) {
    TRY(symmetry_check_plugins(self->symmetry, err));
    TRY(find_all_blocks(self, INT64_MAX, err));
    earn_steps(self, self->num_blocks);
    return TNIO_OK;
}

static tnio_status check_key(const pattern *self, int64_t block, tnio_error **err) {
    const int64_t *key = pattern_key(self, block);
    for (int64_t axis = 0; axis < self->rank; axis++) {
        REQUIRE(in_range(key[axis], self->legs[axis]->num_sectors), err,
                "leg %" PRId64 " has no sector %" PRId64, axis, key[axis]);
    }
    REQUIRE(block <= 0 || compare_integers(key - self->key_width, key, self->key_width) != 0, err,
            "duplicate block key");
    return check_block_allowed(self, key, err);
}

/* Such a failure says nothing about the tensor. */
static bool may_pass(const tnio_error *failure) {
    tnio_status status = tnio_error_status(failure);
    return status == TNIO_ERR_MEMORY || status == TNIO_ERR_PLUGIN;
}

static tnio_status take_blocks(pattern *self, int64_t count, const int64_t *keys,
                               tnio_error **err) {
    TRY(check_block_limit(self, count, count, err));
    self->num_blocks = count;
    self->keys = copy_array(keys, count, self->key_width * (int64_t)sizeof *keys);
    TRY_MEMORY(self->keys, err);
    sort_rows(self->keys, count, self->key_width);
    for (int64_t block = 0; block < count; block++) {
        if (check_key(self, block, err) != TNIO_OK) {
            SCOPED_BUFFER(place);
            for (int64_t i = 0; i < self->key_width; i++) {
                buffer_printf(&place, "%s%" PRId64, i ? ", " : "", pattern_key(self, block)[i]);
            }
            fail_at(err, "block (%s)", buffer_text(&place));
            return tnio_error_status(*err);
        }
    }
    /* A full list is the same tensor as "all blocks". One too hard to count keeps its list. */
    int64_t allowed = 0;
    int64_t elements = 0;
    SCOPED(error, too_hard);
    tnio_status status = enumerate_blocks(self, count, &allowed, &elements, NULL, &too_hard);
    self->has_all_blocks = status == TNIO_OK && allowed == count;
    return may_pass(too_hard) ? pass_error(err, &too_hard) : place_blocks(self, err);
}

tnio_status pattern_set_blocks(pattern *self, int64_t count, const int64_t *keys,
                               tnio_error **err) {
    TRY(symmetry_check_plugins(self->symmetry, err));
    earn_steps(self, count);
    return take_blocks(self, count, keys, err);
}

tnio_status pattern_defer_table(pattern *self, int64_t num_blocks, int64_t num_elements,
                                uint64_t fingerprint, int64_t *keys, tnio_error **err) {
    self->num_blocks = num_blocks;
    self->num_elements = num_elements;
    self->fingerprint = fingerprint;
    self->keys = keys;
    self->has_all_blocks = !keys;
    /* Earning now makes the allowance the same in whatever order the tables are built. */
    earn_steps(self, num_blocks);
    /* Callers size their memory by the count, so one past the limit is refused at once. */
    bool is_too_many = num_blocks > self->symmetry->ctx->limits.max_blocks;
    return is_too_many ? pattern_build_table(self, err) : TNIO_OK;
}

/* `listed` is NULL for all blocks. */
static tnio_status build_as_claimed(pattern *self, const pattern *claimed, const int64_t *listed,
                                    tnio_error **err) {
    if (listed) {
        TRY(take_blocks(self, claimed->num_blocks, listed, err));
        if (compare_integers(listed, self->keys, self->num_blocks * self->key_width) != 0) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its block keys do not ascend");
        }
    } else {
        TRY(find_all_blocks(self, claimed->num_blocks, err));
    }
    if (self->num_blocks != claimed->num_blocks || self->fingerprint != claimed->fingerprint ||
        self->num_elements != claimed->num_elements) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its legs give %" PRId64 " blocks with %" PRId64
                    " numbers and the fingerprint (\"layout\") %016" PRIx64
                    ", but it declares %" PRId64 " with %" PRId64 " and %016" PRIx64
                    "; if it is not damaged, the fusion rule of %s has changed",
                    self->num_blocks, self->num_elements, self->fingerprint, claimed->num_blocks,
                    claimed->num_elements, claimed->fingerprint, self->symmetry->name);
    }
    return TNIO_OK;
}

static void publish(_Atomic(int64_t *) *slot, int64_t *array) {
    if (!atomic_compare_exchange_strong(slot, &(int64_t *){NULL}, array)) {
        free(array);
    }
}

/* Each thread builds a draft of its own, and the first to finish wins. So a fork leaves no lock
 * held. */
static tnio_status build_and_publish(pattern *self, tnio_error **err) {
    pattern draft = {.symmetry = self->symmetry,
                     .rank = self->rank,
                     .legs = self->legs,
                     .flux = self->flux,
                     .num_out = self->num_out,
                     .allowance = self->allowance};
    lay_out_key(&draft);
    if (build_as_claimed(&draft, self, self->has_all_blocks ? NULL : self->keys, err) != TNIO_OK) {
        free(draft.keys);
        free(draft.offsets);
        return tnio_error_status(*err);
    }
    if (draft.has_all_blocks) {
        self->has_all_blocks = true;
    }
    publish(&self->keys, draft.keys);
    publish(&self->offsets, draft.offsets);
    return TNIO_OK;
}

tnio_status pattern_build_table(pattern *self, tnio_error **err) {
    if (self->offsets || symmetry_missing_plugin(self->symmetry)) {
        return TNIO_OK;
    }
    SCOPED(error, failure);
    if (!self->refusal) {
        if (build_and_publish(self, &failure) == TNIO_OK) {
            return TNIO_OK;
        }
        error_change_status(&failure, TNIO_ERR_ARGUMENT, TNIO_ERR_CORRUPT);
        if (may_pass(failure)) {
            return pass_error(err, &failure);
        }
        if (atomic_compare_exchange_strong(&self->refusal, &(tnio_error *){NULL}, failure)) {
            failure = NULL;
        }
    }
    return FAIL(err, tnio_error_status(self->refusal), "%s", tnio_error_message(self->refusal));
}

bool pattern_has_all_blocks(pattern *self) {
    SCOPED(error, ignored);
    /* Another writer may have listed them all. */
    return self->has_all_blocks ||
           (pattern_build_table(self, &ignored) == TNIO_OK && self->has_all_blocks);
}

void pattern_shape(const pattern *self, int64_t block, int64_t *shape) {
    for (int64_t axis = 0; axis < self->rank; axis++) {
        shape[axis] = self->legs[axis]->dims[pattern_key(self, block)[axis]];
    }
}

int64_t pattern_first_from(const pattern *self, const int64_t *key) {
    int64_t low = 0;
    for (int64_t high = self->num_blocks; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (compare_integers(pattern_key(self, middle), key, self->key_width) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

int64_t pattern_find(const pattern *self, const int64_t *key) {
    int64_t block = pattern_first_from(self, key);
    bool found = block < self->num_blocks &&
                 compare_integers(pattern_key(self, block), key, self->key_width) == 0;
    return found ? block : -1;
}

tnio_status tnio_tensor_measure(tnio_symmetry *symmetry, int64_t rank, tnio_leg *const *legs,
                                const int64_t *flux, int64_t *num_blocks, int64_t *num_elements,
                                tnio_error **err) {
    ENTER(err, symmetry, num_blocks, num_elements);
    TRY(check_array("legs", legs, rank, err));
    TRY(symmetry_check_plugins(symmetry, err));
    SCOPED_PATTERN(self);
    TRY(pattern_new(symmetry, rank, legs, flux, &self, err));
    int64_t most = symmetry->ctx->limits.max_blocks;
    TRY(enumerate_blocks(self, most, num_blocks, num_elements, NULL, err));
    return check_block_limit(self, *num_blocks, most, err);
}
