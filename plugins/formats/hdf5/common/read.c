/* Links, and datasets of numbers. values.c has the rest of read.h. */
#include "plugins/formats/hdf5/common/read.h"

#include "plugins/formats/hdf5/common/filters.h"

/* A dataset this small may store nothing for some chunks, which then hold the fill value. */
enum { ALWAYS_PLAUSIBLE = 1 << 16 };

bool h5_has(const h5_file *file, hid_t parent, const char *name) {
    htri_t exists = H5Lexists(parent, name, h5_file_links(file));
    if (exists < 0) {
        h5_defer_failure(file, name);
    }
    return exists > 0;
}

tnio_status h5_open(const h5_file *file, hid_t parent, const char *name, hid_t *out,
                    tnio_error **err) {
    *out = H5Oopen(parent, name, h5_file_links(file));
    if (*out >= 0) {
        return TNIO_OK;
    }
    SCOPED(error, failure);
    tnio_status status = h5_fail(file, &failure, "cannot open \"%s\"", name);
    if (status == TNIO_ERR_CORRUPT && H5Lexists(parent, name, h5_file_links(file)) == 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is missing", name);
    }
    pass_error(err, &failure);
    return status == TNIO_OK ? TNIO_ERR_CORRUPT : status;
}

bool h5_is_group(hid_t object) {
    return H5Iget_type(object) == H5I_GROUP;
}

static herr_t keep_link_name(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    (void)group, (void)link;
    return !buffer_append(names, name, (int64_t)strlen(name) + 1);
}

static herr_t keep_attribute_name(hid_t object, const char *name, const H5A_info_t *attribute,
                                  void *names) {
    (void)attribute;
    return keep_link_name(object, name, NULL, names);
}

tnio_status h5_list(const h5_file *file, hid_t group, buffer *names, tnio_error **err) {
    H5_TRY(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, keep_link_name, names), file, err,
           "cannot list the group");
    return names->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status h5_list_attributes(const h5_file *file, hid_t object, buffer *names, tnio_error **err) {
    /* libhdf5 1.10 may crash while it lists an attribute that it cannot decode. A search in vain
     * decodes them too, and only fails. */
    H5_TRY(H5Aexists(object, "no such attribute"), file, err, "cannot list the attributes");
    H5_TRY(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, keep_attribute_name, names), file,
           err, "cannot list the attributes");
    return names->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status h5_identify(const h5_file *file, hid_t object, h5_identity *out, tnio_error **err) {
    uint64_t words[2] = {0};
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    H5_TRY(H5Oget_info3(object, &info, H5O_INFO_BASIC), file, err, "cannot identify an object");
    memcpy(words, &info.token, sizeof words);
#else
    H5O_info_t info;
    H5_TRY(H5Oget_info2(object, &info, H5O_INFO_BASIC), file, err, "cannot identify an object");
    words[0] = info.addr;
#endif
    (void)snprintf(out->text, sizeof out->text, "%" PRIx64 ":%" PRIx64, words[0], words[1]);
    return TNIO_OK;
}

static hid_t float_type(long size) {
    if (size == 4 || size == 8) {
        return H5Tcopy(size == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    }
    hid_t half = size == 2 ? H5Tcopy(H5T_NATIVE_FLOAT) : H5I_INVALID_HID;
    if (half >= 0 && (H5Tset_fields(half, 15, 10, 5, 0, 10) < 0 || H5Tset_size(half, 2) < 0 ||
                      H5Tset_ebias(half, 15) < 0)) {
        h5_close(&half);
    }
    return half;
}

/* The names of a complex number's parts: h5py's, and those of other writers. */
static const char *const part_names[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};

static const char *const *find_part_names(hid_t type) {
    bool is_pair = H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2;
    for (int64_t i = 0; is_pair && i < COUNT_OF(part_names); i++) {
        if (H5Tget_member_index(type, part_names[i][0]) >= 0 &&
            H5Tget_member_index(type, part_names[i][1]) >= 0) {
            return part_names[i];
        }
    }
    return NULL;
}

static hid_t complex_type(long size, const char *const *names) {
    SCOPED_ID(part);
    part = float_type(size / 2);
    hid_t pair = part >= 0 ? H5Tcreate(H5T_COMPOUND, (size_t)size) : H5I_INVALID_HID;
    if (pair >= 0 && (H5Tinsert(pair, names[0], 0, part) < 0 ||
                      H5Tinsert(pair, names[1], (size_t)size / 2, part) < 0)) {
        h5_close(&pair);
    }
    return pair;
}

/* h5py's. One byte has no order, so the type in memory is also the one in a file. */
static hid_t boolean_type(void) {
    hid_t type = H5Tenum_create(H5T_STD_I8LE);
    if (type >= 0 && (H5Tenum_insert(type, "FALSE", &(int8_t){0}) < 0 ||
                      H5Tenum_insert(type, "TRUE", &(int8_t){1}) < 0)) {
        h5_close(&type);
    }
    return type;
}

hid_t h5_type_of_code(const char *code) {
    if (same_text(code, "b1")) {
        return boolean_type();
    }
    long size = code && *code ? strtol(code + 1, NULL, 10) : 0;
    if (size > 0 && (*code == 'f' || *code == 'c')) {
        return *code == 'f' ? float_type(size) : complex_type(size, part_names[0]);
    }
    const hid_t integers[][2] = {{H5T_NATIVE_INT8, H5T_NATIVE_UINT8},
                                 {H5T_NATIVE_INT16, H5T_NATIVE_UINT16},
                                 {H5T_NATIVE_INT32, H5T_NATIVE_UINT32},
                                 {H5T_NATIVE_INT64, H5T_NATIVE_UINT64}};
    for (int i = 0; i < 4; i++) {
        if (size == 1 << i && (*code == 'i' || *code == 'u')) {
            return H5Tcopy(integers[i][*code == 'u']);
        }
    }
    return H5I_INVALID_HID;
}

hid_t h5_type_for_reading(hid_t stored, const char *code) {
#if H5_VERSION_GE(2, 0, 0)
    /* libhdf5 turns its own complex type into a pair only if no byte changes. */
    if (*code == 'c' && H5Tget_class(stored) == H5T_COMPLEX) {
        SCOPED_ID(part);
        part = float_type(strtol(code + 1, NULL, 10) / 2);
        return H5Tcomplex_create(part);
    }
#endif
    const char *const *names = *code == 'c' ? find_part_names(stored) : NULL;
    return names ? complex_type(strtol(code + 1, NULL, 10), names) : h5_type_of_code(code);
}

/* Only IEEE formats: bfloat16 has the size of a half, and must not pass for one. */
static size_t float_size(hid_t type) {
    size_t size = H5Tget_class(type) == H5T_FLOAT ? H5Tget_size(type) : 0;
    size_t bias = size ? H5Tget_ebias(type) : 0;
    return (size == 2 && bias == 15) || (size == 4 && bias == 127) || (size == 8 && bias == 1023)
               ? size
               : 0;
}

static size_t complex_size(hid_t type) {
    SCOPED_ID(real);
    SCOPED_ID(imaginary);
#if H5_VERSION_GE(2, 0, 0)
    if (H5Tget_class(type) == H5T_COMPLEX) {
        real = H5Tget_super(type);
        return 2 * float_size(real);
    }
#endif
    if (!find_part_names(type)) {
        return 0;
    }
    real = H5Tget_member_type(type, 0);
    imaginary = H5Tget_member_type(type, 1);
    return float_size(real) == float_size(imaginary) ? 2 * float_size(real) : 0;
}

/* h5py's enumeration, or the bit field of Julia's HDF5.jl. */
static bool is_boolean(hid_t type) {
    char value[16] = {0};
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_ENUM) {
        return class == H5T_BITFIELD && H5Tget_size(type) == 1;
    }
    return H5Tget_nmembers(type) == 2 && H5Tget_size(type) == 1 &&
           H5Tenum_valueof(type, "TRUE", value) >= 0 &&
           H5Tenum_valueof(type, "FALSE", value) >= 0 && value[0] == 0;
}

hid_t h5_boolean_bytes(hid_t stored) {
    return H5Tcopy(H5Tget_class(stored) == H5T_BITFIELD ? H5T_NATIVE_B8 : stored);
}

static void code_of_type(hid_t type, char code[8]) {
    char letter = 'f';
    size_t size = float_size(type);
    if (H5Tget_class(type) == H5T_INTEGER) {
        letter = H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
        size = H5Tget_size(type);
        size = size <= 8 && (size & (size - 1)) == 0 ? size : 0;
    } else if (is_boolean(type)) {
        letter = 'b';
        size = 1;
    } else if (size == 0) {
        letter = 'c';
        size = complex_size(type);
    }
    (void)snprintf(code, 8, "%c%d", size ? letter : '\0', (int)(size & 31U));
}

tnio_status h5_describe_array(const h5_file *file, hid_t space, hid_t type, h5_array *out,
                              tnio_error **err) {
    hsize_t shape[H5S_MAX_RANK];
    *out = (h5_array){.count = H5Sget_simple_extent_type(space) != H5S_NULL, .offset = -1};
    H5_TRY(type, file, err, "cannot read its type");
    H5_TRY(out->rank = H5Sget_simple_extent_dims(space, shape, NULL), file, err,
           "cannot read its shape");
    out->element_size = (int64_t)H5Tget_size(type);
    code_of_type(type, out->code);
    bool fits = true;
    for (int axis = 0; axis < out->rank; axis++) {
        out->shape[axis] = (int64_t)shape[axis];
        fits &= out->shape[axis] >= 0 && checked_mul(out->count, out->shape[axis], &out->count);
    }
    return fits && out->element_size > 0 &&
                   checked_mul(out->count, max_i64(out->element_size, 16), &(int64_t){0})
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OVERFLOW, "its size overflows 64 bits");
}

static tnio_status check_storage(const h5_file *file, hid_t creation, bool *is_plain,
                                 tnio_error **err) {
    H5D_layout_t storage = H5Pget_layout(creation);
    int filters = H5Pget_nfilters(creation);
    H5_TRY(storage < 0 ? -1 : filters, file, err, "cannot read how it is stored");
    if (storage == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it %s, and tnio reads no other file",
                    storage == H5D_VIRTUAL ? "is a virtual dataset" : "has external storage");
    }
    for (int i = 0; i < filters; i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL,
                                             sizeof name, name, NULL);
        if (!h5_reads_filter(filter)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "it uses the filter %d (%.40s), which tnio does not read; have the program "
                        "that wrote it read it and save it with gzip",
                        filter, *name ? name : "unknown");
        }
    }
    *is_plain = storage == H5D_CONTIGUOUS;
    hsize_t chunk[H5S_MAX_RANK];
    int64_t elements = 1;
    for (int axis = storage == H5D_CHUNKED ? H5Pget_chunk(creation, H5S_MAX_RANK, chunk) : 0;
         axis-- > 0;) {
        if (!checked_mul(elements, (int64_t)chunk[axis], &elements) ||
            elements / H5_MAX_EXPANSION > max_i64(h5_file_size(file), ALWAYS_PLAUSIBLE)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its chunks are larger than the file could hold");
        }
    }
    return TNIO_OK;
}

tnio_status h5_inspect(const h5_file *file, hid_t dataset, h5_array *out, tnio_error **err) {
    if (H5Iget_type(dataset) != H5I_DATASET) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is not a dataset");
    }
    SCOPED_ID(creation);
    SCOPED_ID(space);
    SCOPED_ID(type);
    SCOPED_ID(packed);
    bool is_plain = false;
    creation = H5Dget_create_plist(dataset);
    TRY(check_storage(file, creation, &is_plain, err));
    haddr_t offset = is_plain ? H5Dget_offset(dataset) : HADDR_UNDEF;
    hsize_t stored = H5Dget_storage_size(dataset);
    is_plain = stored > 0 && offset < (haddr_t)h5_file_size(file);
    space = H5Dget_space(dataset);
    type = H5Dget_type(dataset);
    TRY(h5_describe_array(file, space, type, out, err));
    int64_t size = out->count * out->element_size;
    int64_t backed =
        (int64_t)(stored < (hsize_t)h5_file_size(file) ? stored : (hsize_t)h5_file_size(file));
    if (is_plain ? size > backed || size > h5_file_size(file) - (int64_t)offset
                 : size > ALWAYS_PLAUSIBLE && size / H5_MAX_EXPANSION > backed) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it declares %" PRId64 " bytes, and the file stores %" PRId64 " for it", size,
                    backed);
    }
    if (size > 0 && stored == 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its data were never written");
    }
    packed =
        is_plain && HOST_IS_LITTLE_ENDIAN ? h5_type_for_reading(type, out->code) : H5I_INVALID_HID;
    bool is_raw = is_plain && H5Tget_class(type) == H5T_OPAQUE;
    out->offset = is_raw || (packed >= 0 && H5Tequal(type, packed) > 0) ? (int64_t)offset : -1;
    return TNIO_OK;
}

tnio_status h5_select_rows(const h5_file *file, hid_t dataset, const h5_array *array, int64_t first,
                           int64_t count, hid_t *in_file, hid_t *in_memory, tnio_error **err) {
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
    hsize_t shape[H5S_MAX_RANK] = {(hsize_t)count};
    for (int axis = 1; axis < array->rank; axis++) {
        shape[axis] = (hsize_t)array->shape[axis];
    }
    *in_file = H5Dget_space(dataset);
    H5_TRY(*in_memory = H5Screate_simple(array->rank, shape, NULL), file, err,
           "cannot select rows");
    H5_TRY(H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, start, NULL, shape, NULL), file, err,
           "cannot select rows");
    return TNIO_OK;
}

tnio_status h5_read_rows_as(const h5_file *file, hid_t dataset, const h5_array *array,
                            int64_t first, int64_t count, hid_t type, void *data,
                            tnio_error **err) {
    SCOPED_ID(in_file);
    SCOPED_ID(in_memory);
    if (array->rank > 0 && count < array->shape[0]) {
        TRY(h5_select_rows(file, dataset, array, first, count, &in_file, &in_memory, err));
    }
    H5_TRY(H5Dread(dataset, type, in_memory < 0 ? H5S_ALL : in_memory,
                   in_file < 0 ? H5S_ALL : in_file,
                   h5_file_transfer(file, array->count * array->element_size), data),
           file, err, "cannot read its numbers");
    return TNIO_OK;
}

/* Bytes that are stored as `wanted` stay as they are, as they do when read at `offset`. */
static tnio_status read_booleans(const h5_file *file, hid_t dataset, const h5_array *array,
                                 int64_t first, int64_t count, hid_t wanted, unsigned char *data,
                                 tnio_error **err) {
    SCOPED_ID(stored);
    SCOPED_ID(bytes);
    H5_TRY(stored = H5Dget_type(dataset), file, err, "cannot read its type");
    bytes = h5_boolean_bytes(stored);
    TRY(h5_read_rows_as(file, dataset, array, first, count, bytes, data, err));
    if (H5Tequal(stored, wanted) <= 0) {
        int64_t size = array->rank ? array->count / array->shape[0] * count : 1;
        for (int64_t i = 0; i < size; i++) {
            data[i] = data[i] != 0;
        }
    }
    return TNIO_OK;
}

tnio_status h5_read_rows(const h5_file *file, hid_t dataset, const h5_array *array, int64_t first,
                         int64_t count, const char *code, void *data, tnio_error **err) {
    if (array->count == 0 || count == 0) {
        return TNIO_OK;
    }
    SCOPED_ID(stored);
    SCOPED_ID(type);
    stored = *code == 'c' ? H5Dget_type(dataset) : H5I_INVALID_HID;
    type = h5_type_for_reading(stored, code);
    if (type < 0 || !*array->code || (*code == 'c') != (*array->code == 'c') ||
        (*code == 'b') != (*array->code == 'b')) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it holds %s, where %s numbers are expected",
                    *array->code ? array->code : "no numbers", code);
    }
    return *code == 'b' ? read_booleans(file, dataset, array, first, count, type, data, err)
                        : h5_read_rows_as(file, dataset, array, first, count, type, data, err);
}

tnio_status h5_read_all(const h5_file *file, hid_t dataset, const h5_array *array, const char *code,
                        void *data, tnio_error **err) {
    return h5_read_rows(file, dataset, array, 0, array->rank ? array->shape[0] : 1, code, data,
                        err);
}

tnio_status h5_dataset_integers(const h5_file *file, hid_t dataset, const h5_array *array,
                                int64_t **out, tnio_error **err) {
    if (array->count > 0 && *array->code != 'i' && *array->code != 'u') {
        return FAIL(err, TNIO_ERR_CORRUPT, "it does not hold integers");
    }
    SCOPED_ARRAY(int64_t, integers);
    TRY_ALLOCATE(integers, array->count, err);
    TRY(h5_read_all(file, dataset, array, *array->code == 'u' ? "u8" : "i8", integers, err));
    for (int64_t i = 0; *array->code == 'u' && i < array->count; i++) {
        if (integers[i] < 0) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "it holds an integer above 2^63-1");
        }
    }
    *out = TAKE(integers);
    return TNIO_OK;
}

tnio_status h5_read_integers(const h5_file *file, hid_t parent, const char *name, h5_array *array,
                             int64_t **out, tnio_error **err) {
    SCOPED_ID(dataset);
    TRY(h5_open(file, parent, name, &dataset, err));
    TRY_AT(h5_inspect(file, dataset, array, err), err, "\"%s\"", name);
    TRY_AT(h5_dataset_integers(file, dataset, array, out, err), err, "\"%s\"", name);
    return TNIO_OK;
}
