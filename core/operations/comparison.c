#include "core/operations/comparison.h"

#include "core/model/excerpt.h"

enum { COMPARE_STEP = 1 << 19, SHOWN_LENGTH = 200 };

tnio_status report_difference(comparison *self, const char *first, const char *second,
                              tnio_error **err) {
    SCOPED_BUFFER(line);
    self->count++;
    buffer_printf(&line, "%s: %s vs %s", buffer_text(&self->place), first, second);
    TRY_MEMORY(!line.failed && !self->place.failed, err);
    tnio_job_advise(self->job, line.data);
    return TNIO_OK;
}

static tnio_status show_value(const tnio_value *value, buffer *out, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    if (value) {
        TRY(tnio_value_print(value, TNIO_JSON, &text, err));
    }
    return buffer_append_text(out, text ? text : "(not set)") ? TNIO_OK : FAIL_MEMORY(err);
}

static int64_t character_start(const char *text, int64_t at) {
    while (at > 0 && (text[at] & 0xc0) == 0x80) {
        at--;
    }
    return at;
}

static void append_excerpt(const buffer *whole, int64_t start, buffer *out) {
    const char *text = buffer_text(whole);
    int64_t end = character_start(text, min_i64(start + SHOWN_LENGTH, whole->size));
    buffer_printf(out, "%s%.*s%s", start ? "..." : "", (int)(end - start), text + start,
                  end < whole->size ? "..." : "");
}

static tnio_status report_values(comparison *self, const tnio_value *a, const tnio_value *b,
                                 tnio_error **err) {
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    TRY(show_value(a, &first, err));
    TRY(show_value(b, &second, err));
    /* Long values are cut around the place where they part. */
    int64_t same = 0;
    while (same < first.size && buffer_text(&first)[same] == buffer_text(&second)[same]) {
        same++;
    }
    int64_t start =
        same < SHOWN_LENGTH * 3 / 4 ? 0 : character_start(first.data, same - SHOWN_LENGTH / 4);
    SCOPED_BUFFER(first_excerpt);
    SCOPED_BUFFER(second_excerpt);
    append_excerpt(&first, start, &first_excerpt);
    append_excerpt(&second, start, &second_excerpt);
    return report_difference(self, buffer_text(&first_excerpt), buffer_text(&second_excerpt), err);
}

/* Names the first sector whose label differs. */
static tnio_status report_labels(comparison *self, const tnio_value *a, const tnio_value *b,
                                 tnio_error **err) {
    int64_t width = self->symmetry->width;
    int64_t at = 0;
    while (tnio_value_equal(tnio_value_at(a, at), tnio_value_at(b, at))) {
        at++;
    }
    buffer texts[2] = {0};
    for (int side = 0; side < 2; side++) {
        int64_t label[TNIO_MAX_LABEL_WIDTH];
        for (int64_t i = 0; i < width; i++) {
            label[i] = tnio_value_int(tnio_value_at(side ? b : a, at - at % width + i));
        }
        sector_append_text(self->symmetry, label, &texts[side]);
    }
    buffer_printf(&self->place, ", label of sector %" PRId64, at / width);
    tnio_status status =
        report_difference(self, buffer_text(&texts[0]), buffer_text(&texts[1]), err);
    buffer_clear(&texts[0]);
    buffer_clear(&texts[1]);
    return status;
}

static tnio_status compare_values(comparison *self, const char *key, const tnio_value *a,
                                  const tnio_value *b, bool is_user_data, tnio_error **err);

tnio_status compare_maps(comparison *self, const tnio_value *a, const tnio_value *b,
                         bool is_user_data, tnio_error **err) {
    int64_t count_before = self->count;
    for (int64_t i = 0; i < tnio_value_count(a) + tnio_value_count(b); i++) {
        bool from_a = i < tnio_value_count(a);
        const char *key =
            from_a ? tnio_value_key(a, i) : tnio_value_key(b, i - tnio_value_count(a));
        /* Sizes and keys follow from the legs, so they are reported only if nothing else differed.
         */
        bool is_derived = !is_user_data && alias_matches("scalar_size keys bytes layout", key);
        if ((from_a || !tnio_value_get(a, key)) && !(is_derived && self->count > count_before)) {
            TRY(compare_values(self, key, tnio_value_get(a, key), tnio_value_get(b, key),
                               is_user_data, err));
        }
    }
    return TNIO_OK;
}

static const char *item_name(const char *key) {
    static const char *const names[][2] = {{"sites", "site"},
                                           {"legs", "leg"},
                                           {"factors", "factor"},
                                           {"dims", "dimension of sector"},
                                           {"weights", "weights number"}};
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        if (same_text(key, names[i][0])) {
            return names[i][1];
        }
    }
    return NULL;
}

static tnio_status compare_items(comparison *self, const char *name, const tnio_value *a,
                                 const tnio_value *b, bool is_user_data, tnio_error **err) {
    int64_t length = self->place.size;
    for (int64_t i = 0; i < tnio_value_count(a); i++) {
        buffer_truncate(&self->place, length);
        if (name) {
            buffer_printf(&self->place, ", %s %" PRId64, name, i);
        } else {
            buffer_printf(&self->place, "[%" PRId64 "]", i);
        }
        TRY(compare_values(self, NULL, tnio_value_at(a, i), tnio_value_at(b, i), is_user_data,
                           err));
    }
    return TNIO_OK;
}

static tnio_status compare_unequal(comparison *self, const char *key, const tnio_value *a,
                                   const tnio_value *b, bool is_user_data, tnio_error **err) {
    bool are_lists = tnio_value_type(a) == TNIO_LIST && tnio_value_type(b) == TNIO_LIST;
    bool same_length = are_lists && tnio_value_count(a) == tnio_value_count(b);
    const char *name = is_user_data ? NULL : item_name(key);
    if (!is_user_data && same_text(key, "labels") && are_lists && self->symmetry &&
        self->symmetry->width) {
        return same_length ? report_labels(self, a, b, err) : TNIO_OK;
    }
    if (name && same_length) {
        return compare_items(self, name, a, b, false, err);
    }
    if (name && are_lists && !same_text(key, "dims")) {
        char counts[2][24];
        (void)snprintf(counts[0], sizeof counts[0], "%" PRId64, tnio_value_count(a));
        (void)snprintf(counts[1], sizeof counts[1], "%" PRId64, tnio_value_count(b));
        buffer_printf(&self->place, ", number of %s", key);
        return report_difference(self, counts[0], counts[1], err);
    }
    buffer_printf(&self->place, "%s%s", !key ? "" : is_user_data ? "." : ", ", key ? key : "");
    bool enters_attributes = !is_user_data && same_text(key, "attributes");
    if (enters_attributes || (tnio_value_type(a) == TNIO_MAP && tnio_value_type(b) == TNIO_MAP)) {
        return compare_maps(self, a, b, is_user_data || enters_attributes, err);
    }
    return same_length && is_user_data ? compare_items(self, NULL, a, b, true, err)
                                       : report_values(self, a, b, err);
}

/* Either may be NULL. `key` is NULL for the item of a list. */
static tnio_status compare_values(comparison *self, const char *key, const tnio_value *a,
                                  const tnio_value *b, bool is_user_data, tnio_error **err) {
    int64_t length = self->place.size;
    if (!tnio_value_equal(a, b) && !(is_user_data && values_agree(&self->tolerance, a, b))) {
        TRY(compare_unequal(self, key, a, b, is_user_data, err));
    }
    buffer_truncate(&self->place, length);
    return TNIO_OK;
}

static void append_element(const tnio_tensor *tensor, int64_t element, buffer *out) {
    const pattern *structure = tensor->pattern;
    const int64_t *offsets = structure->offsets;
    int64_t block = 0;
    while (offsets && offsets[block + 1] <= element) {
        block++;
    }
    if (!offsets) {
        buffer_printf(out, ", element %" PRId64, element);
        return;
    }
    int64_t shape[MAX_RANK];
    int64_t index[MAX_RANK];
    pattern_shape(structure, block, shape);
    element -= offsets[block];
    for (int64_t i = 0; i < structure->rank; i++) {
        int64_t axis = tensor->order == TNIO_COLUMN_MAJOR ? i : structure->rank - 1 - i;
        index[axis] = element % shape[axis];
        element /= shape[axis];
    }
    buffer_printf(out, ", block %" PRId64, block);
    for (int64_t axis = 0; structure->symmetry->num_kinds && axis < structure->rank; axis++) {
        buffer_append_text(out, axis ? ", " : " with sectors ");
        sector_append_text(structure->symmetry,
                           leg_label(structure->legs[axis], pattern_key(structure, block)[axis]),
                           out);
    }
    buffer_append_text(out, ", element [");
    for (int64_t axis = 0; axis < structure->rank; axis++) {
        buffer_printf(out, "%s%" PRId64, axis ? ", " : "", index[axis]);
    }
    buffer_append_text(out, "]");
}

static tnio_status show_number(const tnio_tensor *tensor, const char *bytes, buffer *out,
                               tnio_error **err) {
    double pair[2] = {0, 0};
    if (tensor->scalar) {
        tensor->scalar->to_pairs(bytes, 1, pair);
        TRY(show_value(&(tnio_value){.type = TNIO_FLOAT, .real = pair[0]}, out, err));
    }
    if (tensor->scalar && tensor->scalar->number_class == TNIO_COMPLEX) {
        buffer_append_text(out, " + ");
        TRY(show_value(&(tnio_value){.type = TNIO_FLOAT, .real = pair[1]}, out, err));
        buffer_append_text(out, "i");
    }
    for (int64_t i = 0; i < tensor->scalar_size; i++) {
        buffer_printf(out, "%s%02x", i ? "" : " (bytes ", (unsigned char)bytes[i]);
    }
    buffer_append_text(out, ")");
    return TNIO_OK;
}

/* Each side reads in the steps that suit its source. */
static tnio_status reach(excerpt *self, const tnio_tensor *tensor, int64_t offset,
                         tnio_error **err) {
    return offset < self->end ? TNIO_OK
                              : excerpt_read(self, tensor, offset,
                                             tensor_piece_end(tensor, offset, COMPARE_STEP), err);
}

static tnio_status compare_elements(comparison *self, const tnio_tensor *a, const tnio_tensor *b,
                                    tnio_error **err) {
    SCOPED_EXCERPT(first);
    SCOPED_EXCERPT(second);
    SCOPED_BUFFER(shown_a);
    SCOPED_BUFFER(shown_b);
    bool by_value = tolerates(&self->tolerance, a, b);
    bool same_type = same_text(a->scalar_id, b->scalar_id);
    int64_t differing = 0;
    double largest = 0;
    for (int64_t at = 0, count = 0; at < a->pattern->num_elements; at += count) {
        TRY(reach(&first, a, at * a->scalar_size, err));
        TRY(reach(&second, b, at * b->scalar_size, err));
        count = min_i64(first.end / a->scalar_size, second.end / b->scalar_size) - at;
        const char *x = excerpt_at(&first, at * a->scalar_size);
        const char *y = excerpt_at(&second, at * b->scalar_size);
        bool are_same = same_type && memcmp(x, y, (size_t)(count * a->scalar_size)) == 0;
        for (int64_t i = 0; !are_same && i < count; i++, x += a->scalar_size, y += b->scalar_size) {
            bool agree =
                by_value ? elements_agree(&self->tolerance, a->scalar, x, b->scalar, y, &largest)
                         : memcmp(x, y, (size_t)a->scalar_size) == 0;
            if (!agree && differing++ == 0) {
                append_element(a, at + i, &self->place);
                TRY(show_number(a, x, &shown_a, err));
                TRY(show_number(b, y, &shown_b, err));
            }
        }
        TRY(tnio_job_advance(self->job, count * a->scalar_size, err));
    }
    if (differing > 1) {
        buffer_printf(&shown_b, "; %" PRId64 " more numbers of this tensor differ", differing - 1);
    }
    if (differing > 1 && largest > 0) {
        buffer_printf(&shown_b, ", by up to %.2g", largest);
    }
    return differing ? report_difference(self, buffer_text(&shown_a), buffer_text(&shown_b), err)
                     : TNIO_OK;
}

tnio_status compare_numbers(comparison *self, const tnio_tensor *a, const tnio_tensor *b,
                            tnio_error **err) {
    if (!a || !b || a->pattern->num_elements != b->pattern->num_elements ||
        a->pattern->fingerprint != b->pattern->fingerprint) {
        return TNIO_OK; /* The structure has been reported. */
    }
    bool same_type = a->scalar_size == b->scalar_size && same_text(a->scalar_id, b->scalar_id);
    if (!same_type && !tolerates(&self->tolerance, a, b)) {
        return TNIO_OK;
    }
    if (a->order == b->order) {
        return compare_elements(self, a, b, err);
    }
    if (!can_reorder(&self->tolerance, b)) {
        return TNIO_OK;
    }
    SCOPED(tensor, reordered);
    void *data = NULL;
    TRY(tensor_new(b->pattern, b->scalar, a->order, &reordered, err));
    TRY(tnio_tensor_allocate(reordered, &data, err));
    TRY(tnio_tensor_read(b, a->order, data, b->size, err));
    return compare_elements(self, a, reordered, err);
}
