#include "core/model/document.h"

#include "core/base/path.h"
#include "core/bytes/input.h"
#include "support/private.h"
#include "support/types.h"

enum { PATHS_LISTED = 12, MOST_SURVEYED = 512, NO_ENTRY = -1 };

static document_entry *entry_at(const tnio_document *self, int64_t position) {
    return (document_entry *)self->entries.data + position;
}

object *document_object(const tnio_document *self, int64_t index) {
    document_entry *at = entry_at(self, self->root);
    while (index != at->num_before) {
        bool is_after = index > at->num_before;
        index -= is_after ? at->num_before + 1 : 0;
        at = entry_at(self, at->children[is_after]);
    }
    return &at->object;
}

static uint64_t priority_of(int64_t position) {
    return mix_hash(mix_hash(hash_seed(), (uint64_t)position), 0);
}

/* Makes `added` the entry at `index` under `*link`. An entry stays above those of a lower priority,
 * and priorities are random, so the depth is logarithmic: the tree is a treap. */
static void insert_entry(tnio_document *self, int64_t *link, int64_t index, int64_t added) {
    int64_t position = *link;
    if (position == NO_ENTRY) {
        *link = added;
        return;
    }
    document_entry *at = entry_at(self, position);
    document_entry *new = entry_at(self, added);
    bool is_after = index > at->num_before;
    insert_entry(self, &at->children[is_after], is_after ? index - at->num_before - 1 : index,
                 added);
    at->num_before += !is_after;
    if (at->children[is_after] == added && priority_of(added) > priority_of(position)) {
        at->children[is_after] = new->children[!is_after];
        new->children[!is_after] = position;
        if (is_after) {
            new->num_before += at->num_before + 1;
        } else {
            at->num_before -= new->num_before + 1;
        }
        *link = added;
    }
}

tnio_status tnio_document_new(tnio_context *ctx, tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    TRY_ALLOCATE(*out, 1, err);
    **out = (tnio_document){.references = 1,
                            .ctx = tnio_context_retain(ctx),
                            .root = NO_ENTRY,
                            .attributes = EMBEDDED_VALUE(TNIO_MAP),
                            .types = EMBEDDED_VALUE(TNIO_MAP)};
    return TNIO_OK;
}

tnio_document *tnio_document_retain(tnio_document *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_document_free(tnio_document *self) {
    if (self && drop_reference(&self->references)) {
        for (int64_t i = 0; i < document_length(self); i++) {
            free(entry_at(self, i)->object.path);
            object_clear(&entry_at(self, i)->object);
        }
        buffer_clear(&self->entries);
        value_clear(&self->attributes);
        value_clear(&self->types);
        tnio_input_free(self->pipe);
        tnio_input_free(self->watched);
        tnio_context_free(self->ctx);
        free(self);
    }
}

static int64_t first_not_before(const tnio_document *self, const char *path) {
    int64_t index = 0;
    for (int64_t position = self->root; position != NO_ENTRY;) {
        const document_entry *at = entry_at(self, position);
        bool is_after = compare_paths(at->object.path, path) < 0;
        index += is_after ? at->num_before + 1 : 0;
        position = at->children[is_after];
    }
    return index;
}

tnio_status document_add(tnio_document *self, object added, tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY(path_normalise(added.path, &path, err));
    int64_t index = first_not_before(self, path.data);
    for (int64_t i = index - 1; i <= index; i++) {
        const char *other = tnio_document_path(self, i);
        if (other && (path_contains(other, path.data) || path_contains(path.data, other))) {
            return FAIL(err, TNIO_ERR_ARGUMENT,
                        "an object at %s would replace, hold or lie inside the one at %s",
                        buffer_text(&path), other);
        }
    }
    document_entry entry = {.children = {NO_ENTRY, NO_ENTRY}};
    TRY_MEMORY(buffer_try_append(&self->entries, &entry, sizeof entry), err);
    insert_entry(self, &self->root, index, document_length(self) - 1);
    object *slot = &entry_at(self, document_length(self) - 1)->object;
    *slot = object_retain(added);
    slot->path = TAKE(path.data);
    return TNIO_OK;
}

tnio_status tnio_document_add_tensor(tnio_document *self, const char *path, tnio_tensor *tensor,
                                     tnio_error **err) {
    ENTER(err, self, path, tensor);
    return document_add(self, (object){(char *)path, OBJECT_TENSOR, .tensor = tensor}, err);
}

tnio_status tnio_document_add_chain(tnio_document *self, const char *path, tnio_chain *chain,
                                    tnio_error **err) {
    ENTER(err, self, path, chain);
    return document_add(self, (object){(char *)path, OBJECT_CHAIN, .chain = chain}, err);
}

tnio_status tnio_document_add_network(tnio_document *self, const char *path, tnio_network *network,
                                      tnio_error **err) {
    ENTER(err, self, path, network);
    return document_add(self, (object){(char *)path, OBJECT_NETWORK, .network = network}, err);
}

tnio_status tnio_document_add_from(tnio_document *self, const char *path,
                                   const tnio_document *other, int64_t index, tnio_error **err) {
    ENTER(err, self, path, other);
    REQUIRE(in_range(index, document_length(other)), err,
            "there is no object %" PRId64 " in a document of %" PRId64, index,
            document_length(other));
    object added = *document_object(other, index);
    added.path = (char *)path;
    return document_add(self, added, err);
}

bool tensor_is_bare(const tnio_tensor *tensor) {
    bool bare = tensor && tensor->pattern->symmetry->num_kinds == 0 &&
                tnio_value_count(&tensor->attributes) == 0;
    for (int64_t axis = 0; bare && axis < tensor->pattern->rank; axis++) {
        const tnio_leg *leg = tensor->pattern->legs[axis];
        bare = tnio_leg_direction(leg) == TNIO_NO_DIRECTION && leg->name.type == TNIO_NULL &&
               tnio_leg_num_sectors(leg) <= 1 && tnio_value_count(&leg->attributes) == 0;
    }
    return bare && (tensor->size > 0 || tnio_tensor_has_all_blocks(tensor));
}

int32_t tnio_document_is_array(const tnio_document *self, int64_t index) {
    if (!tensor_is_bare(tnio_document_tensor_at(self, index))) {
        return false;
    }
    const char *type = type_of(types_at(&self->types, tnio_document_path(self, index)));
    return type && strcmp(type, "tnio") != 0;
}

/* How likely a user means this object when they name none. A second name does not count. */
static int rank_of(const tnio_document *self, int64_t index) {
    const object *own = document_object(self, index);
    if (document_length(self) > 1 &&
        tnio_value_get(type_info(types_at(&self->types, own->path)), "same_as")) {
        return 0;
    }
    if (own->class == OBJECT_TENSOR) {
        return tensor_is_bare(own->tensor) ? 1 : 2;
    }
    return object_kind(own) == TNIO_MPS ? 5 : own->network ? 4 : 3;
}

/* The index of the one object that outranks all others, or -1. `*best` gets the highest rank. */
static int64_t find_main(const tnio_document *self, int *best) {
    int64_t found = -1;
    for (int64_t i = 0; i < document_length(self); i++) {
        int rank = rank_of(self, i);
        if (rank >= *best) {
            found = rank > *best ? i : -1;
            *best = rank;
        }
    }
    return found;
}

int64_t document_index(const tnio_document *self, const char *path) {
    int64_t index = path ? first_not_before(self, path) : 0;
    return path && same_text(tnio_document_path(self, index), path) ? index : -1;
}

const char *tnio_private_suggest_chain(const tnio_document *self) {
    int64_t of_rank[TNIO_MAX_PLAIN_AXES + 1] = {0};
    for (int64_t i = 0; i < tnio_document_num_objects(self); i++) {
        const object *own = document_object(self, i);
        if (!tensor_is_bare(own->tensor)) {
            return NULL;
        }
        if (own->tensor->pattern->rank < COUNT_OF(of_rank) && strpbrk(own->path, "0123456789")) {
            of_rank[own->tensor->pattern->rank]++;
        }
    }
    if (of_rank[4] > 0 && of_rank[4] + 2 >= of_rank[3] && of_rank[3] + of_rank[4] > 1) {
        return "if its numbered arrays are an operator's sites, open it with the option as=mpo "
               "(-i as=mpo)";
    }
    return of_rank[3] > 0 && of_rank[2] + of_rank[3] > 1
               ? "if its numbered arrays are a state's sites, open it with the option as=mps "
                 "(-i as=mps)"
               : NULL;
}

tnio_status document_find(const tnio_document *self, const char *path, const object **out,
                          tnio_error **err) {
    SCOPED_BUFFER(full);
    int64_t count = document_length(self);
    if (path) {
        TRY(path_normalise(path, &full, err));
    }
    SCOPED_BUFFER(states);
    if (!path && count > 1 && types_list_states(&self->types, &states) > 0) {
        return FAIL(
            err, TNIO_ERR_NOT_FOUND,
            "one object must be chosen by its path, since it holds a state that is no chain, "
            "which only its own library takes: %.400s",
            states.failed ? "" : buffer_text(&states) + 2);
    }
    int best = 0;
    int64_t index = path ? document_index(self, full.data) : find_main(self, &best);
    if (path && index < 0) {
        index =
            document_index(self, text_member(type_info(types_at(&self->types, full.data)), "link"));
    }
    if (!path && index >= 0 && tnio_value_get(type_info(&self->types), TYPE_INCOMPLETE)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND,
                    "one object must be chosen by its path, such as %s, since the one that could "
                    "not be read may be the state",
                    document_object(self, index)->path);
    }
    if (index >= 0) {
        *out = document_object(self, index);
        return TNIO_OK;
    }
    if (count == 0) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "the document has no objects");
    }
    SCOPED_BUFFER(list);
    int64_t candidates = 0;
    for (int64_t i = 0; i < count && candidates <= PATHS_LISTED; i++) {
        const object *listed = document_object(self, i);
        if (rank_of(self, i) >= best && candidates++ < PATHS_LISTED) {
            buffer_printf(&list, "%s%s (%s)", list.size ? ", " : "", listed->path,
                          object_phrase(listed));
        }
    }
    buffer_append_text(&list, candidates > PATHS_LISTED ? " and more" : "");
    /* The hint looks at every object, and a program may ask for as many paths that are absent. */
    const char *hint = path && count > MOST_SURVEYED ? NULL : tnio_private_suggest_chain(self);
    if (hint) {
        buffer_printf(&list, "; %s", hint);
    }
    return path ? FAIL(err, TNIO_ERR_NOT_FOUND, "there is no object at %s; it holds %s",
                       buffer_text(&full), buffer_text(&list))
                : FAIL(err, TNIO_ERR_NOT_FOUND,
                       "one object must be chosen by its path; it holds %s", buffer_text(&list));
}

tnio_status tnio_document_find(const tnio_document *self, const char *path, int64_t *index,
                               tnio_error **err) {
    ENTER(err, self, index);
    const object *found = NULL;
    TRY(document_find(self, path, &found, err));
    *index = document_index(self, found->path);
    return TNIO_OK;
}

static tnio_status find_of_class(const tnio_document *self, const char *path, object_class wanted,
                                 const char *noun, const object **out, tnio_error **err) {
    ENTER(err, self);
    const object *found = NULL;
    TRY(document_find(self, path, &found, err));
    if (found->class != wanted) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s is %s, not a %s", found->path, object_phrase(found),
                    noun);
    }
    *out = found;
    return TNIO_OK;
}

tnio_tensor *tnio_document_tensor(const tnio_document *self, const char *path, tnio_error **err) {
    const object *found = NULL;
    return find_of_class(self, path, OBJECT_TENSOR, "tensor", &found, err) == TNIO_OK
               ? found->tensor
               : NULL;
}

tnio_chain *tnio_document_chain(const tnio_document *self, const char *path, tnio_error **err) {
    const object *found = NULL;
    return find_of_class(self, path, OBJECT_CHAIN, "chain", &found, err) == TNIO_OK ? found->chain
                                                                                    : NULL;
}

tnio_network *tnio_document_network(const tnio_document *self, const char *path, tnio_error **err) {
    const object *found = NULL;
    return find_of_class(self, path, OBJECT_NETWORK, "network", &found, err) == TNIO_OK
               ? found->network
               : NULL;
}

tnio_status document_new_like(const tnio_document *self, tnio_document **out, tnio_error **err) {
    SCOPED(document, like);
    TRY(tnio_document_new(self->ctx, &like, err));
    TRY(tnio_value_set_copy(&like->attributes, &self->attributes, err));
    TRY(tnio_value_set_copy(&like->types, &self->types, err));
    like->format = self->format;
    like->source = self->source;
    like->is_snapshot = self->is_snapshot;
    like->pipe = tnio_input_retain(self->pipe);
    *out = TAKE(like);
    return TNIO_OK;
}

tnio_status document_select(const tnio_document *self, const char *path, tnio_document **out,
                            tnio_error **err) {
    if (!path) {
        *out = tnio_document_retain((tnio_document *)self);
        return TNIO_OK;
    }
    const object *chosen = NULL;
    SCOPED(document, selection);
    TRY(document_find(self, path, &chosen, err));
    TRY(document_new_like(self, &selection, err));
    tnio_value_remove(tnio_value_get(&selection->types, TYPE_INFO), TYPE_INCOMPLETE);
    TRY(document_add(selection, *chosen, err));
    *out = TAKE(selection);
    return TNIO_OK;
}

static const object *object_or_none(const tnio_document *self, int64_t index) {
    static const object none = {0};
    return self && in_range(index, document_length(self)) ? document_object(self, index) : &none;
}

const char *tnio_document_path(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->path;
}

int32_t tnio_document_kind(const tnio_document *self, int64_t index) {
    return tnio_document_path(self, index) ? object_kind(document_object(self, index)) : 0;
}

tnio_symmetry *tnio_document_symmetry(const tnio_document *self, int64_t index) {
    return tnio_document_path(self, index) ? object_symmetry(document_object(self, index)) : NULL;
}

tnio_tensor *tnio_document_tensor_at(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->tensor;
}

tnio_chain *tnio_document_chain_at(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->chain;
}

tnio_network *tnio_document_network_at(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->network;
}

tnio_context *tnio_document_context(const tnio_document *self) {
    return self ? self->ctx : NULL;
}

tnio_value *tnio_document_attributes(const tnio_document *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}

tnio_value *tnio_document_types(const tnio_document *self) {
    return self ? (tnio_value *)&self->types : NULL;
}

const char *tnio_document_format(const tnio_document *self) {
    return self && self->format ? self->format->id : NULL;
}

int64_t tnio_document_num_objects(const tnio_document *self) {
    return self ? document_length(self) : 0;
}

tnio_tensor *tnio_document_next_tensor(const tnio_document *self, int64_t index, int64_t *cursor) {
    const object *own = object_or_none(self, index);
    tnio_tensor *found = NULL;
    while (!found && own->path && cursor && in_range(*cursor, object_num_parts(own))) {
        found = *object_part(own, (*cursor)++);
    }
    return found;
}

bool walk_next(tensor_walk *at) {
    for (; at->object_index < document_length(at->document);
         at->object_index++, at->next_part = 0) {
        at->tensor = tnio_document_next_tensor(at->document, at->object_index, &at->next_part);
        if (at->tensor) {
            return true;
        }
    }
    return false;
}

void walk_append_place(const tensor_walk *at, buffer *out) {
    const object *current = document_object(at->document, at->object_index);
    bool has_path = current->path[1];
    buffer_append_text(out, has_path ? current->path : current->tensor ? "the tensor" : "");
    object_append_part(current, at->next_part - 1, has_path ? ", " : "", out);
}

tnio_status walk_blame(const tensor_walk *at, tnio_error **err) {
    SCOPED_BUFFER(place);
    if (*err) {
        walk_append_place(at, &place);
    }
    return tnio_error_prefix(err, place.data);
}

int64_t document_size(const tnio_document *self) {
    int64_t total = 0;
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        total += min_i64(at.tensor->size, INT64_MAX - total);
    }
    return total;
}

tnio_status tnio_document_list_tensors(const tnio_document *self, tnio_tensor ***out,
                                       int64_t *count, tnio_error **err) {
    ENTER_OUT(err, out, self, count);
    buffer list = {0};
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        buffer_append(&list, &at.tensor, sizeof(tnio_tensor *));
    }
    *count = list.failed ? 0 : BUFFER_COUNT(&list, tnio_tensor *);
    *out = buffer_take(&list);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

int64_t document_threads(const tnio_document *self) {
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        if (at.tensor->numbers.reader) {
            return at.tensor->numbers.threads;
        }
    }
    return 0;
}

void document_tie_to_file(tnio_document *self, tnio_input *input) {
    if (!input_remember_reads(input)) {
        return;
    }
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        if (at.tensor->numbers.reader && !at.tensor->numbers.file) {
            at.tensor->numbers.file = tnio_input_retain(input);
        }
    }
}
