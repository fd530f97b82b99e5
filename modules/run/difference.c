#include "modules/run/difference.h"

#include <math.h>

#include "modules/run/canonical.h"
#include "modules/run/parameters.h"

enum { MOST_NAMED = 100, MOST_ITEMS_NAMED = 3, LONGEST_VALUE = 60 };

void comparison_clear(comparison *self) {
    tnio_value_free(self->allowed);
    buffer_clear(&self->text);
    buffer_clear(&self->names);
    buffer_clear(&self->path);
}

/* Commas part the names, and a backslash makes the next character a plain one. */
static tnio_status read_names(const char *text, tnio_value *out, tnio_error **err) {
    while (text && *(text += strspn(text, ", "))) {
        SCOPED_BUFFER(name);
        int64_t length = 0;
        for (; *text && *text != ','; text++) {
            bool is_space = *text == ' ';
            text += *text == '\\' && text[1];
            buffer_append(&name, text, 1);
            length = is_space ? length : name.size;
        }
        TRY_MEMORY(!name.failed, err);
        buffer_truncate(&name, length);
        TRY(put_bool(out, buffer_text(&name), false, err));
    }
    return TNIO_OK;
}

/* Whether the path, or with `below` one under it, is named. */
static bool is_named(comparison *self, bool below, tnio_error **err) {
    const char *path = buffer_text(&self->path);
    size_t length = strlen(path);
    for (int64_t i = 0; i < tnio_value_count(self->allowed); i++) {
        const char *name = tnio_value_key(self->allowed, i);
        if (strncmp(name, path, length) != 0) {
            continue;
        }
        if (!below && !name[length]) {
            tnio_value_set_bool(tnio_value_at(self->allowed, i), true, err);
            return true;
        }
        if (below && (name[length] == '.' || name[length] == '[')) {
            return true;
        }
    }
    return false;
}

/* Such as a complex number, which is a map only in its spelling. */
static bool is_spelled(const tnio_value *value) {
    return tnio_value_count(value) == 1 &&
           is_one_of(tnio_value_key(value, 0), NAMES("$complex", "$int", "$set", "$str", "$bytes"));
}

static bool is_map(const tnio_value *value) {
    return tnio_value_type(value) == TNIO_MAP && !is_spelled(value);
}

static void append_value(const tnio_value *value, buffer *out) {
    SCOPED_BUFFER(text);
    SCOPED(error, ignored);
    const tnio_value *pair = is_spelled(value) ? tnio_value_get(value, "$complex") : NULL;
    double number = tnio_value_float(value);
    if (!value) {
        buffer_append_text(&text, "missing");
    } else if (!isfinite(number)) {
        buffer_append_text(&text, number > 0 ? "inf" : number < 0 ? "-inf" : "nan");
    } else if (tnio_value_count(pair) == 2) {
        append_value(tnio_value_at(pair, 0), &text);
        buffer_append_text(&text, tnio_value_float(tnio_value_at(pair, 1)) < 0 ? "" : "+");
        append_value(tnio_value_at(pair, 1), &text);
        buffer_append_text(&text, "j");
    } else {
        canonical_print(value, PRINT_COMPACT, &text, &ignored);
    }
    buffer_printf(out, "%.*s%s", LONGEST_VALUE, buffer_text(&text),
                  text.size > LONGEST_VALUE ? "..." : "");
}

/* `remark` is about the key. */
static void add_difference(comparison *self, const tnio_value *there, const tnio_value *here,
                           const char *remark) {
    if (self->count++ >= MOST_NAMED) {
        return;
    }
    buffer_printf(&self->text, "%s%.200s%s is ", self->text.size ? "; " : "",
                  buffer_text(&self->path), remark);
    append_value(there, &self->text);
    buffer_append_text(&self->text, " there, and ");
    append_value(here, &self->text);
    buffer_append_text(&self->text, " here");
}

static void add_name(comparison *self) {
    buffer_append_text(&self->names, self->names.size ? "," : "");
    for (const char *c = buffer_text(&self->path); *c; c++) {
        buffer_append_text(&self->names, *c == ',' || *c == '\\' ? "\\" : "");
        buffer_append(&self->names, c, 1);
    }
}

typedef struct visit {
    const tnio_value *there, *here; /* NULL: missing */
    bool is_spelled;                /* whether keys are, as in a user's own parameters */
    bool is_allowed, is_in_list;
    const char *remark;
} visit;

static void compare(comparison *self, visit at, tnio_error **err);

static void compare_member(comparison *self, visit at, const char *key, tnio_error **err) {
    int64_t size = self->path.size;
    bool has_dollar = at.is_spelled && key[0] == '$';
    /* A path does not tell the key 10 from "10", as JSON would have it. */
    at.remark = at.is_spelled && parse_integer(key, &(int64_t){0}) ? " (the key is text)" : "";
    at.there = tnio_value_get(at.there, key);
    at.here = tnio_value_get(at.here, key);
    buffer_printf(&self->path, "%s%s", size ? "." : "", key + has_dollar);
    compare(self, at, err);
    buffer_truncate(&self->path, size);
}

static void compare_maps(comparison *self, visit at, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(at.there); i++) {
        compare_member(self, at, tnio_value_key(at.there, i), err);
    }
    for (int64_t i = 0; i < tnio_value_count(at.here); i++) {
        if (!tnio_value_get(at.there, tnio_value_key(at.here, i))) {
            compare_member(self, at, tnio_value_key(at.here, i), err);
        }
    }
}

/* A thousand random fields that all differ must not crowd the other keys out. */
static void compare_lists(comparison *self, visit at, tnio_error **err) {
    int64_t size = self->path.size;
    int64_t lengths[] = {tnio_value_count(at.there), tnio_value_count(at.here)};
    int64_t named = 0;
    int64_t others = 0;
    for (int64_t i = 0; i < max_i64(lengths[0], lengths[1]); i++) {
        visit item = {tnio_value_at(at.there, i),
                      tnio_value_at(at.here, i),
                      at.is_spelled,
                      at.is_allowed,
                      .is_in_list = true,
                      .remark = ""};
        int64_t count = self->count;
        int64_t said = self->text.size;
        buffer_printf(&self->path, "[%" PRId64 "]", i);
        compare(self, item, err);
        buffer_truncate(&self->path, size);
        if (self->count > count && named++ >= MOST_ITEMS_NAMED) {
            self->count = count;
            buffer_truncate(&self->text, said);
            others++;
        }
    }
    if (others > 0 && self->count <= MOST_NAMED) {
        buffer_printf(&self->text, "; %.200s differs in %" PRId64 " more item%s",
                      buffer_text(&self->path), others, others > 1 ? "s" : "");
    }
}

static void compare(comparison *self, visit at, tnio_error **err) {
    at.is_allowed |= is_named(self, false, err);
    bool has_names_below = is_named(self, true, err);
    if (!has_names_below &&
        (at.is_allowed || (at.there && at.here && tnio_value_equal(at.there, at.here)))) {
        return;
    }
    /* A key that may appear can bring the maps around it along. */
    if ((is_map(at.there) || (!at.there && has_names_below)) &&
        (is_map(at.here) || (!at.here && has_names_below))) {
        compare_maps(self, at, err);
        return;
    }
    int64_t before = self->count;
    if (tnio_value_type(at.there) == TNIO_LIST && tnio_value_type(at.here) == TNIO_LIST) {
        compare_lists(self, at, err);
    } else if (!at.is_allowed && !(at.there && at.here && tnio_value_equal(at.there, at.here))) {
        add_difference(self, at.there, at.here, at.remark);
    }
    if (self->count > before && before < MOST_NAMED && !at.is_in_list) {
        add_name(self);
    }
}

tnio_status compare_configs(comparison *self, const tnio_value *there, const tnio_value *here,
                            const char *may_change, tnio_error **err) {
    const char *schemas[] = {text_member(there, "schema_version"),
                             text_member(here, "schema_version")};
    bool are_own[] = {same_text(schemas[0], PARAMETERS_VERSION),
                      same_text(schemas[1], PARAMETERS_VERSION)};
    TRY(tnio_value_new(&self->allowed, err));
    if (!same_text(schemas[0], schemas[1])) {
        self->count = 1;
        buffer_printf(&self->text, "schema_version is %s there, and %s here",
                      are_own[0] ? "missing" : schemas[0], are_own[1] ? "missing" : schemas[1]);
    } else {
        TRY(read_names(may_change, self->allowed, err));
        visit root = {are_own[0] ? tnio_value_get(there, PARAMETERS_FIELD) : there,
                      are_own[0] ? tnio_value_get(here, PARAMETERS_FIELD) : here,
                      .is_spelled = are_own[0]};
        compare_maps(self, root, err);
    }
    if (self->count > MOST_NAMED) {
        buffer_printf(&self->text, "; and %" PRId64 " more", self->count - MOST_NAMED);
    }
    TRY_MEMORY(!self->path.failed && !self->text.failed && !self->names.failed, err);
    return tnio_error_status(*err);
}

void list_unmet_names(const comparison *self, buffer *out) {
    for (int64_t i = 0, listed = 0; i < tnio_value_count(self->allowed); i++) {
        if (!tnio_value_int(tnio_value_at(self->allowed, i))) {
            buffer_printf(out, "%s\"%.200s\"", listed++ ? ", " : "",
                          tnio_value_key(self->allowed, i));
        }
    }
}
