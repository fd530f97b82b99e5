/* TeNPy's encoding of Python values. */
#include "plugins/formats/hdf5/common/tables.h"
#include "plugins/formats/hdf5/tenpy/saving.h"

tnio_status tenpy_start_types(tenpy_saver *self, tnio_error **err) {
    self->text_type = h5_text_type(H5T_VARIABLE, H5T_CSET_UTF8);
    self->bool_type = H5Tenum_create(H5T_NATIVE_INT8);
    H5_TRY(self->text_type < 0 || H5Tenum_insert(self->bool_type, "FALSE", &(int8_t){0}) < 0
               ? -1
               : H5Tenum_insert(self->bool_type, "TRUE", &(int8_t){1}),
           self->h5.file, err, "cannot start HDF5");
    return TNIO_OK;
}

tnio_status tenpy_set_text(const tenpy_saver *self, hid_t object, const char *name,
                           const char *text, tnio_error **err) {
    return h5_set_text(&self->h5, object, name, self->text_type, text, err);
}

tnio_status tenpy_set_bool(const tenpy_saver *self, hid_t object, const char *name, bool value,
                           tnio_error **err) {
    return h5_set_attribute(&self->h5, object, name, self->bool_type, self->bool_type, -1,
                            &(int8_t){(int8_t)value}, err);
}

tnio_status tenpy_share(tenpy_saver *self, tenpy_place at, const buffer *content, bool *linked,
                        tnio_error **err) {
    TRY_MEMORY(!content->failed, err);
    const char *first = text_member(self->shared, buffer_text(content));
    *linked = first != NULL;
    if (first) {
        return h5_link(&self->h5, at.parent, first, at.parent, at.name, err);
    }
    if (*at.name == '/') {
        return put_text(self->shared, buffer_text(content), at.name, err);
    }
    SCOPED_BUFFER(path);
    ssize_t length = H5Iget_name(at.parent, NULL, 0);
    H5_TRY(length, self->h5.file, err, "cannot name a group");
    TRY_MEMORY(buffer_extend(&path, length), err);
    H5_TRY(H5Iget_name(at.parent, path.data, (size_t)length + 1), self->h5.file, err,
           "cannot name a group");
    TRY_MEMORY(buffer_printf(&path, "/%s", at.name), err);
    return put_text(self->shared, buffer_text(content), buffer_text(&path), err);
}

/* ---- Groups ---------------------------------------------------------------------------------- */

tnio_status tenpy_put_group(tenpy_saver *self, tenpy_place at, const char *type, hid_t *out,
                            tnio_error **err) {
    if (strcmp(at.name, "/") == 0) {
        TRY(h5_open(self->h5.file, at.parent, "/", out, err));
    } else {
        TRY(h5_create_group(&self->h5, at.parent, at.name, out, err));
    }
    return tenpy_set_text(self, *out, "type", type, err);
}

tnio_status tenpy_put_list(tenpy_saver *self, tenpy_place at, const char *type, int64_t length,
                           hid_t *out, tnio_error **err) {
    TRY(tenpy_put_group(self, at, type, out, err));
    return h5_set_integer(&self->h5, *out, "len", length, err);
}

tnio_status tenpy_put_instance(tenpy_saver *self, tenpy_place at, const char *module,
                               const char *class, hid_t *out, tnio_error **err) {
    TRY(tenpy_put_group(self, at, "instance", out, err));
    TRY(tenpy_set_text(self, *out, "module", module, err));
    return tenpy_set_text(self, *out, "class", class, err);
}

/* ---- Datasets -------------------------------------------------------------------------------- */

tnio_status tenpy_put_numbers(tenpy_saver *self, tenpy_place at, const char *code, int rank,
                              const int64_t *shape, const void *data, tnio_error **err) {
    SCOPED_ID(dataset);
    const char *type = rank > 0       ? "array"
                       : *code == 'f' ? "float"
                       : *code == 'c' ? "complex"
                                      : "int";
    TRY(h5_write_numbers(&self->h5, at.parent, at.name, code, rank, shape, data, &dataset, err));
    return tenpy_set_text(self, dataset, "type", type, err);
}

tnio_status tenpy_put_integer(tenpy_saver *self, tenpy_place at, int64_t value, tnio_error **err) {
    return tenpy_put_numbers(self, at, "i8", 0, NULL, &value, err);
}

tnio_status tenpy_put_text(tenpy_saver *self, tenpy_place at, const char *text, tnio_error **err) {
    SCOPED_ID(dataset);
    SCOPED_BUFFER(content);
    bool linked = false;
    buffer_printf(&content, "%s%s", text ? "str " : "None", text ? text : "");
    TRY(tenpy_share(self, at, &content, &linked, err));
    if (linked) {
        return TNIO_OK;
    }
    TRY(h5_write_text(&self->h5, at.parent, at.name, self->text_type, text ? text : "None",
                      &dataset, err));
    return tenpy_set_text(self, dataset, "type", text ? "str" : "None", err);
}

static tnio_status put_boolean(tenpy_saver *self, tenpy_place at, bool value, tnio_error **err) {
    SCOPED_ID(dataset);
    TRY(h5_write_dataset(&self->h5, at.parent, at.name, self->bool_type, self->bool_type,
                         &(h5_array){.count = 1}, &(int8_t){(int8_t)value}, &dataset, err));
    return tenpy_set_text(self, dataset, "type", "bool", err);
}

/* ---- Attributes as plain data ---------------------------------------------------------------- */

/* Appends a number and gives its NumPy code, or NULL for anything else. A complex number is a map,
 * as the readers of HDF5 spell it. */
static const char *append_number(const tnio_value *value, buffer *numbers) {
    const tnio_value *real = tnio_value_get(value, "real");
    const tnio_value *imaginary = tnio_value_get(value, "imag");
    switch (tnio_value_type(value)) {
    case TNIO_INT:
        buffer_append(numbers, &(int64_t){tnio_value_int(value)}, sizeof(int64_t));
        return "i8";
    case TNIO_UINT:
        buffer_append(numbers, &(uint64_t){tnio_value_uint(value)}, sizeof(uint64_t));
        return "u8";
    case TNIO_FLOAT:
        buffer_append(numbers, &(double){tnio_value_float(value)}, sizeof(double));
        return "f8";
    default:
        if (tnio_value_count(value) != 2 || tnio_value_type(real) != TNIO_FLOAT ||
            tnio_value_type(imaginary) != TNIO_FLOAT) {
            return NULL;
        }
        append_number(real, numbers);
        append_number(imaginary, numbers);
        return "c16";
    }
}

typedef struct table {
    int rank;
    int64_t shape[H5S_MAX_RANK];
    const char *code;
    buffer *numbers;
} table;

/* Whether the value has the table's shape from this axis on, and its type of numbers. */
static bool fill_table(table *self, const tnio_value *value, int axis) {
    if (axis == self->rank) {
        const char *code = append_number(value, self->numbers);
        self->code = self->code ? self->code : code;
        return code && strcmp(code, self->code) == 0;
    }
    bool fits = tnio_value_type(value) == TNIO_LIST && tnio_value_count(value) == self->shape[axis];
    for (int64_t i = 0; fits && i < self->shape[axis]; i++) {
        fits = fill_table(self, tnio_value_at(value, i), axis + 1);
    }
    return fits;
}

static bool as_table(const tnio_value *value, table *out) {
    const tnio_value *first = value;
    while (out->rank < H5S_MAX_RANK && tnio_value_type(first) == TNIO_LIST &&
           tnio_value_count(first) > 0) {
        out->shape[out->rank++] = tnio_value_count(first);
        first = tnio_value_at(first, 0);
    }
    return fill_table(out, value, 0) && out->code;
}

bool tenpy_is_key(const char *key) {
    return *key && strcmp(key, ".") != 0 && !strchr(key, '/');
}

static tnio_status put_container(tenpy_saver *self, tenpy_place at, const tnio_value *value,
                                 tnio_error **err) {
    SCOPED_ID(group);
    bool is_list = tnio_value_type(value) == TNIO_LIST;
    if (is_list) {
        TRY(tenpy_put_list(self, at, "list", tnio_value_count(value), &group, err));
    } else {
        TRY(tenpy_put_group(self, at, "simple_dict", &group, err));
    }
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        h5_item_name item = h5_item(i);
        const char *name = is_list ? item.text : tnio_value_key(value, i);
        if (tenpy_is_key(name)) {
            TRY(tenpy_put_value(self, PLACE(group, name), tnio_value_at(value, i), err));
        } else {
            self->lost |= TENPY_LOST_ATTRIBUTES;
        }
    }
    return TNIO_OK;
}

tnio_status tenpy_put_value(tenpy_saver *self, tenpy_place at, const tnio_value *value,
                            tnio_error **err) {
    SCOPED_BUFFER(numbers);
    table found = {.numbers = &numbers};
    if (as_table(value, &found)) {
        TRY_MEMORY(!numbers.failed, err);
        return tenpy_put_numbers(self, at, found.code, found.rank, found.shape, numbers.data, err);
    }
    switch (tnio_value_type(value)) {
    case TNIO_BOOL:
        return put_boolean(self, at, tnio_value_int(value) != 0, err);
    case TNIO_LIST:
    case TNIO_MAP:
        return put_container(self, at, value, err);
    default:
        return tenpy_put_text(self, at, tnio_value_text(value), err);
    }
}

/* ---- Values with a recorded type ------------------------------------------------------------- */

tnio_status tenpy_set_value(tenpy_saver *self, hid_t object, const char *name,
                            const tnio_value *value, tnio_error **err) {
    bool is_written = false;
    h5_table attribute = {.value = value, .is_attribute = true, .has_variable_text = true};
    if (*name && H5Aexists(object, name) == 0) {
        TRY(h5_write_table(&self->h5, object, name, &attribute, &is_written, err));
    }
    self->lost |= is_written ? 0 : TENPY_LOST_ATTRIBUTES;
    return TNIO_OK;
}

static tnio_status mark_dataset(tenpy_saver *self, tenpy_place at, const char *type, hid_t *out,
                                tnio_error **err) {
    TRY(h5_open(self->h5.file, at.parent, at.name, out, err));
    return tenpy_set_text(self, *out, "type", type, err);
}

tnio_status tenpy_mark_array(tenpy_saver *self, tenpy_place at, const tnio_value *info,
                             tnio_error **err) {
    SCOPED_ID(dataset);
    const tnio_value *fill = tnio_value_get(info, "fill");
    TRY(mark_dataset(self, at, fill ? "masked_array" : "array", &dataset, err));
    if (!fill) {
        return TNIO_OK;
    }
    TRY(tenpy_set_bool(self, dataset, "saved_mask", false, err));
    return tenpy_set_value(self, dataset, "fill_value", fill, err);
}

/* h5py's bytes end at a NUL. */
static tnio_status put_bytes(tenpy_saver *self, tenpy_place at, const char *text, bool is_hex,
                             tnio_error **err) {
    SCOPED_BUFFER(bytes);
    SCOPED_ID(type);
    SCOPED_ID(dataset);
    for (const char *next = text; is_hex && next[0] && next[1]; next += 2) {
        char byte = (char)strtol((char[]){next[0], next[1], '\0'}, NULL, 16);
        TRY_MEMORY(buffer_append(&bytes, &byte, 1), err);
    }
    if ((int64_t)strlen(buffer_text(&bytes)) != bytes.size) {
        self->lost |= TENPY_LOST_TYPES;
        return tenpy_put_text(self, at, text, err);
    }
    type = h5_text_type(H5T_VARIABLE, H5T_CSET_ASCII);
    TRY(h5_write_text(&self->h5, at.parent, at.name, type, is_hex ? buffer_text(&bytes) : text,
                      &dataset, err));
    return tenpy_set_text(self, dataset, "type", "bytes", err);
}

/* A class or a function. */
static tnio_status put_global(tenpy_saver *self, tenpy_place at, const char *text,
                              const tnio_value *details, tnio_error **err) {
    SCOPED_ID(dataset);
    TRY(h5_write_text(&self->h5, at.parent, at.name, self->text_type, text, &dataset, err));
    TRY(tenpy_set_value(self, dataset, "type", tnio_value_get(details, "global"), err));
    TRY(tenpy_set_value(self, dataset, "class", tnio_value_get(details, "class"), err));
    return tenpy_set_value(self, dataset, "module", tnio_value_get(details, "module"), err);
}

static tnio_status put_typed_text(tenpy_saver *self, tenpy_place at, const char *text,
                                  const tnio_value *info, tnio_error **err) {
    const char *type = text_member(info, "type");
    const tnio_value *details = tnio_value_get(info, "details");
    SCOPED_ID(node);
    if (same_text(type, "bytes")) {
        return put_bytes(self, at, text, int_member(info, "hex"), err);
    }
    if (same_text(text_member(info, "adapter"), "tenpy") &&
        is_one_of(text_member(details, "global"), NAMES("class", "function", "global"))) {
        return put_global(self, at, text, details, err);
    }
    if (same_text(type, "dtype") && !strpbrk(text, "<>|[S") && strcmp(text, "bfloat16") != 0) {
        TRY(tenpy_put_group(self, at, "dtype", &node, err));
        return tenpy_set_text(self, node, "name", text, err);
    }
    if (same_text(type, "int") && !strchr(text, 'x')) {
        TRY(h5_write_text(&self->h5, at.parent, at.name, self->text_type, text, &node, err));
        return tenpy_set_text(self, node, "type", "int_as_str", err);
    }
    self->lost |= info ? TENPY_LOST_TYPES : 0;
    return tenpy_put_text(self, at, text, err);
}

tnio_status tenpy_put_typed(tenpy_saver *self, tenpy_place at, const tnio_value *value,
                            const tnio_value *info, tnio_error **err) {
    const char *type = text_member(info, "type");
    const char *code = text_member(info, "dtype");
    int32_t scalar = find_name(NAMES("i8", "i4", "f8", "f4", "c16", "c8"), code);
    bool is_array = same_text(type, "array");
    bool is_written = false;
    if (is_array || (same_text(type, "scalar") && scalar >= 0)) {
        TRY(h5_write_table(&self->h5, at.parent, at.name, &(h5_table){.value = value, .info = info},
                           &is_written, err));
    }
    if (is_written && is_array) {
        self->lost |= code && strchr(code, 'U') ? TENPY_LOST_TYPES : 0;
        return tenpy_mark_array(self, at, info, err);
    }
    if (is_written) {
        SCOPED_ID(dataset);
        return mark_dataset(self, at,
                            NAMES("np.int64", "np.int32", "np.float64", "np.float32",
                                  "np.complex128", "np.complex64")[scalar],
                            &dataset, err);
    }
    if (tnio_value_text(value)) {
        return put_typed_text(self, at, tnio_value_text(value), info, err);
    }
    /* NumPy's other numbers become Python's, as its booleans do in TeNPy's own files. */
    self->lost |= info && !is_one_of(type, NAMES("complex", "scalar")) ? TENPY_LOST_TYPES : 0;
    return tenpy_put_value(self, at, value, err);
}
