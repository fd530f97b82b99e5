/* Tables as Parquet files, through whichever pyarrow is installed. It runs in another process, so
 * it shares no library, thread or signal with the program, and its memory can be capped. */
#include <tnio/table.h>

#include "plugins/tables/parquet_python/helper.h"
#include "support/support.h"

enum { ALIGNMENT = 8 };

typedef struct counts {
    int64_t num_rows, total_rows, num_columns;
} counts;

typedef struct call {
    helper *helper;
    message request, answer;
} call;

static void call_clear(call *self) {
    helper_give_back(&self->helper);
    buffer_clear(&self->request.body);
    buffer_clear(&self->answer.body);
}

#define SCOPED_CALL(name, first)                                                                   \
    __attribute__((cleanup(call_clear))) call name = {.request.kind = (first)}

static tnio_status ask(call *self, tnio_error **err) {
    TRY(self->helper ? TNIO_OK : helper_take(&self->helper, err));
    return helper_ask(&self->helper, &self->request, &self->answer, err);
}

static tnio_status prepare(tnio_error **err) {
    SCOPED_CALL(self, READY);
    return helper_take(&self.helper, err);
}

static bool has_offsets(const char *type) {
    return same_text(type, "text") || same_text(strchr(type, '['), "[]");
}

/* ---- Encoding -------------------------------------------------------------------------------- */

static void put_field(buffer *out, const void *data, int64_t size) {
    buffer_append(out, &size, sizeof size);
    buffer_append(out, data, size);
    buffer_append(out, (char[ALIGNMENT]){0}, ALIGNMENT - size % ALIGNMENT);
}

static void put_name(buffer *out, const char *text) {
    put_field(out, text, (int64_t)strlen(text));
}

/* 0 for an unknown type, which the helper refuses. */
static int64_t item_size(const char *type) {
    static const struct {
        const char *name;
        int64_t size;
    } types[] = {{"f32", 4}, {"f64", 8}, {"c64", 8},  {"c128", 16}, {"i32", 4},
                 {"i64", 8}, {"u64", 8}, {"bool", 1}, {"text", 1}};
    for (int64_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(type, types[i].name, strlen(types[i].name)) == 0) {
            return types[i].size;
        }
    }
    return 0;
}

static tnio_status put_column(buffer *out, const tnio_table *table, int64_t index,
                              tnio_error **err) {
    const char *name = table->names[index], *type = table->types[index];
    const int64_t *offsets = NULL;
    int64_t first = 0, count = table->num_rows;
    if (has_offsets(type)) {
        offsets =
            HAS_MEMBER(table, tnio_table, offsets) && table->offsets ? table->offsets[index] : NULL;
        bool never_fall = offsets && offsets[0] >= 0;
        for (int64_t row = 0; never_fall && row < table->num_rows; row++) {
            never_fall = offsets[row] <= offsets[row + 1];
        }
        if (!never_fall) {
            return FAIL(err, TNIO_ERR_ARGUMENT, "the column \"%s\" needs offsets that never fall",
                        name);
        }
        first = offsets[0];
        count = offsets[table->num_rows] - first;
        if (count > INT32_MAX) {
            return FAIL(err, TNIO_ERR_ARGUMENT, "the column \"%s\" has too many items for one file",
                        name);
        }
    }
    put_name(out, name);
    put_name(out, type);
    const uint8_t *present =
        HAS_MEMBER(table, tnio_table, present) && table->present ? table->present[index] : NULL;
    put_field(out, present, present ? table->num_rows : 0);
    put_field(out, offsets, offsets ? (table->num_rows + 1) * (int64_t)sizeof *offsets : 0);
    put_field(out, count ? (const char *)table->columns[index] + first * item_size(type) : NULL,
              count * item_size(type));
    return TNIO_OK;
}

static tnio_status encode(const tnio_table *table, tnio_bytes_fn write, void *user,
                          tnio_error **err) {
    SCOPED_CALL(self, ENCODE);
    buffer *out = &self.request.body;
    put_field(out, &(counts){table->num_rows, table->num_rows, table->num_columns}, sizeof(counts));
    for (int64_t i = 0; i < table->num_columns; i++) {
        TRY(put_column(out, table, i, err));
    }
    for (int64_t i = 0; i < tnio_value_count(table->metadata); i++) {
        const char *key = tnio_value_key(table->metadata, i);
        const char *text = tnio_value_text(tnio_value_at(table->metadata, i));
        if (!key || !text) {
            return FAIL(err, TNIO_ERR_ARGUMENT, "the metadata must be a map of text");
        }
        put_name(out, key);
        put_name(out, text);
    }
    TRY(ask(&self, err));
    return write(user, self.answer.body.data, self.answer.body.size, err);
}

/* ---- Decoding -------------------------------------------------------------------------------- */

static bool is_empty_field(const char *cursor) {
    return memcmp(cursor, &(int64_t){0}, sizeof(int64_t)) == 0;
}

static const void *take_field(const char **cursor) {
    int64_t size = 0;
    memcpy(&size, *cursor, sizeof size);
    const char *data = *cursor + sizeof size;
    *cursor = data + size + ALIGNMENT - size % ALIGNMENT;
    return data;
}

static tnio_status pass_rows(const buffer *body, tnio_rows_fn receive, void *user,
                             tnio_error **err) {
    const char *cursor = body->data, *end = cursor + body->size;
    const counts *head = take_field(&cursor);
    SCOPED_ARRAY(const char *, names);
    SCOPED_ARRAY(const char *, types);
    SCOPED_ARRAY(const int64_t *, offsets);
    SCOPED_ARRAY(const void *, columns);
    SCOPED_ARRAY(const uint8_t *, present);
    SCOPED(value, metadata);
    TRY_ALLOCATE(names, head->num_columns, err);
    TRY_ALLOCATE(types, head->num_columns, err);
    TRY_ALLOCATE(offsets, head->num_columns, err);
    TRY_ALLOCATE(columns, head->num_columns, err);
    TRY_ALLOCATE(present, head->num_columns, err);
    for (int64_t i = 0; i < head->num_columns; i++) {
        names[i] = take_field(&cursor);
        types[i] = take_field(&cursor);
        bool is_whole = is_empty_field(cursor);
        const uint8_t *flags = take_field(&cursor);
        present[i] = is_whole ? NULL : flags;
        const int64_t *positions = take_field(&cursor);
        offsets[i] = has_offsets(types[i]) ? positions : NULL;
        columns[i] = take_field(&cursor);
    }
    TRY(tnio_value_new(&metadata, err));
    TRY(tnio_value_set_map(metadata, err));
    while (cursor < end) {
        const char *key = take_field(&cursor);
        TRY(put_text(metadata, key, take_field(&cursor), err));
    }
    tnio_table rows = {sizeof rows, head->num_rows, head->num_columns, names,   types,
                       columns,     metadata,       head->total_rows,  offsets, present};
    return receive(user, &rows, err);
}

static tnio_status decode(const void *data, int64_t size, tnio_rows_fn receive, void *user,
                          tnio_error **err) {
    SCOPED_CALL(self, DECODE);
    buffer_append(&self.request.body, data, size);
    TRY(ask(&self, err));
    self.request.kind = NEXT;
    buffer_clear(&self.request.body);
    while (self.answer.kind == ROWS) {
        TRY(pass_rows(&self.answer.body, receive, user, err));
        TRY(ask(&self, err));
    }
    return TNIO_OK;
}

static const tnio_table_format format = {
    .struct_size = sizeof format,
    .flags = TNIO_TABLE_HOLDS_MISSING,
    .interface = TNIO_TABLE_INTERFACE,
    .id = "parquet.python",
    .alias = "parquet",
    .summary = "Apache Parquet through the installed pyarrow, for the parts of a trajectory",
    .encode = encode,
    .decode = decode,
    .prepare = prepare,
};

TNIO_LINKED_PLUGIN(parquet_python, TNIO_PLUGIN_VERSION, &format)
