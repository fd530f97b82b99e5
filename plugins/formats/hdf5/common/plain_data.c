#include "plugins/formats/hdf5/common/plain_data.h"

#include "plugins/formats/hdf5/common/arrays.h"
#include "plugins/formats/hdf5/common/survey.h"
#include "plugins/formats/hdf5/common/tables.h"
#include "support/types.h"

enum { MAX_NAME_SIZE = 1000 };

typedef struct storing {
    const h5_writer *writer;
    buffer path;
    tnio_value *dropped, *scattered; /* lists of paths */
} storing;

static void storing_clear(storing *self) {
    buffer_clear(&self->path);
    tnio_value_free(self->dropped);
    tnio_value_free(self->scattered);
}

static tnio_status drop(const storing *self, tnio_error **err) {
    return tnio_value_set_text(tnio_value_push(self->dropped, err), buffer_text(&self->path), err);
}

/* Whether the stored value is only a spelling of the one that was meant. */
static bool is_spelled(const tnio_value *types) {
    const tnio_value *info = type_info(types);
    bool found = tnio_value_get(info, "hex") || tnio_value_get(info, "raw") ||
                 tnio_value_get(info, "fill") || same_text(type_of(types), "int");
    for (int64_t i = 0; !found && tnio_value_key(types, i); i++) {
        found = tnio_value_at(types, i) != info && is_spelled(tnio_value_at(types, i));
    }
    return found;
}

static tnio_status write_value(const storing *self, hid_t parent, const char *name,
                               const h5_table *table, tnio_error **err) {
    bool is_written = false;
    TRY(h5_write_table(self->writer, parent, name, table, &is_written, err));
    return is_written ? TNIO_OK : drop(self, err);
}

static tnio_status write_map(storing *self, hid_t group, const tnio_value *map,
                             const tnio_value *types, tnio_error **err);

static bool is_link_name(const char *name) {
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strlen(name) <= MAX_NAME_SIZE;
}

/* The objects are there already. Data may share a group with them, but not enter one. */
static tnio_status write_member(storing *self, hid_t group, const char *key,
                                const tnio_value *value, const tnio_value *types,
                                tnio_error **err) {
    bool is_group = tnio_value_type(value) == TNIO_MAP && !h5_is_complex(value);
    SCOPED_ID(inner);
    if (!is_link_name(key) || (!is_group && is_spelled(types))) {
        return drop(self, err);
    }
    if (H5Lexists(group, key, H5P_DEFAULT) <= 0) {
        if (is_group) {
            TRY(h5_create_group(self->writer, group, key, &inner, err));
        } else {
            TRY(write_value(self, group, key, &(h5_table){.value = value, .info = type_info(types)},
                            err));
        }
        return is_group ? write_map(self, inner, value, types, err) : TNIO_OK;
    }
    TRY(h5_open(self->writer->file, group, key, &inner, err));
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_OPAQUE;
    if (is_group && h5_is_group(inner)) {
        TRY(h5_classify(self->writer->file, inner, &dialect, &claim, err));
    }
    return claim == H5_UNCLAIMED ? write_map(self, inner, value, types, err) : drop(self, err);
}

/* The "@" that makes a key an attribute of the group, or of a dataset beside it. */
static const char *attribute_mark(const tnio_value *map, const char *key, buffer *owner) {
    const char *mark = strchr(key, '@');
    buffer_append(owner, key, mark ? mark - key : 0);
    return mark && (mark == key || tnio_value_get(map, buffer_text(owner))) ? mark : NULL;
}

static tnio_status write_attribute(const storing *self, hid_t group, const char *owner,
                                   const char *name, const tnio_value *value, tnio_error **err) {
    SCOPED_ID(dataset);
    if (*owner && is_link_name(owner) && H5Lexists(group, owner, H5P_DEFAULT) > 0) {
        TRY(h5_open(self->writer->file, group, owner, &dataset, err));
    }
    if (!*name || strlen(name) > MAX_NAME_SIZE ||
        (*owner && (dataset < 0 || h5_is_group(dataset)))) {
        return drop(self, err);
    }
    return write_value(self, *owner ? dataset : group, name,
                       &(h5_table){.value = value, .is_attribute = true}, err);
}

static tnio_status write_map(storing *self, hid_t group, const tnio_value *map,
                             const tnio_value *types, tnio_error **err) {
    int64_t length = self->path.size;
    /* Attributes come in a second pass, once their datasets exist. */
    for (int64_t i = 0, count = tnio_value_count(map); i < 2 * count; i++) {
        const char *key = tnio_value_key(map, i % count);
        const tnio_value *value = tnio_value_at(map, i % count);
        SCOPED_BUFFER(owner);
        const char *mark = attribute_mark(map, key, &owner);
        buffer_printf(&self->path, "/%s", key);
        TRY_MEMORY(!self->path.failed && !owner.failed, err);
        if (!mark && i < count) {
            TRY(write_member(self, group, key, value, tnio_value_get(types, key), err));
        } else if (mark && i >= count) {
            TRY(write_attribute(self, group, buffer_text(&owner), mark + 1, value, err));
        }
        buffer_truncate(&self->path, length);
    }
    return TNIO_OK;
}

tnio_status h5_create_parents(const h5_writer *writer, const char *path, tnio_error **err) {
    H5_SESSION();
    hid_t root = h5_file_id(writer->file);
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        SCOPED_BUFFER(parent);
        SCOPED_ID(group);
        TRY_MEMORY(buffer_append(&parent, path, end - path), err);
        if (H5Lexists(root, parent.data, H5P_DEFAULT) <= 0) {
            TRY(h5_create_group(writer, root, parent.data, &group, err));
        }
    }
    return TNIO_OK;
}

static tnio_status write_array(storing *self, const tnio_document *document, int64_t index,
                               tnio_error **err) {
    const char *path = tnio_document_path(document, index);
    const tnio_tensor *tensor = tnio_document_tensor_at(document, index);
    bool has_form = false;
    {
        H5_SESSION();
        has_form = h5_holds_array(tensor) &&
                   !tnio_value_get(type_info(types_at(tnio_document_types(document), path)), "raw");
    }
    if (!has_form) {
        return tnio_value_set_text(tnio_value_push(self->dropped, err), path, err);
    }
    TRY(h5_create_parents(self->writer, path, err));
    return h5_save_array(self->writer, path, tensor, err);
}

static bool exists(const storing *self, const char *path) {
    return H5Lexists(h5_file_id(self->writer->file), path, H5P_DEFAULT) > 0;
}

/* What a link leads to may have been left out, with the option "object". */
static tnio_status write_links(storing *self, const tnio_value *types, tnio_error **err) {
    const char *target = text_member(type_info(types), "link");
    hid_t root = h5_file_id(self->writer->file);
    int64_t length = self->path.size;
    if (target && length && exists(self, target) && !exists(self, self->path.data)) {
        TRY(h5_create_parents(self->writer, self->path.data, err));
        return h5_link(self->writer, root, target, root, self->path.data, err);
    }
    /* Nothing here makes an object of another library from its parts again. */
    if (tnio_value_get(type_info(types), "objects") && exists(self, buffer_text(&self->path))) {
        TRY(tnio_value_set_text(tnio_value_push(self->scattered, err), self->path.data, err));
    }
    for (int64_t i = 0; tnio_value_key(types, i); i++) {
        if (tnio_value_at(types, i) != type_info(types)) {
            TRY_MEMORY(buffer_printf(&self->path, "/%s", tnio_value_key(types, i)), err);
            TRY(write_links(self, tnio_value_at(types, i), err));
            buffer_truncate(&self->path, length);
        }
    }
    return TNIO_OK;
}

static tnio_status note_paths(const h5_writer *writer, const char *what, const tnio_value *paths,
                              tnio_error **err) {
    SCOPED_BUFFER(first);
    if (tnio_value_count(paths) == 0) {
        return TNIO_OK;
    }
    buffer_append_printable(&first, tnio_value_text(tnio_value_at(paths, 0)));
    if (tnio_value_count(paths) > 1) {
        buffer_printf(&first, " and %" PRId64 " more", tnio_value_count(paths) - 1);
    }
    return job_note(writer->job, err, "%s %s", what, buffer_text(&first));
}

tnio_status h5_write_plain_data(const h5_writer *writer, const tnio_document *document,
                                tnio_error **err) {
    __attribute__((cleanup(storing_clear))) storing self = {.writer = writer};
    tnio_value_new(&self.dropped, err);
    TRY(tnio_value_new(&self.scattered, err));
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        if (tnio_document_is_array(document, i)) {
            TRY(write_array(&self, document, i, err));
        }
    }
    {
        H5_SESSION();
        TRY(write_map(&self, h5_file_id(writer->file), tnio_document_attributes(document),
                      tnio_document_types(document), err));
        TRY(write_links(&self, tnio_document_types(document), err));
    }
    TRY(note_paths(writer, "written as a group of its parts, since the format has no such object:",
                   self.scattered, err));
    return note_paths(writer,
                      "dropped, as plain HDF5 data cannot hold them: the document's attributes",
                      self.dropped, err);
}
