#include "core/operations/expect.h"

/* The gauge that an option declares for the kind, as opposed to the configuration. */
static const char *option_gauge(const tnio_job *job, const tnio_symmetry *kind) {
    const tnio_value *given = tnio_value_get(&job->settings, "option_gauges");
    const char *by_name = kind->default_gauge ? text_member(given, kind->name) : NULL;
    return by_name ? by_name : text_member(given, kind->id);
}

static bool is_known_gauge(const tnio_symmetry *kind, const char *gauge) {
    return same_text(gauge, kind->default_gauge) ||
           (kind->vtable->gauges && is_one_of(gauge, kind->vtable->gauges));
}

/* No other program records the gauge of a kind that has a default, so its reader may. Only a
 * symmetry that this open has just read can change, since nobody else has seen it. */
static tnio_status adopt_gauges(const tnio_job *job, const tnio_symmetry *symmetry, bool *adopted,
                                tnio_error **err) {
    for (int64_t i = 0; job->format && i < symmetry->num_kinds; i++) {
        tnio_symmetry *kind = symmetry->kinds[i];
        char **stored = &kind->properties[TNIO_PROPERTY_GAUGE];
        const char *declared = kind->default_gauge ? option_gauge(job, kind) : NULL;
        if (declared && same_text(*stored, "") && is_known_gauge(kind, declared)) {
            char *copy = strdup(declared);
            TRY_MEMORY(copy, err);
            free(*stored);
            *stored = copy;
            *adopted = true;
        }
    }
    return TNIO_OK;
}

static tnio_status check_gauge(const tnio_job *job, const tnio_symmetry *kind, tnio_error **err) {
    if (!kind->vtable || !(kind->vtable->gauges || kind->default_gauge)) {
        return TNIO_OK;
    }
    /* An option that asks for a check must not be ignored. */
    const char *declared = option_gauge(job, kind);
    if (!declared && job_flag(job, "any_gauge")) {
        return TNIO_OK;
    }
    const char *stored =
        kind->properties[TNIO_PROPERTY_GAUGE] ? kind->properties[TNIO_PROPERTY_GAUGE] : "";
    declared =
        declared ? declared : text_member(tnio_value_get(&job->settings, "gauges"), kind->id);
    /* A file may be older than its kind's gauges. It loads, and only expanding it is refused. */
    if (!declared && (!kind->vtable->gauges || (kind->default_gauge && !*stored))) {
        return TNIO_OK;
    }
    if (declared ? same_text(declared, stored) : is_known_gauge(kind, stored)) {
        return TNIO_OK;
    }
    return FAIL(err, TNIO_ERR_GAUGE,
                "its %s numbers are in the gauge \"%s\"%s, but %s \"%s\"; the option gauge.%s "
                "declares the one that a program uses",
                kind->name, stored, *stored ? "" : " (none was recorded)",
                declared ? "the reader declares" : "the plugin knows",
                declared ? declared : kind->vtable->gauges[0], kind->id);
}

static tnio_status check_scalar(const object *self, const tnio_scalar_type *expected,
                                tnio_error **err) {
    for (int64_t i = 0; expected && i < object_num_sites(self); i++) {
        const char *found = (*object_part(self, i))->scalar_id;
        if (strcmp(found, expected->id) != 0) {
            return FAIL(err, TNIO_ERR_MISMATCH, "it holds %s numbers, but %s is expected", found,
                        expected->id);
        }
    }
    return TNIO_OK;
}

static tnio_status check_object(const tnio_job *job, const object *self,
                                const tnio_scalar_type *scalar, const tnio_symmetry *symmetry,
                                tnio_error **err) {
    const tnio_symmetry *found = object_symmetry(self);
    const char *expected_storage = tnio_job_option(job, "expect_storage");
    const char *storage = found->num_kinds ? "block_sparse" : "dense";
    TRY(check_scalar(self, scalar, err));
    if (expected_storage && strcmp(expected_storage, storage) != 0) {
        return FAIL(err, TNIO_ERR_MISMATCH, "its storage is %s, but %s is expected", storage,
                    expected_storage);
    }
    if (symmetry && !symmetry_same_kinds(found, symmetry)) {
        return FAIL(err, TNIO_ERR_MISMATCH, "its symmetry is %s, but %s is expected", found->name,
                    symmetry->name);
    }
    for (int64_t i = 0; i < found->num_kinds; i++) {
        TRY(check_gauge(job, found->kinds[i], err));
    }
    return TNIO_OK;
}

tnio_status check_expectations(tnio_job *job, const tnio_document *document, tnio_error **err) {
    const char *scalar_name = tnio_job_option(job, "expect_scalar");
    const char *symmetry_name = tnio_job_option(job, "expect_symmetry");
    const void *scalar = NULL;
    SCOPED(symmetry, symmetry);
    if (scalar_name) {
        TRY_AT(registry_find_option(job->ctx, TNIO_SCALAR_INTERFACE, scalar_name, &scalar, err),
               err, "expect_scalar");
    }
    if (symmetry_name) {
        TRY_AT(tnio_symmetry_parse(job->ctx, symmetry_name, &symmetry, err), err,
               "expect_symmetry");
    }
    bool adopted = false;
    for (int64_t i = 0; i < document_length(document); i++) {
        const object *checked = document_object(document, i);
        TRY(adopt_gauges(job, object_symmetry(checked), &adopted, err));
        for (int64_t k = 0; k < object_num_parts(checked); k++) {
            const tnio_tensor *part = *object_part(checked, k);
            if (part) {
                TRY(adopt_gauges(job, part->pattern->symmetry, &adopted, err));
            }
        }
        /* Whoever chooses an array, or has nothing else, expects this of the array. */
        if (document_length(document) == 1 || !tnio_document_is_array(document, i)) {
            TRY_AT(check_object(job, checked, scalar, symmetry, err), err, "object %s",
                   checked->path);
        }
    }
    if (adopted) {
        tnio_job_advise(job, "no gauge was recorded, so the numbers take the declared one");
    }
    return TNIO_OK;
}
