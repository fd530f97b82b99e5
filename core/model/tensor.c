/* Creating tensors, and their structure. */
#include "core/model/tensor.h"

static tnio_status allocate_tensor(layout *structure, const char *scalar_id, int64_t scalar_size,
                                   int32_t order, tnio_tensor **out, tnio_error **err) {
    int64_t size = 0;
    if (!checked_mul(structure->num_elements, scalar_size, &size)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "its size in bytes overflows 64 bits");
    }
    SCOPED(tensor, self);
    self = allocate_array(1, sizeof *self);
    if (self) {
        *self = (tnio_tensor){.references = 1,
                              .layout = layout_retain(structure),
                              .scalar_id = strdup(scalar_id),
                              .scalar_size = scalar_size,
                              .size = size,
                              .order = order,
                              .attributes = EMBEDDED_VALUE(TNIO_MAP)};
    }
    if (!self || !self->scalar_id) {
        return FAIL_MEMORY(err);
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tensor_new(layout *structure, const tnio_scalar_type *scalar, int32_t order,
                       tnio_tensor **out, tnio_error **err) {
    TRY(allocate_tensor(structure, scalar->id, scalar->size, order, out, err));
    (*out)->scalar = scalar;
    return TNIO_OK;
}

tnio_status tensor_restore(layout *structure, const char *scalar_id, int64_t scalar_size,
                           int32_t order, tnio_tensor **out, tnio_error **err) {
    SCOPED(tensor, self);
    SCOPED(error, absence);
    TRY(allocate_tensor(structure, scalar_id, scalar_size, order, &self, err));
    if (registry_find_id(structure->symmetry->ctx, TNIO_SCALAR_INTERFACE, scalar_id,
                         (const void **)&self->scalar, &absence) == TNIO_ERR_PLUGIN) {
        self->missing_plugin = strdup(tnio_error_message(absence));
    }
    if (!self->scalar && !self->missing_plugin) {
        return FAIL_MEMORY(err);
    }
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
    if (order != TNIO_ROW_MAJOR && order != TNIO_COLUMN_MAJOR) {
        return FAIL(err, TNIO_ERR_ARGUMENT,
                    "the order must be TNIO_ROW_MAJOR or TNIO_COLUMN_MAJOR");
    }
    const void *type = NULL;
    SCOPED_LAYOUT(structure);
    TRY(tnio_context_find(symmetry->ctx, TNIO_SCALAR_INTERFACE, scalar, &type, err));
    TRY(layout_new(symmetry, rank, legs, flux, &structure, err));
    if (num_blocks && *num_blocks > 0 && structure->key_width > 0 && !keys) {
        return FAIL(err, TNIO_ERR_ARGUMENT, "the keys are NULL");
    }
    TRY(num_blocks ? layout_set_blocks(structure, *num_blocks, keys, err)
                   : layout_set_all_blocks(structure, INT64_MAX, err));
    return tensor_new(structure, type, order, out, err);
}

tnio_status tnio_tensor_new(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                            int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                            tnio_tensor **out, tnio_error **err) {
    ENTER_OUT(err, out, symmetry && scalar && (rank == 0 || (rank > 0 && legs)));
    return new_from_legs(symmetry, scalar, order, rank, legs, flux, NULL, NULL, out, err);
}

tnio_status tnio_tensor_new_sparse(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                                   int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                                   int64_t num_blocks, const int64_t *keys, tnio_tensor **out,
                                   tnio_error **err) {
    ENTER_OUT(err, out, symmetry && scalar && (rank == 0 || (rank > 0 && legs)) && num_blocks >= 0);
    return new_from_legs(symmetry, scalar, order, rank, legs, flux, &num_blocks, keys, out, err);
}

DEFINE_RETAIN(tensor)

void tnio_tensor_free(tnio_tensor *self) {
    if (self && drop_reference(&self->references)) {
        numbers_clear(&self->numbers);
        value_clear(&self->attributes);
        layout_free(self->layout);
        free(self->scalar_id);
        free(self->missing_plugin);
        free(self);
    }
}

tnio_status tnio_tensor_check_plugins(const tnio_tensor *self, tnio_error **err) {
    ENTER(err, self);
    if (self->layout->offsets && self->scalar) {
        return TNIO_OK;
    }
    set_error(err, TNIO_ERR_PLUGIN, "%s",
              self->scalar ? symmetry_missing_plugin(self->layout->symmetry)
                           : self->missing_plugin);
    tnio_error_prefix(err, self->numbers.origin);
    return TNIO_ERR_PLUGIN;
}

tnio_status tnio_tensor_block(const tnio_tensor *self, int64_t block, const int64_t **key,
                              int64_t *shape, int64_t *offset, int64_t *size, tnio_error **err) {
    ENTER(err, self);
    TRY(tnio_tensor_check_plugins(self, err));
    if (!in_range(block, self->layout->num_blocks)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND,
                    "there is no block %" PRId64 " in a tensor of %" PRId64, block,
                    self->layout->num_blocks);
    }
    if (key) {
        *key = layout_key(self->layout, block);
    }
    if (shape) {
        layout_shape(self->layout, block, shape);
    }
    if (offset) {
        *offset = block_offset(self, block);
    }
    if (size) {
        *size = block_size(self, block);
    }
    return TNIO_OK;
}

tnio_status tnio_tensor_find_block(const tnio_tensor *self, const int64_t *key, int64_t *block,
                                   tnio_error **err) {
    ENTER(err, self && block && (key || self->layout->key_width == 0));
    *block = -1;
    TRY(tnio_tensor_check_plugins(self, err));
    *block = layout_find(self->layout, key);
    return TNIO_OK;
}

tnio_leg *tnio_tensor_leg(const tnio_tensor *self, int64_t axis) {
    return self && in_range(axis, self->layout->rank) ? self->layout->legs[axis] : NULL;
}

DEFINE_GETTER(tnio_symmetry *, tensor, symmetry, self->layout->symmetry)
DEFINE_GETTER(const char *, tensor, scalar, self->scalar_id)
DEFINE_GETTER(const tnio_scalar_type *, tensor, scalar_type, self->scalar)
DEFINE_GETTER(int64_t, tensor, scalar_size, self->scalar_size)
DEFINE_GETTER(int32_t, tensor, order, self->order)
DEFINE_GETTER(int64_t, tensor, rank, self->layout->rank)
DEFINE_GETTER(const int64_t *, tensor, flux, self->layout->flux)
DEFINE_GETTER(tnio_value *, tensor, attributes, (tnio_value *)&self->attributes)
DEFINE_GETTER(int64_t, tensor, num_blocks, self->layout->num_blocks)
DEFINE_GETTER(int32_t, tensor, has_all_blocks, self->layout->has_all_blocks)
DEFINE_GETTER(int64_t, tensor, size, self->size)
DEFINE_GETTER(int64_t, tensor, key_width, self->layout->key_width)
