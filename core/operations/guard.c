#include "core/operations/guard.h"

#include <fcntl.h>

#include "core/bytes/input.h"
#include "core/bytes/output.h"
#include "core/model/document.h"
#include "core/operations/detect.h"
#include "core/operations/isolation/isolate.h"
#include "core/operations/open.h"
#include "core/operations/reads.h"
#include "support/types.h"

#define OVERWRITE "set overwrite (--overwrite) to replace it"

typedef struct save_guard {
    bool has_lock;
    file_lock lock;            /* keeps the libraries that share the target from writing to it */
    const tnio_format *lister; /* that knows the target's members */
    tnio_value *members;       /* which the new file must have too */
    bool is_in_place;          /* the document was opened from the target */
} save_guard;

/* What a save would destroy. */
typedef struct losses {
    buffer names;
    int64_t count;
} losses;

static void losses_clear(losses *self) {
    buffer_clear(&self->names);
}

enum { MAX_NAMED = 5 };

static void add_loss(losses *self, const char *kind, const char *name) {
    if (self->count++ < MAX_NAMED) {
        buffer_printf(&self->names, "%s%s%.300s", self->names.size ? ", " : "", kind, name);
    }
}

bool keeps_target(const tnio_job *job) {
    for (const tnio_option *const *option = job->format->options; option && *option; option++) {
        if (((*option)->when & TNIO_KEEPS_TARGET) && tnio_job_option(job, (*option)->name)) {
            return true;
        }
    }
    return false;
}

/* `adder` is a format that could add to the target instead, or NULL. */
static tnio_status refuse_losses(losses *self, const char *why, const tnio_format *adder,
                                 tnio_error **err) {
    if (self->count == 0) {
        return TNIO_OK;
    }
    if (self->count > MAX_NAMED) {
        buffer_printf(&self->names, " and %" PRId64 " more", self->count - MAX_NAMED);
    }
    const tnio_option *keeping = adder ? keeping_option(adder) : NULL;
    SCOPED_BUFFER(adding);
    if (keeping) {
        buffer_printf(&adding,
                      " name its format if it is another library's, add to it with the option %s "
                      "of the format %s,",
                      keeping->name, adder->id);
    }
    return FAIL(err, TNIO_ERR_LOSSY,
                "%s would be lost: %s; save under another name,%s or " OVERWRITE, why,
                buffer_text(&self->names), buffer_text(&adding));
}

static tnio_status fail_unreadable(tnio_error **failure, tnio_error **err) {
    tnio_status status = tnio_error_status(*failure);
    if (status == TNIO_ERR_MEMORY || status == TNIO_ERR_CANCELLED || status == TNIO_ERR_BUSY ||
        (status == TNIO_ERR_IO && tnio_error_errno(*failure) != EACCES)) {
        return pass_error(err, failure);
    }
    return FAIL(err, status,
                "cannot tell what the existing file would lose (%s); save under another name, "
                "or " OVERWRITE,
                tnio_error_message(*failure));
}

/* ---- The file that the objects came from ----------------------------------------------------- */

/* Opens all that the save would replace. */
static tnio_status open_replaced(const tnio_job *job, tnio_input *target, tnio_document **out,
                                 char **loss, tnio_error **err) {
    SCOPED(options, options);
    tnio_options_new(&options, err);
    tnio_options_set(options, "any_gauge", "true", err);
    TRY(tnio_options_set(options, "isolate", tnio_job_option(job, "isolate"), err));
    const tnio_option *keeping = keeping_option(job->format);
    if (keeping && (keeping->when & TNIO_ON_OPEN) && tnio_job_option(job, keeping->name)) {
        tnio_options_set(options, "format", job->format->id, err);
        TRY(tnio_options_set(options, keeping->name, tnio_job_option(job, keeping->name), err));
    }
    SCOPED_JOB(opening, job->ctx, options, TNIO_ON_OPEN);
    TRY(open_input(&opening, target, out, err));
    *loss = TAKE(opening.first_loss);
    return TNIO_OK;
}

static bool has_object(const tnio_document *document, const char *path) {
    return document_find(document, path, &(const object *){NULL}, NULL) == TNIO_OK;
}

static bool was_read(const tnio_value *read_paths, const char *path) {
    bool found = tnio_value_get(read_paths, path) != NULL;
    for (int64_t i = 0; !found && i < tnio_value_count(read_paths); i++) {
        found = path_contains(tnio_value_key(read_paths, i), path);
    }
    return found;
}

/* What was read may be saved under another name, or dropped on purpose. */
static void find_unsaved_objects(const tnio_document *old, const tnio_document *document,
                                 const tnio_value *read_paths, losses *lost) {
    for (int64_t i = 0; read_paths && i < document_length(old); i++) {
        const char *path = document_object(old, i)->path;
        if (!was_read(read_paths, path) && !has_object(document, path)) {
            add_loss(lost, "", path);
        }
    }
}

static bool has_every_object(const tnio_document *document, const tnio_document *old) {
    bool has_all = true;
    for (int64_t i = 0; has_all && i < document_length(old); i++) {
        has_all = has_object(document, document_object(old, i)->path);
    }
    return has_all;
}

/* Whether the objects have most likely been through a plain dict, which has no attributes. Those of
 * a tree of results are values like any other, so none may go unseen. */
static bool seems_stripped(const tnio_document *document, const tnio_document *old) {
    if (tnio_document_format(document) && tnio_value_count(&document->attributes) > 0) {
        return false; /* It is another file, with attributes of its own. */
    }
    bool shares_one = false;
    for (int64_t i = 0; !shares_one && i < tnio_value_count(&old->attributes); i++) {
        shares_one = tnio_value_get(&document->attributes, tnio_value_key(&old->attributes, i));
    }
    return !shares_one || tnio_value_count(&old->types) > 0;
}

/* With `read_paths`, it also looks into the containers on the way to each, since those were read in
 * part.
 */
static void find_unsaved_attributes(const tnio_value *old, const tnio_value *kept,
                                    const tnio_value *read_paths, buffer *path, losses *lost) {
    int64_t length = path->size;
    for (int64_t i = 0; i < tnio_value_count(old); i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%" PRId64, i);
        const char *name = tnio_value_key(old, i) ? tnio_value_key(old, i) : number;
        int64_t index = -1;
        const tnio_value *twin = tnio_value_type(kept) == TNIO_LIST && parse_integer(name, &index)
                                     ? tnio_value_at(kept, index)
                                     : tnio_value_get(kept, name);
        buffer_printf(path, "/%s", name);
        if (!twin) {
            add_loss(lost, "the document's attribute ", path->failed ? "" : buffer_text(path) + 1);
        }
        for (int64_t k = 0; twin && k < tnio_value_count(read_paths); k++) {
            const char *read = tnio_value_key(read_paths, k);
            if (path_contains(buffer_text(path), read) && strcmp(buffer_text(path), read) != 0) {
                find_unsaved_attributes(tnio_value_at(old, i), twin, read_paths, path, lost);
                break;
            }
        }
        buffer_truncate(path, length);
    }
}

/* Whether the old types say more of any of the document's attributes than its own do. */
static bool lacks_types(const tnio_document *document, const tnio_value *old) {
    bool found = tnio_value_count(&document->types) == 0 && tnio_value_get(type_info(old), "keys");
    for (int64_t i = 0; tnio_value_key(&document->attributes, i); i++) {
        const tnio_value *before = tnio_value_get(old, tnio_value_key(&document->attributes, i));
        const tnio_value *now =
            tnio_value_get(&document->types, tnio_value_key(&document->attributes, i));
        found |= before && (!now || !same_text(text_member(type_info(before), "adapter"),
                                               text_member(type_info(now), "adapter")));
    }
    return found;
}

static tnio_status check_source_is_kept(const save_guard *self, const tnio_job *job,
                                        const tnio_document *document, const staging *place,
                                        tnio_error **err) {
    SCOPED(value, read);
    TRY(tnio_value_new(&read, err));
    TRY(reads_recall(job, place->target, &place->old, read, err));
    if (int_member(read, "whole") && !text_member(read, "loss")) {
        TRY(tnio_value_set_null(read, err));
    }
    if (self->is_in_place && tnio_job_option(job, "object")) {
        TRY(put_bool(tnio_value_put(read, "objects", err), tnio_job_option(job, "object"), true,
                     err));
    }
    const tnio_value *read_paths = tnio_value_get(read, "objects");
    const char *skipped = keeps_target(job) ? NULL : text_member(read, "loss");
    bool was_unseen = read_paths || int_member(read, "hidden");
    bool may_miss_attributes = tnio_value_type(read) != TNIO_NULL && !self->is_in_place;
    /* Attributes that are saved again without their types would come back as other values. */
    bool may_miss_types =
        int_member(read, "typed") &&
        (tnio_value_count(&document->types) == 0 || !tnio_document_format(document)) &&
        tnio_value_count(&document->attributes) > 0;
    if (!read_paths && !skipped && !may_miss_attributes && !may_miss_types) {
        return TNIO_OK;
    }
    __attribute__((cleanup(losses_clear))) losses lost = {0};
    SCOPED(input, input);
    SCOPED(document, old);
    SCOPED(error, failure);
    SCOPED_ARRAY(char, loss);
    tnio_input_from_path(place->target, &input, &failure);
    if (failure || open_replaced(job, input, &old, &loss, &failure) != TNIO_OK) {
        bool is_new_part = keeps_target(job) && tnio_error_status(failure) == TNIO_ERR_NOT_FOUND;
        return is_new_part ? TNIO_OK : fail_unreadable(&failure, err);
    }
    find_unsaved_objects(old, document, read_paths, &lost);
    bool is_stripped = has_every_object(document, old) && seems_stripped(document, old);
    if (may_miss_attributes && (was_unseen || is_stripped)) {
        SCOPED_BUFFER(path);
        find_unsaved_attributes(&old->attributes, &document->attributes, read_paths, &path, &lost);
    }
    if (may_miss_types && lacks_types(document, &old->types)) {
        add_loss(&lost, "the types of its values, which Python's restore keeps", "");
    }
    if (!keeps_target(job) && (skipped || loss)) {
        add_loss(&lost, "", skipped ? skipped : loss);
    }
    return refuse_losses(&lost, "what was not read from it", NULL, err);
}

/* A conversion may lose something as long as its source remains. */
static tnio_status check_nothing_is_dropped(const tnio_job *job, tnio_error **err) {
    __attribute__((cleanup(losses_clear))) losses lost = {0};
    if (!job->format->open) {
        add_loss(&lost, "tnio cannot read back the format ", job->format->id);
    } else if (job->first_loss) {
        add_loss(&lost, "", job->first_loss);
    }
    return refuse_losses(&lost, "it is the source, and some of it", NULL, err);
}

/* ---- Members of the target ------------------------------------------------------------------- */

static tnio_status list_members(tnio_job *job, const tnio_format *lister, tnio_input *input,
                                tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    return must_isolate(job, lister)
               ? list_isolated(job, lister, input, *out, err)
               : tnio_error_set(err, lister->list_members(job, input, *out, err), NULL);
}

/* Members inside one that is lost are not named again. `kept` may be NULL. */
static tnio_status refuse_missing(const save_guard *self, const tnio_value *kept,
                                  tnio_error **err) {
    __attribute__((cleanup(losses_clear))) losses lost = {0};
    const char *last = NULL;
    for (int64_t i = 0; i < tnio_value_count(self->members); i++) {
        const char *name = tnio_value_key(self->members, i);
        bool is_inside = last && strncmp(name, last, strlen(last)) == 0 &&
                         (name[strlen(last)] == '/' || name[strlen(last)] == '@');
        if (!is_inside &&
            !tnio_value_equal(tnio_value_get(kept, name), tnio_value_at(self->members, i))) {
            add_loss(&lost, same_text(name, "/") ? "the object at " : "", name);
            last = name;
        }
    }
    return refuse_losses(&lost, "other data in it", self->lister, err);
}

/* libhdf5 and its like lock a file in this way while they have it open. */
static tnio_status lock_out_writers(save_guard *self, const char *target, tnio_error **err) {
    lock_result result = file_lock_open(&self->lock, AT_FDCWD, target, O_RDONLY | O_NONBLOCK, 0,
                                        LOCK_SHARED | LOCK_WITH_FLOCK);
    self->has_lock = true;
    return result == LOCK_BUSY ? FAIL(err, TNIO_ERR_BUSY,
                                      "a program has it open for writing; close it there, or save "
                                      "under another name")
                               : TNIO_OK;
}

static tnio_status guard_file(save_guard *self, tnio_job *job, const char *target,
                              tnio_error **err) {
    SCOPED(input, input);
    SCOPED(error, failure);
    bool may_overwrite = job_flag(job, "overwrite");
    if (input_open_regular(target, &input, &failure) == TNIO_OK) {
        find_lister(job->ctx, input, &self->lister, &failure);
    }
    if (self->lister || (job->format->flags & TNIO_FORMAT_SHARES_FILES)) {
        TRY(lock_out_writers(self, target, err));
    }
    if (may_overwrite || keeps_target(job)) {
        return TNIO_OK;
    }
    if (failure ||
        (self->lister && list_members(job, self->lister, input, &self->members, &failure))) {
        return fail_unreadable(&failure, err);
    }
    /* A native document alone has no members, so there is no need to write it first. */
    bool is_native = !job->format->capabilities;
    return job->format == self->lister && is_native ? refuse_missing(self, NULL, err) : TNIO_OK;
}

/* Only a directory that the format knows as its own may be replaced, whatever the options. */
static tnio_status guard_directory(save_guard *self, tnio_job *job, staging *place,
                                   tnio_error **err) {
    SCOPED(input, input);
    SCOPED(error, failure);
    if (!job->format->list_members || !(job->format->flags & TNIO_FORMAT_READS_DIRECTORIES)) {
        return TNIO_OK;
    }
    TRY(tnio_input_from_path(place->target, &input, err));
    if (list_members(job, job->format, input, &self->members, &failure) == TNIO_ERR_FORMAT) {
        return TNIO_OK;
    }
    if (failure) {
        return fail_unreadable(&failure, err);
    }
    place->replaces_directory = true;
    return job_flag(job, "overwrite") ? TNIO_OK : refuse_missing(self, NULL, err);
}

static tnio_status guard_begin(save_guard *self, tnio_job *job, const tnio_document *document,
                               staging *place, tnio_error **err) {
    if (place->exists) {
        if (S_ISDIR(place->old.st_mode)) {
            TRY(guard_directory(self, job, place, err));
        } else {
            TRY(guard_file(self, job, place->target, err));
        }
    }
    place->must_be_unchanged = self->members || keeps_target(job);
    if (!place->exists || job_flag(job, "overwrite") || !job_flag(job, "keep_source")) {
        return TNIO_OK;
    }
    self->is_in_place = !keeps_target(job) && is_unchanged(&document->source, &place->old);
    return check_source_is_kept(self, job, document, place, err);
}

static tnio_status guard_compare(void *state, tnio_job *job, const char *path, tnio_error **err) {
    const save_guard *self = state;
    if (self->is_in_place) {
        TRY(check_nothing_is_dropped(job, err));
    }
    if (!self->lister || tnio_value_count(self->members) == 0) {
        return TNIO_OK;
    }
    SCOPED(input, input);
    SCOPED(value, kept);
    const tnio_format *lister = NULL;
    TRY(input_open_regular(path, &input, err));
    TRY(find_lister(job->ctx, input, &lister, err));
    if (lister == self->lister) {
        TRY(list_members(job, lister, input, &kept, err));
    }
    return refuse_missing(self, kept, err);
}

static void guard_free(void *state) {
    save_guard *self = state;
    if (self->has_lock) {
        file_lock_close(&self->lock);
    }
    tnio_value_free(self->members);
    free(self);
}

static tnio_status guard_output(tnio_output *output, const tnio_document *document,
                                tnio_error **err) {
    tnio_job *job = output_job(output);
    REQUIRE(job && job->format, err, "the output has not begun a save in a known format");
    if (!output_staging(output)) {
        return TNIO_OK;
    }
    save_guard *guard = allocate_array(1, sizeof *guard);
    TRY_MEMORY(guard, err);
    TRY(output_set_check(output, (commit_check){guard_compare, guard_free, guard}, err));
    return guard_begin(guard, job, document, output_staging(output), err);
}

tnio_status tnio_output_guard(tnio_output *self, const tnio_document *document, tnio_error **err) {
    ENTER(err, self, document);
    return output_remember(self, guard_output(self, document, err));
}
