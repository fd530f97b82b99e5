#include "plugins/formats/hdf5/common/survey.h"

#define SIGNATURE ":894844460d0a1a0a"
const char *const h5_signatures[] = {"0" SIGNATURE,         "512" SIGNATURE,
                                     "1024" SIGNATURE,      "2048" SIGNATURE,
                                     "4096" SIGNATURE,      "8192" SIGNATURE,
                                     "16384" SIGNATURE,     "32768" SIGNATURE,
                                     "65536" SIGNATURE,     "131072" SIGNATURE,
                                     "262144" SIGNATURE,    "524288" SIGNATURE,
                                     "1048576" SIGNATURE,   "2097152" SIGNATURE,
                                     "4194304" SIGNATURE,   "8388608" SIGNATURE,
                                     "16777216" SIGNATURE,  "33554432" SIGNATURE,
                                     "67108864" SIGNATURE,  "134217728" SIGNATURE,
                                     "268435456" SIGNATURE, NULL};

typedef struct survey {
    const h5_file *file;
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

/* Breadth first, so that an object with several links gets its shortest path. */
static tnio_status walk(survey *self, tnio_error **err) {
    SCOPED_ID(root);
    TRY(h5_open(self->file, h5_file_id(self->file), "/", &root, err));
    TRY(visit_group(self, root, "/", err));
    for (int64_t i = 0; i < tnio_value_count(self->queue); i++) {
        const char *path = tnio_value_text(tnio_value_at(self->queue, i));
        SCOPED_ID(group);
        SCOPED_BUFFER(names);
        TRY(h5_open(self->file, root, path, &group, err));
        TRY_AT(h5_list(self->file, group, &names, err), err, "%s", path);
        FOR_EACH_NAME(name, &names) {
            TRY(visit_link(self, group, path, name, err));
        }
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
        if (!failure && find_writer(file) == dialect) {
            return TNIO_PROBE_SURE;
        }
        return dialect == h5_dialects[0] ? TNIO_PROBE_FALLBACK : TNIO_PROBE_NO;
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
            TRY(h5_list_attributes(self->file, group, &names, err));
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

tnio_status h5_read_objects(tnio_job *job, h5_file *file, const h5_dialect *dialect,
                            h5_object_fn read_object, void *user, tnio_error **err) {
    H5_SESSION();
    __attribute__((cleanup(survey_clear))) survey found = {.file = file};
    TRY(take_survey(tnio_job_option(job, "object"), &found, err));
    int64_t count = tnio_value_count(found.objects);
    SCOPED_ARRAY(const char *, paths);
    TRY_ALLOCATE(paths, count, err);
    for (int64_t i = 0; i < count; i++) {
        paths[i] = tnio_value_key(found.objects, i);
    }
    qsort(paths, (size_t)count, sizeof *paths, by_text);
    int64_t read = 0;
    for (int64_t i = 0; i < count; i++) {
        const char *format = text_member(found.objects, paths[i]);
        SCOPED(error, failure);
        if (!same_text(format, dialect->format->id)) {
            TRY(skip(&found, err, "%s is in the format %s; choose it with --object", paths[i],
                     format));
        } else if (read_found(&found, file, dialect, paths[i], read_object, user, &failure) ==
                   TNIO_ERR_UNSUPPORTED) {
            TRY(skip(&found, err, "%s", tnio_error_message(failure)));
        } else if (failure) {
            return pass_error(err, &failure);
        } else {
            read++;
        }
    }
    TRY(h5_file_check(file, err));
    SCOPED_BUFFER(reasons);
    bool has_content = read > 0 || (count == 0 && find_writer(file) == dialect);
    for (int64_t i = 0; i < tnio_value_count(found.skipped); i++) {
        const char *reason = tnio_value_text(tnio_value_at(found.skipped, i));
        if (has_content) {
            TRY(job_note(job, err, "skipped: %s", reason));
        }
        buffer_printf(&reasons, "%s%s", reasons.size && i < 5 ? "; " : "", i < 5 ? reason : "");
    }
    if (!has_content) {
        return reasons.size
                   ? FAIL(err, TNIO_ERR_UNSUPPORTED, "%s", buffer_text(&reasons))
                   : FAIL(err, TNIO_ERR_FORMAT,
                          "it is an HDF5 file, but holds no tensor, MPS or MPO that tnio knows");
    }
    return TNIO_OK;
}
