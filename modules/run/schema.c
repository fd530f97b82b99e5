#include "modules/run/schema.h"

#include <math.h>

#include "support/suggestion.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
/* Up to here, every integer is a double. */
#define EXACT_INTEGERS 0x1p53

static tnio_status check_true(tnio_value *flag, tnio_error **err) {
    return tnio_value_int(flag) ? TNIO_OK : INVALID(err, "it must be true");
}

static tnio_status check_not_negative(tnio_value *number, tnio_error **err) {
    return tnio_value_float(number) >= 0 ? TNIO_OK : INVALID(err, "it must not be negative");
}

static tnio_status check_positive(tnio_value *number, tnio_error **err) {
    return tnio_value_float(number) > 0 ? TNIO_OK : INVALID(err, "it must be above 0");
}

bool multiply_extents(const tnio_value *list, uint64_t *product) {
    bool fits = true;
    *product = 1;
    for (int64_t i = 0; fits && i < tnio_value_count(list); i++) {
        fits = !__builtin_mul_overflow(*product, tnio_value_uint(tnio_value_at(list, i)), product);
    }
    return fits;
}

static tnio_status check_extents(tnio_value *list, tnio_error **err) {
    return multiply_extents(list, &(uint64_t){0}) ? TNIO_OK
                                                  : INVALID(err, "their product passes 64 bits");
}

const shape positive_float = {SHAPE_FLOAT, .check = check_positive};
const shape positive_count = {SHAPE_INTEGER, .least = 1, .most = UINT64_MAX};
const shape extents = {SHAPE_LIST, .least = 1, .item = &positive_count, .check = check_extents};
const shape not_negative = {SHAPE_FLOAT, .check = check_not_negative};
const shape only_true = {SHAPE_BOOL, .check = check_true};
const shape any_text = {.kind = SHAPE_TEXT};
const shape any_name = {.kind = SHAPE_NAME};
const shape any_checksum = {.kind = SHAPE_CHECKSUM};
const shape any_path = {.kind = SHAPE_PATH};
const shape any_bool = {.kind = SHAPE_BOOL};
const shape any_float = {.kind = SHAPE_FLOAT};
const shape any_u64 = {SHAPE_INTEGER, .most = UINT64_MAX};
const shape any_size = {SHAPE_INTEGER, .most = INT64_MAX};
const shape any_value = {.kind = SHAPE_FREE};
const shape any_parameter = {.kind = SHAPE_PARAMETER};
const shape seed_bytes = {SHAPE_LIST, .least = 32, .most = 32, .item = INTEGER(0, 255)};

tnio_status add_once(tnio_value *seen, const char *key, int64_t index, tnio_error **err) {
    return tnio_value_get(seen, key) ? INVALID(err, "\"%.200s\" is listed twice", key)
                                     : put_int(seen, key, index, err);
}

tnio_status check_distinct(const tnio_value *list, const char *key, tnio_error **err) {
    SCOPED(value, seen);
    TRY(tnio_value_new(&seen, err));
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        TRY(add_once(seen, text_member(tnio_value_at(list, i), key), i, err));
    }
    return TNIO_OK;
}

static tnio_status check_ranges(const tnio_value *entry, tnio_error **err) {
    const tnio_value *ranges = tnio_value_get(entry, "ranges");
    if (!ranges == !text_member(entry, "checksum")) {
        return INVALID(err, "it needs either \"checksum\" or \"ranges\"");
    }
    int64_t total = 0;
    bool fits = true;
    for (int64_t i = 0; i < tnio_value_count(ranges); i++) {
        fits &= checked_add(total, int_member(tnio_value_at(ranges, i), "bytes"), &total);
    }
    return !ranges || (fits && total == int_member(entry, "bytes"))
               ? TNIO_OK
               : INVALID(err, "its ranges do not add up to its length");
}

tnio_status check_entries(tnio_value *entries, tnio_error **err) {
    TRY(check_distinct(entries, "path", err));
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        TRY_AT(check_ranges(entry, err), err, "\"%s\"", text_member(entry, "path"));
    }
    return TNIO_OK;
}

enum { MOST_MISTAKES = 100 };

typedef struct walk {
    buffer place; /* after a failure, of the value at fault */
    bool goes_on; /* after a fault, which it then adds to `mistakes` */
    buffer mistakes;
    int64_t count;  /* of those */
    int64_t broken; /* how many of them left a value out */
} walk;

static void walk_clear(walk *self) {
    buffer_clear(&self->place);
    buffer_clear(&self->mistakes);
}

/* Takes over the fault of a call that gave `status`, if the walk goes on. */
static tnio_status collect(walk *self, tnio_status status, tnio_error **err) {
    if (!self->goes_on || status != TNIO_ERR_CORRUPT) {
        return status;
    }
    if (self->count++ < MOST_MISTAKES) {
        buffer_printf(&self->mistakes, "%s%s%s%s", self->mistakes.size ? "; " : "",
                      buffer_text(&self->place), self->place.size ? ": " : "",
                      tnio_error_message(*err));
    }
    tnio_error_free(TAKE(*err));
    return TNIO_OK;
}

static tnio_status apply(const shape *self, const tnio_value *value, tnio_value *out, walk *pass,
                         tnio_error **err);

static bool is_number(const tnio_value *value) {
    int32_t type = tnio_value_type(value);
    return type == TNIO_INT || type == TNIO_UINT || type == TNIO_FLOAT;
}

static tnio_status fail_expected(const char *wanted, const tnio_value *value, tnio_error **err) {
    if (tnio_value_type(value) >= TNIO_LIST) {
        return INVALID(err, "it must be %s, not a %s", wanted,
                       tnio_value_type(value) == TNIO_LIST ? "list" : "map");
    }
    SCOPED_ARRAY(char, text);
    TRY(tnio_value_print(value, TNIO_JSON, &text, err));
    return INVALID(err, "it must be %s, not %.80s", wanted,
                   text[0] == '{' ? "an infinity or NaN" : text);
}

/* Unicode's property White_Space. */
static bool is_space(uint32_t c) {
    return (c >= '\t' && c <= '\r') || c == ' ' || c == 0x85 || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f ||
           c == 0x205f || c == 0x3000;
}

static bool has_character(const char *text, bool space) {
    for (uint32_t character = 0; *text; character = 0) {
        text += max_i64(utf8_decode(text, &character), 1);
        if (is_space(character) == space) {
            return true;
        }
    }
    return false;
}

bool is_blank(const char *text) {
    return !has_character(text, false);
}

bool has_space(const char *text) {
    return has_character(text, true);
}

static bool stays_inside(const char *path) {
    for (const char *part = path;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length) {
            return false;
        }
        part += length;
        if (!*part) {
            return !strchr(path, '\\');
        }
    }
}

static tnio_status check_choice(const shape *self, const char *text, tnio_error **err) {
    for (const char *const *choice = self->choices; *choice; choice++) {
        if (strcmp(*choice, text) == 0) {
            return TNIO_OK;
        }
    }
    suggestion choices = {.typed = text};
    for (const char *const *choice = self->choices; *choice; choice++) {
        suggestion_offer(&choices, *choice);
    }
    return suggestion_fail(&choices, TNIO_ERR_CORRUPT, "value", err);
}

static tnio_status apply_text(const shape *self, const tnio_value *value, tnio_value *out,
                              tnio_error **err) {
    const char *text = tnio_value_text(value);
    if (!text) {
        return fail_expected(is_number(value) ? "text (put it in quotes)" : "text", value, err);
    }
    if (self->kind == SHAPE_NAME && is_blank(text)) {
        return INVALID(err, "it must not be blank");
    }
    if (self->kind == SHAPE_CHECKSUM && (strspn(text, HEX_DIGITS) != 64 || text[64])) {
        return fail_expected("64 hex digits", value, err);
    }
    if (self->kind == SHAPE_PATH && !stays_inside(text)) {
        return fail_expected("a relative path without backslashes and empty, . or .. parts", value,
                             err);
    }
    if (self->kind == SHAPE_CHOICE) {
        TRY(check_choice(self, text, err));
    }
    return tnio_value_set_text(out, text, err);
}

static tnio_status apply_integer(const shape *self, const tnio_value *value, tnio_value *out,
                                 tnio_error **err) {
    int32_t type = tnio_value_type(value);
    bool is_enough =
        type == TNIO_UINT || (type == TNIO_INT && tnio_value_int(value) >= self->least);
    if (is_enough && tnio_value_uint(value) <= self->most) {
        return tnio_value_set_copy(out, value, err);
    }
    char wanted[80];
    (void)snprintf(wanted, sizeof wanted, "an integer from %" PRId64 " to %" PRIu64, self->least,
                   self->most);
    return fail_expected(wanted, value, err);
}

static tnio_status apply_float(const tnio_value *value, tnio_value *out, tnio_error **err) {
    return is_number(value) && isfinite(tnio_value_float(value))
               ? tnio_value_set_float(out, tnio_value_float(value), err)
               : fail_expected("a finite number", value, err);
}

static tnio_status apply_list(const shape *self, const shape *item, const tnio_value *value,
                              tnio_value *out, walk *pass, tnio_error **err) {
    int64_t count = tnio_value_count(value);
    if (tnio_value_type(value) != TNIO_LIST) {
        return fail_expected("a list", value, err);
    }
    bool is_short = count < self->least;
    if (is_short || (self->most && (uint64_t)count > self->most)) {
        return INVALID(err, "it has %" PRId64 " items, and needs at %s %" PRIu64, count,
                       is_short ? "least" : "most", is_short ? (uint64_t)self->least : self->most);
    }
    TRY(tnio_value_set_list(out, err));
    for (int64_t i = 0, size = pass->place.size; i < count; i++) {
        buffer_printf(&pass->place, "[%" PRId64 "]", i);
        TRY(apply(item, tnio_value_at(value, i), tnio_value_push(out, err), pass, err));
        buffer_truncate(&pass->place, size);
    }
    return TNIO_OK;
}

static tnio_status apply_member(const shape *self, const char *key, const tnio_value *member,
                                tnio_value *out, walk *pass, tnio_error **err) {
    int64_t size = pass->place.size;
    buffer_append_text(&pass->place, size ? "." : "");
    buffer_append(&pass->place, key, (int64_t)strnlen(key, 80));
    TRY(apply(self, member, tnio_value_put(out, key, err), pass, err));
    buffer_truncate(&pass->place, size);
    return TNIO_OK;
}

static tnio_status apply_named(const shape *item, const tnio_value *value, tnio_value *out,
                               walk *pass, tnio_error **err) {
    if (tnio_value_type(value) != TNIO_MAP) {
        return fail_expected("a map", value, err);
    }
    int64_t count = tnio_value_count(value);
    SCOPED_ARRAY(const char *, keys);
    TRY_ALLOCATE(keys, count, err);
    TRY(tnio_value_set_map(out, err));
    for (int64_t i = 0; i < count; i++) {
        keys[i] = tnio_value_key(value, i);
    }
    qsort((void *)keys, (size_t)count, sizeof *keys, by_text);
    for (int64_t i = 0; i < count; i++) {
        TRY(apply_member(item, keys[i], tnio_value_get(value, keys[i]), out, pass, err));
    }
    return TNIO_OK;
}

static tnio_status check_known(const field *fields, const char *key, tnio_error **err) {
    for (const field *known = fields; known->name; known++) {
        if (strcmp(known->name, key) == 0) {
            return TNIO_OK;
        }
    }
    suggestion names = {.typed = key};
    for (const field *known = fields; known->name; known++) {
        suggestion_offer(&names, known->name);
    }
    return suggestion_fail(&names, TNIO_ERR_CORRUPT, "field", err);
}

static tnio_status fill_absent(const field *self, tnio_value *out, tnio_error **err) {
    if (self->absence == REQUIRED) {
        return INVALID(err, "the field \"%s\" is missing or empty", self->name);
    }
    tnio_value *member = self->absence == LEFT_OUT ? NULL : tnio_value_put(out, self->name, err);
    switch (self->absence) {
    case AS_EMPTY:
        return self->shape->kind == SHAPE_LIST ? tnio_value_set_list(member, err)
                                               : tnio_value_set_map(member, err);
    case AS_FIRST_CHOICE:
        return tnio_value_set_text(member, self->shape->choices[0], err);
    case AS_ZERO:
        return tnio_value_set_int(member, 0, err);
    default:
        return tnio_error_status(*err);
    }
}

static tnio_status apply_fields(const shape *self, const tnio_value *value, tnio_value *out,
                                walk *pass, tnio_error **err) {
    if (tnio_value_type(value) != TNIO_MAP) {
        return fail_expected("a map", value, err);
    }
    TRY(tnio_value_set_map(out, err));
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        TRY(collect(pass, check_known(self->fields, tnio_value_key(value, i), err), err));
    }
    for (const field *at = self->fields; at->name; at++) {
        const tnio_value *member = tnio_value_get(value, at->name);
        if (tnio_value_type(member) == TNIO_NULL) {
            pass->broken += at->absence == REQUIRED;
            TRY(collect(pass, fill_absent(at, out, err), err));
        } else {
            TRY(apply_member(at->shape, at->name, member, out, pass, err));
        }
    }
    return TNIO_OK;
}

/* JSON has no infinities and NaN, so those are printed as {"$f64": their bits}. */
static bool is_spelled_float(const tnio_value *value, double *number) {
    const char *hex = tnio_value_count(value) == 1 ? text_member(value, "$f64") : NULL;
    uint64_t bits = hex && strspn(hex, HEX_DIGITS) == 16 && !hex[16] ? strtoull(hex, NULL, 16) : 0;
    memcpy(number, &bits, sizeof bits);
    return !isfinite(*number);
}

static tnio_status apply_free_float(shape_kind kind, double number, tnio_value *out,
                                    tnio_error **err) {
    bool is_whole = number == floor(number);
    if (kind == SHAPE_SETTINGS && is_whole && fabs(number) <= EXACT_INTEGERS) {
        return tnio_value_set_int(out, (int64_t)number, err);
    }
    if (kind == SHAPE_PARAMETER && is_whole && number >= -0x1p63 && number < 0x1p64) {
        return number < 0 ? tnio_value_set_int(out, (int64_t)number, err)
                          : tnio_value_set_uint(out, (uint64_t)number, err);
    }
    /* The sign of the NaN that 0 / 0 gives depends on the processor. */
    return tnio_value_set_float(out, kind == SHAPE_PARAMETER && isnan(number) ? NAN : number, err);
}

static tnio_status apply_free(const shape *self, const tnio_value *value, tnio_value *out,
                              walk *pass, tnio_error **err) {
    double number = tnio_value_float(value);
    switch (tnio_value_type(value)) {
    case TNIO_LIST:
        return apply_list(self, self, value, out, pass, err);
    case TNIO_MAP:
        return is_spelled_float(value, &number) ? apply_free_float(self->kind, number, out, err)
                                                : apply_named(self, value, out, pass, err);
    case TNIO_FLOAT:
        return apply_free_float(self->kind, number, out, err);
    default:
        return tnio_value_set_copy(out, value, err);
    }
}

static tnio_status apply_kind(const shape *self, const tnio_value *value, tnio_value *out,
                              walk *pass, tnio_error **err) {
    switch (self->kind) {
    case SHAPE_BOOL:
        return tnio_value_type(value) == TNIO_BOOL ? tnio_value_set_copy(out, value, err)
                                                   : fail_expected("true or false", value, err);
    case SHAPE_INTEGER:
        return apply_integer(self, value, out, err);
    case SHAPE_FLOAT:
        return apply_float(value, out, err);
    case SHAPE_FLOATS:
        return tnio_value_type(value) == TNIO_LIST
                   ? apply_list(self, self->item, value, out, pass, err)
                   : apply_float(value, out, err);
    case SHAPE_LIST:
        return apply_list(self, self->item, value, out, pass, err);
    case SHAPE_NAMED:
        return apply_named(self->item, value, out, pass, err);
    case SHAPE_FIELDS:
        return apply_fields(self, value, out, pass, err);
    case SHAPE_FREE:
    case SHAPE_SETTINGS:
    case SHAPE_PARAMETER:
        return apply_free(self, value, out, pass, err);
    default:
        return apply_text(self, value, out, err);
    }
}

static tnio_status apply(const shape *self, const tnio_value *value, tnio_value *out, walk *pass,
                         tnio_error **err) {
    TRY(tnio_error_status(*err));
    int64_t before = pass->broken;
    tnio_status status = apply_kind(self, value, out, pass, err);
    if (status == TNIO_OK && self->check && (pass->broken == before || self->checks_the_rest)) {
        status = self->check(out, err);
    }
    pass->broken += status != TNIO_OK;
    TRY(collect(pass, status, err));
    /* A list with a hole in it is no use to a check. */
    return pass->broken > before && self->kind == SHAPE_LIST ? tnio_value_set_null(out, err)
                                                             : TNIO_OK;
}

tnio_status shape_apply(const shape *self, const tnio_value *value, tnio_value *out,
                        tnio_error **err) {
    __attribute__((cleanup(walk_clear))) walk pass = {.goes_on = false};
    tnio_status status = apply(self, value, out, &pass, err);
    return status != TNIO_OK && pass.place.size ? tnio_error_prefix(err, pass.place.data) : status;
}

tnio_status apply_config(const shape *rules, const tnio_value *config, tnio_value *out,
                         tnio_error **err) {
    __attribute__((cleanup(walk_clear))) walk pass = {.goes_on = true};
    TRY(apply(rules, config, out, &pass, err));
    if (pass.count > MOST_MISTAKES) {
        buffer_printf(&pass.mistakes, "; and %" PRId64 " more", pass.count - MOST_MISTAKES);
    }
    TRY_MEMORY(!pass.mistakes.failed, err);
    if (pass.count > 1) {
        return FAIL(err, TNIO_ERR_CONFIG, "%" PRId64 " mistakes: %s", pass.count,
                    buffer_text(&pass.mistakes));
    }
    return pass.count ? FAIL(err, TNIO_ERR_CONFIG, "%s", buffer_text(&pass.mistakes)) : TNIO_OK;
}

tnio_status apply_progress(const shape *rules, const tnio_value *progress, tnio_value *out,
                           tnio_error **err) {
    SCOPED(error, fault);
    TRY(tnio_error_status(*err));
    return blame_caller(shape_apply(rules, progress, out, &fault), "the progress", &fault, err);
}
