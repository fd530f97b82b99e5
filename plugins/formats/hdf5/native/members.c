/* Lists what a file holds, so that a save can refuse to destroy it. */
#include "plugins/formats/hdf5/native/saving.h"

tnio_status native_check_closed(tnio_input *input, tnio_error **err) {
    enum { VERSION_AT = 8, OLD_FLAGS_AT = 20, FLAGS_AT = 11, WRITING = 1, CONSISTENT = 2 };
    unsigned char superblock[OLD_FLAGS_AT + 1];
    for (int64_t at = 0; at < tnio_input_size(input) - OLD_FLAGS_AT; at = at ? 2 * at : 512) {
        TRY(tnio_input_read(input, at, superblock, sizeof superblock, err));
        if (memcmp(superblock, "\x89HDF\r\n\x1a\n", VERSION_AT) != 0) {
            continue;
        }
        /* Before release 1.8, libhdf5 set both flags in every file. */
        int flags = superblock[superblock[VERSION_AT] < 2 ? OLD_FLAGS_AT : FLAGS_AT];
        return (flags & (WRITING | CONSISTENT)) == WRITING
                   ? FAIL(err, TNIO_ERR_BUSY,
                          "a program has it open for writing; close it there, or save under "
                          "another name. If that program was killed, `h5clear -s` releases it")
                   : TNIO_OK;
    }
    return TNIO_OK;
}

/* A save keeps a member only if it writes one of the same name and sort. */
typedef enum sort { PLAIN_DATA, OTHERS_OBJECT, NATIVE_DOCUMENT } sort;

/* Which members of a group count. */
typedef enum scope {
    EVERYTHING,
    ONLY_OBJECTS,  /* in a list of TeNPy's, which is one value however long it is */
    ONLY_ADDITIONS /* among the objects of a native document */
} scope;

typedef struct listing {
    const h5_file *file;
    tnio_value *names;
    tnio_value *seen; /* groups, by identity */
    buffer path;
} listing;

static void listing_clear(listing *self) {
    tnio_value_free(self->seen);
    buffer_clear(&self->path);
}

static tnio_status add_member(listing *self, const char *ending, sort of_sort, tnio_error **err) {
    SCOPED_BUFFER(name);
    buffer_append_printable(&name,
                            self->path.size || *ending == '/' ? buffer_text(&self->path) : "/");
    buffer_append_printable(&name, ending);
    return self->path.failed || name.failed ? FAIL_MEMORY(err)
                                            : put_int(self->names, name.data, of_sort, err);
}

static bool is_document_part(const char *name) {
    return is_one_of(name, (const char *const[]){"@" MARK_NAME, DESCRIPTION_NAME, NULL});
}

static bool is_encoding(const char *name) {
    return is_one_of(name, (const char *const[]){"@type", "@class", "@module", "@len", NULL});
}

static bool is_tenpy_list(const buffer *type) {
    return is_one_of(buffer_text(type), (const char *const[]){"list", "tuple", "set", NULL});
}

/* Whether the attribute "type" is one with which TeNPy says what kind of value a node is. */
static bool is_tenpy_type(const buffer *type) {
    static const char *const types[] = {"array", "int",    "float",       "complex", "str",
                                        "bytes", "bool",   "simple_dict", "dict",    "instance",
                                        "None",  "ignore", NULL};
    return is_tenpy_list(type) || is_one_of(buffer_text(type), types) ||
           strncmp(buffer_text(type), "np.", strlen("np.")) == 0;
}

/* `is_routine` is NULL for a node of plain data. */
static tnio_status list_attributes(listing *self, hid_t node, const buffer *names,
                                   bool (*is_routine)(const char *name), tnio_error **err) {
    SCOPED_BUFFER(type);
    if (!is_routine && names->size > 0) {
        TRY(h5_attribute_text(self->file, node, "type", &type, err));
        is_routine = is_tenpy_type(&type) ? is_encoding : NULL;
    }
    FOR_EACH_NAME(name, names) {
        SCOPED_BUFFER(key);
        TRY_MEMORY(buffer_printf(&key, "@%s", name), err);
        if (!is_routine || !is_routine(key.data)) {
            TRY(add_member(self, key.data, PLAIN_DATA, err));
        }
    }
    return TNIO_OK;
}

static tnio_status list_group(listing *self, hid_t group, scope wanted, int depth,
                              tnio_error **err);

static tnio_status list_link(listing *self, hid_t parent, const char *name, scope wanted, int depth,
                             tnio_error **err) {
    static const char *const tensor_parts[] = {DATA_NAME, CHECKSUMS_NAME, OFFSETS_NAME, "keys",
                                               "shapes",  BLOCKS_NAME,    NULL};
    H5L_info_t link;
    SCOPED_ID(node);
    SCOPED_BUFFER(attributes);
    bool is_ours = wanted == ONLY_ADDITIONS && is_one_of(name, tensor_parts) &&
                   h5_has(self->file, parent, CHECKSUMS_NAME);
    H5_TRY(H5Lget_info(parent, name, &link, h5_file_links(self->file)), self->file, err,
           "cannot read the link %s", buffer_text(&self->path));
    if (link.type == H5L_TYPE_HARD) {
        TRY(h5_open(self->file, parent, name, &node, err));
        if (h5_is_group(node) && !is_ours) {
            return list_group(self, node, wanted, depth + 1, err);
        }
        TRY(h5_list_attributes(self->file, node, &attributes, err));
    }
    if (wanted == ONLY_OBJECTS) {
        return TNIO_OK;
    }
    if (!is_ours) {
        TRY(add_member(self, "", PLAIN_DATA, err));
    }
    return list_attributes(self, node, &attributes, NULL, err);
}

static tnio_status list_links(listing *self, hid_t group, const buffer *names,
                              bool (*is_routine)(const char *name), scope wanted, int depth,
                              tnio_error **err) {
    int64_t length = self->path.size;
    FOR_EACH_NAME(name, names) {
        bool is_objects = is_routine == is_document_part && strcmp(name, OBJECTS_NAME) == 0;
        if (!is_routine || !is_routine(name)) {
            buffer_printf(&self->path, "/%s", name);
            TRY(list_link(self, group, name, is_objects ? ONLY_ADDITIONS : wanted, depth, err));
            buffer_truncate(&self->path, length);
        }
    }
    return TNIO_OK;
}

/* A native document at the root is what a save replaces, so it is not listed. A TeNPy state at the
 * root is listed as /psi, where the format `tenpy` writes it. */
static tnio_status add_object(listing *self, hid_t group, const h5_dialect *dialect,
                              tnio_error **err) {
    bool is_root = self->path.size == 0;
    if (is_native(dialect)) {
        return is_root ? TNIO_OK : add_member(self, "", NATIVE_DOCUMENT, err);
    }
    return add_member(self, is_root && h5_has(self->file, group, "singular_values") ? "/psi" : "",
                      OTHERS_OBJECT, err);
}

static tnio_status list_group(listing *self, hid_t group, scope wanted, int depth,
                              tnio_error **err) {
    h5_identity identity;
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_UNCLAIMED;
    SCOPED_BUFFER(names);
    SCOPED_BUFFER(attributes);
    SCOPED_BUFFER(type);
    if (depth > tnio_context_limit(h5_file_context(self->file), "max_nesting")) {
        return FAIL(err, TNIO_ERR_LIMIT, "its groups are nested deeper than the limit max_nesting");
    }
    TRY(h5_identify(self->file, group, &identity, err));
    TRY(h5_classify(self->file, group, &dialect, &claim, err));
    TRY(h5_attribute_text(self->file, group, "type", &type, err));
    bool is_new = !tnio_value_get(self->seen, identity.text);
    if (is_new && claim != H5_OPAQUE) {
        TRY(put_bool(self->seen, identity.text, true, err));
        TRY(h5_list(self->file, group, &names, err));
        TRY(h5_list_attributes(self->file, group, &attributes, err));
    }
    if (dialect) {
        TRY(add_object(self, group, dialect, err));
    } else if (wanted == EVERYTHING && depth > 0 && names.size > 0) {
        TRY(add_member(self, "", PLAIN_DATA, err));
    }
    bool (*owns)(const char *name) = is_native(dialect) ? is_document_part
                                     : dialect          ? dialect->owns
                                                        : NULL;
    if (dialect || wanted != ONLY_OBJECTS) {
        TRY(list_attributes(self, group, &attributes, owns, err));
    }
    scope inner = dialect ? EVERYTHING : is_tenpy_list(&type) ? ONLY_OBJECTS : wanted;
    return list_links(self, group, &names, owns, inner, depth, err);
}

tnio_status native_list_members(tnio_job *job, tnio_input *input, tnio_value *names,
                                tnio_error **err) {
    TRY(native_check_closed(input, err));
    H5_SESSION();
    SCOPED_FILE(file);
    SCOPED_ID(root);
    TRY(h5_file_open(tnio_job_context(job), input, &file, err));
    __attribute__((cleanup(listing_clear))) listing self = {.file = file, .names = names};
    TRY(tnio_value_new(&self.seen, err));
    TRY(h5_open(file, h5_file_id(file), "/", &root, err));
    TRY(list_group(&self, root, EVERYTHING, 0, err));
    return h5_file_check(file, err);
}

tnio_status native_check_no_additions(const h5_file *file, hid_t document, tnio_error **err) {
    SCOPED(value, names);
    TRY(tnio_value_new(&names, err));
    __attribute__((cleanup(listing_clear))) listing self = {.file = file, .names = names};
    TRY(tnio_value_new(&self.seen, err));
    buffer_append_text(&self.path, OBJECTS_NAME);
    if (h5_has(file, document, OBJECTS_NAME)) {
        TRY(list_link(&self, document, OBJECTS_NAME, ONLY_ADDITIONS, 0, err));
    }
    return tnio_value_count(names) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LOSSY,
                      "what was added inside the document would be lost, such as %s; save to "
                      "another group, or set overwrite (--overwrite) to replace it",
                      tnio_value_key(names, 0));
}
