#include "modules/run/table.h"

#include <math.h>

#include "support/suggestion.h"

#define SPACE " \t\r\n"

/* About what one item of a tnio_value list takes. */
enum { VALUE_BYTES = 64 };

typedef enum column_type { F32, F64, I32, I64, U64, BOOL, NUM_TYPES } column_type;

static const struct {
    const char *name;
    int64_t size;
} types[] = {[F32] = {"f32", 4}, [F64] = {"f64", 8},   [I32] = {"i32", 4},     [I64] = {"i64", 8},
             [U64] = {"u64", 8}, [BOOL] = {"bool", 1}, [NUM_TYPES] = {NULL, 0}};

typedef union cell {
    float f32;
    double f64;
    int32_t i32;
    int64_t i64;
    uint64_t u64;
    uint8_t flag;
} cell;

static column_type find_type(const char *name) {
    column_type type = F32;
    while (type < NUM_TYPES && !same_text(types[type].name, name)) {
        type++;
    }
    return type;
}

int64_t column_type_size(const char *type) {
    return types[find_type(type)].size;
}

static cell cell_at(column_type type, const void *values, int64_t row) {
    cell value = {.u64 = 0};
    memcpy(&value, (const char *)values + row * types[type].size, (size_t)types[type].size);
    return value;
}

tnio_status check_columns(tnio_value *columns, tnio_error **err) {
    SCOPED(value, seen);
    TRY(tnio_value_new(&seen, err));
    for (int64_t i = 0; i < tnio_value_count(columns); i++) {
        const char *name = text_member(tnio_value_at(columns, i), "name");
        suggestion known = {.typed = text_member(tnio_value_at(columns, i), "type")};
        if (find_type(known.typed) == NUM_TYPES) {
            for (column_type type = F32; type < NUM_TYPES; type++) {
                suggestion_offer(&known, types[type].name);
            }
            return suggestion_fail(&known, TNIO_ERR_CORRUPT, "column type", err);
        }
        if (tnio_value_get(seen, name)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "there are two columns \"%s\"", name);
        }
        TRY(put_bool(seen, name, true, err));
    }
    return TNIO_OK;
}

static char *trim(char *text) {
    text += strspn(text, SPACE);
    for (size_t end = strlen(text); end > 0 && strchr(SPACE, text[end - 1]); end--) {
        text[end - 1] = '\0';
    }
    return text;
}

tnio_status columns_parse(const char *text, tnio_value **out, tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    copy = strdup(text);
    TRY_MEMORY(copy, err);
    TRY(tnio_value_new(out, err));
    for (char *rest = copy; rest;) {
        char *type = strsep(&rest, ",");
        const char *name = trim(strsep(&type, ":"));
        REQUIRE(type && *name, err,
                "the columns must be such as \"step:u64, energy:f64\", not \"%s\"", text);
        tnio_value *column = tnio_value_push(*out, err);
        put_text(column, "name", name, err);
        TRY(put_text(column, "type", trim(type), err));
    }
    SCOPED(error, fault);
    return blame_caller(check_columns(*out, &fault), "the columns", &fault, err);
}

void columns_print(const tnio_value *columns, buffer *out) {
    for (int64_t i = 0; i < tnio_value_count(columns); i++) {
        const tnio_value *column = tnio_value_at(columns, i);
        buffer_printf(out, "%s%s:%s", i ? ", " : "", text_member(column, "name"),
                      text_member(column, "type"));
    }
}

tnio_status check_finite(const char *name, const char *type, int64_t count, const void *values,
                         tnio_error **err) {
    column_type kind = find_type(type);
    for (int64_t row = 0; kind <= F64 && row < count; row++) {
        cell value = cell_at(kind, values, row);
        if (!isfinite(kind == F32 ? (double)value.f32 : value.f64)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "the column \"%s\" has an infinity or NaN, which its schema forbids", name);
        }
    }
    return TNIO_OK;
}

static tnio_status append_bytes(void *out, const void *data, int64_t size, tnio_error **err) {
    return buffer_append(out, data, size) ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status part_encode(const part_rules *rules, int64_t num_rows, const buffer *values,
                        buffer *out, tnio_error **err) {
    const tnio_table_format *format = NULL;
    TRY(find_part_format(rules->ctx, &format, err));
    int64_t count = tnio_value_count(rules->columns);
    SCOPED_ARRAY(const char *, texts);
    SCOPED_ARRAY(const void *, columns);
    TRY_ALLOCATE(texts, 2 * count, err);
    TRY_ALLOCATE(columns, count, err);
    for (int64_t i = 0; i < count; i++) {
        texts[i] = text_member(tnio_value_at(rules->columns, i), "name");
        texts[count + i] = text_member(tnio_value_at(rules->columns, i), "type");
        columns[i] = values[i].data;
    }
    tnio_table table = {sizeof table, num_rows,        count,    texts, texts + count,
                        columns,      rules->metadata, num_rows, NULL};
    return format->encode(&table, append_bytes, out, err);
}

typedef struct reading {
    const part_rules *rules;
    int64_t num_rows, rows_before;
    tnio_value *into;
} reading;

static tnio_status check_head(const part_rules *rules, const tnio_table *rows, tnio_error **err) {
    bool same = rows->num_columns == tnio_value_count(rules->columns);
    for (int64_t i = 0; same && i < rows->num_columns; i++) {
        same = same_text(rows->names[i], text_member(tnio_value_at(rules->columns, i), "name")) &&
               same_text(rows->types[i], text_member(tnio_value_at(rules->columns, i), "type"));
    }
    if (!same) {
        SCOPED_BUFFER(wanted);
        columns_print(rules->columns, &wanted);
        return FAIL(err, TNIO_ERR_CORRUPT, "its columns are not \"%s\"", buffer_text(&wanted));
    }
    for (int64_t i = 0; i < tnio_value_count(rules->metadata); i++) {
        const char *key = tnio_value_key(rules->metadata, i);
        const char *found = text_member(rows->metadata, key);
        if (!found || !equal_ignoring_case(found, text_member(rules->metadata, key))) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its metadata \"%s\" is not its manifest's", key);
        }
    }
    return TNIO_OK;
}

static tnio_status set_cell(tnio_value *out, column_type type, cell value, tnio_error **err) {
    switch (type) {
    case F32:
    case F64:
        return tnio_value_set_float(out, type == F32 ? (double)value.f32 : value.f64, err);
    case I32:
    case I64:
        return tnio_value_set_int(out, type == I32 ? value.i32 : value.i64, err);
    case U64:
        return tnio_value_set_uint(out, value.u64, err);
    default:
        return tnio_value_set_bool(out, value.flag, err);
    }
}

static tnio_status receive_rows(void *user, const tnio_table *rows, tnio_error **err) {
    reading *self = user;
    TRY(check_head(self->rules, rows, err));
    self->num_rows += rows->num_rows;
    int64_t held = self->into ? self->rows_before : 0;
    int64_t row_bytes = rows->num_columns * (self->into ? VALUE_BYTES : (int64_t)sizeof(cell));
    if (rows->total_rows >
        tnio_context_limit(self->rules->ctx, "max_expanded_bytes") / row_bytes - held) {
        return FAIL(err, TNIO_ERR_LIMIT, "its rows are past the limit max_expanded_bytes");
    }
    for (int64_t i = 0; i < rows->num_columns; i++) {
        if (self->rules->needs_finite) {
            TRY(check_finite(rows->names[i], rows->types[i], rows->num_rows, rows->columns[i],
                             err));
        }
        tnio_value *list = tnio_value_at(self->into, i);
        column_type type = find_type(rows->types[i]);
        for (int64_t row = 0; list && row < rows->num_rows; row++) {
            TRY(set_cell(tnio_value_push(list, err), type, cell_at(type, rows->columns[i], row),
                         err));
        }
    }
    return TNIO_OK;
}

tnio_status part_decode(const part_rules *rules, const buffer *file, int64_t *num_rows,
                        tnio_value *into, tnio_error **err) {
    const tnio_table_format *format = NULL;
    reading self = {.rules = rules, .rows_before = *num_rows, .into = into};
    TRY(find_part_format(rules->ctx, &format, err));
    TRY(format->decode(buffer_text(file), file->size, receive_rows, &self, err));
    *num_rows += self.num_rows;
    return TNIO_OK;
}
