/* Creating tensors, and their structure. */
#include "core/model/tensor.h"

void numbers_drop_reader(numbers *self) {
    if (self->reader && self->reader->release) {
        self->reader->release(self->state);
    }
    tnio_input_free(TAKE(self->file));
    self->reader = NULL;
    self->from_pipe = false;
}

void numbers_clear(numbers *self) {
    numbers_drop_reader(self);
    for (int64_t i = 0; i < BUFFER_COUNT(&self->owners, owner); i++) {
        const owner *held = (const owner *)self->owners.data + i;
        held->release(held->state);
    }
    buffer_clear(&self->owners);
    free((void *)self->blocks);
    free(self->origin);
    *self = (numbers){0};
}

static tnio_status allocate_tensor(pattern *structure, const char *scalar_id, int64_t scalar_size,
                                   int32_t order, tnio_tensor **out, tnio_error **err) {
    int64_t size = 0;
    if (!checked_mul(structure->num_elements, scalar_size, &size)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "its size in bytes overflows 64 bits");
    }
    SCOPED(tensor, self);
    self = allocate_array(1, sizeof *self);
    if (self) {
        *self = (tnio_tensor){.references = 1,
                              .pattern = pattern_retain(structure),
                              .scalar_id = strdup(scalar_id),
                              .scalar_size = scalar_size,
                              .size = size,
                              .order = order,
                              .attributes = EMBEDDED_VALUE(TNIO_MAP)};
    }
    TRY_MEMORY(self && self->scalar_id, err);
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tensor_new(pattern *structure, const tnio_scalar_type *scalar, int32_t order,
                       tnio_tensor **out, tnio_error **err) {
    TRY(allocate_tensor(structure, scalar->id, scalar->size, order, out, err));
    (*out)->scalar = scalar;
    return TNIO_OK;
}

tnio_status tensor_restore(pattern *structure, const char *scalar_id, int64_t scalar_size,
                           int32_t order, tnio_tensor **out, tnio_error **err) {
    SCOPED(tensor, self);
    SCOPED(error, absence);
    TRY(allocate_tensor(structure, scalar_id, scalar_size, order, &self, err));
    if (registry_find_id(structure->symmetry->ctx, TNIO_SCALAR_INTERFACE, scalar_id,
                         (const void **)&self->scalar, &absence) == TNIO_ERR_PLUGIN) {
        self->missing_plugin = strdup(tnio_error_message(absence));
    }
    TRY_MEMORY(self->scalar || self->missing_plugin, err);
    if (self->scalar && self->scalar->size != scalar_size) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s has %d bytes, not %" PRId64, scalar_id,
                    self->scalar->size, scalar_size);
    }
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status new_from_legs(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                                 int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                                 const int64_t *num_blocks, const int64_t *keys, tnio_tensor **out,
                                 tnio_error **err) {
    REQUIRE(order == TNIO_ROW_MAJOR || order == TNIO_COLUMN_MAJOR, err,
            "the order must be TNIO_ROW_MAJOR or TNIO_COLUMN_MAJOR");
    const void *type = NULL;
    SCOPED_PATTERN(structure);
    TRY(tnio_context_find(symmetry->ctx, TNIO_SCALAR_INTERFACE, scalar, &type, err));
    TRY(pattern_new(symmetry, rank, legs, flux, &structure, err));
    REQUIRE(!num_blocks || *num_blocks <= 0 || structure->key_width <= 0 || keys, err,
            "the keys are NULL");
    if (num_blocks) {
        TRY(pattern_set_blocks(structure, *num_blocks, keys, err));
    } else {
        TRY(pattern_set_all_blocks(structure, err));
    }
    return tensor_new(structure, type, order, out, err);
}

tnio_status tnio_tensor_new(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                            int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                            tnio_tensor **out, tnio_error **err) {
    ENTER_OUT(err, out, symmetry, scalar);
    TRY(check_array("legs", legs, rank, err));
    return new_from_legs(symmetry, scalar, order, rank, legs, flux, NULL, NULL, out, err);
}

tnio_status tnio_tensor_new_sparse(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                                   int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                                   int64_t num_blocks, const int64_t *keys, tnio_tensor **out,
                                   tnio_error **err) {
    ENTER_OUT(err, out, symmetry, scalar);
    TRY(check_array("legs", legs, rank, err));
    TRY(check_count("num_blocks", num_blocks, err));
    return new_from_legs(symmetry, scalar, order, rank, legs, flux, &num_blocks, keys, out, err);
}

tnio_tensor *tnio_tensor_retain(tnio_tensor *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_tensor_free(tnio_tensor *self) {
    if (self && drop_reference(&self->references)) {
        numbers_clear(&self->numbers);
        value_clear(&self->attributes);
        pattern_free(self->pattern);
        free(self->scalar_id);
        free(self->missing_plugin);
        free(self);
    }
}

tnio_status tensor_build_table(const tnio_tensor *self, tnio_error **err) {
    return pattern_build_table(self->pattern, err) == TNIO_OK
               ? TNIO_OK
               : tnio_error_prefix(err, self->numbers.origin);
}

int32_t tnio_tensor_has_plugins(const tnio_tensor *self) {
    return self && self->scalar && !symmetry_missing_plugin(self->pattern->symmetry);
}

tnio_status tnio_tensor_check_plugins(const tnio_tensor *self, tnio_error **err) {
    ENTER(err, self);
    if (tnio_tensor_has_plugins(self)) {
        return tensor_build_table(self, err);
    }
    set_error(err, TNIO_ERR_PLUGIN, "%s",
              self->scalar ? symmetry_missing_plugin(self->pattern->symmetry)
                           : self->missing_plugin);
    tnio_error_prefix(err, self->numbers.origin);
    return TNIO_ERR_PLUGIN;
}

tnio_status tnio_tensor_block(const tnio_tensor *self, int64_t block, const int64_t **key,
                              int64_t *shape, int64_t *offset, int64_t *size, tnio_error **err) {
    ENTER(err, self);
    TRY(tnio_tensor_check_plugins(self, err));
    if (!in_range(block, self->pattern->num_blocks)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND,
                    "there is no block %" PRId64 " in a tensor of %" PRId64, block,
                    self->pattern->num_blocks);
    }
    GIVE(key, pattern_key(self->pattern, block));
    if (shape) {
        pattern_shape(self->pattern, block, shape);
    }
    GIVE(offset, block_offset(self, block));
    GIVE(size, block_size(self, block));
    return TNIO_OK;
}

const int64_t *tnio_tensor_keys(const tnio_tensor *self) {
    return tnio_tensor_check_plugins(self, NULL) == TNIO_OK ? self->pattern->keys : NULL;
}

tnio_status tnio_tensor_find_block(const tnio_tensor *self, const int64_t *key, int64_t *block,
                                   tnio_error **err) {
    ENTER(err, self, block);
    TRY(check_array("key", key, self->pattern->key_width, err));
    *block = -1;
    TRY(tnio_tensor_check_plugins(self, err));
    *block = pattern_find(self->pattern, key);
    return TNIO_OK;
}

tnio_leg *tnio_tensor_leg(const tnio_tensor *self, int64_t axis) {
    return self && in_range(axis, self->pattern->rank) ? self->pattern->legs[axis] : NULL;
}

tnio_symmetry *tnio_tensor_symmetry(const tnio_tensor *self) {
    return self ? self->pattern->symmetry : NULL;
}

const char *tnio_tensor_scalar(const tnio_tensor *self) {
    return self ? self->scalar_id : NULL;
}

const tnio_scalar_type *tnio_tensor_scalar_type(const tnio_tensor *self) {
    return self ? self->scalar : NULL;
}

int64_t tnio_tensor_scalar_size(const tnio_tensor *self) {
    return self ? self->scalar_size : 0;
}

int32_t tnio_tensor_order(const tnio_tensor *self) {
    return self ? self->order : 0;
}

int64_t tnio_tensor_rank(const tnio_tensor *self) {
    return self ? self->pattern->rank : 0;
}

const int64_t *tnio_tensor_flux(const tnio_tensor *self) {
    return self ? self->pattern->flux : NULL;
}

tnio_value *tnio_tensor_attributes(const tnio_tensor *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}

int64_t tnio_tensor_num_blocks(const tnio_tensor *self) {
    return self ? self->pattern->num_blocks : 0;
}

int32_t tnio_tensor_has_all_blocks(const tnio_tensor *self) {
    return self && pattern_has_all_blocks(self->pattern);
}

int64_t tnio_tensor_size(const tnio_tensor *self) {
    return self ? self->size : 0;
}

int64_t tnio_tensor_key_width(const tnio_tensor *self) {
    return self ? self->pattern->key_width : 0;
}

int64_t tnio_tensor_key_part(const tnio_tensor *self, int32_t part, int64_t *count) {
    static const int64_t none[2] = {0, 0};
    const int64_t *bounds =
        self && in_range(part, NUM_KEY_PARTS) ? self->pattern->key_starts + part : none;
    GIVE(count, bounds[1] - bounds[0]);
    return bounds[0];
}
