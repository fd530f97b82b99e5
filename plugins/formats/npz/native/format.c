/* The `npz` format: a JSON header and an array for each block or tensor (docs/formats/npz.md). */
#include "plugins/formats/npz/native/native.h"

#include "plugins/formats/npz/formats.h"
#include "plugins/formats/npz/npy/arrays.h"
#include "support/manifest.h"

#define LAYOUT_KEY "layout"

/* The name of a tensor's packed member, or what the names of its blocks start with. */
static bool name_tensor(buffer *out, int64_t index, bool packed) {
    buffer_truncate(out, 0);
    buffer_append_text(out, "t");
    buffer_append_integer(out, index);
    return buffer_append_text(out, packed ? NATIVE_PACKED : NATIVE_BLOCK);
}

/* ---- Saving ---------------------------------------------------------------------------------- */

typedef struct contents {
    const char *header;
    bool packed;
    tnio_tensor *const *tensors;
    int64_t count;
} contents;

static tnio_status add_members(const void *user, zip_writer *zip, tnio_error **err) {
    const contents *self = user;
    SCOPED_BUFFER(name);
    TRY(array_add_text(zip, NATIVE_HEADER, ARRAY_BYTES, self->header, err));
    for (int64_t i = 0; i < self->count; i++) {
        TRY_MEMORY(name_tensor(&name, i, self->packed), err);
        const tnio_tensor *tensor = self->tensors[i];
        int64_t length = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor);
        if (length == 0) {
            continue;
        }
        if (self->packed) {
            TRY(array_add_whole(zip, name.data, NULL, tensor, TNIO_ROW_MAJOR, 1, &length, err));
        } else {
            TRY(array_add_blocks(zip, name.data, tensor, NULL, err));
        }
    }
    return TNIO_OK;
}

static tnio_status print_header(const tnio_document *document, const char *layout, char **out,
                                tnio_error **err) {
    const tnio_context *ctx = tnio_document_context(document);
    SCOPED(value, description);
    TRY(tnio_document_describe(document, &description, err));
    TRY(put_text(description, LAYOUT_KEY, layout, err));
    return print_manifest(ctx, description, INT32_MAX - 1, out, err);
}

static void advise_on_rank(tnio_job *job, const contents *saved) {
    for (int64_t i = 0; !saved->packed && i < saved->count; i++) {
        if (tnio_tensor_rank(saved->tensors[i]) > NUMPY_1_MAX_RANK) {
            tnio_job_advise(job, "NumPy 1 loads blocks of up to 32 axes and NumPy 2 up to 64; "
                                 "-o layout=packed has no such limit");
            return;
        }
    }
}

/* Whoever reads a plain archive with NumPy would find none of its arrays in a native one. */
static tnio_status check_plain_source_stays(const tnio_job *job, const tnio_document *document,
                                            const char *target, tnio_error **err) {
    if (!target || !same_text(tnio_document_format(document), "npz") ||
        same_text(tnio_job_option(job, "overwrite"), "true")) {
        return TNIO_OK;
    }
    SCOPED(input, input);
    SCOPED(error, failure);
    SCOPED_ZIP(zip);
    if (tnio_input_from_path(target, &input, &failure) != TNIO_OK ||
        zip_open(input, &zip, &failure) != TNIO_OK) {
        return tnio_error_status(failure) == TNIO_ERR_MEMORY ? pass_error(err, &failure) : TNIO_OK;
    }
    for (int64_t i = 0; !zip_find(zip, NATIVE_HEADER) && i < tnio_document_num_objects(document);
         i++) {
        SCOPED_BUFFER(name);
        TRY_MEMORY(buffer_printf(&name, "%s.npy", tnio_document_path(document, i) + 1), err);
        if (zip_find(zip, name.data)) {
            return FAIL(
                err, TNIO_ERR_LOSSY,
                "the names by which NumPy finds its arrays would be lost, such as %.200s; save "
                "under another name, or set overwrite (--overwrite) to replace it",
                buffer_text(&name));
        }
    }
    return TNIO_OK;
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    const char *layout = tnio_job_option(job, LAYOUT_KEY);
    SCOPED_ARRAY(char, header);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(check_plain_source_stays(job, document, tnio_output_target(output), err));
    TRY(print_header(document, layout, &header, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    contents all = {header, strcmp(layout, "packed") == 0, tensors, count};
    bool compress = strcmp(tnio_job_option(job, "compress"), "true") == 0;
    TRY(zip_write(job, output, compress, add_members, &all, err));
    advise_on_rank(job, &all);
    return TNIO_OK;
}

/* ---- Opening --------------------------------------------------------------------------------- */

/* The members that the description has asked for so far. */
typedef struct claims {
    zip_reader *zip;
    const char *layout;
    bool packed;
    const zip_member *last;
    buffer members; /* const zip_member * */
    buffer counts;  /* int64_t, for each tensor */
    buffer prefix;
    buffer name;
} claims;

static void claims_clear(claims *self) {
    buffer_clear(&self->members);
    buffer_clear(&self->counts);
    buffer_clear(&self->prefix);
    buffer_clear(&self->name);
}

/* Call it after the version was checked, since a newer version may not have this key. */
static tnio_status check_layout(const claims *self, tnio_error **err) {
    return self->packed || same_text(self->layout, "blocks")
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "the header's " LAYOUT_KEY " must be blocks or packed");
}

static tnio_status admit_tensor(void *user, int64_t size, int64_t num_blocks, tnio_error **err) {
    claims *self = user;
    TRY(check_layout(self, err));
    int64_t count = self->packed ? size > 0 : num_blocks;
    int64_t lacking = size;
    name_tensor(&self->prefix, BUFFER_COUNT(&self->counts, int64_t), self->packed);
    for (int64_t i = 0; i < count; i++) {
        TRY_MEMORY(!self->prefix.failed &&
                       (self->packed || array_name(&self->name, self->prefix.data, i)),
                   err);
        const char *name = buffer_text(self->packed ? &self->prefix : &self->name);
        const zip_member *member = self->last = zip_find_next(self->zip, self->last, name);
        if (!member) {
            return FAIL(err, TNIO_ERR_CORRUPT, "member %s is missing", name);
        }
        buffer_append(&self->members, (const void *)&member, sizeof(zip_member *));
        lacking -= min_i64(member->size, lacking);
    }
    if (lacking > 0) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its members (%s) are too small for the %" PRId64 " bytes that it claims",
                    buffer_text(&self->prefix), size);
    }
    return buffer_append(&self->counts, &count, sizeof count) && !self->members.failed
               ? TNIO_OK
               : FAIL_MEMORY(err);
}

static tnio_status refuse_extra_members(const claims *self, tnio_error **err) {
    const zip_member *const *claimed = self->members.data;
    SCOPED_ARRAY(bool, used);
    TRY_ALLOCATE(used, zip_count(self->zip), err);
    for (int64_t i = 0; i < BUFFER_COUNT(&self->members, zip_member *); i++) {
        used[claimed[i] - zip_member_at(self->zip, 0)] = true;
    }
    for (int64_t i = 0; i < zip_count(self->zip); i++) {
        const char *name = zip_member_at(self->zip, i)->name;
        if (!used[i] && strcmp(name, NATIVE_HEADER) != 0) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "it has the extra member %s, which its header does not describe", name);
        }
    }
    return TNIO_OK;
}

static tnio_status attach_all(const claims *self, const tnio_document *document, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    const zip_member *const *members = self->members.data;
    const int64_t *counts = self->counts.data;
    for (int64_t i = 0, first = 0; i < count; first += counts[i++]) {
        TRY(array_attach(tensors[i], self->zip, counts[i], members ? members + first : NULL,
                         self->packed ? ARRAY_PACKED : ARRAY_BLOCKS_ON_DEMAND, err));
    }
    return TNIO_OK;
}

static tnio_status read_header(const tnio_context *ctx, const zip_reader *zip,
                               const zip_member *member, tnio_value **out, tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(array_read_text(ctx, zip, member, ARRAY_BYTES, &text, err));
    return zip_blame(
        member, tnio_value_parse(ctx, buffer_text(&text), text.size, TNIO_JSON_EXACT, out, err),
        err);
}

static tnio_status open_archive(tnio_job *job, tnio_input *input, tnio_document *document,
                                tnio_error **err) {
    SCOPED_ZIP(zip);
    TRY(zip_open(input, &zip, err));
    const zip_member *header = zip_find(zip, NATIVE_HEADER);
    if (!header) {
        return plain_open(job, zip, document, err);
    }
    SCOPED(value, description);
    TRY(read_header(tnio_job_context(job), zip, header, &description, err));
    __attribute__((cleanup(claims_clear)))
    claims found = {.zip = zip, .layout = text_member(description, LAYOUT_KEY)};
    found.packed = same_text(found.layout, "packed");
    TRY(tnio_document_restore(document, description, admit_tensor, &found, err));
    TRY(check_layout(&found, err));
    TRY(refuse_extra_members(&found, err));
    return attach_all(&found, document, err);
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    (void)job;
    return zip_has_member(input, NATIVE_HEADER) ? TNIO_PROBE_SURE : TNIO_PROBE_FALLBACK;
}

static const tnio_option layout_option = {
    .struct_size = sizeof layout_option,
    .when = TNIO_ON_SAVE,
    .name = LAYOUT_KEY,
    .values = "blocks|packed",
    .default_value = "blocks",
    .help = "an array for each block, or one vector for each tensor",
};

const tnio_format npz_format = {
    .struct_size = sizeof npz_format,
    .flags = TNIO_FORMAT_WRITES_IN_ORDER | TNIO_FORMAT_HAS_CHECKSUMS | TNIO_FORMAT_HOLDS_NETWORKS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "npz",
    .alias = ".npz",
    .summary = "any document as an archive that NumPy opens; also reads plain arrays",
    /* An archive without members starts with its end record. */
    .signatures = (const char *const[]){"0:504b0304", "0:504b0506", NULL},
    .options = (const tnio_option *const[]){&layout_option, &npz_compress_option, NULL},
    .probe = probe,
    .open = open_archive,
    .save = save,
};
