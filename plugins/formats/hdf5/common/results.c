#include "plugins/formats/hdf5/common/results.h"

#include <limits.h>

#include "plugins/formats/hdf5/common/arrays.h"

/* Weights are roughly in bytes. */
enum {
    SMALL_ELEMENTS = 1024, /* a larger array is a tensor */
    SMALL_RANK = 8,
    SMALL_ARRAYS_WEIGHT = 1 << 20, /* and so is any, once the small ones weigh this much */
    SMALL_REPEAT_WEIGHT = 1 << 12, /* a larger group or text is a link under its second name */
    REPEATS_WEIGHT = 1 << 18,      /* and so is any, once those read again weigh this much */
    ASIDE_WEIGHT = 1 << 20,        /* of what lies beside the one object that is asked for */
    SMALL_TEXT_WEIGHT = 256,       /* but for such a text */
    VALUE_WEIGHT = 16,
    VISIT_WEIGHT = 32, /* so that work is bounded even where nothing is kept */
    FREE_WEIGHT = 1 << 22,
    WEIGHT_PER_BYTE = 32,
    SPARE_NESTING = 16, /* for the axes of an array, and the description around the attributes */
    MAX_NAMED = 3       /* in the note */
};

typedef struct gathering {
    h5_file *file;
    const tnio_job *job; /* may be NULL */
    const h5_encoding *encoding;
    bool is_plain;           /* no survey has found objects, so all groups are data */
    int least_rank;          /* from which on even a small dataset is a tensor */
    tnio_document *document; /* NULL if everything becomes a value */
    const char *wanted;      /* the object or branch that is asked for, or NULL for the whole */
    /* Of what lies off the way to `wanted`, which is read only as far as `aside_left` allows. */
    bool is_aside;
    int64_t aside_left;
    /* By identity: the "path" to link to and its "weight", or true for a group that is being read.
     */
    tnio_value *seen;
    /* By path: true for an object, and false for a group that holds one. */
    tnio_value *places;
    int64_t budget, small_arrays, repeats, depth_left, num_skipped, num_named;
    buffer path, skipped;
    tnio_error *damage;      /* the first that the job may not skip */
    tnio_status first_cause; /* of a member that was skipped for more than being no plain data */
} gathering;

static void gathering_clear(gathering *self) {
    tnio_value_free(self->seen);
    tnio_value_free(self->places);
    buffer_clear(&self->path);
    buffer_clear(&self->skipped);
    tnio_error_free(self->damage);
}

/* What a group or dataset has become. */
typedef struct reading {
    tnio_value *value, *info, *types;
    bool has_value;
    bool is_placed; /* it is or holds an object or a link, so it is no item of a list of values */
    int64_t objects;
} reading;

static void reading_clear(reading *self) {
    tnio_value_free(self->value);
    tnio_value_free(self->info);
    tnio_value_free(self->types);
}
#define SCOPED_READING(name) __attribute__((cleanup(reading_clear))) reading name = {0}

static tnio_status reading_begin(reading *self, tnio_error **err) {
    tnio_value_new(&self->value, err);
    tnio_value_new(&self->info, err);
    return tnio_value_new(&self->types, err);
}

static tnio_status reading_end(reading *self, tnio_error **err) {
    return tnio_value_count(self->info) ? put_copy(self->types, TYPE_INFO, self->info, err)
                                        : TNIO_OK;
}

static int64_t weigh(const tnio_value *value) {
    const char *text = tnio_value_text(value);
    int64_t weight = VALUE_WEIGHT + (text ? (int64_t)strlen(text) : 0);
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        weight += weigh(tnio_value_at(value, i));
    }
    return weight;
}

static tnio_status spend(gathering *self, int64_t weight, tnio_error **err) {
    self->budget -= weight;
    return self->budget >= 0 ? TNIO_OK
                             : FAIL(err, TNIO_ERR_LIMIT,
                                    "it describes far more data than a file of its size holds");
}

static const char *own_path(const gathering *self) {
    return self->path.size ? buffer_text(&self->path) : "/";
}

/* Counts what could not be read, for the note. */
static tnio_status skip_if_failed(gathering *self, tnio_error **failure, const char *attribute,
                                  tnio_error **err) {
    /* What is aside is whole or left out, as no note tells of it. */
    if (self->budget < 0 && self->is_aside) {
        return pass_error(err, failure);
    }
    TRY(h5_pass_system_error(err, failure));
    if (!*failure || self->is_aside) {
        return TNIO_OK;
    }
    /* A member of an object is rebuilt from its parts, so it is of no use without one. */
    if (!self->document && tnio_error_status(*failure) == TNIO_ERR_VERSION &&
        (attribute || strchr(own_path(self) + 1, '/'))) {
        return pass_error(err, failure);
    }
    SCOPED_BUFFER(place);
    TRY_MEMORY(buffer_printf(&place, "%.100s%s%.100s", own_path(self), attribute ? "@" : "",
                             attribute ? attribute : ""),
               err);
    tnio_status status = tnio_error_status(*failure);
    if (job_may_skip(NULL, status) && !job_may_skip(self->job, status)) {
        tnio_error_prefix(failure, place.data);
        pass_error(&self->damage, failure);
        return TNIO_OK;
    }
    /* The first cause is given even if Python objects have used up the names. */
    bool has_cause = status != H5_NOT_DATA && self->first_cause == TNIO_OK;
    if (self->num_named < MAX_NAMED || has_cause) {
        buffer_printf(&self->skipped, "%s%s", self->num_named++ ? ", " : "", buffer_text(&place));
    }
    if (has_cause) {
        buffer_printf(&self->skipped, " (%s)", tnio_error_message(*failure));
        self->first_cause = status;
    }
    self->num_skipped++;
    return TNIO_OK;
}

static tnio_status remember(gathering *self, const h5_identity *identity, const char *path,
                            int64_t weight, tnio_error **err) {
    tnio_value *entry = tnio_value_put(self->seen, identity->text, err);
    tnio_value_set_map(entry, err);
    put_int(entry, "weight", weight, err);
    return put_text(entry, "path", path, err);
}

/* ---- Attributes and datasets ----------------------------------------------------------------- */

static tnio_status gather_attribute(gathering *self, hid_t object, const char *owner,
                                    const char *name, reading *parent, tnio_error **err) {
    SCOPED(value, value);
    SCOPED_BUFFER(key);
    TRY(spend(self, VISIT_WEIGHT, err));
    TRY_MEMORY(buffer_printf(&key, "%s@%s", owner, name), err);
    if (!utf8_is_valid(key.data) || tnio_value_get(parent->value, key.data)) {
        return h5_refuse_value(err);
    }
    TRY(tnio_value_new(&value, err));
    TRY(h5_attribute_value(self->file, object, name, self->budget / VALUE_WEIGHT, value, err));
    TRY(spend(self, weigh(value) + key.size, err));
    return put_copy(parent->value, key.data, value, err);
}

static tnio_status gather_attributes(gathering *self, hid_t object, const char *owner,
                                     reading *parent, tnio_error **err) {
    SCOPED_BUFFER(names);
    SCOPED(error, unlisted);
    h5_list_attributes(self->file, object, &names, &unlisted);
    TRY(skip_if_failed(self, &unlisted, "*", err));
    FOR_EACH_NAME(name, &names) {
        SCOPED(error, failure);
        if (!self->encoding || !is_one_of(name, self->encoding->ignored)) {
            gather_attribute(self, object, owner, name, parent, &failure);
        }
        TRY(skip_if_failed(self, &failure, name, err));
    }
    return TNIO_OK;
}

static tnio_status gather_tensor(gathering *self, hid_t dataset, const h5_array *array,
                                 const h5_identity *identity, reading *out, tnio_error **err) {
    SCOPED(tensor, tensor);
    TRY(h5_open_array(self->file, dataset, array, &tensor, err));
    SCOPED(error, refusal);
    if (tnio_document_add_tensor(self->document, own_path(self), tensor, &refusal) ==
        TNIO_ERR_ARGUMENT) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s", tnio_error_message(refusal));
    }
    TRY(pass_error(err, &refusal));
    out->is_placed = true;
    out->objects = 1;
    TRY(remember(self, identity, own_path(self), INT64_MAX, err));
    /* Alone they are the file's objects, which options cast and conversions reshape. */
    return put_text(out->info, "type", self->is_plain ? NULL : "array", err);
}

static tnio_status gather_dataset(gathering *self, hid_t dataset, const h5_identity *identity,
                                  reading *out, tnio_error **err) {
    h5_array array;
    TRY(h5_inspect(self->file, dataset, &array, err));
    bool is_small = array.count <= SMALL_ELEMENTS && array.rank <= SMALL_RANK &&
                    self->small_arrays < SMALL_ARRAYS_WEIGHT;
    bool is_tensor = array.rank >= self->least_rank || (array.rank > 0 && !is_small);
    if (self->document && *array.code && is_tensor && (array.rank > 0 || array.count > 0)) {
        if (self->is_aside) {
            out->is_placed = true;
            out->objects = 1;
            return TNIO_OK;
        }
        return gather_tensor(self, dataset, &array, identity, out, err);
    }
    if (array.count * array.element_size > self->budget) {
        return h5_refuse_value(err);
    }
    TRY(h5_dataset_value(self->file, dataset, self->budget / VALUE_WEIGHT, out->value, err));
    int64_t weight = weigh(out->value);
    self->small_arrays += array.rank > 0 ? weight : 0;
    TRY(spend(self, weight, err));
    out->has_value = true;
    if (weight > SMALL_TEXT_WEIGHT && !*array.code && !self->is_aside) {
        TRY(remember(self, identity, own_path(self), weight, err));
    }
    return h5_describe_value(dataset, &array, out->info, err);
}

/* ---- Groups ---------------------------------------------------------------------------------- */

static tnio_status gather_node(gathering *self, hid_t node, reading *out, tnio_error **err);

static tnio_status gather_member(gathering *self, hid_t group, const char *name, reading *parent,
                                 tnio_error **err) {
    H5L_info_t link;
    SCOPED_ID(member);
    SCOPED_READING(read);
    TRY(spend(self, VISIT_WEIGHT + (int64_t)strlen(name), err));
    H5_TRY(H5Lget_info(group, name, &link, h5_file_links(self->file)), self->file, err,
           "cannot read a link");
    /* The survey notes a link to another file. */
    if (link.type != H5L_TYPE_HARD && link.type != H5L_TYPE_SOFT) {
        return self->is_plain ? FAIL(err, TNIO_ERR_UNSUPPORTED,
                                     "it is an external link, and tnio reads no other file")
                              : TNIO_OK;
    }
    if (!utf8_is_valid(name) || tnio_value_get(parent->value, name)) {
        return h5_refuse_value(err);
    }
    SCOPED(error, failure);
    if (h5_open(self->file, group, name, &member, &failure) == TNIO_ERR_CORRUPT &&
        link.type == H5L_TYPE_SOFT) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is a link that leads nowhere");
    }
    TRY(pass_error(err, &failure));
    TRY(reading_begin(&read, err));
    TRY(gather_node(self, member, &read, err));
    if (read.has_value) {
        TRY(put_copy(parent->value, name, read.value, err));
    }
    if (tnio_value_count(read.types)) {
        TRY(put_copy(parent->types, name, read.types, err));
    }
    parent->is_placed |= read.is_placed;
    parent->objects += read.objects;
    return h5_is_group(member) ? TNIO_OK : gather_attributes(self, member, name, parent, err);
}

/* Whether the node at hand holds what is wanted, and more. */
static bool is_on_the_way(const gathering *self) {
    return self->wanted && path_contains(own_path(self), self->wanted) &&
           strcmp(own_path(self), self->wanted) != 0;
}

/* With nothing left to spend, it only finds the types of objects, which a link may lead to. */
static tnio_status gather_aside(gathering *self, hid_t group, const char *name, reading *parent,
                                tnio_error **err) {
    SCOPED(error, failure);
    int64_t budget = self->budget;
    bool was_aside = self->is_aside;
    bool is_bare = self->aside_left <= 0;
    if (is_bare && !tnio_value_get(self->places, own_path(self))) {
        return TNIO_OK;
    }
    self->is_aside = true;
    self->budget = is_bare ? budget : self->aside_left;
    gather_member(self, group, name, parent, &failure);
    self->aside_left = is_bare ? 0 : max_i64(self->budget, 1);
    self->budget = budget;
    self->is_aside = was_aside;
    return h5_pass_system_error(err, &failure);
}

static tnio_status gather_members(gathering *self, hid_t group, const buffer *names, reading *out,
                                  tnio_error **err) {
    int64_t length = self->path.size;
    const char *wanted = self->wanted;
    /* The names in a path are not those of the members of TeNPy's keys and values. */
    if (is_on_the_way(self) && same_text(text_member(out->info, "type"), "pairs")) {
        self->wanted = NULL;
    }
    bool chooses = is_on_the_way(self) || (self->is_aside && self->aside_left <= 0);
    FOR_EACH_NAME(name, names) {
        SCOPED(error, failure);
        TRY_MEMORY(buffer_printf(&self->path, "/%s", name), err);
        if (chooses && (self->is_aside || !path_contains(own_path(self), wanted))) {
            gather_aside(self, group, name, out, &failure);
        } else {
            gather_member(self, group, name, out, &failure);
        }
        /* The later items of a list keep their numbers. */
        if (failure && tnio_value_get(out->info, "length") && utf8_is_valid(name)) {
            tnio_value_put(out->value, name, err);
        }
        skip_if_failed(self, &failure, NULL, err);
        buffer_truncate(&self->path, length);
        if (*err) {
            break;
        }
    }
    self->wanted = wanted;
    return tnio_error_status(*err);
}

/* Turns a map of numbered values into a list, if it has just those. */
static tnio_status make_list(reading *self, tnio_error **err) {
    const tnio_value *length = tnio_value_get(self->info, "length");
    if (!length || self->is_placed || tnio_value_int(length) != tnio_value_count(self->value)) {
        return TNIO_OK;
    }
    SCOPED(value, list);
    tnio_value_new(&list, err);
    TRY(tnio_value_set_list(list, err));
    for (int64_t i = 0; i < tnio_value_int(length); i++) {
        const tnio_value *item = tnio_value_get(self->value, h5_item(i).text);
        if (!item) {
            return TNIO_OK;
        }
        TRY(tnio_value_set_copy(tnio_value_push(list, err), item, err));
    }
    tnio_value_remove(self->info, "length");
    if (same_text(text_member(self->info, "type"), "list")) {
        tnio_value_remove(self->info, "type");
    }
    return tnio_value_set_copy(self->value, list, err);
}

static tnio_status gather_group(gathering *self, hid_t group, reading *out, tnio_error **err) {
    SCOPED_BUFFER(names);
    TRY(tnio_value_set_map(out->value, err));
    TRY(gather_attributes(self, group, "", out, err));
    TRY(h5_list(self->file, group, &names, err));
    TRY(gather_members(self, group, &names, out, err));
    out->has_value = !out->is_placed || tnio_value_count(out->value) > 0;
    if (tnio_value_get(out->info, "adapter")) {
        TRY(put_int(out->info, "objects", out->objects, err));
    }
    /* The attributes are a map, whatever the root stands for. */
    return self->path.size ? make_list(out, err) : TNIO_OK;
}

static tnio_status enter_group(gathering *self, hid_t group, const h5_identity *identity,
                               reading *out, tnio_error **err) {
    if (self->depth_left <= 0) {
        return h5_refuse_value(err);
    }
    int64_t budget = self->budget;
    TRY(put_bool(self->seen, identity->text, true, err));
    self->depth_left--;
    tnio_status status = gather_group(self, group, out, err);
    self->depth_left++;
    tnio_value_set_null(tnio_value_get(self->seen, identity->text), NULL);
    /* An instance must come back as one object. */
    int64_t weight = tnio_value_get(out->info, "adapter") ? INT64_MAX : budget - self->budget;
    bool is_whole = !self->is_aside && !is_on_the_way(self);
    return status == TNIO_OK && is_whole ? remember(self, identity, own_path(self), weight, err)
                                         : status;
}

static tnio_status gather_content(gathering *self, hid_t node, reading *out, tnio_error **err) {
    h5_identity identity;
    const h5_dialect *dialect = NULL;
    int32_t claim = H5_UNCLAIMED;
    TRY(h5_identify(self->file, node, &identity, err));
    const tnio_value *seen = tnio_value_get(self->seen, identity.text);
    const tnio_value *place = tnio_value_get(self->places, own_path(self));
    int64_t weight = int_member(seen, "weight");
    if (weight > 0 && !place) {
        if (weight > SMALL_REPEAT_WEIGHT || self->repeats > REPEATS_WEIGHT) {
            out->is_placed = true;
            return put_text(out->info, "link", text_member(seen, "path"), err);
        }
        self->repeats += weight;
    }
    if (h5_is_group(node) && !self->is_plain && !h5_found_unclaimed(self->job, &identity)) {
        TRY(h5_classify(self->file, node, &dialect, &claim, err));
    }
    /* A group may hold the object that was asked for, and still be none of the results. */
    if (claim == H5_OPAQUE || tnio_value_int(seen)) {
        return h5_refuse_value(err);
    }
    /* The survey has noted an object that it did not read. */
    bool is_object = self->document && claim == H5_OBJECT;
    if (is_object && !tnio_value_int(place)) {
        return TNIO_OK;
    }
    if (self->encoding) {
        TRY(self->encoding->describe(self->file, node, out->info, out->value, &out->has_value,
                                     err));
    }
    if (is_object) {
        out->is_placed = true;
        out->objects = 1;
        return TNIO_OK;
    }
    if (out->has_value) {
        return spend(self, weigh(out->value), err);
    }
    return h5_is_group(node) ? enter_group(self, node, &identity, out, err)
                             : gather_dataset(self, node, &identity, out, err);
}

static tnio_status gather_node(gathering *self, hid_t node, reading *out, tnio_error **err) {
    TRY(gather_content(self, node, out, err));
    return reading_end(out, err);
}

/* ---- The whole ------------------------------------------------------------------------------- */

static tnio_status gathering_begin(gathering *self, tnio_error **err) {
    self->depth_left =
        max_i64(tnio_context_limit(h5_file_context(self->file), "max_nesting") - SPARE_NESTING, 1);
    tnio_value_new(&self->seen, err);
    return tnio_value_new(&self->places, err);
}

static tnio_status remember_object(gathering *self, const char *path, tnio_error **err) {
    SCOPED_ID(group);
    SCOPED_BUFFER(above);
    h5_identity identity;
    TRY(h5_open(self->file, h5_file_id(self->file), path, &group, err));
    TRY(h5_identify(self->file, group, &identity, err));
    TRY(remember(self, &identity, path, INT64_MAX, err));
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        buffer_truncate(&above, 0);
        TRY_MEMORY(buffer_append(&above, path, end - path), err);
        TRY(put_bool(self->places, above.data, false, err));
    }
    return put_bool(self->places, path, true, err);
}

static tnio_status note_skipped(gathering *self, tnio_job *job, tnio_error **err) {
    SCOPED_BUFFER(printable);
    TRY(pass_error(err, &self->damage));
    if (self->num_skipped > self->num_named) {
        buffer_printf(&self->skipped, " and %" PRId64 " more", self->num_skipped - self->num_named);
    }
    buffer_append_printable(&printable, buffer_text(&self->skipped));
    TRY_MEMORY(!self->skipped.failed && !printable.failed, err);
    if (self->is_plain && self->first_cause && tnio_document_num_objects(self->document) == 0 &&
        !tnio_job_option(job, "branch")) {
        return FAIL(err, self->first_cause, "no array can be read: %s", buffer_text(&printable));
    }
    /* Whoever picks one object has not asked for the rest. */
    if (self->num_skipped == 0 || (self->wanted && tnio_job_option(job, "object"))) {
        return TNIO_OK;
    }
    return job_note(job, err, "skipped%s: %s", self->first_cause ? "" : ", as not plain data",
                    buffer_text(&printable));
}

static tnio_status read_results(tnio_job *job, h5_file *file, const h5_encoding *encoding,
                                bool is_plain, tnio_document *document, tnio_error **err) {
    H5_SESSION();
    /* Any array may then be a site, and the chain's path need not be one in the file. */
    bool seeks_sites = tnio_job_option(job, "as") != NULL;
    const char *object = seeks_sites ? NULL : tnio_job_option(job, "object");
    const char *branch = seeks_sites ? NULL : tnio_job_option(job, "branch");
    __attribute__((cleanup(gathering_clear)))
    gathering self = {.file = file,
                      .job = job,
                      .encoding = encoding,
                      .is_plain = is_plain,
                      .least_rank = seeks_sites ? 1
                                    : is_plain  ? 0
                                                : INT_MAX,
                      .document = document,
                      .wanted = object ? object : branch,
                      .aside_left = object ? ASIDE_WEIGHT : 0,
                      .budget = h5_ration(file, FREE_WEIGHT, WEIGHT_PER_BYTE)};
    SCOPED_ID(root);
    SCOPED_READING(read);
    SCOPED(error, failure);
    TRY(gathering_begin(&self, err));
    TRY(reading_begin(&read, err));
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        TRY(remember_object(&self, tnio_document_path(document, i), err));
    }
    TRY(h5_open(file, h5_file_id(file), "/", &root, err));
    gather_content(&self, root, &read, &failure);
    TRY(skip_if_failed(&self, &failure, NULL, err));
    if (tnio_value_key(read.value, 0)) {
        TRY(tnio_value_set_copy(tnio_document_attributes(document), read.value, err));
    }
    bool is_tree = tnio_value_key(read.value, 0) || tnio_value_count(read.types) > 0;
    if (is_tree && !text_member(read.info, "type")) {
        TRY(put_text(read.info, "type", "dict", err));
    }
    if (!object && h5_file_lacks_object(file)) {
        TRY(put_bool(read.info, TYPE_INCOMPLETE, true, err));
    }
    TRY(reading_end(&read, err));
    if (tnio_value_count(read.types)) {
        TRY(tnio_value_set_copy(tnio_document_types(document), read.types, err));
    }
    return note_skipped(&self, job, err);
}

tnio_status h5_read_results(tnio_job *job, h5_file *file, const h5_encoding *encoding,
                            tnio_document *document, tnio_error **err) {
    return read_results(job, file, encoding, false, document, err);
}

tnio_status h5_read_plain(tnio_job *job, h5_file *file, tnio_document *document, tnio_error **err) {
    return read_results(job, file, NULL, true, document, err);
}

tnio_status h5_read_members(h5_file *file, const h5_encoding *encoding, hid_t group,
                            const buffer *names, int64_t *budget, tnio_value *values,
                            tnio_value *types, bool *is_whole, tnio_error **err) {
    __attribute__((cleanup(gathering_clear)))
    gathering self = {.file = file, .encoding = encoding, .least_rank = INT_MAX, .budget = *budget};
    reading read = {.value = values, .types = types};
    TRY(gathering_begin(&self, err));
    self.depth_left = min_i64(self.depth_left, SPARE_NESTING);
    TRY(gather_members(&self, group, names, &read, err));
    *budget = self.budget;
    *is_whole = self.num_skipped == 0;
    return TNIO_OK;
}
