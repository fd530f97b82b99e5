#include "plugins/formats/hdf5/members.h"

#include "plugins/formats/hdf5/native/layout.h"
#include "support/text.h"

tnio_status h5_check_closed(tnio_input *input, tnio_error **err) {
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

static tnio_status add_path(listing *self, const char *ending, tnio_error **err) {
    SCOPED_BUFFER(name);
    buffer_append_printable(&name, self->path.size ? buffer_text(&self->path) : "/");
    buffer_append_printable(&name, ending);
    if (self->path.failed || name.failed) {
        return FAIL_MEMORY(err);
    }
    tnio_value_put(self->names, name.data, err);
    return tnio_error_status(*err);
}

static bool is_natives(const char *name) {
    return h5_is_one_of(name,
                        (const char *const[]){"@" MARK_NAME, DESCRIPTION_NAME, OBJECTS_NAME, NULL});
}

/* With these TeNPy says what kind of value a node is. */
static bool is_encoding(const char *name) {
    return h5_is_one_of(name, (const char *const[]){"@type", "@class", "@module", "@len", NULL});
}

static tnio_status list_attributes(listing *self, hid_t node, bool (*is_routine)(const char *name),
                                   tnio_error **err) {
    SCOPED_BUFFER(names);
    TRY(h5_list_attributes(self->file, node, &names, err));
    FOR_EACH_NAME(name, &names) {
        SCOPED_BUFFER(key);
        if (!buffer_printf(&key, "@%s", name)) {
            return FAIL_MEMORY(err);
        }
        if (!is_routine(key.data)) {
            TRY(add_path(self, key.data, err));
        }
    }
    return TNIO_OK;
}

static tnio_status list_group(listing *self, hid_t group, int depth, tnio_error **err);

static tnio_status list_link(listing *self, hid_t parent, const char *name, int depth,
                             tnio_error **err) {
    H5L_info_t link;
    SCOPED_ID(node);
    TRY(add_path(self, "", err));
    H5_TRY(H5Lget_info(parent, name, &link, h5_file_links(self->file)), self->file, err,
           "cannot read the link %s", buffer_text(&self->path));
    if (link.type != H5L_TYPE_HARD) {
        return TNIO_OK;
    }
    TRY(h5_open(self->file, parent, name, &node, err));
    return h5_is_group(node) ? list_group(self, node, depth + 1, err)
                             : list_attributes(self, node, is_encoding, err);
}

static tnio_status list_group(listing *self, hid_t group, int depth, tnio_error **err) {
    h5_identity identity;
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_UNCLAIMED;
    SCOPED_BUFFER(names);
    if (depth > tnio_context_limit(h5_file_context(self->file), "max_nesting")) {
        return FAIL(err, TNIO_ERR_LIMIT, "its groups are nested deeper than the limit max_nesting");
    }
    TRY(h5_identify(self->file, group, &identity, err));
    if (tnio_value_get(self->seen, identity.text)) {
        return TNIO_OK;
    }
    TRY(put_bool(self->seen, identity.text, true, err));
    TRY(h5_classify(self->file, group, &dialect, &claim, err));
    if (depth == 0 && dialect && dialect != &hdf5_dialect) {
        TRY(add_path(self, "", err));
    }
    if (claim == H5_OPAQUE) {
        return TNIO_OK;
    }
    bool (*owns)(const char *name) = dialect == &hdf5_dialect ? is_natives
                                     : dialect                ? dialect->owns
                                                              : NULL;
    TRY(list_attributes(self, group, owns ? owns : is_encoding, err));
    TRY(h5_list(self->file, group, &names, err));
    int64_t length = self->path.size;
    FOR_EACH_NAME(name, &names) {
        if (!owns || !owns(name)) {
            buffer_printf(&self->path, "/%s", name);
            TRY(list_link(self, group, name, depth, err));
            buffer_truncate(&self->path, length);
        }
    }
    return TNIO_OK;
}

tnio_status h5_list_members(tnio_job *job, tnio_input *input, tnio_value *names, tnio_error **err) {
    TRY(h5_check_closed(input, err));
    H5_SESSION();
    SCOPED_FILE(file);
    SCOPED_ID(root);
    TRY(h5_file_open(tnio_job_context(job), input, &file, err));
    __attribute__((cleanup(listing_clear))) listing self = {.file = file, .names = names};
    TRY(tnio_value_new(&self.seen, err));
    TRY(h5_open(file, h5_file_id(file), "/", &root, err));
    TRY(list_group(&self, root, 0, err));
    return h5_file_check(file, err);
}
