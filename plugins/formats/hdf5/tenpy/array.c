/* The structure of an Array. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

typedef struct array_parts {
    leg_list legs;
    tenpy_sectors *sectors; /* one per leg */
    bool may_hide_blocks;
    const tnio_scalar_type *scalar;
    int64_t *flux;
    tenpy_list blocks;
    int64_t num_keys;
    int64_t *keys, *items; /* of the blocks that are not empty */
} array_parts;

static void array_parts_clear(array_parts *self) {
    for (int64_t axis = 0; self->sectors && axis < self->legs.count; axis++) {
        free(self->sectors[axis].kept);
    }
    leg_list_clear(&self->legs);
    tenpy_list_close(&self->blocks);
    free(self->sectors);
    free(self->flux);
    free(self->keys);
    free(self->items);
}

static tnio_status read_scalar(tenpy_reader *self, hid_t group, array_parts *parts,
                               tnio_error **err) {
    SCOPED_ID(dtype);
    SCOPED_BUFFER(text);
    SCOPED(error, absence);
    TRY(h5_open(self->file, group, "dtype", &dtype, err));
    TRY(h5_attribute_text(self->file, dtype, "name", &text, err));
    const char *name = buffer_text(&text);
    const char *digits = name + strcspn(name, "0123456789");
    int64_t bits = 0;
    char code[24];
    /* NumPy's code is the name's first letter and the size in bytes: "float64" is "f8". */
    if (strchr("fciu", *name) && parse_integer(digits, &bits) && bits % 8 == 0) {
        (void)snprintf(code, sizeof code, "%c%" PRId64, *name, bits / 8);
        SCOPED_ID(type);
        type = h5_type_of_code(code);
        if (type >= 0 && tnio_context_find(h5_file_context(self->file), TNIO_SCALAR_INTERFACE, code,
                                           (const void **)&parts->scalar, &absence) == TNIO_OK) {
            return TNIO_OK;
        }
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "no installed scalar type is its dtype \"%.40s\"", name);
}

static tnio_status read_named_leg(tenpy_reader *self, hid_t legs, hid_t labels, int64_t axis,
                                  const tenpy_charges *charges, array_parts *parts,
                                  tnio_error **err) {
    SCOPED_ID(group);
    TRY(h5_open(self->file, legs, h5_item(axis).text, &group, err));
    TRY(tenpy_read_leg(self, group, charges, &parts->legs.items[axis], &parts->sectors[axis], err));
    parts->may_hide_blocks |= parts->sectors[axis].may_hide_blocks;
    tnio_value *name = tnio_leg_name(parts->legs.items[axis]);
    TRY_AT(tenpy_item_value(self->file, labels, axis, name, err), err, "\"labels\"");
    if (tnio_value_text(name)) {
        return tenpy_spend(self, (int64_t)strlen(tnio_value_text(name)), err);
    }
    return tnio_value_type(name) == TNIO_NULL || tnio_value_type(name) == TNIO_INT
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "its label is neither text nor None");
}

static tnio_status read_legs(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                             array_parts *parts, tnio_error **err) {
    SCOPED_LIST(legs);
    SCOPED_LIST(labels);
    TRY(tenpy_open_list(self, group, "legs", -1, &legs, err));
    if (legs.length > H5S_MAX_RANK) {
        return FAIL(err, TNIO_ERR_LIMIT, "it has %" PRId64 " legs, and a dataset at most %d axes",
                    legs.length, H5S_MAX_RANK);
    }
    TRY(tenpy_open_list(self, group, "labels", legs.length, &labels, err));
    parts->sectors = allocate_array(legs.length, sizeof *parts->sectors);
    TRY_MEMORY(parts->sectors && leg_list_allocate(&parts->legs, legs.length), err);
    for (int64_t axis = 0; axis < legs.length; axis++) {
        TRY_AT(read_named_leg(self, legs.group, labels.group, axis, charges, parts, err), err,
               "leg %" PRId64, axis);
    }
    return TNIO_OK;
}

static tnio_status read_flux(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                             array_parts *parts, tnio_error **err) {
    h5_array array;
    TRY(h5_read_integers(self->file, group, "total_charge", &array, &parts->flux, err));
    if (array.count != charges->count) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"total_charge\" has %" PRId64 " entries, not %" PRId64,
                    array.count, charges->count);
    }
    tenpy_reduce(charges, parts->flux);
    return TNIO_OK;
}

static tnio_status keep_key(array_parts *parts, int64_t item, tnio_error **err) {
    int64_t rank = parts->legs.count;
    bool is_empty = false;
    for (int64_t axis = 0; axis < rank; axis++) {
        const tenpy_sectors *sectors = &parts->sectors[axis];
        int64_t sector = parts->keys[item * rank + axis];
        if (sector < 0 || sector >= sectors->count) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "row %" PRId64 " of \"block_inds\" names sector %" PRId64 " of leg %" PRId64
                        ", which has %" PRId64,
                        item, sector, axis, sectors->count);
        }
        parts->keys[parts->num_keys * rank + axis] = sectors->kept[sector];
        is_empty |= sectors->kept[sector] < 0;
    }
    parts->items[parts->num_keys] = item;
    parts->num_keys += !is_empty;
    return TNIO_OK;
}

static tnio_status read_keys(tenpy_reader *self, hid_t group, array_parts *parts,
                             tnio_error **err) {
    h5_array array;
    TRY(tenpy_open_list(self, group, "blocks", -1, &parts->blocks, err));
    TRY(h5_read_integers(self->file, group, "block_inds", &array, &parts->keys, err));
    int64_t count = parts->blocks.length;
    if ((count > 0 || array.count > 0) &&
        (array.rank != 2 || array.shape[0] != count || array.shape[1] != parts->legs.count)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"block_inds\" is not a table of %" PRId64 " blocks by %" PRId64 " legs",
                    count, parts->legs.count);
    }
    TRY(tenpy_spend(self, array.count, err));
    TRY_ALLOCATE(parts->items, count, err);
    for (int64_t item = 0; item < count; item++) {
        TRY(keep_key(parts, item, err));
    }
    return TNIO_OK;
}

static tnio_status assemble(tenpy_reader *self, const array_parts *parts, tnio_symmetry *symmetry,
                            tnio_tensor **out, tnio_error **err) {
    SCOPED(tensor, tensor);
    SCOPED_ARRAY(int64_t, items);
    TRY(tnio_tensor_new_sparse(symmetry, parts->scalar->id, TNIO_ROW_MAJOR, parts->legs.count,
                               parts->legs.items, parts->flux, parts->num_keys, parts->keys,
                               &tensor, err));
    TRY_ALLOCATE(items, parts->num_keys, err);
    for (int64_t i = 0; i < parts->num_keys; i++) {
        int64_t block = 0;
        TRY(tnio_tensor_find_block(tensor, parts->keys + i * parts->legs.count, &block, err));
        items[block] = parts->items[i];
    }
    TRY(tenpy_attach_blocks(self, tensor, parts->blocks.group, items, parts->may_hide_blocks, err));
    *out = TAKE(tensor);
    return TNIO_OK;
}

tnio_status tenpy_read_array(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                             tnio_tensor **out, tnio_error **err) {
    __attribute__((cleanup(array_parts_clear)))
    array_parts parts = {.blocks.group = H5I_INVALID_HID};
    if (!h5_is_group(group)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is not an Array");
    }
    TRY(tenpy_match_charges(self, group, charges, err));
    TRY(read_scalar(self, group, &parts, err));
    TRY(read_legs(self, group, charges, &parts, err));
    TRY(read_flux(self, group, charges, &parts, err));
    TRY(read_keys(self, group, &parts, err));
    tnio_status status = assemble(self, &parts, charges->symmetry, out, err);
    if (parts.may_hide_blocks && (status == TNIO_ERR_ARGUMENT || status == TNIO_ERR_CORRUPT)) {
        fail_at(err, "its legs were saved in the format \"flat\", which loses sectors larger than "
                     "1, so TeNPy cannot load it either");
    }
    return status;
}
