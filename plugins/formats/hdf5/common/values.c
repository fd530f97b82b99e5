/* Small datasets and attributes as values. */
#include "plugins/formats/hdf5/common/read.h"

/* All the elements of a dataset or attribute, in memory. */
typedef struct elements {
    h5_array array;
    char class; /* a NumPy letter, or 's' for fixed text and 'v' for variable */
    hid_t type;
    int64_t step, next;
    char *data;
} elements;

static void elements_clear(elements *self) {
    for (int64_t i = 0; self->class == 'v' && self->data && i < self->array.count; i++) {
        H5free_memory(((char **)self->data)[i]);
    }
    free(self->data);
    h5_close(&self->type);
}

/* Text is read in the file's own type, since libhdf5 converts neither length nor character set. */
static tnio_status choose_type(elements *self, hid_t stored, tnio_error **err) {
    self->class = self->array.code[0];
    if (self->class == 'b') {
        self->type = h5_boolean_bytes(stored);
    } else if (self->class) {
        self->type = h5_type_for_reading(
            stored, self->class == 'c' ? "c16" : (char[]){self->class, '8', '\0'});
    } else if (H5Tget_class(stored) == H5T_STRING) {
        self->class = H5Tis_variable_str(stored) > 0 ? 'v' : 's';
        self->type = H5Tcopy(stored);
    } else {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it holds neither numbers nor text");
    }
    self->step = self->class == 'v' ? (int64_t)sizeof(char *) : (int64_t)H5Tget_size(self->type);
    self->data = allocate_array(self->array.count, self->step);
    return self->data && self->step > 0 ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status set_text(const elements *self, const char *bytes, tnio_value *out,
                            tnio_error **err) {
    SCOPED_BUFFER(text);
    if (self->class == 'v') {
        const char *pointer = *(char *const *)bytes;
        buffer_append_text(&text, pointer ? pointer : "");
    } else {
        size_t length = strnlen(bytes, (size_t)self->step);
        while (length > 0 && bytes[length - 1] == ' ' &&
               H5Tget_strpad(self->type) == H5T_STR_SPACEPAD) {
            length--;
        }
        buffer_append(&text, bytes, (int64_t)length);
    }
    TRY_MEMORY(!text.failed, err);
    return utf8_is_valid(text.data) ? tnio_value_set_text(out, text.data, err)
                                    : FAIL(err, TNIO_ERR_UNSUPPORTED, "its text is not UTF-8");
}

static tnio_status set_element(elements *self, tnio_value *out, tnio_error **err) {
    const void *bytes = self->data + self->next++ * self->step;
    switch (self->class) {
    case 'i':
        return tnio_value_set_int(out, *(const int64_t *)bytes, err);
    case 'u':
        return tnio_value_set_uint(out, *(const uint64_t *)bytes, err);
    case 'f':
        return tnio_value_set_float(out, *(const double *)bytes, err);
    case 'c':
        tnio_value_set_map(out, err);
        put_float(out, "real", ((const double *)bytes)[0], err);
        return put_float(out, "imag", ((const double *)bytes)[1], err);
    case 'b':
        return tnio_value_set_bool(out, *(const char *)bytes, err);
    default:
        return set_text(self, bytes, out, err);
    }
}

static tnio_status set_axis(elements *self, int axis, tnio_value *out, tnio_error **err) {
    if (axis == self->array.rank) {
        return set_element(self, out, err);
    }
    TRY(tnio_value_set_list(out, err));
    for (int64_t i = 0; i < self->array.shape[axis]; i++) {
        TRY(set_axis(self, axis + 1, tnio_value_push(out, err), err));
    }
    return TNIO_OK;
}

static tnio_status read_value(const h5_file *file, hid_t source, hid_t stored,
                              const h5_array *array, int64_t max_count, tnio_value *out,
                              tnio_error **err) {
    if (array->count == 0) {
        return array->rank ? tnio_value_set_list(out, err) : tnio_value_set_null(out, err);
    }
    if (array->count > max_count) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has %" PRId64 " elements, more than %" PRId64,
                    array->count, max_count);
    }
    __attribute__((cleanup(elements_clear)))
    elements all = {.array = *array, .type = H5I_INVALID_HID};
    TRY(choose_type(&all, stored, err));
    H5_TRY(H5Iget_type(source) == H5I_ATTR
               ? H5Aread(source, all.type, all.data)
               : H5Dread(source, all.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, all.data),
           file, err, "cannot read it");
    return set_axis(&all, 0, out, err);
}

tnio_status h5_dataset_value(const h5_file *file, hid_t dataset, int64_t max_count, tnio_value *out,
                             tnio_error **err) {
    h5_array array;
    SCOPED_ID(type);
    TRY(h5_inspect(file, dataset, &array, err));
    type = H5Dget_type(dataset);
    return read_value(file, dataset, type, &array, max_count, out, err);
}

tnio_status h5_member_value(const h5_file *file, hid_t parent, const char *name, int64_t max_count,
                            tnio_value *out, tnio_error **err) {
    SCOPED_ID(dataset);
    TRY(h5_open(file, parent, name, &dataset, err));
    TRY_AT(h5_dataset_value(file, dataset, max_count, out, err), err, "\"%s\"", name);
    return TNIO_OK;
}

tnio_status h5_attribute_value(const h5_file *file, hid_t object, const char *name,
                               int64_t max_count, tnio_value *out, tnio_error **err) {
    htri_t exists = H5Aexists(object, name);
    H5_TRY(exists, file, err, "cannot look for the attribute \"%s\"", name);
    if (!exists) {
        return tnio_value_set_null(out, err);
    }
    SCOPED_ID(attribute);
    SCOPED_ID(space);
    SCOPED_ID(type);
    h5_array array;
    H5_TRY(attribute = H5Aopen(object, name, H5P_DEFAULT), file, err,
           "cannot open the attribute \"%s\"", name);
    space = H5Aget_space(attribute);
    type = H5Aget_type(attribute);
    TRY_AT(h5_describe_array(file, space, type, &array, err), err, "attribute \"%s\"", name);
    if (array.count * array.element_size > h5_file_size(file)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the attribute \"%s\" declares more bytes than the file has", name);
    }
    TRY_AT(read_value(file, attribute, type, &array, max_count, out, err), err, "attribute \"%s\"",
           name);
    return TNIO_OK;
}

tnio_status h5_attribute_text(const h5_file *file, hid_t object, const char *name, buffer *out,
                              tnio_error **err) {
    SCOPED(value, value);
    SCOPED(error, failure);
    TRY(tnio_value_new(&value, err));
    tnio_status status = h5_attribute_value(file, object, name, 1, value, &failure);
    /* The search ends at an attribute of a newer type, which was added after any mark. */
    if (status != TNIO_OK && status != TNIO_ERR_UNSUPPORTED && status != TNIO_ERR_VERSION) {
        return pass_error(err, &failure);
    }
    buffer_truncate(out, 0);
    TRY_MEMORY(buffer_append_text(out, tnio_value_text(value) ? tnio_value_text(value) : ""), err);
    return TNIO_OK;
}
