/* JSON and YAML text to values, on libfyaml's events. */
#include <errno.h>
#include <libfyaml.h>
#include <locale.h>
#include <math.h>

#include "core/base/value.h"

enum { LONGEST_JSON_LINE = 1024 };

/* A line that fold_json began, and the characters that precede it on the line that it came from. */
typedef struct fold {
    int line, columns;
} fold;

typedef struct parser {
    struct fy_parser *events;
    struct fy_diag *diagnostics;
    struct fy_event *event;
    locale_t c_locale;
    int32_t flags;
    int64_t max_nesting;
    int line, column; /* of the current event, from 1 */
    buffer text;      /* of the current scalar */
    buffer folds;
    int64_t folds_passed;
} parser;

#define FAIL_HERE(self, err, status, format, ...)                                                  \
    FAIL(err, status, "line %d, column %d: " format, (self)->line, (self)->column, __VA_ARGS__)

/* From a position in the folded text. */
static void set_position(parser *self, int line, int column) {
    const fold *folds = self->folds.data;
    int64_t passed = self->folds_passed;
    while (passed > 0 && folds[passed - 1].line > line) {
        passed--;
    }
    while (passed < BUFFER_COUNT(&self->folds, fold) && folds[passed].line <= line) {
        passed++;
    }
    self->folds_passed = passed;
    self->line = line - (int)passed;
    self->column =
        column + (passed && folds[passed - 1].line == line ? folds[passed - 1].columns : 0);
}

/* libfyaml speaks of JSON in the terms of YAML. */
static const char *explain(const parser *self, const char *message) {
    if (!(self->flags & TNIO_YAML) && strstr(message, "plain scalar")) {
        return "this is not JSON, which has no comments, needs double quotes around keys and text, "
               "and has no other words than true, false and null";
    }
    if (strstr(message, "missing comma in flow")) {
        return "a comma or a closing bracket is missing";
    }
    return strstr(message, "multiline plain key")
               ? "a key runs on into the next line; check the indentation, and that a space "
                 "follows each colon"
               : message;
}

static tnio_status advance(parser *self, tnio_error **err) {
    if (self->event) {
        fy_parser_event_free(self->events, self->event);
    }
    self->event = fy_parser_parse(self->events);
    if (!self->event) {
        void *position = NULL;
        const struct fy_diag_error *found = fy_diag_errors_iterate(self->diagnostics, &position);
        if (found) {
            set_position(self, found->line, found->column);
        }
        return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s",
                         found ? explain(self, found->msg) : "invalid syntax");
    }
    const struct fy_mark *mark = fy_event_start_mark(self->event);
    if (mark) {
        set_position(self, mark->line + 1, mark->column + 1);
    }
    return TNIO_OK;
}

static tnio_status read_text(parser *self, tnio_error **err) {
    size_t length = 0;
    struct fy_token *token = self->event->scalar.value;
    const char *text = token ? fy_token_get_text(token, &length) : "";
    buffer_truncate(&self->text, 0);
    TRY_MEMORY(text && buffer_append(&self->text, text, (int64_t)length), err);
    if (strlen(self->text.data) != length || !utf8_is_valid(self->text.data)) {
        return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s", "text has a NUL or is not valid UTF-8");
    }
    return TNIO_OK;
}

static bool is_integer(const char *text, int *base, const char **digits) {
    *base = strncmp(text, "0x", 2) == 0 ? 16 : strncmp(text, "0o", 2) == 0 ? 8 : 10;
    *digits = text + (*base != 10 ? 2 : *text == '-' || *text == '+');
    const char *allowed = *base == 16 ? "0123456789abcdefABCDEF" : &"9876543210"[10 - *base];
    return **digits && (*digits)[strspn(*digits, allowed)] == '\0';
}

/* YAML 1.2's core schema, of which JSON's literals are a part. */
static tnio_status read_plain(parser *self, tnio_value *out, tnio_error **err) {
    const char *text = self->text.data;
    const char *digits = NULL;
    int base = 10;
    if (is_integer(text, &base, &digits)) {
        errno = 0;
        uint64_t magnitude = strtoull(digits, NULL, base);
        if (errno != 0 || (*text == '-' && magnitude > (uint64_t)INT64_MAX + 1)) {
            return FAIL_HERE(self, err, TNIO_ERR_OVERFLOW, "%.40s does not fit 64 bits", text);
        }
        return *text == '-' ? tnio_value_set_int(out, (int64_t)(0 - magnitude), err)
                            : tnio_value_set_uint(out, magnitude, err);
    }
    if (!*text || strcmp(text, "~") == 0 || equal_ignoring_case(text, "null")) {
        return TNIO_OK;
    }
    if (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false")) {
        return tnio_value_set_bool(out, (*text | 0x20) == 't', err);
    }
    if (equal_ignoring_case(text, ".nan") || (base == 10 && equal_ignoring_case(digits, ".inf"))) {
        double infinity = *text == '-' ? -INFINITY : INFINITY;
        return tnio_value_set_float(out, (digits[1] | 0x20) == 'n' ? NAN : infinity, err);
    }
    char *end = NULL;
    double real = strtod_l(text, &end, self->c_locale);
    if (*end != '\0' || text[strspn(text, "+-.0123456789eE")] != '\0') {
        return tnio_value_set_text(out, text, err);
    }
    return isfinite(real) ? tnio_value_set_float(out, real, err)
                          : FAIL_HERE(self, err, TNIO_ERR_OVERFLOW, "%.40s is too large", text);
}

static tnio_status read_scalar(parser *self, tnio_value *out, tnio_error **err) {
    TRY(read_text(self, err));
    bool plain = fy_token_scalar_style(self->event->scalar.value) == FYSS_PLAIN;
    return plain ? read_plain(self, out, err) : tnio_value_set_text(out, self->text.data, err);
}

static tnio_status read_float_bits(parser *self, tnio_value *out, tnio_error **err) {
    TRY(advance(self, err));
    bool is_scalar = self->event->type == FYET_SCALAR;
    if (is_scalar) {
        TRY(read_text(self, err));
    }
    bool is_hex = self->text.size == 16 && strspn(self->text.data, "0123456789abcdef") == 16;
    tnio_value number = {.bits = strtoull(self->text.data, NULL, 16)};
    TRY(advance(self, err));
    if (!is_scalar || !is_hex || tnio_value_count(out) || self->event->type != FYET_MAPPING_END) {
        return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s",
                         "\"$f64\" must stand alone, with 16 hex digits");
    }
    return tnio_value_set_float(out, number.real, err);
}

static tnio_status read_value(parser *self, tnio_value *out, tnio_error **err);

static void mark_position(const parser *self, tnio_value *value) {
    if (value->line == 0) {
        value->line = (uint32_t)self->line;
        value->column = (uint16_t)min_i64(self->column, UINT16_MAX);
    }
}

static tnio_status read_map(parser *self, tnio_value *out, tnio_error **err) {
    TRY(tnio_value_set_map(out, err));
    for (;;) {
        TRY(advance(self, err));
        if (self->event->type == FYET_MAPPING_END) {
            return TNIO_OK;
        }
        if (self->event->type != FYET_SCALAR) {
            return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s", "a key must be text");
        }
        TRY(read_text(self, err));
        SCOPED_BUFFER(quoted);
        const char *key = self->text.data;
        if ((self->flags & TNIO_YAML_KEEP_QUOTES) &&
            fy_token_scalar_style(self->event->scalar.value) != FYSS_PLAIN) {
            TRY_MEMORY(buffer_printf(&quoted, "\"%s", key), err);
            key = quoted.data;
        }
        if (self->flags & TNIO_JSON_EXACT) {
            if (strcmp(key, "$f64") == 0) {
                return read_float_bits(self, out, err);
            }
            key += strncmp(key, "$$", 2) == 0;
        }
        if (tnio_value_get(out, key)) {
            return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "the key \"%.80s\" is repeated",
                             quoted.size ? key + 1 : key);
        }
        tnio_value *member = tnio_value_put(out, key, err);
        TRY(tnio_error_status(*err));
        mark_position(self, member);
        TRY(advance(self, err));
        TRY(read_value(self, member, err));
    }
}

static tnio_status read_list(parser *self, tnio_value *out, tnio_error **err) {
    TRY(tnio_value_set_list(out, err));
    for (;;) {
        TRY(advance(self, err));
        if (self->event->type == FYET_SEQUENCE_END) {
            return TNIO_OK;
        }
        tnio_value *item = tnio_value_push(out, err);
        TRY(tnio_error_status(*err));
        TRY(read_value(self, item, err));
    }
}

static tnio_status read_value(parser *self, tnio_value *out, tnio_error **err) {
    mark_position(self, out);
    const struct fy_event *event = self->event;
    if (event->type == FYET_SCALAR && !event->scalar.tag) {
        return read_scalar(self, out, err);
    }
    bool is_map = event->type == FYET_MAPPING_START && !event->mapping_start.tag;
    if (!is_map && (event->type != FYET_SEQUENCE_START || event->sequence_start.tag)) {
        return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s",
                         "YAML aliases and tags are not allowed");
    }
    /* "$f64" is a map in the text only, so it may lie one level deeper. */
    if (out->depth >= self->max_nesting + ((self->flags & TNIO_JSON_EXACT) != 0)) {
        return FAIL_HERE(self, err, TNIO_ERR_LIMIT,
                         "nested deeper than the limit max_nesting = %" PRId64, self->max_nesting);
    }
    return is_map ? read_map(self, out, err) : read_list(self, out, err);
}

static tnio_status read_stream(parser *self, tnio_value *out, tnio_error **err) {
    TRY(advance(self, err));
    TRY(advance(self, err));
    if (self->event->type == FYET_STREAM_END) {
        return self->flags & TNIO_YAML
                   ? TNIO_OK
                   : FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s", "there is no JSON value");
    }
    TRY(advance(self, err));
    TRY(read_value(self, out, err));
    TRY(advance(self, err));
    TRY(advance(self, err));
    if (self->event->type != FYET_STREAM_END) {
        return FAIL_HERE(self, err, TNIO_ERR_CORRUPT, "%s", "more follows the first document");
    }
    return TNIO_OK;
}

/* libfyaml takes a NUL or a bad byte for the end of the text, so those are found first. */
static tnio_status check_encoding(const char *text, int64_t size, tnio_error **err) {
    parser at = {.line = 1, .column = 1};
    for (int64_t i = 0; i < size;) {
        uint32_t character = 0;
        int length = utf8_decode(text + i, &character);
        if (length == 0 || character == 0) {
            return FAIL_HERE(&at, err, TNIO_ERR_CORRUPT,
                             "byte 0x%02x is not UTF-8 text; save the file as UTF-8",
                             (unsigned char)text[i]);
        }
        at.line += character == '\n';
        at.column = character == '\n' ? 1 : at.column + 1;
        i += length;
    }
    return TNIO_OK;
}

/* To libfyaml a bracket may begin a key until its line ends, so it keeps all of that line's tokens,
 * at 200 bytes each. Compact JSON is one line, so long lines are broken after a comma. */
static bool fold_json(parser *self, buffer *text) {
    SCOPED_BUFFER(folded);
    const char *copied = buffer_text(text);
    fold at = {.line = 1};
    bool in_string = false;
    bool escaped = false;
    int line_start = 0;
    for (const char *c = copied + (strncmp(copied, "\ufeff", 3) == 0 ? 3 : 0); *c; c++) {
        in_string ^= *c == '"' && !escaped;
        escaped = in_string && *c == '\\' && !escaped;
        at.columns += (*c & 0xc0) != 0x80;
        if (*c == '\r' && c[1] == '\n') {
            /* In JSON, libfyaml would count these as two lines. */
            buffer_append(&folded, copied, c - copied);
            copied = c + 1;
        } else if (*c == '\n' || *c == '\r') {
            at = (fold){.line = at.line + 1};
            line_start = 0;
        } else if (*c == ',' && !in_string && at.columns - line_start > LONGEST_JSON_LINE) {
            buffer_append(&folded, copied, c + 1 - copied);
            buffer_append_text(&folded, "\n");
            copied = c + 1;
            line_start = at.columns;
            at.line++;
            buffer_append(&self->folds, &at, sizeof at);
        }
    }
    buffer_append_text(&folded, copied);
    buffer unfolded = *text;
    *text = folded;
    folded = unfolded;
    return !text->failed && !self->folds.failed;
}

static void discard_output(struct fy_diag *diagnostics, void *user, const char *text, size_t size) {
    (void)diagnostics, (void)user, (void)text, (void)size;
}

static bool start_parser(parser *self, const char *text, int64_t size) {
    struct fy_diag_cfg reporting = {
        .output_fn = discard_output, .level = FYET_ERROR, .module_mask = (1U << FYEM_MAX) - 1};
    self->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    self->diagnostics = fy_diag_create(&reporting);
    if (!self->c_locale || !self->diagnostics) {
        return false;
    }
    fy_diag_set_collect_errors(self->diagnostics, true);
    struct fy_parse_cfg settings = {
        .flags = FYPCF_QUIET | (self->flags & TNIO_YAML ? FYPCF_JSON_NONE : FYPCF_JSON_FORCE),
        .diag = self->diagnostics};
    self->events = fy_parser_create(&settings);
    return self->events && fy_parser_set_string(self->events, text, (size_t)size) == 0;
}

static void stop_parser(parser *self) {
    if (self->event) {
        fy_parser_event_free(self->events, self->event);
    }
    if (self->events) {
        fy_parser_destroy(self->events);
    }
    if (self->diagnostics) {
        fy_diag_destroy(self->diagnostics);
    }
    if (self->c_locale) {
        freelocale(self->c_locale);
    }
    buffer_clear(&self->text);
    buffer_clear(&self->folds);
}

tnio_status value_parse(const char *text, int64_t size, int32_t flags, const limits *most,
                        tnio_value **out, tnio_error **err) {
    int64_t max_size = min_i64(most->max_manifest_bytes, INT32_MAX / 2);
    if (size > max_size) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "%" PRId64 " bytes of text pass the limit max_manifest_bytes = %" PRId64, size,
                    max_size);
    }
    SCOPED_BUFFER(terminated);
    TRY_MEMORY(buffer_append(&terminated, text, size), err);
    SCOPED(value, root);
    TRY(tnio_value_new(&root, err));
    if (!(flags & (TNIO_YAML | VALUE_WITH_PLACES)) &&
        value_scan(terminated.data, size, flags, most->max_nesting, root, err)) {
        *out = TAKE(root);
        return TNIO_OK;
    }
    value_clear(root);
    TRY(tnio_error_status(*err));
    TRY(check_encoding(terminated.data, size, err));
    __attribute__((cleanup(stop_parser)))
    parser self = {.flags = flags, .max_nesting = most->max_nesting, .line = 1, .column = 1};
    TRY_MEMORY((flags & TNIO_YAML) || fold_json(&self, &terminated), err);
    TRY_MEMORY(start_parser(&self, terminated.data, terminated.size), err);
    TRY(read_stream(&self, root, err));
    *out = TAKE(root);
    return TNIO_OK;
}
