#include "plugins/formats/hdf5/common/tables.h"

#include <math.h>

/* An HDF5 attribute must fit its object's header, which holds 64 KiB. A dataset is limited since
 * all its texts are padded to the longest. */
enum { MAX_ATTRIBUTE_SIZE = 60000, MAX_DATASET_SIZE = 1 << 26 };

typedef enum element {
    NONE,
    BOOLEAN,
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
    TEXT,
    VARIABLE_TEXT
} element;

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

bool h5_is_complex(const tnio_value *value) {
    return tnio_value_count(value) == 2 &&
           tnio_value_type(tnio_value_get(value, "real")) == TNIO_FLOAT &&
           tnio_value_type(tnio_value_get(value, "imag")) == TNIO_FLOAT;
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
        return h5_is_complex(value) ? COMPLEX : NONE;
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

static void store_element(element type, const tnio_value *value, void *out) {
    if (type == VARIABLE_TEXT) {
        *(const char **)out = tnio_value_text(value);
    } else if (type == TEXT) {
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

static bool fits_float(const tnio_value *value, long size) {
    double real = tnio_value_float(value);
    if (size == 8 || !isfinite(real)) {
        return true;
    }
    /* A half has 11 significant bits, none of them below 2^-24. */
    int exponent = 0;
    double digits = ldexp(frexp(real, &exponent), size == 2 ? 11 : 24);
    double steps = ldexp(real, size == 2 ? 24 : 149);
    return exponent <= (size == 2 ? 16 : 128) && digits == rint(digits) && steps == rint(steps);
}

/* Whether a number is one of NumPy's `code`, as it is unless someone has edited it. */
static bool fits_code(const tnio_value *value, const char *code) {
    long size = strtol(code + 1, NULL, 10);
    unsigned spare_bits = 64 - 8 * (unsigned)min_i64(size, 8);
    switch (element_of(value)) {
    case SIGNED:
        if (*code == 'i') {
            int64_t most = INT64_MAX / (int64_t)(UINT64_C(1) << spare_bits);
            return tnio_value_int(value) <= most && tnio_value_int(value) >= -most - 1;
        }
        return *code == 'u' && tnio_value_int(value) >= 0 &&
               tnio_value_uint(value) <= UINT64_MAX >> spare_bits;
    case REAL:
        return *code == 'f' && fits_float(value, size);
    case COMPLEX:
        return *code == 'c' && fits_float(tnio_value_get(value, "real"), size / 2) &&
               fits_float(tnio_value_get(value, "imag"), size / 2);
    default:
        return false;
    }
}

/* The type in the file that `info` asks for, or a negative id. */
static hid_t recorded_type(const flat *self, const tnio_value *info) {
    const char *code = text_member(info, "dtype");
    int64_t width = 0;
    /* NumPy's bytes need no NUL at their end. */
    if (self->type == TEXT && code && *code == 'S' && parse_integer(code + 1, &width) &&
        in_range(width - self->array.element_size + 1, MAX_DATASET_SIZE / self->array.count)) {
        hid_t padded = h5_text_type((size_t)max_i64(width, 1), H5T_CSET_UTF8);
        H5Tset_strpad(padded, H5T_STR_NULLPAD);
        return padded;
    }
    hid_t type = h5_stored_type(code);
    const tnio_value *const *items = self->items.data;
    for (int64_t i = 0; type >= 0 && i < self->array.count; i++) {
        if (!fits_code(items[i], code)) {
            h5_close(&type);
        }
    }
    return type;
}

static hid_t widest_type(const flat *self, hid_t (*of_code)(const char *)) {
    static const char *const codes[] = {"f8", "b1", "i8", "u8", "f8", "c16"};
    if (self->type < TEXT) {
        return of_code(codes[self->type]);
    }
    return h5_text_type(self->type == TEXT ? (size_t)self->array.element_size : H5T_VARIABLE,
                        H5T_CSET_UTF8);
}

/* An empty list does not show the other axes of its array. */
static void restore_shape(flat *self, const tnio_value *shape) {
    h5_array array = {.rank = (int)min_i64(tnio_value_count(shape), H5S_MAX_RANK)};
    bool is_empty = false;
    for (int axis = 0; axis < array.rank; axis++) {
        array.shape[axis] = max_i64(tnio_value_int(tnio_value_at(shape, axis)), 0);
        is_empty |= array.shape[axis] == 0;
    }
    if (is_empty && self->array.count == 0) {
        self->array = array;
    }
}

tnio_status h5_write_table(const h5_writer *writer, hid_t parent, const char *name,
                           const h5_table *table, bool *is_written, tnio_error **err) {
    __attribute__((cleanup(flat_clear))) flat all = {0};
    SCOPED_ARRAY(char, data);
    SCOPED_ID(stored);
    SCOPED_ID(in_memory);
    *is_written = flatten(table->value, &all);
    TRY_MEMORY(!all.items.failed, err);
    restore_shape(&all, tnio_value_get(table->info, "shape"));
    if (all.type == TEXT &&
        (table->has_variable_text || same_text(text_member(table->info, "dtype"), "O"))) {
        all.type = VARIABLE_TEXT;
        all.array.element_size = sizeof(char *);
    }
    int64_t size = all.array.count * all.array.element_size;
    *is_written &= table->is_attribute ? all.array.rank <= 1 && size <= MAX_ATTRIBUTE_SIZE
                                       : all.type != TEXT || size <= MAX_DATASET_SIZE;
    if (!*is_written) {
        return TNIO_OK;
    }
    data = allocate_array(all.array.count, max_i64(all.array.element_size, 1));
    TRY_MEMORY(data, err);
    for (int64_t i = 0; i < all.array.count; i++) {
        store_element(all.type, ((const tnio_value **)all.items.data)[i],
                      data + i * all.array.element_size);
    }
    stored = recorded_type(&all, table->info);
    stored = stored >= 0 ? stored : widest_type(&all, h5_stored_type);
    in_memory = all.array.count ? widest_type(&all, h5_type_of_code) : H5Tcopy(stored);
    return table->is_attribute ? h5_set_attribute(writer, parent, name, stored, in_memory,
                                                  all.array.rank ? all.array.count : -1, data, err)
                               : h5_write_dataset(writer, parent, name, stored, in_memory,
                                                  &all.array, data, NULL, err);
}
