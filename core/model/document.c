#include "core/model/document.h"

#include "core/base/path.h"

enum { PATHS_LISTED = 12 };

tnio_status tnio_document_new(tnio_context *ctx, tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    *out = allocate_array(1, sizeof **out);
    TRY_MEMORY(*out, err);
    **out = (tnio_document){
        .references = 1, .ctx = tnio_context_retain(ctx), .attributes = EMBEDDED_VALUE(TNIO_MAP)};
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
            free(document_object(self, i)->path);
            tnio_tensor_free(document_object(self, i)->tensor);
            tnio_chain_free(document_object(self, i)->chain);
        }
        buffer_clear(&self->objects);
        value_clear(&self->attributes);
        tnio_input_free(self->pipe);
        tnio_context_free(self->ctx);
        free(self);
    }
}

const char *kind_phrase(int32_t kind) {
    return kind == TNIO_TENSOR ? "a tensor" : kind == TNIO_MPS ? "an MPS" : "an MPO";
}

static int64_t first_not_before(const tnio_document *self, const char *path) {
    int64_t low = 0;
    for (int64_t high = document_length(self); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (compare_paths(document_object(self, middle)->path, path) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool contains(const char *outer, const char *inner) {
    size_t length = strlen(outer);
    return length == 1 ||
           (strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/'));
}

tnio_status document_add(tnio_document *self, object added, tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY(path_normalise(added.path, &path, err));
    int64_t index = first_not_before(self, path.data);
    for (int64_t i = index - 1; i <= index; i++) {
        const char *other = tnio_document_path(self, i);
        if (other && (contains(other, path.data) || contains(path.data, other))) {
            return FAIL(err, TNIO_ERR_ARGUMENT,
                        "an object at %s would replace, hold or lie inside the one at %s",
                        buffer_text(&path), other);
        }
    }
    if (!buffer_extend(&self->objects, sizeof added)) {
        self->objects.failed = false;
        return FAIL_MEMORY(err);
    }
    object *slot = document_object(self, index);
    memmove(slot + 1, slot, (size_t)(document_length(self) - 1 - index) * sizeof *slot);
    *slot =
        (object){TAKE(path.data), tnio_tensor_retain(added.tensor), tnio_chain_retain(added.chain)};
    return TNIO_OK;
}

tnio_status tnio_document_add_tensor(tnio_document *self, const char *path, tnio_tensor *tensor,
                                     tnio_error **err) {
    ENTER(err, self, path, tensor);
    return document_add(self, (object){.path = (char *)path, .tensor = tensor}, err);
}

tnio_status tnio_document_add_chain(tnio_document *self, const char *path, tnio_chain *chain,
                                    tnio_error **err) {
    ENTER(err, self, path, chain);
    return document_add(self, (object){.path = (char *)path, .chain = chain}, err);
}

tnio_status document_find(const tnio_document *self, const char *path, const object **out,
                          tnio_error **err) {
    SCOPED_BUFFER(full);
    int64_t count = document_length(self);
    if (path) {
        TRY(path_normalise(path, &full, err));
    }
    int64_t index = path ? first_not_before(self, full.data) : 0;
    if (path ? same_text(tnio_document_path(self, index), full.data) : count == 1) {
        *out = document_object(self, index);
        return TNIO_OK;
    }
    if (count == 0) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "the document has no objects");
    }
    SCOPED_BUFFER(list);
    for (int64_t i = 0; i < min_i64(count, PATHS_LISTED); i++) {
        const object *listed = document_object(self, i);
        buffer_printf(&list, "%s%s (%s)", i ? ", " : "", listed->path,
                      kind_phrase(object_kind(listed)));
    }
    buffer_append_text(&list, count > PATHS_LISTED ? " and more" : "");
    return path ? FAIL(err, TNIO_ERR_NOT_FOUND, "there is no object at %s; it holds %s",
                       buffer_text(&full), buffer_text(&list))
                : FAIL(err, TNIO_ERR_NOT_FOUND,
                       "one object must be chosen by its path; it holds %s", buffer_text(&list));
}

static tnio_status find_of_kind(const tnio_document *self, const char *path, bool wants_chain,
                                const object **out, tnio_error **err) {
    ENTER(err, self);
    const object *found = NULL;
    TRY(document_find(self, path, &found, err));
    if (wants_chain != (found->chain != NULL)) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s is %s, not a %s", found->path,
                    kind_phrase(object_kind(found)), wants_chain ? "chain" : "tensor");
    }
    *out = found;
    return TNIO_OK;
}

tnio_tensor *tnio_document_tensor(const tnio_document *self, const char *path, tnio_error **err) {
    const object *found = NULL;
    return find_of_kind(self, path, false, &found, err) == TNIO_OK ? found->tensor : NULL;
}

tnio_chain *tnio_document_chain(const tnio_document *self, const char *path, tnio_error **err) {
    const object *found = NULL;
    return find_of_kind(self, path, true, &found, err) == TNIO_OK ? found->chain : NULL;
}

tnio_status document_new_like(const tnio_document *self, tnio_document **out, tnio_error **err) {
    SCOPED(document, like);
    TRY(tnio_document_new(self->ctx, &like, err));
    TRY(tnio_value_set_copy(&like->attributes, &self->attributes, err));
    like->format = self->format;
    like->source = self->source;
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

tnio_tensor *tnio_document_tensor_at(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->tensor;
}

tnio_chain *tnio_document_chain_at(const tnio_document *self, int64_t index) {
    return object_or_none(self, index)->chain;
}

tnio_context *tnio_document_context(const tnio_document *self) {
    return self ? self->ctx : NULL;
}

tnio_value *tnio_document_attributes(const tnio_document *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}

const char *tnio_document_format(const tnio_document *self) {
    return self && self->format ? self->format->id : NULL;
}

int64_t tnio_document_num_objects(const tnio_document *self) {
    return self ? document_length(self) : 0;
}

bool walk_next(tensor_walk *at) {
    for (; at->object_index < document_length(at->document);
         at->object_index++, at->next_part = 0) {
        const object *current = document_object(at->document, at->object_index);
        int64_t length = tnio_chain_num_sites(current->chain);
        while (at->next_part < (current->chain ? 2 * length : 1)) {
            int64_t part = at->next_part++;
            at->tensor = !current->chain ? current->tensor
                         : part < length ? tnio_chain_site(current->chain, part)
                                         : tnio_chain_weights(current->chain, part - length);
            if (at->tensor) {
                return true;
            }
        }
    }
    return false;
}

void walk_append_place(const tensor_walk *at, buffer *out) {
    const object *current = document_object(at->document, at->object_index);
    int64_t length = tnio_chain_num_sites(current->chain);
    int64_t part = at->next_part - 1;
    if (!current->chain) {
        buffer_append_text(out, current->path[1] ? current->path : "the tensor");
        return;
    }
    buffer_printf(out, "%s%s%s %" PRId64, current->path[1] ? current->path : "",
                  current->path[1] ? ", " : "", part < length ? "site" : "weights of bond",
                  part < length ? part : part - length);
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
