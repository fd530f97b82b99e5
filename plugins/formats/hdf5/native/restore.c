/* Restores a document from its description, and gives its tensors their readers. */
#include "plugins/formats/hdf5/native/reading.h"
#include "support/hash.h"

/* One document being read. */
typedef struct reading {
    restorer *shared;
    const char *path;
    uint64_t checksum;
    bool packed;
    const tnio_value *groups;
} reading;

static tnio_status spend(restorer *self, int64_t size, tnio_error **err) {
    if (size > self->bytes_left) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it claims %" PRId64 " bytes, more than the file could hold", size);
    }
    self->bytes_left -= size;
    return TNIO_OK;
}

static tnio_status read_description(reading *self, hid_t dataset, tnio_value **out,
                                    tnio_error **err) {
    const h5_file *file = self->shared->file;
    const tnio_context *ctx = h5_file_context(file);
    SCOPED(value, stored);
    SCOPED_BUFFER(text);
    h5_array array;
    TRY(h5_inspect(file, dataset, &array, err));
    if (strcmp(array.code, "u1") != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it does not hold unsigned bytes");
    }
    if (array.count > tnio_context_limit(ctx, "max_manifest_bytes")) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "its %" PRId64 " bytes are past the limit max_manifest_bytes", array.count);
    }
    TRY(spend(self->shared, array.count, err));
    TRY_MEMORY(buffer_extend(&text, array.count), err);
    TRY(h5_read_all(file, dataset, &array, "u1", text.data, err));
    TRY(tnio_value_new(&stored, err));
    TRY(h5_attribute_value(file, dataset, DESCRIPTION_CHECKSUM, 1, stored, err));
    self->checksum = hash_bytes(text.data, text.size, 0);
    if (tnio_value_uint(stored) != self->checksum) {
        return FAIL(err, TNIO_ERR_CHECKSUM, "it does not match its checksum");
    }
    return tnio_value_parse(ctx, text.data, text.size, TNIO_JSON_EXACT, out, err);
}

static tnio_status admit_tensor(void *user, int64_t size, int64_t num_blocks, tnio_error **err) {
    TRY(spend(user, size, err));
    return spend(user, num_blocks, err);
}

/* A tensor's datasets are checked at its first use, but one without numbers is never read. And
 * claims beyond the bytes that the file has are checked before anyone allocates for them. */
static bool must_check_now(restorer *self, const tnio_tensor *tensor) {
    int64_t size = tnio_tensor_size(tensor);
    if (size == 0 || size > self->unchecked_left) {
        return true;
    }
    self->unchecked_left -= size;
    return false;
}

static tnio_status attach_tensor(const reading *self, int64_t index, const char *name,
                                 tnio_tensor *tensor, tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY_MEMORY(buffer_printf(&path, "%s/%s", self->path[1] ? self->path : "", name), err);
    stored_tensor stored = {.path = path.data,
                            .packed = self->packed,
                            .checks_now = must_check_now(self->shared, tensor),
                            .seed = native_seed(self->checksum, index)};
    return store_attach(self->shared->numbers, &stored, tensor, err);
}

static tnio_status attach_tensors(reading *self, const char *layout, const tnio_document *document,
                                  tnio_error **err) {
    self->packed = same_text(layout, "packed");
    if (!self->packed && !same_text(layout, "blocks")) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the description's " LAYOUT_KEY " must be packed or blocks");
    }
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        const char *name = tnio_value_text(tnio_value_at(self->groups, i));
        TRY(attach_tensor(self, i, name, tensors[i], err));
    }
    return TNIO_OK;
}

tnio_status restorer_read(restorer *self, hid_t group, const char *path, tnio_document **out,
                          tnio_error **err) {
    reading state = {.shared = self, .path = path};
    SCOPED_ID(dataset);
    SCOPED(value, description);
    SCOPED(value, groups);
    SCOPED(document, document);
    TRY(h5_open(self->file, group, DESCRIPTION_NAME, &dataset, err));
    TRY_AT(read_description(&state, dataset, &description, err), err, "the description");
    tnio_value_remove(description, ENUMS_KEY);
    TRY(native_tensor_groups(description, &groups, err));
    state.groups = groups;
    TRY(tnio_document_new(h5_file_context(self->file), &document, err));
    TRY(tnio_document_restore(document, description, admit_tensor, self, err));
    TRY(attach_tensors(&state, text_member(description, LAYOUT_KEY), document, err));
    *out = TAKE(document);
    return TNIO_OK;
}
