/* Reading groups, datasets and attributes of a file that is not trusted. Needs a session. Ids that
 * come back are the caller's to close. Errors name the member or attribute, but not its parent. */
#pragma once

#include "plugins/formats/hdf5/common/file.h"

/* `name` is one link, or for h5_open any path. If h5_has cannot look, h5_file_check fails. */
bool h5_has(const h5_file *file, hid_t parent, const char *name);
/* Follows hard and soft links, and refuses external ones. */
tnio_status h5_open(const h5_file *file, hid_t parent, const char *name, hid_t *out,
                    tnio_error **err);
bool h5_is_group(hid_t object);
/* Sorted by bytes, each name followed by a NUL. They need not be UTF-8. */
tnio_status h5_list(const h5_file *file, hid_t group, buffer *names, tnio_error **err);
tnio_status h5_list_attributes(const h5_file *file, hid_t object, buffer *names, tnio_error **err);
#define FOR_EACH_NAME(name, names)                                                                 \
    for (const char *name = buffer_text(names); name < buffer_text(names) + (names)->size;         \
         name += strlen(name) + 1)

/* The same text for every link to one object, to use as the key of a map. */
typedef struct h5_identity {
    char text[40];
} h5_identity;
tnio_status h5_identify(const h5_file *file, hid_t object, h5_identity *out, tnio_error **err);

/* What a stored byte can give at most: deflate expands by up to 1032. */
enum { H5_MAX_EXPANSION = 1100 };

/* What a file may describe: `base`, and `per_byte` for each of its bytes. It cannot overflow. */
static inline int64_t h5_ration(const h5_file *file, int64_t base, int64_t per_byte) {
    return base + per_byte * min_i64(h5_file_size(file), (INT64_MAX - base) / per_byte);
}

typedef struct h5_array {
    int rank;
    int64_t shape[H5S_MAX_RANK];
    int64_t count, element_size;
    /* NumPy's code, such as "f8", "c16" or "i4", for tnio_context_find; "" if it is no number.
     * Complex is a compound of two floats, or HDF5 2's own class. "b1" is h5py's
     * enumeration of FALSE and TRUE, or a bit field of one byte. */
    char code[8];
    /* Where the bytes lie in the file if they are contiguous, unfiltered, little-endian and packed
     * as `code` says (or opaque), so that tnio_input_read gets them without libhdf5; else -1. */
    int64_t offset;
} h5_array;

/* Call it before reading a dataset. It refuses external storage, virtual datasets and filters that
 * it cannot read, and a size that the bytes stored cannot give. */
tnio_status h5_inspect(const h5_file *file, hid_t dataset, h5_array *out, tnio_error **err);
/* The shape and type alone, of a dataset or an attribute. */
tnio_status h5_describe_array(const h5_file *file, hid_t space, hid_t type, h5_array *out,
                              tnio_error **err);
/* The type in memory, to be closed, of a NumPy code. Negative if there is none. */
hid_t h5_type_of_code(const char *code);
/* The same, with a complex number in the form that `stored` has. */
hid_t h5_type_for_reading(hid_t stored, const char *code);
/* The type, to be closed, that reads stored booleans as bytes which are 0 for false. libhdf5 does
 * not convert a bit field to an enumeration. */
hid_t h5_boolean_bytes(hid_t stored);
/* Reads all of an inspected dataset as `code` in host byte order. libhdf5 converts between real
 * types silently, so check `array->code` first where that could lose something. Booleans are read
 * only as "b1", and nothing else is. */
tnio_status h5_read_all(const h5_file *file, hid_t dataset, const h5_array *array, const char *code,
                        void *data, tnio_error **err);
/* The same for `count` indices of the first axis. */
tnio_status h5_read_rows(const h5_file *file, hid_t dataset, const h5_array *array, int64_t first,
                         int64_t count, const char *code, void *data, tnio_error **err);
/* The same as any type in memory. */
tnio_status h5_read_rows_as(const h5_file *file, hid_t dataset, const h5_array *array,
                            int64_t first, int64_t count, hid_t type, void *data, tnio_error **err);
/* The two spaces for reading or writing such rows. */
tnio_status h5_select_rows(const h5_file *file, hid_t dataset, const h5_array *array, int64_t first,
                           int64_t count, hid_t *in_file, hid_t *in_memory, tnio_error **err);

/* Opens, inspects and reads a member of any integer type, flat. The caller frees `*out`. An empty
 * one may have any type. */
tnio_status h5_read_integers(const h5_file *file, hid_t parent, const char *name, h5_array *array,
                             int64_t **out, tnio_error **err);
/* The same for a dataset that is open and inspected. */
tnio_status h5_dataset_integers(const h5_file *file, hid_t dataset, const h5_array *array,
                                int64_t **out, tnio_error **err);

/* A dataset or an attribute as a value, with a list for each axis: integers, floats, booleans,
 * text of either length and character set, and complex numbers as {"real",
 * "imag"}. Other types, and more than `max_count` elements, give TNIO_ERR_UNSUPPORTED. */
tnio_status h5_dataset_value(const h5_file *file, hid_t dataset, int64_t max_count, tnio_value *out,
                             tnio_error **err);
tnio_status h5_member_value(const h5_file *file, hid_t parent, const char *name, int64_t max_count,
                            tnio_value *out, tnio_error **err);
/* `out` is null if there is no such attribute. */
tnio_status h5_attribute_value(const h5_file *file, hid_t object, const char *name,
                               int64_t max_count, tnio_value *out, tnio_error **err);
/* Replaces `out` with the attribute if it is one text, else with "". */
tnio_status h5_attribute_text(const h5_file *file, hid_t object, const char *name, buffer *out,
                              tnio_error **err);
