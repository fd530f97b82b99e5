/* Starts the file, or copies the existing one, and creates the document's groups. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "plugins/formats/hdf5/native/saving.h"
#include "support/system/descriptors.h"

/* ---- Groups ---------------------------------------------------------------------------------- */

/* Moves `*group` down by the next part of `*path`, creating it if need be. */
static tnio_status step_down(const writer *self, const char **path, hid_t *group, bool *created,
                             tnio_error **err) {
    SCOPED_BUFFER(name);
    SCOPED_ID(parent);
    *path += **path == '/';
    TRY_MEMORY(buffer_append(&name, *path, (int64_t)strcspn(*path, "/")), err);
    *path += name.size;
    parent = *group;
    *group = H5I_INVALID_HID;
    *created = !h5_has(self->h5.file, parent, name.data);
    if (*created) {
        return h5_create_group(&self->h5, parent, name.data, group, err);
    }
    TRY(h5_open(self->h5.file, parent, name.data, group, err));
    H5L_info_t link;
    H5_TRY(H5Lget_info(parent, name.data, &link, h5_file_links(self->h5.file)), self->h5.file, err,
           "cannot read the link");
    /* A soft link could lead into another document, unseen by refuse_inside_object. */
    if (link.type == H5L_TYPE_SOFT) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "\"%s\" is a soft link; name the group that it leads to", buffer_text(&name));
    }
    return h5_is_group(*group) ? TNIO_OK
                               : FAIL(err, TNIO_ERR_MISMATCH, "\"%s\" exists and is not a group",
                                      buffer_text(&name));
}

tnio_status writer_group(const writer *self, const char *path, hid_t *out, tnio_error **err) {
    TRY(h5_open(self->h5.file, self->home, ".", out, err));
    for (bool created = false; *path;) {
        TRY(step_down(self, &path, out, &created, err));
    }
    return TNIO_OK;
}

/* ---- Vectors of integers --------------------------------------------------------------------- */

tnio_status writer_integers(const writer *self, hid_t parent, const table_part *part, hid_t type,
                            tnio_error **err) {
    h5_array array = {.rank = part->rank,
                      .shape = {part->shape[0], part->shape[1]},
                      .count = part->shape[0] * part->shape[1],
                      .element_size = (int64_t)H5Tget_size(type)};
    hid_t in_memory = H5Tget_sign(type) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
    return h5_write_dataset(&self->h5, parent, part->name, type, in_memory, &array, part->values,
                            NULL, err);
}

tnio_status writer_checksums(const writer *self, hid_t group, const buffer *values,
                             tnio_error **err) {
    TRY_MEMORY(!values->failed, err);
    H5_SESSION();
    table_part checksums = {CHECKSUMS_NAME, 1, {BUFFER_COUNT(values, uint64_t), 1}, values->data};
    return writer_integers(self, group, &checksums, H5T_STD_U64LE, err);
}

/* ---- The user's existing file ---------------------------------------------------------------- */

static tnio_status copy_contents(const writer *self, int from, int64_t *size, tnio_error **err) {
    for (int64_t count = 1; count > 0; *size += count) {
        TRY_AT(copy_some(from, self->h5.fd, *size, &count, err), err,
               "cannot copy the existing file");
        TRY(tnio_job_advance(self->h5.job, 0, err));
    }
    return TNIO_OK;
}

static tnio_status copy_target(const writer *self, const char *target, int64_t *size,
                               tnio_error **err) {
    int from = open(target, O_RDONLY | O_CLOEXEC);
    if (from < 0) {
        return errno == ENOENT ? TNIO_OK
                               : tnio_error_set_errno(err, errno, "cannot read the existing file");
    }
    SCOPED(input, old);
    if (tnio_input_from_fd(from, target, &old, err) == TNIO_OK &&
        native_check_closed(old, err) == TNIO_OK) {
        copy_contents(self, from, size, err);
    }
    close(from);
    return tnio_error_status(*err);
}

/* A document inside another object would not be found again, and would be lost with that object. */
static tnio_status refuse_inside_object(const writer *self, const char *path, int length,
                                        tnio_error **err) {
    const h5_dialect *dialect = NULL;
    TRY(h5_classify(self->h5.file, self->home, &dialect, &(int32_t){0}, err));
    return dialect ? FAIL(err, TNIO_ERR_MISMATCH, "it would lie inside the %s at %.*s",
                          is_native(dialect) ? "tnio document" : "object", length, path)
                   : TNIO_OK;
}

/* What the user has added beside the document's two members stays. */
static tnio_status empty_home(const writer *self, tnio_error **err) {
    static const char *const members[] = {DESCRIPTION_NAME, OBJECTS_NAME};
    int32_t claim = H5_UNCLAIMED;
    TRY(native_claims(self->h5.file, self->home, &claim, err));
    if (claim != H5_OBJECT) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "it exists and is not a tnio document, so it is not replaced");
    }
    if (strcmp(tnio_job_option(self->h5.job, "overwrite"), "true") != 0) {
        TRY(native_check_no_additions(self->h5.file, self->home, err));
    }
    for (int64_t i = 0; i < COUNT_OF(members); i++) {
        if (h5_has(self->h5.file, self->home, members[i])) {
            H5_TRY(H5Ldelete(self->home, members[i], h5_file_links(self->h5.file)), self->h5.file,
                   err, "cannot remove the old \"%s\"", members[i]);
        }
    }
    return TNIO_OK;
}

static tnio_status set_text_attribute(const writer *self, const char *name, const char *text,
                                      tnio_error **err) {
    SCOPED_ID(type);
    type = h5_text_type(strlen(text) + 1, H5T_CSET_ASCII);
    return h5_set_text(&self->h5, self->home, name, type, text, err);
}

static tnio_status make_home(writer *self, const char *path, bool created, tnio_error **err) {
    TRY(h5_open(self->h5.file, h5_file_id(self->h5.file), "/", &self->home, err));
    for (const char *rest = path; *rest && path[1];) {
        TRY(refuse_inside_object(self, path, (int)max_i64(rest - path, 1), err));
        SCOPED_BUFFER(parent_type);
        TRY(h5_attribute_text(self->h5.file, self->home, "type", &parent_type, err));
        TRY(step_down(self, &rest, &self->home, &created, err));
        /* TeNPy refuses to load a dictionary that has a member without a type. */
        if (created && strcmp(buffer_text(&parent_type), "simple_dict") == 0) {
            TRY(set_text_attribute(self, "type", "ignore", err));
        }
    }
    return created ? set_text_attribute(self, MARK_NAME, MARK_TEXT, err) : empty_home(self, err);
}

/* ---- The file -------------------------------------------------------------------------------- */

/* Aligning anything smaller would make libhdf5 search all the gaps that alignment has left. */
static herr_t align_data(hid_t access) {
    return H5Pset_alignment(access, DATA_ALIGNMENT, DATA_ALIGNMENT);
}

/* libhdf5 searches the unused end of every block that it has set aside, so large ones keep a save
 * of many nodes linear. */
static herr_t align_in_large_blocks(hid_t access) {
    enum { BLOCK_SIZE = 1 << 18 };
    return H5Pset_meta_block_size(access, BLOCK_SIZE) < 0 ||
                   H5Pset_small_data_block_size(access, BLOCK_SIZE) < 0
               ? -1
               : align_data(access);
}

static tnio_status start_file(writer *self, const char *group, bool is_new, tnio_error **err) {
    H5_SESSION();
    /* A file that is added to would grow by such a block with every save. */
    self->has_many_nodes &= is_new;
    TRY_AT(h5_writer_open(&self->h5,
                          !self->packed          ? NULL
                          : self->has_many_nodes ? align_in_large_blocks
                                                 : align_data,
                          err),
           err, "the %s file", is_new ? "new" : "existing");
    TRY_AT(make_home(self, group, is_new, err), err, "group %s", group);
    return TNIO_OK;
}

tnio_status writer_begin(writer *self, tnio_job *job, tnio_output *output, bool has_many_nodes,
                         tnio_error **err) {
    const char *target = tnio_output_target(output);
    *self = (writer){.packed = strcmp(tnio_job_option(job, LAYOUT_KEY), "packed") == 0,
                     .has_many_nodes = has_many_nodes,
                     .home = H5I_INVALID_HID};
    SCOPED_BUFFER(group);
    int64_t kept = 0;
    TRY(native_group_option(job, &group, err));
    TRY(h5_writer_begin(&self->h5, job, output, err));
    self->h5.compress = strcmp(tnio_job_option(job, "compress"), "true") == 0;
    if (group.size && target) {
        TRY(copy_target(self, target, &kept, err));
    }
    return start_file(self, group.size ? group.data : "/", kept == 0, err);
}

tnio_status writer_finish(writer *self, tnio_error **err) {
    h5_release(&self->home);
    return h5_file_finish(self->h5.file, err);
}

void writer_clear(writer *self) {
    if (self->h5.file) {
        h5_release(&self->home);
        h5_writer_clear(&self->h5);
    }
}
