#include "modules/run/columns.h"

#include <math.h>

#include "modules/run/schema.h"
#include "support/suggestion.h"

static const struct {
    const char *names[2]; /* of one item, and of a vector */
    int64_t size;
} kinds[] = {[ITEM_BOOL] = {{"bool", "bool[]"}, 1}, [ITEM_I32] = {{"i32", "i32[]"}, 4},
             [ITEM_I64] = {{"i64", "i64[]"}, 8},    [ITEM_U64] = {{"u64", "u64[]"}, 8},
             [ITEM_F32] = {{"f32", "f32[]"}, 4},    [ITEM_F64] = {{"f64", "f64[]"}, 8},
             [ITEM_C64] = {{"c64", "c64[]"}, 8},    [ITEM_C128] = {{"c128", "c128[]"}, 16},
             [ITEM_TEXT] = {{"text", NULL}, 1},     [ITEM_UNKNOWN] = {{NULL, NULL}, 0}};

column_type type_named(const char *name) {
    bool is_vector = name && strchr(name, '[');
    for (item_kind kind = ITEM_BOOL; name && kind < ITEM_UNKNOWN; kind++) {
        if (same_text(kinds[kind].names[is_vector], name)) {
            return (column_type){kind, is_vector};
        }
    }
    return (column_type){ITEM_UNKNOWN, false};
}

const char *type_name(column_type type) {
    return kinds[type.kind].names[type.is_vector];
}

int64_t item_size(item_kind kind) {
    return kinds[kind].size;
}

column_type type_join(column_type a, column_type b) {
    item_kind low = a.kind < b.kind ? a.kind : b.kind;
    item_kind high = a.kind < b.kind ? b.kind : a.kind;
    if (a.is_vector != b.is_vector || (high >= ITEM_TEXT && low != high)) {
        return (column_type){ITEM_UNKNOWN, false};
    }
    bool needs_double = low != ITEM_BOOL && low != ITEM_F32 && low != ITEM_C64;
    high = needs_double && high == ITEM_F32 ? ITEM_F64 : high;
    high = needs_double && high == ITEM_C64 ? ITEM_C128 : high;
    return (column_type){high, a.is_vector};
}

item item_at(item_kind kind, const void *items, int64_t index) {
    item value = {.f64 = {0, 0}};
    memcpy(&value, (const char *)items + index * kinds[kind].size, (size_t)kinds[kind].size);
    if (kind == ITEM_BOOL) {
        value.flag = value.flag != 0;
    }
    return value;
}

static item from_floats(double real, double imaginary, item_kind to) {
    return to == ITEM_F32 || to == ITEM_C64 ? (item){.f32 = {(float)real, (float)imaginary}}
                                            : (item){.f64 = {real, imaginary}};
}

static bool widen_signed(item *self, int64_t number, item_kind to) {
    if (to >= ITEM_F32) {
        double rounded = (double)number;
        if (rounded >= 0x1p63 || (int64_t)rounded != number) {
            return false;
        }
        *self = from_floats(rounded, 0, to);
        return true;
    }
    if (to == ITEM_U64 && number < 0) {
        return false;
    }
    *self = to == ITEM_I32 ? (item){.i32 = (int32_t)number} : (item){.i64 = number};
    return true;
}

bool item_widen(item *self, item_kind from, item_kind to) {
    if (from == to) {
        return true;
    }
    switch (from) {
    case ITEM_BOOL:
        return widen_signed(self, self->flag, to);
    case ITEM_I32:
        return widen_signed(self, self->i32, to);
    case ITEM_I64:
        return widen_signed(self, self->i64, to);
    case ITEM_U64:
        if (to == ITEM_I64) {
            return self->i64 >= 0;
        }
        if ((double)self->u64 >= 0x1p64 || (uint64_t)(double)self->u64 != self->u64) {
            return false;
        }
        *self = from_floats((double)self->u64, 0, to);
        return true;
    case ITEM_F64:
        *self = from_floats(self->f64[0], 0, to);
        return true;
    default:
        *self = from_floats(self->f32[0], from == ITEM_C64 ? self->f32[1] : 0, to);
        return true;
    }
}

tnio_status check_finite(const char *name, item_kind kind, int64_t count, const void *items,
                         tnio_error **err) {
    for (int64_t row = 0; (kind == ITEM_F32 || kind == ITEM_F64) && row < count; row++) {
        item value = item_at(kind, items, row);
        if (!isfinite(kind == ITEM_F32 ? (double)value.f32[0] : value.f64[0])) {
            return INVALID(
                err, "the column \"%s\" has an infinity or NaN, which its schema forbids", name);
        }
    }
    return TNIO_OK;
}

tnio_status columns_add(tnio_value *columns, const char *name, const char *type, tnio_error **err) {
    if (!name || !utf8_is_valid(name) || is_blank(name)) {
        return INVALID(err, "a column's name must be UTF-8, and not blank");
    }
    if (type_named(type).kind == ITEM_UNKNOWN) {
        suggestion known = {.typed = type ? type : ""};
        for (item_kind kind = ITEM_BOOL; kind < ITEM_UNKNOWN; kind++) {
            suggestion_offer(&known, kinds[kind].names[0]);
        }
        for (item_kind kind = ITEM_BOOL; kind < ITEM_TEXT; kind++) {
            suggestion_offer(&known, kinds[kind].names[1]);
        }
        return suggestion_fail(&known, TNIO_ERR_CORRUPT, "column type", err);
    }
    if (tnio_value_get(columns, name)) {
        return INVALID(err, "there are two columns \"%s\"", name);
    }
    return put_text(columns, name, type, err);
}

tnio_status columns_merge(tnio_value *self, const tnio_value *other, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(other); i++) {
        const char *name = tnio_value_key(other, i);
        const char *known = text_member(self, name);
        column_type given = type_at(other, i);
        column_type joined = known ? type_join(type_named(known), given) : given;
        if (joined.kind == ITEM_UNKNOWN) {
            return INVALID(err, "the column \"%s\" holds %s, not %s", name, known,
                           type_name(given));
        }
        TRY(put_text(self, name, type_name(joined), err));
    }
    return TNIO_OK;
}

static tnio_status parse_pairs(const char *text, tnio_value *columns, tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    copy = strdup(text);
    TRY_MEMORY(copy, err);
    for (char *rest = copy; rest;) {
        char *type = strsep(&rest, ",");
        const char *name = trim(strsep(&type, ":"));
        if (!type || !*name) {
            return INVALID(err, "they must be such as \"step:u64, energy:f64\", not \"%s\"", text);
        }
        TRY(columns_add(columns, name, trim(type), err));
    }
    return TNIO_OK;
}

static tnio_status parse_object(tnio_context *ctx, const char *text, tnio_value *columns,
                                tnio_error **err) {
    SCOPED(value, given);
    TRY(tnio_value_parse(ctx, text, (int64_t)strlen(text), TNIO_JSON, &given, err));
    for (int64_t i = 0; i < tnio_value_count(given); i++) {
        TRY(columns_add(columns, tnio_value_key(given, i), tnio_value_text(tnio_value_at(given, i)),
                        err));
    }
    return TNIO_OK;
}

static tnio_status new_map(tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    return tnio_value_set_map(*out, err);
}

tnio_status columns_parse(tnio_context *ctx, const char *text, tnio_value **out, tnio_error **err) {
    SCOPED(error, fault);
    TRY(new_map(out, err));
    if (!text) {
        return TNIO_OK;
    }
    bool is_json = text[0] == '{' && text[1 + strspn(text + 1, WHITE_SPACE)] == '"';
    tnio_status status =
        is_json ? parse_object(ctx, text, *out, &fault) : parse_pairs(text, *out, &fault);
    return blame_caller(status, "the columns", &fault, err);
}

void columns_print(const tnio_value *columns, buffer *out) {
    for (int64_t i = 0; i < tnio_value_count(columns); i++) {
        buffer_printf(out, "%s%s:%s", i ? ", " : "", tnio_value_key(columns, i),
                      type_name(type_at(columns, i)));
    }
}

tnio_status columns_from_list(const tnio_value *list, tnio_value **out, tnio_error **err) {
    TRY(new_map(out, err));
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        const tnio_value *column = tnio_value_at(list, i);
        TRY(columns_add(*out, text_member(column, "name"), text_member(column, "type"), err));
    }
    return TNIO_OK;
}

tnio_status columns_to_list(const tnio_value *columns, tnio_value *list, tnio_error **err) {
    TRY(tnio_value_set_list(list, err));
    for (int64_t i = 0; i < tnio_value_count(columns); i++) {
        tnio_value *column = tnio_value_push(list, err);
        put_text(column, "name", tnio_value_key(columns, i), err);
        TRY(put_text(column, "type", type_name(type_at(columns, i)), err));
    }
    return TNIO_OK;
}

tnio_status check_columns(tnio_value *list, tnio_error **err) {
    SCOPED(value, columns);
    return columns_from_list(list, &columns, err);
}
