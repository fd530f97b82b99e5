/* The document's attributes as the plain HDF5 data that results.h reads them from. */
#include "plugins/formats/hdf5/itensor/writing.h"

/* An HDF5 attribute must fit its object's header, which holds 64 KiB. A dataset is limited since
 * all its texts are padded to the longest. */
enum { MAX_ATTRIBUTE_SIZE = 60000, MAX_NAME_SIZE = 1000, MAX_DATASET_SIZE = 1 << 26 };

typedef enum element { NONE, BOOLEAN, SIGNED, UNSIGNED, REAL, COMPLEX, TEXT } element;

/* A value as an array of one type. */
typedef struct flat {
    h5_array array;
    element type;
    bool has_negatives;
    buffer items; /* const tnio_value * */
} flat;

static void flat_clear(flat *self) {
    buffer_clear(&self->items);
}

static element element_of(const tnio_value *value) {
    switch (tnio_value_type(value)) {
    case TNIO_BOOL:
        return BOOLEAN;
    case TNIO_INT:
        return SIGNED;
    case TNIO_UINT:
        return UNSIGNED;
    case TNIO_FLOAT:
        return REAL;
    case TNIO_TEXT:
        return TEXT;
    default:
        return tnio_value_count(value) == 2 &&
                       tnio_value_type(tnio_value_get(value, "real")) == TNIO_FLOAT &&
                       tnio_value_type(tnio_value_get(value, "imag")) == TNIO_FLOAT
                   ? COMPLEX
                   : NONE;
    }
}

static bool add_element(flat *self, const tnio_value *value) {
    static const int64_t sizes[] = {0, 1, 8, 8, 8, 16, 0};
    element type = element_of(value);
    self->has_negatives |= type == SIGNED && tnio_value_int(value) < 0;
    if ((type == SIGNED && self->type == UNSIGNED) || (type == UNSIGNED && self->type == SIGNED)) {
        type = self->type = UNSIGNED;
    }
    if (type == NONE || (self->type != NONE && self->type != type) ||
        (type == UNSIGNED && self->has_negatives)) {
        return false;
    }
    self->type = type;
    self->array.count++;
    self->array.element_size =
        max_i64(self->array.element_size,
                type == TEXT ? (int64_t)strlen(tnio_value_text(value)) + 1 : sizes[type]);
    buffer_append(&self->items, (const void *)&value, sizeof(const tnio_value *));
    return true;
}

static bool add_axis(flat *self, const tnio_value *value, int axis) {
    if (axis == self->array.rank) {
        return add_element(self, value);
    }
    bool fits =
        tnio_value_type(value) == TNIO_LIST && tnio_value_count(value) == self->array.shape[axis];
    for (int64_t i = 0; fits && i < tnio_value_count(value); i++) {
        fits = add_axis(self, tnio_value_at(value, i), axis + 1);
    }
    return fits;
}

static bool flatten(const tnio_value *value, flat *out) {
    for (const tnio_value *first = value;
         tnio_value_type(first) == TNIO_LIST && out->array.rank < H5S_MAX_RANK;
         first = tnio_value_at(first, 0)) {
        out->array.shape[out->array.rank++] = tnio_value_count(first);
    }
    return add_axis(out, value, 0);
}

static hid_t type_of(const flat *self, hid_t (*of_code)(const char *)) {
    static const char *const codes[] = {"f8", NULL, "i8", "u8", "f8", "c16"};
    if (self->type == TEXT) {
        return h5_text_type((size_t)self->array.element_size, H5T_CSET_UTF8);
    }
    if (self->type != BOOLEAN) {
        return of_code(codes[self->type]);
    }
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    if (H5Tenum_insert(type, "FALSE", &(int8_t){0}) < 0 ||
        H5Tenum_insert(type, "TRUE", &(int8_t){1}) < 0) {
        h5_close(&type);
    }
    return type;
}

static void store_element(element type, const tnio_value *value, void *out) {
    if (type == TEXT) {
        memcpy(out, tnio_value_text(value), strlen(tnio_value_text(value)));
    } else if (type == BOOLEAN) {
        *(int8_t *)out = (int8_t)tnio_value_int(value);
    } else if (type == SIGNED) {
        *(int64_t *)out = tnio_value_int(value);
    } else if (type == UNSIGNED) {
        *(uint64_t *)out = tnio_value_uint(value);
    } else if (type == REAL) {
        *(double *)out = tnio_value_float(value);
    } else {
        ((double *)out)[0] = float_member(value, "real");
        ((double *)out)[1] = float_member(value, "imag");
    }
}

typedef struct storing {
    const h5_writer *writer;
    buffer path;
    tnio_value *dropped;
} storing;

static void storing_clear(storing *self) {
    buffer_clear(&self->path);
}

static tnio_status drop(const storing *self, tnio_error **err) {
    return tnio_value_set_text(tnio_value_push(self->dropped, err), buffer_text(&self->path), err);
}

static tnio_status write_value(const storing *self, hid_t parent, const char *name,
                               bool is_attribute, const tnio_value *value, tnio_error **err) {
    __attribute__((cleanup(flat_clear))) flat all = {0};
    SCOPED_ARRAY(char, data);
    SCOPED_ID(stored);
    SCOPED_ID(in_memory);
    int64_t max_size = is_attribute ? MAX_ATTRIBUTE_SIZE : MAX_DATASET_SIZE;
    if (!flatten(value, &all) || (is_attribute && all.array.rank > 1) ||
        all.array.count * all.array.element_size > max_size) {
        return drop(self, err);
    }
    data = allocate_array(all.array.count, max_i64(all.array.element_size, 1));
    TRY_MEMORY(data && !all.items.failed, err);
    for (int64_t i = 0; i < all.array.count; i++) {
        store_element(all.type, ((const tnio_value **)all.items.data)[i],
                      data + i * all.array.element_size);
    }
    stored = type_of(&all, h5_stored_type);
    in_memory = type_of(&all, h5_type_of_code);
    return is_attribute ? h5_set_attribute(self->writer, parent, name, stored, in_memory,
                                           all.array.rank ? all.array.count : -1, data, err)
                        : h5_write_dataset(self->writer, parent, name, stored, in_memory,
                                           &all.array, data, NULL, err);
}

static tnio_status write_map(storing *self, hid_t group, const tnio_value *map, tnio_error **err);

static bool is_link_name(const char *name) {
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strlen(name) <= MAX_NAME_SIZE;
}

/* The objects are there already. Data may share a group with them, but not enter one. */
static tnio_status write_member(storing *self, hid_t group, const char *key,
                                const tnio_value *value, tnio_error **err) {
    bool is_group = tnio_value_type(value) == TNIO_MAP && element_of(value) == NONE;
    SCOPED_ID(inner);
    if (!is_link_name(key)) {
        return drop(self, err);
    }
    if (H5Lexists(group, key, H5P_DEFAULT) <= 0) {
        if (is_group) {
            TRY(h5_create_group(self->writer, group, key, &inner, err));
        } else {
            TRY(write_value(self, group, key, false, value, err));
        }
        return is_group ? write_map(self, inner, value, err) : TNIO_OK;
    }
    TRY(h5_open(self->writer->file, group, key, &inner, err));
    return is_group && H5Aexists(inner, "type") == 0 ? write_map(self, inner, value, err)
                                                     : drop(self, err);
}

/* The "@" that makes a key an attribute of the group, or of a dataset beside it. */
static const char *attribute_mark(const tnio_value *map, const char *key, buffer *owner) {
    const char *mark = strchr(key, '@');
    buffer_append(owner, key, mark ? mark - key : 0);
    return mark && (mark == key || tnio_value_get(map, buffer_text(owner))) ? mark : NULL;
}

static tnio_status write_attribute(const storing *self, hid_t group, const char *owner,
                                   const char *name, const tnio_value *value, tnio_error **err) {
    SCOPED_ID(dataset);
    if (*owner && is_link_name(owner) && H5Lexists(group, owner, H5P_DEFAULT) > 0) {
        TRY(h5_open(self->writer->file, group, owner, &dataset, err));
    }
    if (!*name || strlen(name) > MAX_NAME_SIZE ||
        (*owner && (dataset < 0 || h5_is_group(dataset)))) {
        return drop(self, err);
    }
    return write_value(self, *owner ? dataset : group, name, true, value, err);
}

static tnio_status write_map(storing *self, hid_t group, const tnio_value *map, tnio_error **err) {
    int64_t length = self->path.size;
    /* Attributes come in a second pass, once their datasets exist. */
    for (int64_t i = 0, count = tnio_value_count(map); i < 2 * count; i++) {
        const char *key = tnio_value_key(map, i % count);
        const tnio_value *value = tnio_value_at(map, i % count);
        SCOPED_BUFFER(owner);
        const char *mark = attribute_mark(map, key, &owner);
        buffer_printf(&self->path, "/%s", key);
        TRY_MEMORY(!self->path.failed && !owner.failed, err);
        if (!mark && i < count) {
            TRY(write_member(self, group, key, value, err));
        } else if (mark && i >= count) {
            TRY(write_attribute(self, group, buffer_text(&owner), mark + 1, value, err));
        }
        buffer_truncate(&self->path, length);
    }
    return TNIO_OK;
}

tnio_status itensor_write_plain_data(const h5_writer *writer, const tnio_value *attributes,
                                     tnio_value *dropped, tnio_error **err) {
    __attribute__((cleanup(storing_clear))) storing self = {.writer = writer, .dropped = dropped};
    H5_SESSION();
    return write_map(&self, h5_file_id(writer->file), attributes, err);
}
