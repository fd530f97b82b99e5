/* Restores a document from its description, and checks its block tables. */
#include "plugins/formats/hdf5/native/reading.h"
#include "support/hash.h"

/* One document being read. */
typedef struct reading {
    restorer *shared;
    hid_t home;
    const char *path;
    uint64_t checksum;
    bool packed;
    const tnio_value *groups;
    buffer *block_counts; /* int64_t, for each tensor admitted */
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
    self->checksum = XXH3_64bits(text.data, (size_t)text.size);
    if (tnio_value_uint(stored) != self->checksum) {
        return FAIL(err, TNIO_ERR_CHECKSUM, "it does not match its checksum");
    }
    return tnio_value_parse(ctx, text.data, text.size, TNIO_JSON_EXACT, out, err);
}

/* The blocks that a tensor claims must have their offsets in the file. */
static tnio_status admit_tensor(void *user, int64_t size, int64_t num_blocks, tnio_error **err) {
    reading *self = user;
    const h5_file *file = self->shared->file;
    const char *path =
        tnio_value_text(tnio_value_at(self->groups, BUFFER_COUNT(self->block_counts, int64_t)));
    SCOPED_ID(group);
    SCOPED_ID(offsets);
    h5_array array;
    TRY(h5_open(file, self->home, path ? path : "", &group, err));
    TRY(h5_open(file, group, OFFSETS_NAME, &offsets, err));
    TRY_AT(h5_inspect(file, offsets, &array, err), err, "\"" OFFSETS_NAME "\"");
    if (array.count - 1 != num_blocks) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the block table's \"" OFFSETS_NAME "\" is not for the %" PRId64
                    " blocks described",
                    num_blocks);
    }
    TRY(spend(self->shared, array.count * array.element_size, err));
    TRY(spend(self->shared, size, err));
    TRY_MEMORY(buffer_append(self->block_counts, &num_blocks, sizeof num_blocks), err);
    return TNIO_OK;
}

static tnio_status check_part(const h5_file *file, hid_t group, const table_part *part,
                              tnio_error **err) {
    SCOPED_ARRAY(int64_t, stored);
    h5_array array;
    TRY(h5_read_integers(file, group, part->name, &array, &stored, err));
    if (array.rank != part->rank || array.shape[0] != part->shape[0] ||
        array.count != part->shape[0] * part->shape[1]) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the block table's \"%s\" has the wrong shape",
                    part->name);
    }
    for (int64_t i = 0; i < array.count; i++) {
        if (stored[i] != part->values[i]) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "the block table's \"%s\" has %" PRId64 " in row %" PRId64
                        ", where the description gives %" PRId64,
                        part->name, stored[i], i / part->shape[1], part->values[i]);
        }
    }
    return TNIO_OK;
}

static tnio_status check_table(const h5_file *file, hid_t group, const tnio_tensor *tensor,
                               tnio_error **err) {
    if (!tnio_tensor_has_plugins(tensor)) {
        return TNIO_OK;
    }
    SCOPED_TABLE(table);
    TRY(block_table_fill(&table, tensor, err));
    for (int i = 0; i < TABLE_PARTS; i++) {
        TRY(check_part(file, group, &table.parts[i], err));
    }
    return TNIO_OK;
}

static tnio_status attach_tensor(const reading *self, int64_t index, const char *name,
                                 tnio_tensor *tensor, tnio_error **err) {
    SCOPED_ID(group);
    SCOPED_BUFFER(path);
    TRY_MEMORY(buffer_printf(&path, "%s/%s", self->path[1] ? self->path : "", name), err);
    TRY(h5_open(self->shared->file, self->home, name, &group, err));
    TRY(check_table(self->shared->file, group, tensor, err));
    stored_tensor stored = {.group = group,
                            .path = path.data,
                            .packed = self->packed,
                            .num_blocks = ((const int64_t *)self->block_counts->data)[index],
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
        TRY_AT(attach_tensor(self, i, name, tensors[i], err), err, "%s", name);
    }
    return TNIO_OK;
}

tnio_status restorer_read(restorer *self, hid_t group, const char *path, tnio_document **out,
                          tnio_error **err) {
    SCOPED_BUFFER(block_counts);
    reading state = {.shared = self, .home = group, .path = path, .block_counts = &block_counts};
    SCOPED_ID(dataset);
    SCOPED(value, description);
    SCOPED(value, groups);
    SCOPED(document, document);
    TRY(h5_open(self->file, group, DESCRIPTION_NAME, &dataset, err));
    TRY_AT(read_description(&state, dataset, &description, err), err, "the description");
    TRY(native_tensor_groups(description, &groups, err));
    state.groups = groups;
    TRY(tnio_document_new(h5_file_context(self->file), &document, err));
    TRY(tnio_document_restore(document, description, admit_tensor, &state, err));
    TRY(attach_tensors(&state, text_member(description, LAYOUT_KEY), document, err));
    *out = TAKE(document);
    return TNIO_OK;
}
