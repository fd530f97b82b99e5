/* Compares two documents. Structure is compared through descriptions, so no field can be missed. */
#include "core/bytes/input.h"
#include "core/description/description.h"
#include "core/operations/diff_network.h"
#include "support/types.h"

static tnio_status compare_objects(comparison *self, const object *a, const object *b,
                                   tnio_error **err) {
    TRY(object_build_tables(a, err));
    TRY(object_build_tables(b, err));
    SCOPED(value, first);
    SCOPED(value, second);
    TRY(tnio_value_new(&first, err));
    TRY(tnio_value_new(&second, err));
    TRY(describe_object(a, true, first, err));
    TRY(describe_object(b, true, second, err));
    self->symmetry =
        symmetry_same_kinds(object_symmetry(a), object_symmetry(b)) ? object_symmetry(a) : NULL;
    if (object_kind(a) != object_kind(b)) {
        return report_difference(self, object_phrase(a), object_phrase(b), err);
    }
    forgive_storage(&self->tolerance, a, b, first, second);
    if (a->network) {
        return compare_networks(self, a, b, first, second, err);
    }
    TRY(compare_maps(self, first, second, false, err));
    int64_t length = self->place.size;
    bool are_alike = object_num_parts(a) == object_num_parts(b);
    int64_t count =
        are_alike ? object_num_parts(a) : min_i64(object_num_sites(a), object_num_sites(b));
    for (int64_t part = 0; part < count; part++) {
        buffer_truncate(&self->place, length);
        object_append_part(a, part, ", ", &self->place);
        TRY(compare_numbers(self, *object_part(a, part), *object_part(b, part), err));
    }
    return TNIO_OK;
}

/* What each node says of itself, by its path, less what tells no value from another. */
static tnio_status list_types(const tnio_value *node, buffer *path, tnio_value *out,
                              tnio_error **err) {
    const tnio_value *info = type_info(node);
    for (int64_t i = 0; tnio_value_key(info, i); i++) {
        const char *key = tnio_value_key(info, i);
        if (!is_one_of(key, NAMES("order", "same_as")) &&
            !is_one_of(tnio_value_text(tnio_value_at(info, i)), NAMES("dict", "tnio"))) {
            TRY(put_copy(tnio_value_put(out, path->size ? buffer_text(path) : "/", err), key,
                         tnio_value_at(info, i), err));
        }
    }
    int64_t length = path->size;
    for (int64_t i = 0; tnio_value_key(node, i); i++) {
        if (tnio_value_at(node, i) != info) {
            TRY_MEMORY(buffer_printf(path, "/%s", tnio_value_key(node, i)), err);
            TRY(list_types(tnio_value_at(node, i), path, out, err));
            buffer_truncate(path, length);
        }
    }
    return TNIO_OK;
}

/* A document without types does not say what its values stood for. */
static tnio_status compare_types(comparison *self, const tnio_document *a, const tnio_document *b,
                                 tnio_error **err) {
    SCOPED(value, first);
    SCOPED(value, second);
    SCOPED_BUFFER(path);
    if (tnio_value_count(&a->types) == 0 || tnio_value_count(&b->types) == 0) {
        return TNIO_OK;
    }
    tnio_value_new(&first, err);
    TRY(tnio_value_new(&second, err));
    TRY(list_types(&a->types, &path, first, err));
    TRY(list_types(&b->types, &path, second, err));
    buffer_truncate(&self->place, 0);
    buffer_append_text(&self->place, "document, types");
    return compare_maps(self, first, second, true, err);
}

static tnio_status compare_documents(comparison *self, const tnio_document *a,
                                     const tnio_document *b, tnio_error **err) {
    buffer_append_text(&self->place, "document, attributes");
    TRY(compare_maps(self, &a->attributes, &b->attributes, true, err));
    TRY(compare_types(self, a, b, err));
    /* Two lone objects are compared even if their paths differ. */
    bool lone = document_length(a) == 1 && document_length(b) == 1;
    for (int64_t i = 0; i < document_length(a) + (lone ? 0 : document_length(b)); i++) {
        bool from_a = i < document_length(a);
        const object *own =
            from_a ? document_object(a, i) : document_object(b, i - document_length(a));
        const object *other = NULL;
        SCOPED(error, absence);
        if (document_find(from_a ? b : a, lone ? document_object(b, 0)->path : own->path, &other,
                          &absence) == TNIO_ERR_MEMORY) {
            return FAIL_MEMORY(err);
        }
        buffer_truncate(&self->place, 0);
        buffer_printf(&self->place, "object %s", own->path);
        if (!other) {
            TRY(report_difference(self, from_a ? "present" : "missing",
                                  from_a ? "missing" : "present", err));
        } else if (from_a) {
            TRY(compare_objects(self, own, other, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_document_diff(const tnio_document *a, const tnio_document *b,
                               const tnio_options *options, int64_t *count, tnio_error **err) {
    ENTER(err, a, b, count);
    SCOPED_JOB(job, a->ctx, options, 0);
    CANCELLABLE(&job);
    comparison self = {.job = &job};
    TRY(read_tolerance(a->ctx, options, &self.tolerance, err));
    TRY_AT(input_spool(a->pipe, err), err, "%s", input_name(a->pipe));
    TRY_AT(input_spool(b->pipe, err), err, "%s", input_name(b->pipe));
    job.total = document_size(a);
    tnio_status status = compare_documents(&self, a, b, err);
    buffer_clear(&self.place);
    *count = self.count;
    return status;
}
