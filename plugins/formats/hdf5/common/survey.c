#include "plugins/formats/hdf5/common/survey.h"

#define SIGNATURE ":894844460d0a1a0a"
const char *const h5_signatures[] = {"0" SIGNATURE, "512*" SIGNATURE, NULL};

typedef struct survey {
    const h5_file *file;
    tnio_value *seen;    /* by identity: the path of an object, or the claim on another group */
    tnio_value *queue;   /* paths of groups to enter */
    tnio_value *objects; /* by path: the id of its format */
    tnio_value *skipped; /* see h5_findings */
    bool has_soft_link;
} survey;

static void survey_clear(survey *self) {
    tnio_value_free(self->seen);
    tnio_value_free(self->queue);
    tnio_value_free(self->objects);
    tnio_value_free(self->skipped);
    *self = (survey){.file = self->file};
}

tnio_status h5_set_note(tnio_value *out, const char *format, va_list arguments, tnio_error **err) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(printable);
    buffer_vprintf(&text, format, arguments);
    buffer_append_printable(&printable, buffer_text(&text));
    TRY_MEMORY(!text.failed && !printable.failed, err);
    return tnio_value_set_text(out, printable.data, err);
}

__attribute__((format(printf, 4, 5))) static tnio_status
skip(survey *self, tnio_status cause, tnio_error **err, const char *format, ...) {
    tnio_value *entry = tnio_value_push(self->skipped, err);
    put_int(entry, "cause", cause, err);
    va_list arguments;
    va_start(arguments, format);
    tnio_status status = h5_set_note(tnio_value_put(entry, "text", err), format, arguments, err);
    va_end(arguments);
    return status;
}

tnio_status h5_classify(const h5_file *file, hid_t group, const h5_dialect **dialect,
                        int32_t *claim, tnio_error **err) {
    *claim = H5_UNCLAIMED;
    for (int64_t i = 0; (*dialect = h5_dialects[i]); i++) {
        TRY((*dialect)->claims(file, group, claim, err));
        if (*claim != H5_UNCLAIMED) {
            break;
        }
    }
    return TNIO_OK;
}

static int64_t count_objects(const survey *self, const h5_dialect *dialect) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_value_count(self->objects); i++) {
        count += same_text(tnio_value_text(tnio_value_at(self->objects, i)), dialect->format->id);
    }
    return count;
}

static tnio_status visit_group(survey *self, hid_t group, const char *path, tnio_error **err) {
    h5_identity identity;
    TRY(h5_identify(self->file, group, &identity, err));
    const tnio_value *before = tnio_value_get(self->seen, identity.text);
    if (before) {
        /* The other formats keep a second name among their results. */
        const char *first = tnio_value_text(before);
        return first && same_text(text_member(self->objects, first), h5_dialects[0]->format->id)
                   ? skip(self, TNIO_OK, err, "%s is the same object as %s", path, first)
                   : TNIO_OK;
    }
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_UNCLAIMED;
    TRY(h5_classify(self->file, group, &dialect, &claim, err));
    tnio_value *entry = tnio_value_put(self->seen, identity.text, err);
    if (claim == H5_OBJECT) {
        TRY(tnio_value_set_text(entry, path, err));
        return put_text(self->objects, path, dialect->format->id, err);
    }
    TRY(tnio_value_set_int(entry, claim, err));
    return claim == H5_UNCLAIMED ? tnio_value_set_text(tnio_value_push(self->queue, err), path, err)
                                 : TNIO_OK;
}

static tnio_status visit_link(survey *self, hid_t parent, const char *parent_path, const char *name,
                              tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY_MEMORY(buffer_printf(&path, "%s/%s", parent_path[1] ? parent_path : "", name), err);
    H5L_info_t link;
    H5_TRY(H5Lget_info(parent, name, &link, h5_file_links(self->file)), self->file, err,
           "cannot read the link %s", buffer_text(&path));
    /* What a soft link leads to within the file is found under its own name. */
    if (link.type != H5L_TYPE_HARD) {
        self->has_soft_link |= link.type == H5L_TYPE_SOFT;
        return link.type == H5L_TYPE_SOFT
                   ? TNIO_OK
                   : skip(self, TNIO_OK, err,
                          "%s is an external link, and tnio reads no other file",
                          buffer_text(&path));
    }
    SCOPED_ID(object);
    TRY_AT(h5_open(self->file, parent, name, &object, err), err, "%s", parent_path);
    if (!h5_is_group(object)) {
        return TNIO_OK;
    }
    if (path.size > 4096 || !utf8_is_valid(name)) {
        return skip(self, TNIO_OK, err, "the path %.200s is too long or not UTF-8",
                    buffer_text(&path));
    }
    TRY_AT(visit_group(self, object, path.data, err), err, "%s", buffer_text(&path));
    return TNIO_OK;
}

static tnio_status skip_if_failed(survey *self, tnio_error **failure, tnio_error **err) {
    tnio_status cause = tnio_error_status(*failure);
    return *failure && job_may_skip(NULL, cause)
               ? skip(self, cause, err, "%s", tnio_error_message(*failure))
               : pass_error(err, failure);
}

static tnio_status enter_group(survey *self, hid_t root, const char *path, tnio_error **err) {
    SCOPED_ID(group);
    SCOPED_BUFFER(names);
    TRY(h5_open(self->file, root, path, &group, err));
    TRY_AT(h5_list(self->file, group, &names, err), err, "%s", path);
    FOR_EACH_NAME(name, &names) {
        SCOPED(error, failure);
        visit_link(self, group, path, name, &failure);
        TRY(skip_if_failed(self, &failure, err));
    }
    return TNIO_OK;
}

/* Breadth first, so that an object with several links gets its shortest path. */
static tnio_status walk(survey *self, const char *from, tnio_error **err) {
    SCOPED_ID(root);
    TRY(h5_open(self->file, h5_file_id(self->file), from, &root, err));
    TRY(visit_group(self, root, from, err));
    for (int64_t i = 0; i < tnio_value_count(self->queue); i++) {
        SCOPED(error, failure);
        enter_group(self, root, tnio_value_text(tnio_value_at(self->queue, i)), &failure);
        if (failure && i == 0) {
            return pass_error(err, &failure);
        }
        TRY(skip_if_failed(self, &failure, err));
    }
    return TNIO_OK;
}

/* Follows `wanted` from the root to the first object on the way, if there is one. */
static tnio_status descend(survey *self, const char *wanted, tnio_error **err) {
    for (size_t length = 1;; length += 1 + strcspn(wanted + length + 1, "/")) {
        SCOPED_BUFFER(path);
        SCOPED_ID(group);
        TRY_MEMORY(buffer_append(&path, wanted, (int64_t)length), err);
        if (length > 1 && !h5_has(self->file, h5_file_id(self->file), path.data)) {
            return TNIO_OK;
        }
        TRY(h5_open(self->file, h5_file_id(self->file), path.data, &group, err));
        const h5_dialect *dialect = NULL;
        int32_t claim = H5_UNCLAIMED;
        if (h5_is_group(group)) {
            TRY(h5_classify(self->file, group, &dialect, &claim, err));
        }
        /* Only a native document has objects inside it; elsewhere, the path may name a part. */
        if (claim == H5_OBJECT && (dialect == h5_dialects[0] || !wanted[length])) {
            return put_text(self->objects, path.data, dialect->format->id, err);
        }
        if (!wanted[length] || !h5_is_group(group)) {
            return TNIO_OK;
        }
        length -= length == 1;
    }
}

static tnio_status survey_begin(survey *self, tnio_error **err) {
    survey_clear(self);
    tnio_value_new(&self->seen, err);
    tnio_value_new(&self->queue, err);
    tnio_value_new(&self->objects, err);
    return tnio_value_new(&self->skipped, err);
}

/* Whether a walk of the whole file would get to `path` by the same names that a program uses. */
static bool is_plainly_reached(const h5_file *file, const char *path) {
    SCOPED(error, failure);
    for (size_t length = 1; path[length]; length += 1 + strcspn(path + length + 1, "/")) {
        SCOPED_BUFFER(above);
        SCOPED_ID(group);
        int32_t claim = H5_UNCLAIMED;
        /* The items of TeNPy's keys and values have other names in a path. */
        if (!buffer_append(&above, path, (int64_t)length) ||
            h5_open(file, h5_file_id(file), above.data, &group, &failure) != TNIO_OK ||
            !h5_is_group(group) ||
            h5_classify(file, group, &(const h5_dialect *){NULL}, &claim, &failure) != TNIO_OK ||
            claim != H5_UNCLAIMED ||
            (h5_has(file, group, "keys") && h5_has(file, group, "values"))) {
            return false;
        }
    }
    return true;
}

/* A branch with another library's objects tells the format by itself. Unless it has a soft link,
 * which may lead to any object, the rest of the file then makes no difference to it. */
static tnio_status walk_branch(survey *self, const char *branch, tnio_error **err) {
    SCOPED(error, failure);
    if (is_plainly_reached(self->file, branch) && walk(self, branch, &failure) == TNIO_OK &&
        !self->has_soft_link && count_objects(self, h5_dialects[0]) == 0) {
        return TNIO_OK;
    }
    TRY(h5_pass_system_error(err, &failure));
    return survey_begin(self, err);
}

/* `job` is NULL for the whole file. */
static tnio_status take_survey(const tnio_job *job, survey *self, tnio_error **err) {
    const char *object = tnio_job_option(job, "object");
    const char *branch = tnio_job_option(job, "branch");
    TRY(survey_begin(self, err));
    if (object) {
        TRY(descend(self, object, err));
    } else if (branch && branch[1] && !tnio_job_option(job, "as")) {
        TRY(walk_branch(self, branch, err));
    }
    if (tnio_value_count(self->objects) > 0) {
        return TNIO_OK;
    }
    TRY(survey_begin(self, err));
    return walk(self, "/", err);
}

tnio_status h5_count_objects(const h5_file *file, const h5_dialect *dialect, int64_t *count,
                             tnio_error **err) {
    __attribute__((cleanup(survey_clear))) survey found = {.file = file};
    TRY(take_survey(NULL, &found, err));
    *count = count_objects(&found, dialect);
    return TNIO_OK;
}

/* ---- One file and one survey for the probes and the open of a job ---------------------------- */

typedef struct visit {
    h5_file *file;
    survey found;
    bool is_surveyed;
} visit;

static void release_visit(void *state) {
    visit *self = state;
    survey_clear(&self->found);
    h5_file_release(self->file);
    free(self);
}

tnio_status h5_job_file(tnio_job *job, tnio_input *input, h5_file **out, tnio_error **err) {
    visit *self = tnio_job_kept(job, release_visit);
    /* A look-up that failed in a probe is no fault of a format that does not repeat it. */
    if (!self || h5_file_input(self->file) != input ||
        h5_file_context(self->file) != tnio_job_context(job) ||
        h5_file_check(self->file, NULL) != TNIO_OK) {
        SCOPED_FILE(file);
        TRY(h5_file_open(tnio_job_context(job), input, &file, err));
        TRY_ALLOCATE(self, 1, err);
        self->found.file = self->file = TAKE(file);
        tnio_job_keep(job, self, release_visit);
    }
    *out = h5_file_retain(self->file);
    return TNIO_OK;
}

static tnio_status survey_once(const tnio_job *job, const survey **out, tnio_error **err) {
    visit *self = tnio_job_kept(job, release_visit);
    if (!self->is_surveyed) {
        TRY(take_survey(job, &self->found, err));
        self->is_surveyed = true;
    }
    *out = &self->found;
    return TNIO_OK;
}

tnio_status h5_survey(const tnio_job *job, h5_findings *out, tnio_error **err) {
    const survey *found = NULL;
    TRY(survey_once(job, &found, err));
    *out = (h5_findings){found->objects, found->skipped};
    return TNIO_OK;
}

tnio_status h5_count_found(const tnio_job *job, const h5_dialect *dialect, int64_t *count,
                           tnio_error **err) {
    const survey *found = NULL;
    TRY(survey_once(job, &found, err));
    *count = count_objects(found, dialect);
    return TNIO_OK;
}

bool h5_found_unclaimed(const tnio_job *job, const h5_identity *group) {
    const visit *self = job ? tnio_job_kept(job, release_visit) : NULL;
    const tnio_value *claim = self ? tnio_value_get(self->found.seen, group->text) : NULL;
    return tnio_value_type(claim) == TNIO_INT && tnio_value_int(claim) == H5_UNCLAIMED;
}

const h5_dialect *h5_find_writer(const h5_file *file) {
    const h5_dialect *const *dialect = h5_dialects;
    while (*dialect && !((*dialect)->wrote && (*dialect)->wrote(file))) {
        dialect++;
    }
    return *dialect;
}

int32_t h5_probe(tnio_job *job, tnio_input *input, const h5_dialect *dialect) {
    H5_SESSION();
    SCOPED(error, failure);
    SCOPED_FILE(file);
    const survey *found = NULL;
    if (h5_job_file(job, input, &file, &failure) != TNIO_OK ||
        survey_once(job, &found, &failure) != TNIO_OK) {
        return TNIO_PROBE_NO;
    }
    const h5_dialect *const *first = h5_dialects;
    while (*first && count_objects(found, *first) == 0) {
        first++;
    }
    return (*first ? *first : h5_find_writer(file)) == dialect ? TNIO_PROBE_SURE : TNIO_PROBE_NO;
}
