#include "cli/branches.h"

#include "support/types.h"

enum { MAX_LINKS = 100 };

/* ---- Finding --------------------------------------------------------------------------------- */

/* The member that `*rest` starts with, whose name may hold slashes. `*rest` moves past it. */
static const tnio_value *enter(const tnio_value *parent, char **rest) {
    for (char *end = strchrnul(*rest, '/');; end = strchrnul(end + 1, '/')) {
        char after = *end;
        int64_t index = 0;
        *end = '\0';
        const tnio_value *member =
            tnio_value_type(parent) == TNIO_LIST && parse_integer(*rest, &index)
                ? tnio_value_at(parent, index)
                : tnio_value_get(parent, *rest);
        /* An HDF5 file of several documents has each one's attributes under its whole path. */
        member = member ? member : tnio_value_get(parent, *rest - 1);
        *end = after;
        if (member || !after) {
            *rest = end + (after != '\0');
            return member;
        }
    }
}

tnio_status find_value(const tnio_value *root, const char *path, const tnio_value **out,
                       const tnio_value **last, tnio_error **err) {
    SCOPED_BUFFER(copy);
    TRY_MEMORY(buffer_printf(&copy, "/%s", path + (path[0] == '/')), err);
    *out = *last = root;
    for (char *rest = (char *)copy.data + 1; *out && *rest;) {
        *last = *out;
        *out = enter(*last, &rest);
    }
    return TNIO_OK;
}

/* Replaces the first part of `path` that is a second name by what it stands for. */
static bool follow_link(const tnio_value *node, buffer *path) {
    for (const char *rest = buffer_text(path); node && rest[0] && rest[1];) {
        rest += 1 + types_split(node, rest + 1, &node);
        if (text_member(type_info(node), "link")) {
            buffer target = {0};
            buffer_printf(&target, "%s%s", text_member(type_info(node), "link"), rest);
            buffer_clear(path);
            *path = target;
            return true;
        }
    }
    return false;
}

tnio_status resolve_path(const tnio_document *document, const char *path, buffer *out,
                         tnio_error **err) {
    buffer_printf(out, "/%s", path + (path[0] == '/'));
    while (out->size > 1 && buffer_text(out)[out->size - 1] == '/') {
        buffer_truncate(out, out->size - 1);
    }
    for (int i = 0; i < MAX_LINKS && follow_link(tnio_document_types(document), out); i++) {
    }
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* ---- Moving ---------------------------------------------------------------------------------- */

/* Where `path`, which `from` contains, lies once that is at `place`. */
static tnio_status move_path(const char *path, const char *from, const char *place, buffer *out,
                             tnio_error **err) {
    const char *rest = path + (same_text(path, from) || from[1] ? strlen(from) : 0);
    TRY_MEMORY(buffer_printf(out, "%s%s", place[1] || !*rest ? place : "", rest), err);
    return TNIO_OK;
}

static tnio_status move_links(tnio_value *node, const char *from, const char *place,
                              tnio_error **err) {
    tnio_value *info = tnio_value_get(node, TYPE_INFO);
    for (const char *const *key = NAMES("link", "same_as"); *key; key++) {
        const char *target = text_member(info, *key);
        SCOPED_BUFFER(path);
        if (target && path_contains(from, target)) {
            TRY(move_path(target, from, place, &path, err));
            TRY(put_text(info, *key, buffer_text(&path), err));
        } else if (target && same_text(*key, "link")) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "%s holds a second name of %s; choose a branch that holds both", from,
                        target);
        }
    }
    for (int64_t i = 0; tnio_value_key(node, i); i++) {
        if (tnio_value_at(node, i) != info) {
            TRY(move_links(tnio_value_at(node, i), from, place, err));
        }
    }
    return TNIO_OK;
}

/* An HDF5 file of several documents has each one's attributes and types under a key that is its
 * path. Only the root may, so they move to that path. */
static tnio_status nest_documents(const tnio_value *tree, bool are_types, tnio_value *copy,
                                  tnio_error **err) {
    for (int64_t i = 0; tnio_value_key(tree, i); i++) {
        const char *path = tnio_value_key(tree, i);
        if (path[0] != '/' || !path[1] || tnio_value_type(tnio_value_at(tree, i)) != TNIO_MAP) {
            continue;
        }
        SCOPED_ARRAY(char, parts);
        char *rest = parts = strdup(path + 1);
        TRY_MEMORY(parts, err);
        tnio_value *place = copy;
        while (rest &&
               (tnio_value_type(place) == TNIO_MAP || tnio_value_type(place) == TNIO_NULL)) {
            place = tnio_value_put(place, strsep(&rest, "/"), err);
        }
        if (!rest && tnio_value_type(place) == TNIO_NULL) {
            TRY(tnio_value_set_copy(place, tnio_value_at(tree, i), err));
            TRY(move_links(are_types ? place : NULL, "/", path, err));
            tnio_value_remove(copy, path);
        }
    }
    return tnio_error_status(*err);
}

/* Makes the maps on the way. */
static tnio_value *put_path(tnio_value *root, const char *path, tnio_error **err) {
    SCOPED_ARRAY(char, parts);
    char *rest = parts = strdup(path + 1);
    if (!parts) {
        (void)FAIL_MEMORY(err);
        return NULL;
    }
    while (rest && *rest) {
        root = tnio_value_put(root, strsep(&rest, "/"), err);
    }
    return root;
}

/* A copy of the document's types or attributes. */
static tnio_status copy_nested(const tnio_document *document, bool are_types, tnio_value **out,
                               tnio_error **err) {
    const tnio_value *types = tnio_document_types(document);
    const tnio_value *tree = are_types ? types : tnio_document_attributes(document);
    TRY(tnio_value_new(out, err));
    TRY(tnio_value_set_copy(*out, tree, err));
    return nest_documents(type_of(types) ? NULL : tree, are_types, *out, err);
}

tnio_status add_branch(tnio_document *whole, const char *place, const tnio_document *part,
                       const char *from, tnio_error **err) {
    SCOPED(value, attributes);
    SCOPED(value, types);
    const tnio_value *value = NULL;
    const tnio_value *parent = NULL;
    TRY(copy_nested(part, false, &attributes, err));
    TRY(copy_nested(part, true, &types, err));
    TRY(find_value(attributes, from, &value, &parent, err));
    bool has_objects = false;
    for (int64_t i = 0; i < tnio_document_num_objects(part); i++) {
        SCOPED_BUFFER(path);
        if (path_contains(from, tnio_document_path(part, i))) {
            TRY(move_path(tnio_document_path(part, i), from, place, &path, err));
            TRY(tnio_document_add_from(whole, buffer_text(&path), part, i, err));
            has_objects = true;
        }
    }
    if (!value && !has_objects && !types_at(types, from)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "there is no object, value or branch at %s", from);
    }
    bool is_empty = tnio_value_type(value) == TNIO_MAP && tnio_value_count(value) == 0;
    if (value && !(is_empty && has_objects)) {
        TRY(tnio_value_set_copy(put_path(tnio_document_attributes(whole), place, err), value, err));
    }
    /* Only their format says that these are tenet's objects. */
    if (same_text(tnio_document_format(part), "tenet")) {
        TRY(put_text(tnio_value_put(types, TYPE_INFO, err), "adapter", "tenet", err));
    }
    if (tnio_value_count(types) == 0) {
        return TNIO_OK;
    }
    tnio_value *own_types = put_path(tnio_document_types(whole), place, err);
    if (types_at(types, from)) {
        TRY(tnio_value_set_copy(own_types, types_at(types, from), err));
    } else {
        TRY(tnio_value_set_map(own_types, err));
    }
    return move_links(own_types, from, place, err);
}
