#include "plugins/formats/hdf5/common/survey.h"

#define SIGNATURE ":894844460d0a1a0a"
const char *const h5_signatures[] = {"0" SIGNATURE, "512*" SIGNATURE, NULL};

typedef struct survey {
    const h5_file *file;
    const tnio_job *job; /* may be NULL */
    bool notes_unreadable;
    tnio_value *seen;    /* by identity: the path of an object, or null for another group */
    tnio_value *queue;   /* paths of groups to enter */
    tnio_value *objects; /* by path: the id of its format */
    tnio_value *skipped; /* notes */
} survey;

static void survey_clear(survey *self) {
    tnio_value_free(self->seen);
    tnio_value_free(self->queue);
    tnio_value_free(self->objects);
    tnio_value_free(self->skipped);
}

__attribute__((format(printf, 3, 4))) static tnio_status skip(survey *self, tnio_error **err,
                                                              const char *format, ...) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(printable);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_append_printable(&printable, buffer_text(&text));
    return text.failed || printable.failed
               ? FAIL_MEMORY(err)
               : tnio_value_set_text(tnio_value_push(self->skipped, err), printable.data, err);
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
                   ? skip(self, err, "%s is the same object as %s", path, first)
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
    return claim == H5_UNCLAIMED ? tnio_value_set_text(tnio_value_push(self->queue, err), path, err)
                                 : tnio_error_status(*err);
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
        return link.type == H5L_TYPE_SOFT
                   ? TNIO_OK
                   : skip(self, err, "%s is an external link, and tnio reads no other file",
                          buffer_text(&path));
    }
    SCOPED_ID(object);
    TRY_AT(h5_open(self->file, parent, name, &object, err), err, "%s", parent_path);
    if (!h5_is_group(object)) {
        return TNIO_OK;
    }
    if (path.size > 4096 || !utf8_is_valid(name)) {
        return skip(self, err, "the path %.200s is too long or not UTF-8", buffer_text(&path));
    }
    TRY_AT(visit_group(self, object, path.data, err), err, "%s", buffer_text(&path));
    return TNIO_OK;
}

/* The other formats note such a member when they read the results. */
static tnio_status skip_if_failed(survey *self, tnio_error **failure, tnio_error **err) {
    if (*failure && !job_may_skip(self->job, tnio_error_status(*failure))) {
        return pass_error(err, failure);
    }
    return *failure && self->notes_unreadable ? skip(self, err, "%s", tnio_error_message(*failure))
                                              : TNIO_OK;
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
static tnio_status walk(survey *self, tnio_error **err) {
    SCOPED_ID(root);
    TRY(h5_open(self->file, h5_file_id(self->file), "/", &root, err));
    TRY(visit_group(self, root, "/", err));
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

static tnio_status take_survey(const char *wanted, survey *self, tnio_error **err) {
    tnio_value_new(&self->seen, err);
    tnio_value_new(&self->queue, err);
    tnio_value_new(&self->objects, err);
    TRY(tnio_value_new(&self->skipped, err));
    if (wanted) {
        TRY(descend(self, wanted, err));
    }
    return tnio_value_count(self->objects) ? TNIO_OK : walk(self, err);
}

/* The dialect whose library wrote the root, or NULL. */
static const h5_dialect *find_writer(const h5_file *file) {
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
    h5_file_open(tnio_job_context(job), input, &file, &failure);
    __attribute__((cleanup(survey_clear))) survey found = {.file = file};
    if (failure || take_survey(tnio_job_option(job, "object"), &found, &failure) != TNIO_OK ||
        tnio_value_count(found.objects) == 0) {
        return !failure && find_writer(file) == dialect ? TNIO_PROBE_SURE : TNIO_PROBE_NO;
    }
    const h5_dialect *const *first = h5_dialects;
    while (count_objects(&found, *first) == 0) {
        first++;
    }
    return *first == dialect ? TNIO_PROBE_SURE : TNIO_PROBE_NO;
}

tnio_status h5_count_objects(const h5_file *file, const h5_dialect *dialect, int64_t *count,
                             tnio_error **err) {
    __attribute__((cleanup(survey_clear))) survey found = {.file = file};
    TRY(take_survey(NULL, &found, err));
    *count = count_objects(&found, dialect);
    return TNIO_OK;
}

static tnio_status skip_additions(survey *self, const h5_dialect *dialect, hid_t group,
                                  const char *path, tnio_error **err) {
    enum { MAX_NAMED = 3 };
    SCOPED_BUFFER(added);
    int64_t count = 0;
    for (int is_attribute = 0; is_attribute < 2; is_attribute++) {
        SCOPED_BUFFER(names);
        if (is_attribute) {
            SCOPED(error, failure);
            if (h5_list_attributes(self->file, group, &names, &failure) == TNIO_ERR_VERSION) {
                TRY(skip(self, err, "what was added to %s: %s", path, tnio_error_message(failure)));
            } else {
                TRY(pass_error(err, &failure));
            }
        } else {
            TRY(h5_list(self->file, group, &names, err));
        }
        FOR_EACH_NAME(name, &names) {
            SCOPED_BUFFER(key);
            TRY_MEMORY(buffer_printf(&key, "%s%.100s", is_attribute ? "@" : "", name), err);
            if (!dialect->owns(buffer_text(&key)) && count++ < MAX_NAMED) {
                buffer_printf(&added, "%s%s", added.size ? ", " : "", buffer_text(&key));
            }
        }
    }
    if (count > MAX_NAMED) {
        buffer_printf(&added, " and %" PRId64 " more", count - MAX_NAMED);
    }
    return count ? skip(self, err, "what was added inside %s: %s", path, buffer_text(&added))
                 : TNIO_OK;
}

static tnio_status read_found(survey *self, h5_file *file, const h5_dialect *dialect,
                              const char *path, h5_object_fn read_object, void *user,
                              tnio_error **err) {
    SCOPED_ID(group);
    TRY(h5_open(file, h5_file_id(file), path, &group, err));
    TRY_AT(read_object(user, file, group, path, err), err, "%s", path);
    if (dialect->owns) {
        TRY_AT(skip_additions(self, dialect, group, path, err), err, "%s", path);
    }
    return TNIO_OK;
}

static bool may_be_state(const h5_file *file, const h5_dialect *dialect, const char *path) {
    SCOPED_ID(group);
    SCOPED_BUFFER(class);
    SCOPED(error, ignored);
    if (dialect->class_attribute &&
        h5_open(file, h5_file_id(file), path, &group, &ignored) == TNIO_OK) {
        h5_attribute_text(file, group, dialect->class_attribute, &class, &ignored);
    }
    return !is_one_of(buffer_text(&class), NAMES("Array", "ITensor", "MPO"));
}

/* The object or branch that the caller takes, or NULL for the whole. */
static const char *wanted_part(const tnio_job *job) {
    const char *object = tnio_job_option(job, "object");
    const char *part = object ? object : tnio_job_option(job, "branch");
    return same_text(part, "/") ? NULL : part;
}

enum { MAX_NOTES = 5 };

static tnio_status note_skipped(const survey *self, tnio_job *job, tnio_error **err) {
    int64_t count = tnio_value_count(self->skipped);
    for (int64_t i = 0; i < min_i64(count, MAX_NOTES); i++) {
        TRY(job_note(job, err, "skipped: %s", tnio_value_text(tnio_value_at(self->skipped, i))));
    }
    return count > MAX_NOTES ? job_note(job, err, "skipped: %" PRId64 " more", count - MAX_NOTES)
                             : TNIO_OK;
}

static tnio_status fail_without_objects(const survey *self, tnio_status status, tnio_error **err) {
    SCOPED_BUFFER(reasons);
    for (int64_t i = 0; i < min_i64(tnio_value_count(self->skipped), MAX_NOTES); i++) {
        buffer_printf(&reasons, "%s%s", i ? "; " : "",
                      tnio_value_text(tnio_value_at(self->skipped, i)));
    }
    return reasons.size
               ? FAIL(err, status, "%s", buffer_text(&reasons))
               : FAIL(err, TNIO_ERR_FORMAT,
                      "it is an HDF5 file, but no group is marked as an object of this format; "
                      "the format h5plain reads its datasets");
}

tnio_status h5_read_objects(tnio_job *job, h5_file *file, const h5_dialect *dialect,
                            h5_object_fn read_object, void *user, tnio_error **err) {
    H5_SESSION();
    bool is_native = dialect == h5_dialects[0];
    __attribute__((cleanup(survey_clear)))
    survey found = {.file = file, .job = job, .notes_unreadable = is_native};
    TRY(take_survey(tnio_job_option(job, "object"), &found, err));
    int64_t count = tnio_value_count(found.objects);
    SCOPED_ARRAY(const char *, paths);
    TRY_ALLOCATE(paths, count, err);
    for (int64_t i = 0; i < count; i++) {
        paths[i] = tnio_value_key(found.objects, i);
    }
    qsort(paths, (size_t)count, sizeof *paths, by_text);
    const char *wanted = wanted_part(job);
    /* A branch beside the objects is among the results. */
    bool has_content = !is_native && count > 0 && wanted;
    tnio_status refusal = TNIO_ERR_UNSUPPORTED;
    for (int64_t i = 0; i < count; i++) {
        const char *format = text_member(found.objects, paths[i]);
        SCOPED(error, failure);
        if (!same_text(format, dialect->format->id)) {
            TRY(skip(&found, err, "%s is in the format %s; choose it with --object", paths[i],
                     format));
            continue;
        }
        tnio_status status =
            read_found(&found, file, dialect, paths[i], read_object, user, &failure);
        if (status == TNIO_OK) {
            has_content = true;
            continue;
        }
        if (!job_may_skip(job, status) || (wanted && path_contains(paths[i], wanted))) {
            return pass_error(err, &failure);
        }
        refusal = status;
        if (status != TNIO_ERR_UNSUPPORTED && may_be_state(file, dialect, paths[i])) {
            h5_file_miss_object(file);
        }
        TRY(skip(&found, err, "%s", tnio_error_message(failure)));
    }
    TRY(h5_file_check(file, err));
    return has_content || (count == 0 && !is_native && find_writer(file) == dialect)
               ? note_skipped(&found, job, err)
               : fail_without_objects(&found, refusal, err);
}
