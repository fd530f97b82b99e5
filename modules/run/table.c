#include "modules/run/table.h"

/* About what one item of a tnio_value list takes. */
enum { VALUE_BYTES = 64 };
/* A boolean is stored as a bit, and counts as eight bytes. */
enum { MOST_EXPANSION = 64 };

static tnio_status append_bytes(void *out, const void *data, int64_t size, tnio_error **err) {
    return buffer_append(out, data, size) ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status part_encode(const part_rules *rules, const tnio_value *columns,
                        const batch_column *const *values, int64_t num_rows, buffer *out,
                        tnio_error **err) {
    const tnio_table_format *format = NULL;
    TRY(find_part_format(rules->ctx, &format, err));
    int64_t count = tnio_value_count(columns);
    SCOPED_ARRAY(const char *, texts);
    SCOPED_ARRAY(const void *, items);
    SCOPED_ARRAY(const int64_t *, offsets);
    SCOPED_ARRAY(const uint8_t *, present);
    TRY_ALLOCATE(texts, 2 * count, err);
    TRY_ALLOCATE(items, count, err);
    TRY_ALLOCATE(offsets, count, err);
    TRY_ALLOCATE(present, count, err);
    for (int64_t i = 0; i < count; i++) {
        texts[i] = tnio_value_key(columns, i);
        texts[count + i] = type_name(values[i]->type);
        items[i] = values[i]->items.data;
        offsets[i] = has_offsets(values[i]->type) ? values[i]->offsets.data : NULL;
        const uint8_t *flags = values[i]->present.data;
        present[i] = memchr(flags, 0, (size_t)num_rows) ? flags : NULL;
        if (present[i] && !(format->flags & TNIO_TABLE_HOLDS_MISSING)) {
            return FAIL(err, TNIO_ERR_PLUGIN,
                        "the column \"%s\" has a missing value, which this plugin %s cannot store",
                        texts[i], format->id);
        }
    }
    tnio_table table = {sizeof table, num_rows,        count,    texts,   texts + count,
                        items,        rules->metadata, num_rows, offsets, present};
    return format->encode(&table, append_bytes, out, err);
}

static bool is_missing(const tnio_table *rows, int64_t column, int64_t row) {
    return HAS_MEMBER(rows, tnio_table, present) && rows->present && rows->present[column] &&
           !rows->present[column][row];
}

typedef struct reading {
    const part_rules *rules;
    const tnio_value *columns;
    row_sink *sink;
    int64_t allowed; /* for `sink->held` */
    bool holds_missing, has_begun;
} reading;

static tnio_status check_head(const reading *self, const tnio_table *rows, tnio_error **err) {
    bool same = rows->num_columns == tnio_value_count(self->columns);
    for (int64_t i = 0; same && i < rows->num_columns; i++) {
        same = same_text(rows->names[i], tnio_value_key(self->columns, i)) &&
               same_text(rows->types[i], type_name(type_at(self->columns, i)));
    }
    if (!same) {
        SCOPED_BUFFER(wanted);
        columns_print(self->columns, &wanted);
        return FAIL(err, TNIO_ERR_CORRUPT, "its columns are not \"%s\"", buffer_text(&wanted));
    }
    for (int64_t i = 0; i < tnio_value_count(self->rules->metadata); i++) {
        const char *key = tnio_value_key(self->rules->metadata, i);
        const char *found = text_member(rows->metadata, key);
        if (!found || !equal_ignoring_case(found, text_member(self->rules->metadata, key))) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its metadata \"%s\" is not its manifest's", key);
        }
    }
    return TNIO_OK;
}

static tnio_status reserve(reading *self, int64_t count, int64_t size, tnio_error **err) {
    if (count > (self->allowed - self->sink->held) / max_i64(size, 1)) {
        return FAIL(err, TNIO_ERR_LIMIT, "its rows are past the limit max_expanded_bytes");
    }
    self->sink->held += count * size;
    return TNIO_OK;
}

static tnio_status set_real(tnio_value *out, item_kind kind, item value, tnio_error **err) {
    switch (kind) {
    case ITEM_BOOL:
        return tnio_value_set_bool(out, value.flag, err);
    case ITEM_I32:
    case ITEM_I64:
        return tnio_value_set_int(out, kind == ITEM_I32 ? value.i32 : value.i64, err);
    case ITEM_U64:
        return tnio_value_set_uint(out, value.u64, err);
    case ITEM_F32:
    case ITEM_C64:
        return tnio_value_set_float(out, value.f32[0], err);
    default:
        return tnio_value_set_float(out, value.f64[0], err);
    }
}

static tnio_status set_number(tnio_value *out, item_kind stored, item_kind wanted, item value,
                              tnio_error **err) {
    item_kind kind = item_widen(&value, stored, wanted) ? wanted : stored;
    if (wanted < ITEM_C64) {
        return set_real(out, kind, value, err);
    }
    double imaginary = kind == ITEM_C64 ? value.f32[1] : kind == ITEM_C128 ? value.f64[1] : 0;
    set_real(tnio_value_push(out, err), kind, value, err);
    return tnio_value_set_float(tnio_value_push(out, err), imaginary, err);
}

static tnio_status receive_text(reading *self, const tnio_table *rows, int64_t column,
                                tnio_value *list, tnio_error **err) {
    const int64_t *offsets = rows->offsets[column];
    SCOPED_BUFFER(text);
    for (int64_t row = 0; row < rows->num_rows; row++) {
        int64_t size = offsets[row + 1] - offsets[row];
        TRY(reserve(self, size, 1, err));
        buffer_truncate(&text, 0);
        if (size > 0) {
            const char *start = (const char *)rows->columns[column] + offsets[row];
            TRY_MEMORY(buffer_append(&text, start, size), err);
        }
        if ((int64_t)strlen(buffer_text(&text)) != size || !utf8_is_valid(buffer_text(&text))) {
            return FAIL(err, TNIO_ERR_CORRUPT, "the column \"%s\" has a NUL, or is not UTF-8",
                        rows->names[column]);
        }
        if (list && is_missing(rows, column, row)) {
            TRY_MEMORY(tnio_value_push(list, err), err);
        } else if (list) {
            TRY(tnio_value_set_text(tnio_value_push(list, err), buffer_text(&text), err));
        }
    }
    return TNIO_OK;
}

static tnio_status receive_numbers(reading *self, const tnio_table *rows, int64_t column,
                                   tnio_value *list, tnio_error **err) {
    column_type type = type_named(rows->types[column]);
    item_kind wanted = type_named(text_member(self->sink->types, rows->names[column])).kind;
    int64_t more_values = type.is_vector + (wanted >= ITEM_C64 ? 2 : 0);
    for (int64_t row = 0; row < rows->num_rows; row++) {
        int64_t first = type.is_vector ? rows->offsets[column][row] : row;
        int64_t end = type.is_vector ? rows->offsets[column][row + 1] : row + 1;
        tnio_value *cell = tnio_value_push(list, err);
        if (is_missing(rows, column, row)) {
            TRY_MEMORY(cell, err);
            continue;
        }
        if (more_values) {
            TRY(reserve(self, end - first, more_values * VALUE_BYTES, err));
        }
        if (type.is_vector) {
            TRY(tnio_value_set_list(cell, err));
        }
        for (int64_t i = first; i < end; i++) {
            TRY(set_number(type.is_vector ? tnio_value_push(cell, err) : cell, type.kind, wanted,
                           item_at(type.kind, rows->columns[column], i), err));
        }
    }
    return TNIO_OK;
}

static tnio_status receive_rows(void *user, const tnio_table *rows, tnio_error **err) {
    reading *self = user;
    row_sink *sink = self->sink;
    TRY(check_head(self, rows, err));
    if (!self->has_begun) {
        int64_t row_bytes = sink->lists ? tnio_value_count(sink->lists) * VALUE_BYTES
                                        : rows->num_columns * (int64_t)sizeof(double);
        TRY(reserve(self, rows->total_rows, row_bytes, err));
        self->has_begun = true;
    }
    sink->num_rows += rows->num_rows;
    for (int64_t i = 0; i < rows->num_columns; i++) {
        column_type type = type_named(rows->types[i]);
        tnio_value *list = tnio_value_get(sink->lists, rows->names[i]);
        for (int64_t row = 0; !self->holds_missing && row < rows->num_rows; row++) {
            if (is_missing(rows, i, row)) {
                return FAIL(err, TNIO_ERR_CORRUPT, "the column \"%s\" has a null", rows->names[i]);
            }
        }
        if (self->rules->needs_finite) {
            TRY(check_finite(rows->names[i], type.kind, rows->num_rows, rows->columns[i], err));
        }
        if (type.kind == ITEM_TEXT) {
            TRY(receive_text(self, rows, i, list, err));
        } else if (list) {
            TRY(receive_numbers(self, rows, i, list, err));
        } else if (type.is_vector && rows->num_rows > 0) {
            const int64_t *offsets = rows->offsets[i];
            TRY(reserve(self, offsets[rows->num_rows] - offsets[0], item_size(type.kind), err));
        }
    }
    return TNIO_OK;
}

tnio_status part_decode(const part_rules *rules, const tnio_value *columns, bool holds_missing,
                        const buffer *file, row_sink *sink, tnio_error **err) {
    const tnio_table_format *format = NULL;
    reading self = {
        .rules = rules, .columns = columns, .sink = sink, .holds_missing = holds_missing};
    self.allowed = tnio_context_limit(rules->ctx, "max_expanded_bytes");
    /* Rows that are only counted are not held, so a part is refused only if it expands wildly. */
    if (!sink->lists) {
        sink->held = 0;
        self.allowed = max_i64(self.allowed, MOST_EXPANSION * file->size);
    }
    TRY(find_part_format(rules->ctx, &format, err));
    TRY(format->decode(buffer_text(file), file->size, receive_rows, &self, err));
    /* The columns that this part lacks get nulls. */
    for (int64_t i = 0; i < tnio_value_count(sink->lists); i++) {
        tnio_value *list = tnio_value_at(sink->lists, i);
        while (tnio_value_count(list) < sink->num_rows) {
            TRY_MEMORY(tnio_value_push(list, err), err);
        }
    }
    return TNIO_OK;
}
