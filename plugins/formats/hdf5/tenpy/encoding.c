/* The types of TeNPy's Python values (docs/formats/trees.md). */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

static tnio_status describe_class(const h5_file *file, hid_t node, tnio_value *info,
                                  tnio_error **err) {
    SCOPED_BUFFER(text);
    put_text(info, "adapter", "tenpy", err);
    tnio_value *details = tnio_value_put(info, "details", err);
    for (const char *const *name = NAMES("class", "module", "format"); *name; name++) {
        TRY(h5_attribute_text(file, node, *name, &text, err));
        TRY(put_text(details, *name, text.size ? buffer_text(&text) : NULL, err));
    }
    return TNIO_OK;
}

/* Bytes that are UTF-8 are left to be read as text. */
static tnio_status read_bytes(const h5_file *file, hid_t node, tnio_value *info, tnio_value *value,
                              bool *is_read, tnio_error **err) {
    SCOPED_ID(type);
    SCOPED_BUFFER(hex);
    h5_array array;
    char *bytes = NULL;
    TRY(put_text(info, "type", "bytes", err));
    TRY(h5_inspect(file, node, &array, err));
    type = H5Dget_type(node);
    if (array.rank != 0 || array.count != 1 || H5Tis_variable_str(type) <= 0) {
        return TNIO_OK;
    }
    H5_TRY(H5Dread(node, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)&bytes), file, err,
           "cannot read it");
    *is_read = bytes && !utf8_is_valid(bytes);
    for (const char *next = bytes; *is_read && *next; next++) {
        buffer_printf(&hex, "%02x", (unsigned char)*next);
    }
    H5free_memory(bytes);
    TRY_MEMORY(!hex.failed, err);
    if (*is_read) {
        put_bool(info, "hex", true, err);
        TRY(tnio_value_set_text(value, buffer_text(&hex), err));
    }
    return TNIO_OK;
}

static tnio_status describe_dataset(const h5_file *file, hid_t node, const char *type,
                                    tnio_value *info, tnio_value *value, bool *is_read,
                                    tnio_error **err) {
    *is_read = strcmp(type, "None") == 0;
    /* Python's integer may be stored unsigned. */
    if (strcmp(type, "int") == 0) {
        *is_read = true;
        return h5_dataset_value(file, node, 1, value, err);
    }
    if (strcmp(type, "bytes") == 0) {
        return read_bytes(file, node, info, value, is_read, err);
    }
    if (is_one_of(type, NAMES("class", "function", "global"))) {
        TRY(describe_class(file, node, info, err));
        return put_text(tnio_value_get(info, "details"), "global", type, err);
    }
    if (is_one_of(type, NAMES("array", "masked_array"))) {
        return put_text(info, "type", "array", err);
    }
    if (strncmp(type, "np.", strlen("np.")) == 0) {
        return put_text(info, "type", "scalar", err);
    }
    return put_text(info, "type", strcmp(type, "int_as_str") == 0 ? "int" : NULL, err);
}

static tnio_status describe_group(const h5_file *file, hid_t node, const char *type,
                                  tnio_value *info, tnio_value *value, bool *is_read,
                                  tnio_error **err) {
    if (is_one_of(type, NAMES("list", "tuple", "set"))) {
        int64_t length = 0;
        TRY(tenpy_integer_attribute(file, node, "len", &length, err));
        put_text(info, "type", type, err);
        return put_int(info, "length", length, err);
    }
    if (strcmp(type, "instance") == 0) {
        /* A chain says in its own attributes that it is TeNPy's. */
        tenpy_class class = TENPY_PLAIN;
        TRY(tenpy_classify(file, node, &class, err));
        if (class == TENPY_MPS || class == TENPY_MPO) {
            return TNIO_OK;
        }
        TRY(describe_class(file, node, info, err));
        tnio_value *details = tnio_value_get(info, "details");
        bool has_tensors = h5_has(file, node, "tensors") || h5_has(file, node, "tensors_AL");
        bool is_state = same_text(text_member(details, "class"), "MomentumMPS") ||
                        (has_tensors && h5_has(file, node, "sites"));
        return is_state ? put_bool(details, "state", true, err) : TNIO_OK;
    }
    *is_read = strcmp(type, "dtype") == 0;
    if (*is_read) {
        TRY(h5_attribute_value(file, node, "name", 1, value, err));
    }
    const char *name = tnio_value_text(value);
    if (strcmp(type, "reduce") == 0 ||
        (*is_read &&
         (!name || strstr(name, "void") || strstr(name, "str") || strstr(name, "bytes")))) {
        return h5_refuse_value(err);
    }
    int32_t found = find_name(NAMES("dict", "masked_array", "range", "dtype"), type);
    return put_text(info, "type",
                    found < 0 ? NULL : NAMES("pairs", "masked", "range", "dtype")[found], err);
}

static tnio_status describe(const h5_file *file, hid_t node, tnio_value *info, tnio_value *value,
                            bool *is_read, tnio_error **err) {
    SCOPED_BUFFER(type);
    TRY(h5_attribute_text(file, node, "type", &type, err));
    if (strcmp(buffer_text(&type), "masked_array") == 0) {
        TRY(h5_attribute_value(file, node, "fill_value", 1, tnio_value_put(info, "fill", err),
                               err));
    }
    return h5_is_group(node)
               ? describe_group(file, node, buffer_text(&type), info, value, is_read, err)
               : describe_dataset(file, node, buffer_text(&type), info, value, is_read, err);
}

static const char *const bookkeeping[] = {"type",   "len",        "format",     "class",
                                          "module", "saved_mask", "fill_value", NULL};
const h5_encoding tenpy_encoding = {bookkeeping, describe};
