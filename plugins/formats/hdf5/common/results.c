#include "plugins/formats/hdf5/common/results.h"

enum {
    MAX_ELEMENTS = 1024,  /* of one dataset or attribute */
    MAX_WEIGHT = 1 << 20, /* of everything, roughly in bytes */
    VALUE_WEIGHT = 16,
    VISIT_WEIGHT = 128, /* so that work is bounded even where nothing is kept */
    MAX_DEPTH = 8,
    MAX_NAMED = 3 /* in the note */
};

typedef struct gathering {
    const h5_file *file;
    const h5_encoding *encoding;
    tnio_value *seen; /* groups, by identity */
    int64_t budget, num_skipped;
    buffer path, skipped;
} gathering;

static void gathering_clear(gathering *self) {
    tnio_value_free(self->seen);
    buffer_clear(&self->path);
    buffer_clear(&self->skipped);
}

static int64_t weigh(const tnio_value *value) {
    const char *text = tnio_value_text(value);
    int64_t weight = VALUE_WEIGHT + (text ? (int64_t)strlen(text) : 0);
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        weight += weigh(tnio_value_at(value, i));
    }
    return weight;
}

/* Counts what could not be read, for the note. */
static tnio_status skip_if_failed(gathering *self, tnio_error **failure, const char *attribute,
                                  tnio_error **err) {
    TRY(h5_pass_system_error(err, failure));
    if (*failure && self->num_skipped++ < MAX_NAMED) {
        buffer_printf(&self->skipped, "%s%.100s%s%.100s", self->skipped.size ? ", " : "",
                      self->path.size ? buffer_text(&self->path) : "/", attribute ? "@" : "",
                      attribute ? attribute : "");
    }
    return TNIO_OK;
}

static tnio_status spend(gathering *self, int64_t weight, tnio_error **err) {
    self->budget -= weight;
    return self->budget >= 0 ? TNIO_OK : h5_refuse_value(err);
}

static tnio_status keep(gathering *self, tnio_value *map, const char *key, const tnio_value *value,
                        tnio_error **err) {
    if (!utf8_is_valid(key) || tnio_value_get(map, key)) {
        return h5_refuse_value(err);
    }
    TRY(spend(self, weigh(value) + (int64_t)strlen(key), err));
    return put_copy(map, key, value, err);
}

static tnio_status gather_attribute(gathering *self, hid_t object, const char *owner,
                                    const char *name, tnio_value *map, tnio_error **err) {
    SCOPED(value, value);
    SCOPED_BUFFER(key);
    TRY(spend(self, VISIT_WEIGHT, err));
    TRY_MEMORY(buffer_printf(&key, "%s@%s", owner, name), err);
    TRY(tnio_value_new(&value, err));
    TRY(h5_attribute_value(self->file, object, name, MAX_ELEMENTS, value, err));
    return keep(self, map, buffer_text(&key), value, err);
}

static tnio_status gather_attributes(gathering *self, hid_t object, const char *owner,
                                     tnio_value *map, tnio_error **err) {
    SCOPED_BUFFER(names);
    TRY(h5_list_attributes(self->file, object, &names, err));
    FOR_EACH_NAME(name, &names) {
        SCOPED(error, failure);
        if (!self->encoding || !is_one_of(name, self->encoding->ignored)) {
            gather_attribute(self, object, owner, name, map, &failure);
        }
        TRY(skip_if_failed(self, &failure, name, err));
    }
    return TNIO_OK;
}

static tnio_status decode(const gathering *self, hid_t node, tnio_value *value, tnio_error **err) {
    return self->encoding ? self->encoding->decode(self->file, node, value, err) : TNIO_OK;
}

static tnio_status gather_dataset(gathering *self, hid_t dataset, const char *name, tnio_value *map,
                                  tnio_error **err) {
    SCOPED(value, value);
    h5_array array;
    TRY(h5_inspect(self->file, dataset, &array, err));
    if (array.count * array.element_size > self->budget) {
        return h5_refuse_value(err);
    }
    TRY(tnio_value_new(&value, err));
    TRY(h5_dataset_value(self->file, dataset, MAX_ELEMENTS, value, err));
    TRY(decode(self, dataset, value, err));
    TRY(keep(self, map, name, value, err));
    return gather_attributes(self, dataset, name, map, err);
}

static tnio_status gather_group(gathering *self, hid_t group, int depth, tnio_value *map,
                                tnio_error **err);

static tnio_status gather_member(gathering *self, hid_t group, const char *name, int depth,
                                 tnio_value *map, tnio_error **err) {
    H5L_info_t link;
    SCOPED_ID(member);
    TRY(spend(self, VISIT_WEIGHT, err));
    H5_TRY(H5Lget_info(group, name, &link, h5_file_links(self->file)), self->file, err,
           "cannot read a link");
    /* A soft link's target is found under its own name, and the survey notes the other kinds. */
    if (link.type != H5L_TYPE_HARD) {
        return TNIO_OK;
    }
    TRY(h5_open(self->file, group, name, &member, err));
    if (!h5_is_group(member)) {
        return gather_dataset(self, member, name, map, err);
    }
    if (depth >= MAX_DEPTH || !utf8_is_valid(name) || tnio_value_get(map, name)) {
        return h5_refuse_value(err);
    }
    tnio_value *inner = tnio_value_put(map, name, err);
    TRY(tnio_error_status(*err));
    /* A quarter is held back, so that one large group does not starve what comes after it. */
    int64_t reserve = self->budget / 4;
    self->budget -= reserve;
    tnio_status status = gather_group(self, member, depth + 1, inner, err);
    self->budget = max_i64(self->budget, 0) + reserve;
    status = status == TNIO_OK ? decode(self, member, inner, err) : status;
    if (status != TNIO_OK || tnio_value_type(inner) == TNIO_NULL ||
        (tnio_value_type(inner) == TNIO_MAP && tnio_value_count(inner) == 0)) {
        tnio_value_remove(map, name);
    }
    return status;
}

static tnio_status gather_group(gathering *self, hid_t group, int depth, tnio_value *map,
                                tnio_error **err) {
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_UNCLAIMED;
    TRY(h5_classify(self->file, group, &dialect, &claim, err));
    if (dialect) {
        return claim == H5_OBJECT ? TNIO_OK : h5_refuse_value(err);
    }
    h5_identity identity;
    SCOPED_BUFFER(names);
    TRY(h5_identify(self->file, group, &identity, err));
    /* An empty group may come again: every empty tuple that Python saves is a link to one. */
    if (int_member(self->seen, identity.text)) {
        return h5_refuse_value(err);
    }
    TRY(gather_attributes(self, group, "", map, err));
    TRY(h5_list(self->file, group, &names, err));
    TRY(put_bool(self->seen, identity.text, names.size > 0 || tnio_value_count(map) > 0, err));
    int64_t length = self->path.size;
    FOR_EACH_NAME(name, &names) {
        SCOPED(error, failure);
        buffer_printf(&self->path, "/%s", name);
        gather_member(self, group, name, depth, map, &failure);
        TRY(skip_if_failed(self, &failure, NULL, err));
        buffer_truncate(&self->path, length);
    }
    return TNIO_OK;
}

tnio_status h5_read_results(tnio_job *job, const h5_file *file, const h5_encoding *encoding,
                            tnio_document *document, tnio_error **err) {
    H5_SESSION();
    __attribute__((cleanup(gathering_clear)))
    gathering self = {.file = file, .encoding = encoding, .budget = MAX_WEIGHT};
    SCOPED_ID(root);
    SCOPED(error, failure);
    TRY(tnio_value_new(&self.seen, err));
    TRY(h5_open(file, h5_file_id(file), "/", &root, err));
    gather_group(&self, root, 0, tnio_document_attributes(document), &failure);
    TRY(skip_if_failed(&self, &failure, NULL, err));
    /* Whoever picks one object has not asked for the rest. */
    if (self.num_skipped == 0 || tnio_job_option(job, "object")) {
        return TNIO_OK;
    }
    if (self.num_skipped > MAX_NAMED) {
        buffer_printf(&self.skipped, " and %" PRId64 " more", self.num_skipped - MAX_NAMED);
    }
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, buffer_text(&self.skipped));
    return self.path.failed || self.skipped.failed || printable.failed
               ? FAIL_MEMORY(err)
               : job_note(job, err, "skipped, as not small, plain data: %s",
                          buffer_text(&printable));
}
