#include "plugins/formats/hdf5/native/layout.h"

#include "plugins/formats/hdf5/common/write.h"

tnio_status native_claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(h5_attribute_text(file, group, MARK_NAME, &text, err));
    *claim = same_text(buffer_text(&text), MARK_TEXT) ? H5_OBJECT : H5_UNCLAIMED;
    return TNIO_OK;
}

tnio_status native_group_option(const tnio_job *job, buffer *out, tnio_error **err) {
    const char *given = tnio_job_option(job, GROUP_KEY);
    if (!given) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, given);
    bool valid = *given && strlen(given) < 4096 && strcmp(given, buffer_text(&printable)) == 0;
    for (const char *part = given; valid && *(part += strspn(part, "/"));) {
        int length = (int)strcspn(part, "/");
        valid = length > 2 || (int)strspn(part, ".") < length;
        buffer_printf(out, "/%.*s", length, part);
        part += length;
    }
    TRY_MEMORY(native_append_path(out, "/") && !printable.failed, err);
    return valid ? TNIO_OK
                 : FAIL(err, TNIO_ERR_OPTION,
                        "the option \"" GROUP_KEY "\" takes a path such as /run/state, in "
                        "printable UTF-8 and without \".\" or \"..\", not \"%.200s\"",
                        given);
}

bool native_append_path(buffer *out, const char *path) {
    if (out->size == 1 && *buffer_text(out) == '/') {
        buffer_truncate(out, 0);
    }
    return buffer_append_text(out, out->size && strcmp(path, "/") == 0 ? "" : path);
}

static tnio_status add_group(tnio_value *list, const char *object, const char *part, int64_t index,
                             tnio_error **err) {
    SCOPED_BUFFER(path);
    buffer_append_text(&path, OBJECTS_NAME);
    native_append_path(&path, object ? object : "/");
    if (part) {
        buffer_printf(&path, "/%s/%" PRId64, part, index);
    }
    return path.failed ? FAIL_MEMORY(err)
                       : tnio_value_set_text(tnio_value_push(list, err), path.data, err);
}

/* Groups go by number, since a node's name need not be one that HDF5 allows for a link. */
static tnio_status add_parts(tnio_value *list, const tnio_value *object, const char *members,
                             const char *place, tnio_error **err) {
    const char *path = text_member(object, "path");
    const tnio_value *weights = tnio_value_get(object, "weights");
    for (int64_t k = 0; k < tnio_value_count(tnio_value_get(object, members)); k++) {
        TRY(add_group(list, path, members, k, err));
    }
    for (int64_t k = 0; k < tnio_value_count(weights); k++) {
        TRY(add_group(list, path, "weights", int_member(tnio_value_at(weights, k), place), err));
    }
    return TNIO_OK;
}

tnio_status native_tensor_groups(const tnio_value *description, tnio_value **out,
                                 tnio_error **err) {
    const tnio_value *objects = tnio_value_get(description, "objects");
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < tnio_value_count(objects); i++) {
        const tnio_value *object = tnio_value_at(objects, i);
        const char *path = text_member(object, "path");
        const char *kind = text_member(object, "kind");
        if (same_text(kind, tnio_kind_name(TNIO_TENSOR))) {
            TRY(add_group(*out, path, NULL, 0, err));
        }
        if (same_text(kind, tnio_kind_name(TNIO_MPS)) ||
            same_text(kind, tnio_kind_name(TNIO_MPO))) {
            TRY(add_parts(*out, object, "sites", "bond", err));
        }
        if (same_text(kind, tnio_kind_name(TNIO_NETWORK))) {
            TRY(add_parts(*out, object, "nodes", "edge", err));
        }
    }
    return TNIO_OK;
}

const char *native_code(const tnio_tensor *tensor) {
    const tnio_scalar_type *scalar = tnio_tensor_scalar_type(tensor);
    SCOPED_ID(type);
    type = h5_type_of_code(scalar->alias);
    return type >= 0 && H5Tget_size(type) == (size_t)scalar->size ? scalar->alias : "";
}

hid_t native_type(const char *code, int64_t element_size) {
    return *code ? h5_stored_type(code) : H5Tcreate(H5T_OPAQUE, (size_t)element_size);
}

tnio_status block_table_fill(block_table *self, const tnio_tensor *tensor, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(tensor, err));
    int64_t count = tnio_tensor_num_blocks(tensor);
    int64_t width = tnio_tensor_key_width(tensor);
    int64_t rank = tnio_tensor_rank(tensor);
    int64_t element_size = tnio_tensor_scalar_size(tensor);
    int64_t *keys = allocate_array(count, max_i64(width, 1) * (int64_t)sizeof *keys);
    int64_t *offsets = allocate_array(count + 1, sizeof *offsets);
    int64_t *shapes = allocate_array(count, max_i64(rank, 1) * (int64_t)sizeof *shapes);
    *self = (block_table){{[TABLE_KEYS] = {"keys", 2, {count, width}, keys},
                           [TABLE_OFFSETS] = {OFFSETS_NAME, 1, {count + 1, 1}, offsets},
                           [TABLE_SHAPES] = {"shapes", 2, {count, rank}, shapes}}};
    TRY_MEMORY(keys && offsets && shapes, err);
    for (int64_t block = 0; block < count; block++) {
        const int64_t *key = NULL;
        int64_t size = 0;
        TRY(tnio_tensor_block(tensor, block, &key, shapes + block * rank, NULL, &size, err));
        for (int64_t i = 0; i < width; i++) {
            keys[block * width + i] = key[i];
        }
        offsets[block + 1] = offsets[block] + size / element_size;
    }
    return TNIO_OK;
}

void block_table_clear(block_table *self) {
    for (int i = 0; i < TABLE_PARTS; i++) {
        free(self->parts[i].values);
    }
}

tnio_status native_block_array(const tnio_tensor *tensor, int64_t block, h5_array *out,
                               tnio_error **err) {
    bool is_flat = tnio_tensor_rank(tensor) > H5S_MAX_RANK;
    int64_t size = 0;
    *out = (h5_array){.rank = is_flat ? 1 : (int)tnio_tensor_rank(tensor),
                      .element_size = tnio_tensor_scalar_size(tensor)};
    TRY(tnio_tensor_block(tensor, block, NULL, is_flat ? NULL : out->shape, NULL, &size, err));
    out->count = size / out->element_size;
    if (is_flat) {
        out->shape[0] = out->count;
    }
    return TNIO_OK;
}
