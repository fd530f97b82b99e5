/* ChargeInfo, LegCharge and Array. */
#include "plugins/formats/hdf5/tenpy/saving.h"

int64_t tenpy_modulus(const tnio_symmetry *symmetry, int64_t index) {
    const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, index);
    return tnio_symmetry_num_params(kind) ? tnio_symmetry_params(kind)[0] : 1;
}

int tenpy_compare_charges(const int64_t *a, const int64_t *b, int64_t width) {
    while (width-- > 0) {
        if (a[width] != b[width]) {
            return a[width] < b[width] ? -1 : 1;
        }
    }
    return 0;
}

tnio_status tenpy_put_charges(tenpy_saver *self, hid_t owner, const tnio_symmetry *symmetry,
                              tnio_error **err) {
    SCOPED_BUFFER(content);
    SCOPED_ID(group);
    SCOPED_ID(names);
    bool linked = false;
    buffer_append_text(&content, "ChargeInfo");
    TRY(tenpy_share(self, PLACE(owner, "chinfo"), &content, &linked, err));
    if (linked) {
        return TNIO_OK;
    }
    int64_t count = tnio_symmetry_num_kinds(symmetry);
    int64_t moduli[TNIO_MAX_LABEL_WIDTH];
    TRY(tenpy_put_instance(self, PLACE(owner, "chinfo"), TENPY_CHARGES_MODULE, "ChargeInfo", &group,
                           err));
    TRY(h5_set_integer(&self->h5, group, "num_charges", count, err));
    TRY(tenpy_put_list(self, PLACE(group, "names"), "list", count, &names, err));
    for (int64_t i = 0; i < count; i++) {
        const char *name =
            tnio_symmetry_property(tnio_symmetry_kind(symmetry, i), TNIO_PROPERTY_CHARGE_NAME);
        moduli[i] = tenpy_modulus(symmetry, i);
        TRY(tenpy_put_text(self, PLACE(names, h5_item(i).text),
                           name && self->names_charges ? name : "", err));
    }
    return tenpy_put_numbers(self, PLACE(group, "U1_ZN"), "i8", 1, &count, moduli, err);
}

/* ---- Legs ------------------------------------------------------------------------------------ */

int64_t tenpy_sector_of(const tnio_leg *leg, int64_t index) {
    int64_t sector = 0;
    for (int64_t count = tnio_leg_num_sectors(leg); count > 1; count -= count / 2) {
        sector += tnio_leg_offsets(leg)[sector + count / 2] <= index ? count / 2 : 0;
    }
    return sector;
}

tnio_status tenpy_transfer(const tnio_leg *leg, int64_t row, int64_t column, int64_t *out,
                           tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    TRY(tnio_sector_dual(symmetry, tenpy_charges_of(leg, column), out, err));
    return tnio_sector_add(symmetry, tenpy_charges_of(leg, row), out, out, err);
}

void tenpy_spell_leg(const tnio_leg *leg, buffer *out) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    buffer_printf(out, "LegCharge %d", tnio_leg_sign(leg));
    for (int64_t k = 0; k < tnio_leg_num_sectors(leg); k++) {
        buffer_printf(out, " %" PRId64, tnio_leg_dims(leg)[k]);
        for (int64_t i = 0; i < width; i++) {
            buffer_printf(out, ",%" PRId64, tnio_leg_labels(leg)[k * width + i]);
        }
    }
}

static void find_order(const tnio_leg *leg, bool *is_sorted, bool *is_bunched) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    const int64_t *labels = tnio_leg_labels(leg);
    *is_sorted = *is_bunched = true;
    for (int64_t k = 1; k < tnio_leg_num_sectors(leg); k++) {
        int order =
            width == 0 ? 0
                       : tenpy_compare_charges(labels + (k - 1) * width, labels + k * width, width);
        *is_sorted &= order <= 0;
        *is_bunched &= order != 0;
    }
}

/* TeNPy builds a pipe's table again from its parts, so they count only if it is still theirs. That
 * of `outer_conj` never was, and shows it by not being sorted. */
static tnio_status find_pipe(const tnio_leg *leg, const tnio_value **out, tnio_error **err) {
    const tnio_value *pipe = tnio_value_get(tnio_leg_attributes(leg), "tenpy");
    SCOPED(value, actual);
    bool is_sorted = false;
    bool is_bunched = false;
    TRY(tnio_value_new(&actual, err));
    if (tnio_value_count(tnio_value_get(pipe, "legs")) > 0) {
        TRY(tenpy_describe_leg(leg, actual, err));
        find_order(leg, &is_sorted, &is_bunched);
        *out = tnio_value_equal(actual, pipe) && (is_sorted || !int_member(pipe, "sorted")) ? pipe
                                                                                            : NULL;
    }
    return TNIO_OK;
}

static tnio_status append_integers(const tnio_value *list, buffer *out, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        int64_t item = as_integer(tnio_value_at(list, i), "an entry of a pipe's table", err);
        TRY_MEMORY(buffer_append(out, &item, sizeof item), err);
    }
    return tnio_error_status(*err);
}

static tnio_status put_part(tenpy_saver *self, tenpy_place at, tnio_symmetry *symmetry,
                            const tnio_value *part, tnio_error **err) {
    SCOPED_BUFFER(dims);
    SCOPED_BUFFER(labels);
    SCOPED(leg, leg);
    TRY(append_integers(tnio_value_get(part, "dims"), &dims, err));
    TRY(append_integers(tnio_value_get(part, "labels"), &labels, err));
    if (labels.size != dims.size * tnio_symmetry_width(symmetry)) {
        return FAIL(err, TNIO_ERR_MISMATCH, "the parts of a pipe have other charges than it");
    }
    TRY(tnio_leg_new(symmetry, int_member(part, "sign") > 0 ? TNIO_OUT : TNIO_IN,
                     BUFFER_COUNT(&dims, int64_t), labels.data, dims.data, &leg, err));
    if (tnio_value_get(part, "legs")) {
        TRY(put_copy(tnio_leg_attributes(leg), "tenpy", part, err));
    }
    return tenpy_put_leg(self, at, leg, err);
}

static tnio_status put_parts(tenpy_saver *self, hid_t group, const tnio_leg *leg,
                             const tnio_value *parts, tnio_error **err) {
    SCOPED_ID(list);
    TRY(tenpy_put_list(self, PLACE(group, "legs"), "tuple", tnio_value_count(parts), &list, err));
    for (int64_t i = 0; i < tnio_value_count(parts); i++) {
        TRY(put_part(self, PLACE(list, h5_item(i).text), tnio_leg_symmetry(leg),
                     tnio_value_at(parts, i), err));
    }
    return TNIO_OK;
}

/* A pipe's flags say how its parts were fused. `pipe` may be NULL. */
static tnio_status put_sectors(tenpy_saver *self, hid_t group, const tnio_leg *leg,
                               const tnio_value *pipe, tnio_error **err) {
    int64_t count = tnio_leg_num_sectors(leg);
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    const int64_t *labels = tnio_leg_labels(leg);
    bool is_sorted = int_member(pipe, "sorted");
    bool is_bunched = int_member(pipe, "bunched");
    if (pipe) {
        TRY(put_parts(self, group, leg, tnio_value_get(pipe, "legs"), err));
    } else {
        find_order(leg, &is_sorted, &is_bunched);
    }
    TRY(h5_set_integer(&self->h5, group, "block_number", count, err));
    TRY(tenpy_set_bool(self, group, "sorted", is_sorted, err));
    TRY(tenpy_set_bool(self, group, "bunched", is_bunched, err));
    TRY(tenpy_put_numbers(self, PLACE(group, "slices"), "i8", 1, &(int64_t){count + 1},
                          tnio_leg_offsets(leg), err));
    return tenpy_put_numbers(self, PLACE(group, "charges"), "i8", 2, (int64_t[]){count, width},
                             labels, err);
}

tnio_status tenpy_put_leg(tenpy_saver *self, tenpy_place at, const tnio_leg *leg,
                          tnio_error **err) {
    SCOPED_BUFFER(content);
    SCOPED_ID(group);
    bool linked = false;
    SCOPED_ARRAY(char, parts);
    const tnio_value *pipe = NULL;
    TRY(find_pipe(leg, &pipe, err));
    if (pipe) {
        TRY(tnio_value_print(pipe, TNIO_JSON, &parts, err));
        buffer_append_text(&content, parts);
    } else if (tnio_value_get(tnio_value_get(tnio_leg_attributes(leg), "tenpy"), "legs")) {
        self->lost |= TENPY_LOST_PIPES;
    }
    tenpy_spell_leg(leg, &content);
    TRY(tenpy_share(self, at, &content, &linked, err));
    if (linked) {
        return TNIO_OK;
    }
    TRY(tenpy_put_instance(self, at, TENPY_CHARGES_MODULE, pipe ? "LegPipe" : "LegCharge", &group,
                           err));
    TRY(tenpy_set_text(self, group, "format", "blocks", err));
    TRY(h5_set_integer(&self->h5, group, "ind_len", tnio_leg_dim(leg), err));
    TRY(h5_set_integer(&self->h5, group, "qconj", tnio_leg_sign(leg), err));
    TRY(tenpy_put_charges(self, group, tnio_leg_symmetry(leg), err));
    return put_sectors(self, group, leg, pipe, err);
}

/* ---- Arrays ---------------------------------------------------------------------------------- */

static tnio_status put_legs(tenpy_saver *self, hid_t group, const tnio_tensor *tensor,
                            const char *const *labels, tnio_error **err) {
    SCOPED_ID(legs);
    SCOPED_ID(names);
    int64_t rank = tnio_tensor_rank(tensor);
    int64_t shape[H5S_MAX_RANK];
    TRY(tenpy_put_list(self, PLACE(group, "legs"), "list", rank, &legs, err));
    TRY(tenpy_put_list(self, PLACE(group, "labels"), "list", rank, &names, err));
    for (int64_t axis = 0; axis < rank; axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        shape[axis] = tnio_leg_dim(leg);
        TRY(tenpy_put_leg(self, PLACE(legs, h5_item(axis).text), leg, err));
        TRY(tenpy_put_text(self, PLACE(names, h5_item(axis).text), labels[axis], err));
    }
    TRY(h5_set_integer(&self->h5, group, "rank", rank, err));
    return h5_set_attribute(&self->h5, group, "shape", H5T_STD_I64LE, H5T_NATIVE_INT64, rank, shape,
                            err);
}

static tnio_status put_dtype(tenpy_saver *self, hid_t group, const tnio_scalar_type *scalar,
                             tnio_error **err) {
    SCOPED_BUFFER(name);
    SCOPED_ID(dtype);
    bool linked = false;
    const char *class = scalar->number_class == TNIO_COMPLEX ? "complex"
                        : scalar->number_class == TNIO_REAL  ? "float"
                                                             : "int";
    buffer_printf(&name, "%s%d", class, 8 * (int)scalar->size);
    TRY(tenpy_share(self, PLACE(group, "dtype"), &name, &linked, err));
    if (linked) {
        return TNIO_OK;
    }
    TRY(tenpy_put_group(self, PLACE(group, "dtype"), "dtype", &dtype, err));
    return tenpy_set_text(self, dtype, "name", buffer_text(&name), err);
}

static tnio_status put_blocks(tenpy_saver *self, hid_t group, const tnio_tensor *tensor,
                              tnio_error **err) {
    SCOPED_ID(blocks);
    SCOPED_BUFFER(keys);
    int64_t rank = tnio_tensor_rank(tensor);
    int64_t count = tnio_tensor_num_blocks(tensor);
    TRY(tenpy_put_list(self, PLACE(group, "blocks"), "list", count, &blocks, err));
    for (int64_t block = 0; block < count; block++) {
        const int64_t *key = NULL;
        const void *data = NULL;
        int64_t shape[H5S_MAX_RANK];
        TRY(tnio_tensor_block(tensor, block, &key, shape, NULL, NULL, err));
        TRY(tnio_tensor_view_block(tensor, block, 0, &data, err));
        TRY(tenpy_put_numbers(self, PLACE(blocks, h5_item(block).text),
                              tnio_tensor_scalar_type(tensor)->alias, (int)rank, shape, data, err));
        TRY_MEMORY(buffer_append(&keys, key, rank * (int64_t)sizeof *key), err);
    }
    /* TeNPy's order of blocks has the first leg fastest, and it sorts them when it needs to. */
    TRY(tenpy_set_bool(self, group, "block_inds_sorted", false, err));
    return tenpy_put_numbers(self, PLACE(group, "block_inds"), "i8", 2, (int64_t[]){count, rank},
                             keys.data, err);
}

tnio_status tenpy_put_array(tenpy_saver *self, tenpy_place at, const tnio_tensor *tensor,
                            const char *const *labels, tnio_error **err) {
    SCOPED_ID(group);
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    TRY(tenpy_put_instance(self, at, "tenpy.linalg.np_conserved", "Array", &group, err));
    TRY(tenpy_put_charges(self, group, symmetry, err));
    TRY(put_legs(self, group, tensor, labels, err));
    TRY(put_dtype(self, group, tnio_tensor_scalar_type(tensor), err));
    TRY(tenpy_put_numbers(self, PLACE(group, "total_charge"), "i8", 1,
                          &(int64_t){tnio_symmetry_width(symmetry)}, tnio_tensor_flux(tensor),
                          err));
    return put_blocks(self, group, tensor, err);
}

tnio_status tenpy_save_array(tenpy_saver *self, const char *path, const tnio_tensor *tensor,
                             const char *const *labels, tnio_error **err) {
    SCOPED(tensor, fetched);
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    {
        H5_SESSION();
        TRY(tenpy_put_array(self, PLACE(h5_file_id(self->h5.file), path), fetched, labels, err));
    }
    return h5_writer_advance(&self->h5, tnio_tensor_size(tensor), err);
}
