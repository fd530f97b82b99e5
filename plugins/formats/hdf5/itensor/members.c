#include "plugins/formats/hdf5/itensor/itensor.h"

/* Every member takes more of a file than MEMBER_BYTES, so a file without repeated links stays far
 * within its budget. */
enum { MEMBER_BYTES = 64, MAX_REPEATS = 4 };

itensor_source itensor_source_of(h5_file *file) {
    return (itensor_source){
        .file = file, .budget = min_i64(h5_file_size(file), INT64_MAX / MAX_REPEATS) * MAX_REPEATS};
}

static tnio_status spend(itensor_source *source, uint64_t size, tnio_error **err) {
    if (size > (uint64_t)source->budget) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "repeated links make the file describe more than %d times its size",
                    MAX_REPEATS);
    }
    source->budget -= (int64_t)size;
    return TNIO_OK;
}

tnio_status itensor_open_group(itensor_source *source, hid_t parent, const char *name, hid_t *out,
                               tnio_error **err) {
    TRY(h5_open(source->file, parent, name, out, err));
    return h5_is_group(*out) ? spend(source, MEMBER_BYTES, err)
                             : FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is not a group", name);
}

tnio_status itensor_open_array(itensor_source *source, hid_t parent, const char *name, hid_t *out,
                               h5_array *array, tnio_error **err) {
    TRY(h5_open(source->file, parent, name, out, err));
    TRY_AT(h5_inspect(source->file, *out, array, err), err, "\"%s\"", name);
    TRY(spend(source, MEMBER_BYTES, err));
    return spend(source, H5Dget_storage_size(*out), err);
}

tnio_status itensor_read_value(itensor_source *source, hid_t parent, const char *name,
                               int64_t max_count, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    TRY(h5_member_value(source->file, parent, name, max_count, *out, err));
    uint64_t size = MEMBER_BYTES;
    for (int64_t i = -1; i < tnio_value_count(*out); i++) {
        const char *text = tnio_value_text(i < 0 ? *out : tnio_value_at(*out, i));
        size += text ? strlen(text) : 0;
    }
    return spend(source, size, err);
}

tnio_status itensor_read_integer(itensor_source *source, hid_t parent, const char *name,
                                 int64_t *out, tnio_error **err) {
    SCOPED(value, value);
    TRY(itensor_read_value(source, parent, name, 1, &value, err));
    *out = tnio_value_int(value);
    return tnio_value_type(value) == TNIO_INT
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is not a signed 64-bit integer", name);
}

tnio_status itensor_read_integers(itensor_source *source, hid_t parent, const char *name,
                                  int64_t **out, int64_t *count, tnio_error **err) {
    SCOPED_ID(dataset);
    h5_array array;
    TRY(itensor_open_array(source, parent, name, &dataset, &array, err));
    TRY_AT(h5_dataset_integers(source->file, dataset, &array, out, err), err, "\"%s\"", name);
    *count = array.count;
    return TNIO_OK;
}

tnio_status itensor_read_length(itensor_source *source, hid_t group, int64_t *out,
                                tnio_error **err) {
    H5G_info_t info;
    TRY(itensor_read_integer(source, group, "length", out, err));
    H5_TRY(H5Gget_info(group, &info), source->file, err, "cannot count the members");
    if (*out < 0 || (hsize_t)*out > info.nlinks || *out > h5_file_size(source->file) / 8) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"length\" is %" PRId64 ", and the group has %" PRIu64 " members", *out,
                    (uint64_t)info.nlinks);
    }
    return TNIO_OK;
}
