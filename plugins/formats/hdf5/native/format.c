/* The format `hdf5`, and the paths that the documents of a file get (docs/formats/hdf5.md). */
#include "plugins/formats/hdf5/native/reading.h"
#include "plugins/formats/hdf5/native/saving.h"

extern const h5_dialect hdf5_dialect;

typedef struct found_document {
    char *path;
    tnio_document *document;
} found_document;

typedef struct opening {
    tnio_job *job;
    restorer reader;
    buffer found; /* found_document */
    int64_t met;  /* the documents that were found, whether read or skipped */
} opening;

static void opening_clear(opening *self) {
    found_document *found = self->found.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->found, found_document); i++) {
        free(found[i].path);
        tnio_document_free(found[i].document);
    }
    buffer_clear(&self->found);
    store_release(self->reader.numbers);
}

static tnio_status note_other_members(tnio_job *job, const h5_file *file, hid_t group,
                                      const char *path, tnio_error **err) {
    SCOPED_BUFFER(names);
    TRY(h5_list(file, group, &names, err));
    FOR_EACH_NAME(name, &names) {
        if (strcmp(name, DESCRIPTION_NAME) != 0 && strcmp(name, OBJECTS_NAME) != 0) {
            return job_note(job, err,
                            "skipped: what was added to the document at %s, such as \"%s\"", path,
                            name);
        }
    }
    return TNIO_OK;
}

static tnio_status read_document(void *user, h5_file *file, hid_t group, const char *path,
                                 tnio_error **err) {
    opening *self = user;
    SCOPED(document, document);
    SCOPED_ARRAY(char, copy);
    self->met++;
    TRY(restorer_read(&self->reader, group, path, &document, err));
    TRY(note_other_members(self->job, file, group, path, err));
    copy = strdup(path);
    found_document *slot = copy ? buffer_extend(&self->found, sizeof *slot) : NULL;
    TRY_MEMORY(slot, err);
    *slot = (found_document){TAKE(copy), TAKE(document)};
    return TNIO_OK;
}

static tnio_status read_named(opening *self, const char *path, tnio_error **err) {
    h5_file *file = self->reader.file;
    SCOPED_ID(group);
    SCOPED(error, failure);
    int32_t claim = H5_UNCLAIMED;
    tnio_status status = h5_open(file, h5_file_id(file), path, &group, &failure);
    if (status == TNIO_ERR_CORRUPT && !h5_has(file, h5_file_id(file), path)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "there is no group %s", path);
    }
    TRY(pass_error(err, &failure));
    if (h5_is_group(group)) {
        TRY(native_claims(file, group, &claim, err));
    }
    if (claim != H5_OBJECT) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s is not a tnio document", path);
    }
    TRY_AT(read_document(self, file, group, path, err), err, "%s", path);
    return TNIO_OK;
}

/* Adds the objects of `from` to `to`, under `prefix`. */
static tnio_status add_objects(tnio_document *to, const tnio_document *from, const char *prefix,
                               tnio_error **err) {
    for (int64_t i = 0; i < tnio_document_num_objects(from); i++) {
        SCOPED_BUFFER(path);
        buffer_append_text(&path, prefix);
        TRY_MEMORY(native_append_path(&path, tnio_document_path(from, i)), err);
        TRY(tnio_document_add_from(to, path.data, from, i, err));
    }
    return TNIO_OK;
}

static tnio_status add_all(const opening *self, tnio_document *document, tnio_error **err) {
    const found_document *found = self->found.data;
    for (int64_t i = 0; found && i < BUFFER_COUNT(&self->found, found_document); i++) {
        const tnio_value *attributes = tnio_document_attributes(found[i].document);
        TRY(add_objects(document, found[i].document, found[i].path, err));
        if (tnio_value_count(attributes)) {
            TRY(put_copy(tnio_document_attributes(document), found[i].path, attributes, err));
        }
        const tnio_value *types = tnio_document_types(found[i].document);
        if (tnio_value_count(types)) {
            TRY(put_copy(tnio_document_types(document), found[i].path, types, err));
        }
    }
    return TNIO_OK;
}

static bool has_object(const tnio_document *document, const char *path) {
    bool found = false;
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        found |= strcmp(tnio_document_path(document, i), path) == 0;
    }
    return found;
}

/* Whether the option "object" would take one of the document's paths for another format's. */
static bool is_shadowed(const h5_file *file, const tnio_document *document) {
    int32_t claim = H5_UNCLAIMED;
    for (int64_t i = 0; claim != H5_OBJECT && i < tnio_document_num_objects(document); i++) {
        SCOPED(error, ignored);
        SCOPED_ID(group);
        h5_open(file, h5_file_id(file), tnio_document_path(document, i), &group, &ignored);
        for (const h5_dialect *const *other = h5_dialects + 1;
             !ignored && h5_is_group(group) && claim != H5_OBJECT && *other; other++) {
            (*other)->claims(file, group, &claim, &ignored);
        }
    }
    return claim == H5_OBJECT;
}

/* Whether the only document that was read keeps its own paths, without its group's before them.
 * It does not if another format has an object at one of them. Nor does it if `wanted` starts with
 * the group's path, unless a listing of the whole file would show `wanted` as one of its own. */
static tnio_status keeps_paths(const h5_file *file, const found_document *found, const char *wanted,
                               bool *keeps, tnio_error **err) {
    size_t length = strlen(found->path);
    *keeps = length == 1 || !is_shadowed(file, found->document);
    if (length == 1 || !*keeps || !wanted || strncmp(wanted, found->path, length) != 0 ||
        (wanted[length] && wanted[length] != '/')) {
        return TNIO_OK;
    }
    /* The survey went straight to this document, so there may be others. */
    int64_t count = 0;
    if (has_object(found->document, wanted)) {
        TRY(h5_count_objects(file, &hdf5_dialect, &count, err));
    }
    *keeps = count == 1;
    return TNIO_OK;
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    H5_SESSION();
    SCOPED_BUFFER(group);
    SCOPED_FILE(file);
    __attribute__((cleanup(opening_clear))) opening self = {.job = job};
    TRY(native_group_option(job, &group, err));
    TRY(h5_job_file(job, input, &file, err));
    self.reader = (restorer){file, store_new(file, input), h5_ration(file, 0, H5_MAX_EXPANSION),
                             h5_file_size(file)};
    TRY_MEMORY(self.reader.numbers, err);
    if (group.size) {
        TRY(read_named(&self, group.data, err));
    } else {
        /* Only now can a damaged document be skipped for the sake of the others. */
        int64_t count = 0;
        TRY(h5_count_found(job, &hdf5_dialect, &count, err));
        self.reader.unchecked_left = count > 1 ? 0 : self.reader.unchecked_left;
        TRY(h5_read_objects(job, file, &hdf5_dialect, read_document, &self, err));
    }
    const found_document *only = self.found.data;
    if (self.met > 1 || !only) {
        return add_all(&self, document, err);
    }
    bool keeps = true;
    if (!group.size) {
        TRY(keeps_paths(file, only, tnio_job_option(job, "object"), &keeps, err));
    }
    TRY(add_objects(document, only->document, keeps ? "/" : only->path, err));
    TRY(tnio_value_set_copy(tnio_document_types(document), tnio_document_types(only->document),
                            err));
    return tnio_value_set_copy(tnio_document_attributes(document),
                               tnio_document_attributes(only->document), err);
}

/* A document whose mark is damaged must not pass for plain arrays. */
static bool wrote(const h5_file *file) {
    return H5Aexists_by_name(h5_file_id(file), DESCRIPTION_NAME, DESCRIPTION_CHECKSUM,
                             h5_file_links(file)) > 0;
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &hdf5_dialect);
}

static const tnio_option *const options[] = {
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_SAVE, LAYOUT_KEY, "packed|blocks", "packed",
                         "one vector for each tensor, or a dataset for each block"},
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_SAVE, "compress", "bool", "false",
                         "shuffle and deflate the datasets"},
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_OPEN | TNIO_ON_SAVE | TNIO_KEEPS_TARGET,
                         GROUP_KEY, "text", NULL,
                         "the document's group; a save keeps the rest of the file"},
    NULL};

const tnio_format hdf5_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_WRITES_IN_ORDER | TNIO_FORMAT_HAS_CHECKSUMS | TNIO_FORMAT_SHARES_FILES |
             TNIO_FORMAT_MAY_CRASH | TNIO_FORMAT_HOLDS_NETWORKS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "hdf5",
    .alias = ".h5 .hdf5",
    .summary = "any document as datasets that h5py opens, alone or in a group of another file",
    .signatures = h5_signatures,
    .options = options,
    .probe = probe,
    .open = open_file,
    .save = native_save,
    .attach = native_attach,
    .list_members = native_list_members,
};

const h5_dialect hdf5_dialect = {&hdf5_format, native_claims, NULL, wrote, NULL};
