/* A document as the tree of Python values that it stands for (docs/formats/trees.md). Groups and
 * values come first, then the objects, which are read outside a session, and then the second names.
 */
#include "plugins/formats/hdf5/tenpy/saving.h"

typedef struct tree_writer {
    tenpy_saver *saver;
    const tnio_document *document; /* NULL for the members of a Site */
    hid_t base;
    /* Otherwise the root has no type, and a table of numbers is taken for an array. */
    bool is_typed;
    /* Of the node, in the tree and from `base`. They differ below a dict of keys and values. */
    buffer path, place;
    tnio_value *places; /* by path */
    tnio_value *links;  /* by place: the path that it leads to, and whether it is a list's item */
} tree_writer;

static void tree_writer_clear(tree_writer *self) {
    buffer_clear(&self->path);
    buffer_clear(&self->place);
    tnio_value_free(self->places);
    tnio_value_free(self->links);
}

/* Either pointer may be NULL. The objects at or below it are those from `first` to before `end`. */
typedef struct node {
    const tnio_value *value, *types;
    int64_t first, end;
    bool is_item;
} node;

static bool has_link(const tnio_value *types) {
    bool found = text_member(type_info(types), "link") != NULL;
    for (int64_t i = 0; !found && tnio_value_key(types, i); i++) {
        found = tnio_value_at(types, i) != type_info(types) && has_link(tnio_value_at(types, i));
    }
    return found;
}

/* Fills a map from each member's name to the range of its objects, if it has any. */
static tnio_status list_members(const tree_writer *self, const node *parent, tnio_value *out,
                                tnio_error **err) {
    const tnio_value *types = self->is_typed ? parent->types : NULL;
    for (int64_t i = 0; i < tnio_value_count(parent->value); i++) {
        h5_item_name item = h5_item(i);
        const char *key = tnio_value_key(parent->value, i);
        tnio_value_put(out, key ? key : item.text, err);
    }
    for (int64_t i = parent->first; i < parent->end; i++) {
        const char *rest = tnio_document_path(self->document, i) + self->path.size + 1;
        SCOPED_BUFFER(name);
        TRY_MEMORY(
            buffer_append(&name, rest, types_split(types, rest, &(const tnio_value *){NULL})), err);
        tnio_value *range = tnio_value_put(out, name.data, err);
        int64_t first = tnio_value_count(range) ? tenpy_int_at(range, 0) : i;
        TRY(tnio_value_set_ints(range, 2, (int64_t[]){first, i + 1}, err));
    }
    for (int64_t i = 0; tnio_value_key(types, i); i++) {
        if (tnio_value_at(types, i) != type_info(types) && has_link(tnio_value_at(types, i))) {
            tnio_value_put(out, tnio_value_key(types, i), err);
        }
    }
    return tnio_error_status(*err);
}

static node member_of(const node *parent, const tnio_value *members, const char *name) {
    const tnio_value *range = tnio_value_get(members, name);
    int64_t index = -1;
    bool is_item = tnio_value_type(parent->value) == TNIO_LIST && parse_integer(name, &index);
    return (node){.value = is_item ? tnio_value_at(parent->value, index)
                                   : tnio_value_get(parent->value, name),
                  .types = strcmp(name, TYPE_INFO) ? tnio_value_get(parent->types, name) : NULL,
                  .first = tenpy_int_at(range, 0),
                  .end = tenpy_int_at(range, 1)};
}

static tnio_status put_node(tree_writer *self, const node *at, tnio_error **err);

/* `name` is the member's in the tree, and `place` its path below its parent in the file. */
static tnio_status put_member(tree_writer *self, const node *member, const char *name,
                              const char *place, tnio_error **err) {
    int64_t path_size = self->path.size;
    int64_t place_size = self->place.size;
    TRY_MEMORY(buffer_printf(&self->path, "/%s", name) && buffer_printf(&self->place, "/%s", place),
               err);
    TRY(put_node(self, member, err));
    buffer_truncate(&self->path, path_size);
    buffer_truncate(&self->place, place_size);
    return TNIO_OK;
}

static tenpy_place own_place(const tree_writer *self) {
    return PLACE(self->base, self->place.size ? buffer_text(&self->place) : "/");
}

/* ---- Containers ------------------------------------------------------------------------------ */

static bool is_numbered(const tnio_value *members, int64_t length) {
    bool fits = tnio_value_count(members) == length;
    for (int64_t i = 0; fits && i < length; i++) {
        fits = tnio_value_get(members, h5_item(i).text) != NULL;
    }
    return fits;
}

static tnio_status put_items(tree_writer *self, const node *at, const tnio_value *members,
                             const char *type, tnio_error **err) {
    SCOPED_ID(group);
    self->saver->lost |= same_text(type, "frozenset") ? TENPY_LOST_TYPES : 0;
    TRY(tenpy_put_list(self->saver, own_place(self),
                       !type                 ? "list"
                       : strstr(type, "set") ? "set"
                                             : type,
                       tnio_value_count(members), &group, err));
    for (int64_t i = 0; i < tnio_value_count(members); i++) {
        h5_item_name item = h5_item(i);
        node member = member_of(at, members, item.text);
        member.is_item = true;
        TRY(put_member(self, &member, item.text, item.text, err));
    }
    return TNIO_OK;
}

static tnio_status put_pair(tree_writer *self, const node *at, const tnio_value *members,
                            const char *name, int64_t index, tnio_error **err) {
    SCOPED(value, text);
    const tnio_value *spelled = tnio_value_get(tnio_value_get(type_info(at->types), "keys"), name);
    char place[48];
    tnio_value_new(&text, err);
    TRY(tnio_value_set_text(text, name, err));
    node key = {.value = spelled ? tnio_value_at(spelled, 0) : text,
                .types = tnio_value_at(spelled, 1),
                .is_item = true};
    node member = member_of(at, members, name);
    member.is_item = true;
    (void)snprintf(place, sizeof place, "keys/%" PRId64, index);
    TRY(put_member(self, &key, TYPE_INFO, place, err));
    (void)snprintf(place, sizeof place, "values/%" PRId64, index);
    return put_member(self, &member, name, place, err);
}

/* A dict with a key that cannot name a member is two lists. */
static tnio_status put_pairs(tree_writer *self, const node *at, const tnio_value *members,
                             tnio_error **err) {
    SCOPED_ID(group);
    SCOPED_ID(keys);
    SCOPED_ID(values);
    SCOPED(value, ordered);
    const tnio_value *order = tnio_value_get(type_info(at->types), "order");
    int64_t count = tnio_value_count(members);
    TRY(tnio_value_new(&ordered, err));
    for (int64_t i = 0; i < tnio_value_count(order) + count; i++) {
        const char *name = i < tnio_value_count(order)
                               ? tnio_value_text(tnio_value_at(order, i))
                               : tnio_value_key(members, i - tnio_value_count(order));
        if (tnio_value_get(members, name)) {
            tnio_value_put(ordered, name, err);
        }
    }
    TRY(tnio_error_status(*err));
    TRY(tenpy_put_group(self->saver, own_place(self), "dict", &group, err));
    TRY(tenpy_put_list(self->saver, PLACE(group, "keys"), "list", count, &keys, err));
    TRY(tenpy_put_list(self->saver, PLACE(group, "values"), "list", count, &values, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(put_pair(self, at, members, tnio_value_key(ordered, i), i, err));
    }
    return TNIO_OK;
}

static tnio_status put_named(tree_writer *self, const node *at, const tnio_value *members,
                             hid_t group, bool has_attributes, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(members); i++) {
        const char *name = tnio_value_key(members, i);
        node member = member_of(at, members, name);
        if (has_attributes && *name == '@') {
            TRY(tenpy_set_value(self->saver, group, name + 1, member.value, err));
        } else if (tenpy_is_key(name) && !h5_has(self->saver->h5.file, group, name)) {
            TRY(put_member(self, &member, name, name, err));
        } else {
            self->saver->lost |= TENPY_LOST_ATTRIBUTES;
        }
    }
    return TNIO_OK;
}

/* One that has lost an object, as to the option "object", is only a dict. */
static bool is_instance(const node *at) {
    const tnio_value *info = type_info(at->types);
    const tnio_value *details = tnio_value_get(info, "details");
    return same_text(text_member(info, "adapter"), "tenpy") && text_member(details, "class") &&
           text_member(details, "module") && int_member(info, "objects") == at->end - at->first;
}

static tnio_status put_instance(tree_writer *self, const node *at, const tnio_value *members,
                                tnio_error **err) {
    SCOPED_ID(group);
    const tnio_value *details = tnio_value_get(type_info(at->types), "details");
    TRY(tenpy_put_instance(self->saver, own_place(self), text_member(details, "module"),
                           text_member(details, "class"), &group, err));
    if (text_member(details, "format")) {
        TRY(tenpy_set_text(self->saver, group, "format", text_member(details, "format"), err));
    }
    return put_named(self, at, members, group, true, err);
}

/* Whether both lists of a dict in TeNPy's own form still have all their items. */
static tnio_status has_pairs(const tree_writer *self, const node *at, const tnio_value *members,
                             bool *out, tnio_error **err) {
    SCOPED(value, items);
    SCOPED_BUFFER(path);
    node values = member_of(at, members, "values");
    int64_t length = tnio_value_count(tnio_value_get(at->value, "keys"));
    TRY_MEMORY(buffer_printf(&path, "%s/values", buffer_text(&self->path)), err);
    TRY(tnio_value_new(&items, err));
    bool is_object = same_text(tnio_document_path(self->document, values.first), path.data);
    if (!is_object) {
        tree_writer below = {.document = self->document, .is_typed = true, .path = path};
        TRY(list_members(&below, &values, items, err));
    }
    *out = tnio_value_get(members, "values") && tnio_value_get(members, "keys") &&
           is_numbered(items, length);
    return TNIO_OK;
}

/* TeNPy's name for a group whose members are named. */
static tnio_status name_group(const tree_writer *self, const node *at, const tnio_value *members,
                              const char **out, tnio_error **err) {
    const char *type = type_of(at->types);
    bool is_whole = false;
    *out = "simple_dict";
    if (same_text(type, "pairs")) {
        TRY(has_pairs(self, at, members, &is_whole, err));
        *out = is_whole ? "dict" : *out;
    } else if (same_text(type, "masked") && tnio_value_count(members) == 2) {
        *out = "masked_array";
    } else if (same_text(type, "range")) {
        *out = "range";
    } else if (text_member(type_info(at->types), "adapter") ||
               is_one_of(type, NAMES("single", "ordered_dict", "object_array"))) {
        self->saver->lost |= TENPY_LOST_TYPES;
    }
    return TNIO_OK;
}

static bool needs_pairs(const node *at, const tnio_value *members) {
    bool needs = tnio_value_count(tnio_value_get(type_info(at->types), "keys")) > 0;
    for (int64_t i = 0; i < tnio_value_count(members); i++) {
        needs |= !tenpy_is_key(tnio_value_key(members, i));
    }
    return needs;
}

static tnio_status put_container(tree_writer *self, const node *at, tnio_error **err) {
    SCOPED(value, members);
    SCOPED_ID(group);
    const tnio_value *info = type_info(at->types);
    const char *type = type_of(at->types);
    TRY(tnio_value_new(&members, err));
    TRY(list_members(self, at, members, err));
    bool is_sequence = is_one_of(type, NAMES("list", "tuple", "set", "frozenset"));
    if (tnio_value_type(at->value) == TNIO_LIST
            ? is_numbered(members, tnio_value_count(at->value))
            : is_sequence && is_numbered(members, int_member(info, "length"))) {
        self->saver->lost |= type && !is_sequence ? TENPY_LOST_TYPES : 0;
        return put_items(self, at, members, is_sequence ? type : NULL, err);
    }
    if (is_instance(at)) {
        return put_instance(self, at, members, err);
    }
    if (self->is_typed && needs_pairs(at, members)) {
        return put_pairs(self, at, members, err);
    }
    TRY(name_group(self, at, members, &type, err));
    TRY(tenpy_put_group(self->saver, own_place(self), type, &group, err));
    if (strcmp(type, "masked_array") == 0) {
        TRY(tenpy_set_bool(self->saver, group, "saved_mask", true, err));
        TRY(tenpy_set_value(self->saver, group, "fill_value", tnio_value_get(info, "fill"), err));
    }
    return put_named(self, at, members, group, false, err);
}

static tnio_status put_node(tree_writer *self, const node *at, tnio_error **err) {
    const tnio_value *info = type_info(at->types);
    const char *path = self->path.size ? buffer_text(&self->path) : "/";
    bool has_objects = at->first < at->end;
    bool is_root = self->place.size == 0;
    if (text_member(info, "link") && !has_objects && !at->value) {
        tnio_value *link = tnio_value_put(self->links, own_place(self).name, err);
        put_bool(link, "is_item", at->is_item, err);
        return put_text(link, "path", text_member(info, "link"), err);
    }
    TRY(put_text(self->places, path, own_place(self).name, err));
    int32_t kind = tnio_value_type(at->value);
    bool is_object =
        has_objects && strcmp(tnio_document_path(self->document, at->first), path) == 0;
    /* An attribute may have the name of an object, or of a group of them. */
    bool is_hidden = is_object ? at->value && (!is_root || tnio_value_count(at->value) > 0)
                               : has_objects && at->value && kind != TNIO_MAP;
    self->saver->lost |= is_hidden ? TENPY_LOST_ATTRIBUTES : 0;
    if (is_object) {
        return TNIO_OK;
    }
    if (has_objects || is_root || !at->value) {
        node group = *at;
        group.value = kind == TNIO_MAP ? at->value : NULL;
        return put_container(self, &group, err);
    }
    if (!self->is_typed) {
        return tenpy_put_value(self->saver, own_place(self), at->value, err);
    }
    bool is_container = (kind == TNIO_LIST || kind == TNIO_MAP) &&
                        !is_one_of(type_of(at->types), NAMES("array", "scalar", "complex"));
    return is_container ? put_container(self, at, err)
                        : tenpy_put_typed(self->saver, own_place(self), at->value, info, err);
}

/* ---- The whole ------------------------------------------------------------------------------- */

static tnio_status tree_writer_begin(tree_writer *self, tnio_error **err) {
    tnio_value_new(&self->places, err);
    return tnio_value_new(&self->links, err);
}

/* What a link led to may have been left out, and a list must not have a gap then. */
static tnio_status put_links(tree_writer *self, tnio_error **err) {
    H5_SESSION();
    for (int64_t i = 0; i < tnio_value_count(self->links); i++) {
        const char *place = tnio_value_key(self->links, i);
        const tnio_value *link = tnio_value_at(self->links, i);
        const char *target = text_member(self->places, text_member(link, "path"));
        if (target) {
            TRY(h5_link(&self->saver->h5, self->base, target, self->base, place, err));
        } else if (int_member(link, "is_item")) {
            TRY(tenpy_put_text(self->saver, PLACE(self->base, place), NULL, err));
        }
    }
    return TNIO_OK;
}

static tnio_status put_root(tree_writer *self, tnio_error **err) {
    H5_SESSION();
    const tnio_document *document = self->document;
    node root = {.value = tnio_document_attributes(document),
                 .types = tnio_document_types(document),
                 .end = tnio_document_num_objects(document)};
    self->is_typed = type_of(root.types) != NULL;
    return put_node(self, &root, err);
}

tnio_status tenpy_save_tree(tenpy_saver *self, const tnio_document *document,
                            tenpy_object_fn save_object, tnio_error **err) {
    __attribute__((cleanup(tree_writer_clear)))
    tree_writer writer = {.saver = self, .document = document, .base = h5_file_id(self->h5.file)};
    TRY(tree_writer_begin(&writer, err));
    TRY(put_root(&writer, err));
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const char *path = tnio_document_path(document, i);
        const char *place = text_member(writer.places, path);
        if (!place) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: the document's types leave it no place",
                        path);
        }
        TRY(save_object(self, document, i, place, err));
    }
    return put_links(&writer, err);
}

tnio_status tenpy_put_members(tenpy_saver *self, hid_t group, const tnio_value *values,
                              const tnio_value *types, tnio_error **err) {
    __attribute__((cleanup(tree_writer_clear)))
    tree_writer writer = {.saver = self, .base = group, .is_typed = true};
    SCOPED(value, members);
    node root = {.value = values, .types = types};
    TRY(tree_writer_begin(&writer, err));
    TRY_MEMORY(buffer_append_text(&writer.place, "."), err);
    TRY(tnio_value_new(&members, err));
    TRY(list_members(&writer, &root, members, err));
    TRY(put_named(&writer, &root, members, group, false, err));
    return put_links(&writer, err);
}
