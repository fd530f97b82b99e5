#include "modules/run/pending.h"

#include "modules/run/schema.h"

static const int64_t MOST_ITEMS = INT64_MAX / 32;

/* A batch takes no rows that bring it past this, since Parquet limits the size of a column. */
static const double FULL_BYTES = 256 << 20;

/* Rows that clash by turns would otherwise each get a file. */
enum { MOST_CLASHES = 7 };

static int64_t count_columns(const row_batch *self) {
    return BUFFER_COUNT(&self->values, batch_column);
}

static batch_column *column_at(const row_batch *self, int64_t index) {
    return (batch_column *)self->values.data + index;
}

static void batch_clear(row_batch *self) {
    for (int64_t i = 0; i < count_columns(self); i++) {
        buffer_clear(&column_at(self, i)->items);
        buffer_clear(&column_at(self, i)->offsets);
        buffer_clear(&column_at(self, i)->present);
    }
    buffer_clear(&self->values);
}

void pending_drop(pending_rows *self, int64_t count) {
    row_batch *batches = self->batches.data;
    for (int64_t i = 0; i < count; i++) {
        batch_clear(&batches[i]);
    }
    if (count > 0) {
        int64_t left = self->batches.size - count * (int64_t)sizeof *batches;
        memmove(batches, batches + count, (size_t)left);
        buffer_truncate(&self->batches, left);
    }
}

void pending_clear(pending_rows *self) {
    pending_drop(self, BUFFER_COUNT(&self->batches, row_batch));
    buffer_clear(&self->batches);
    tnio_value_free(self->declared);
    tnio_value_free(self->columns);
}

/* A column's items lie in one stretch, or for vectors and text in one for each row. */
static int64_t count_stretches(column_type type, int64_t num_rows) {
    return has_offsets(type) ? num_rows : 1;
}

static tnio_vector stretch_at(const tnio_column *given, column_type type, int64_t num_rows,
                              int64_t index) {
    if (type.kind == ITEM_TEXT) {
        const char *text = ((const char *const *)given->values)[index];
        return (tnio_vector){text, text ? (int64_t)strlen(text) : -1};
    }
    return type.is_vector ? ((const tnio_vector *)given->values)[index]
                          : (tnio_vector){given->values, num_rows};
}

static tnio_status check_values(const pending_rows *self, const tnio_column *given,
                                int64_t num_rows, tnio_error **err) {
    column_type type = type_named(given->type);
    if (!given->values) {
        return INVALID(err, "the column \"%s\" is NULL", given->name);
    }
    for (int64_t i = 0; i < count_stretches(type, num_rows); i++) {
        tnio_vector stretch = stretch_at(given, type, num_rows, i);
        if (stretch.count < 0 || stretch.count > MOST_ITEMS || (stretch.count && !stretch.items)) {
            return INVALID(err, "the column \"%s\" has NULL or a wrong count in row %" PRId64,
                           given->name, i);
        }
        if (type.kind == ITEM_TEXT && !utf8_is_valid(stretch.items)) {
            return INVALID(err, "the column \"%s\" has text that is not UTF-8", given->name);
        }
        if (self->is_strict) {
            TRY(check_finite(given->name, type.kind, stretch.count, stretch.items, err));
        }
    }
    return TNIO_OK;
}

static bool items_convert(tnio_vector stretch, item_kind from, item_kind to) {
    for (int64_t i = 0; from != to && i < stretch.count; i++) {
        item value = item_at(from, stretch.items, i);
        if (!item_widen(&value, from, to)) {
            return false;
        }
    }
    return true;
}

static bool append_items(buffer *out, tnio_vector stretch, item_kind from, item_kind to) {
    int64_t size = item_size(to);
    if (from == to && from != ITEM_BOOL) {
        return buffer_append(out, stretch.items, stretch.count * size);
    }
    char *added = buffer_extend(out, stretch.count * size);
    for (int64_t i = 0; added && i < stretch.count; i++) {
        item value = item_at(from, stretch.items, i);
        item_widen(&value, from, to);
        memcpy(added + i * size, &value, (size_t)size);
    }
    return added != NULL;
}

static bool given_converts(const tnio_column *given, int64_t num_rows, item_kind to) {
    column_type type = type_named(given->type);
    for (int64_t i = 0; type.kind != to && i < count_stretches(type, num_rows); i++) {
        if (!items_convert(stretch_at(given, type, num_rows, i), type.kind, to)) {
            return false;
        }
    }
    return true;
}

/* An empty vector says nothing about its type. */
static column_type join_given(column_type known, const tnio_column *given, int64_t num_rows) {
    column_type type = type_named(given->type);
    bool is_empty = type.is_vector && num_rows == 1 && !stretch_at(given, type, 1, 0).count;
    return is_empty && known.is_vector ? known : type_join(known, type);
}

/* The type in which these values start a batch's column: the trajectory's, if it can be. */
static tnio_status choose_type(const pending_rows *self, const tnio_column *given, int64_t num_rows,
                               column_type *out, tnio_error **err) {
    const char *known = text_member(self->columns, given->name);
    column_type type = type_named(given->type);
    column_type joined = known ? join_given(type_named(known), given, num_rows) : type;
    bool is_exact = joined.kind != ITEM_UNKNOWN && given_converts(given, num_rows, joined.kind);
    if (joined.kind == ITEM_UNKNOWN || (tnio_value_get(self->declared, given->name) &&
                                        !(is_exact && same_type(joined, type_named(known))))) {
        return INVALID(err, "the column \"%s\" holds %s, and cannot take this %s", given->name,
                       known, given->type);
    }
    *out = is_exact ? joined : type;
    return TNIO_OK;
}

static tnio_vector items_of(const batch_column *self) {
    const int64_t *offsets = self->offsets.data;
    bool is_counted = self->num_rows > 0 && has_offsets(self->type);
    return (tnio_vector){self->items.data, is_counted ? offsets[self->num_rows] : self->num_rows};
}

/* A type that holds the column's values and the given ones exactly, or ITEM_UNKNOWN. */
static column_type share_type(const batch_column *self, const tnio_column *given,
                              int64_t num_rows) {
    column_type joined = join_given(self->type, given, num_rows);
    while (!given_converts(given, num_rows, joined.kind) ||
           !items_convert(items_of(self), self->type.kind, joined.kind)) {
        if (joined.kind != ITEM_U64) {
            return (column_type){ITEM_UNKNOWN, false};
        }
        joined.kind = ITEM_I64;
    }
    return joined;
}

static bool append_zeros(buffer *self, int64_t size) {
    void *added = buffer_extend(self, size);
    return added && memset(added, 0, (size_t)size);
}

/* Gives it this type, and missing values up to `num_rows`. Its own count of rows stays. */
static tnio_status pad_column(batch_column *self, column_type type, int64_t num_rows,
                              tnio_error **err) {
    tnio_vector held = items_of(self);
    if (self->type.kind != type.kind) {
        SCOPED_BUFFER(wider);
        TRY_MEMORY(append_items(&wider, held, self->type.kind, type.kind), err);
        buffer_clear(&self->items);
        self->items = wider;
        wider = (buffer){0};
    }
    self->type = type;
    /* An append that failed half way may have left more. */
    self->items.failed = self->offsets.failed = self->present.failed = false;
    buffer_truncate(&self->items, held.count * item_size(type.kind));
    buffer_truncate(&self->present, self->num_rows);
    TRY_MEMORY(append_zeros(&self->present, num_rows - self->num_rows), err);
    if (!has_offsets(type)) {
        TRY_MEMORY(append_zeros(&self->items, (num_rows - held.count) * item_size(type.kind)), err);
        return TNIO_OK;
    }
    int64_t first = self->num_rows + (self->num_rows > 0);
    buffer_truncate(&self->offsets, first * (int64_t)sizeof held.count);
    for (int64_t row = first; row <= num_rows; row++) {
        TRY_MEMORY(buffer_append(&self->offsets, &held.count, sizeof held.count), err);
    }
    return TNIO_OK;
}

static tnio_status add_values(batch_column *self, const tnio_column *given, int64_t num_rows,
                              tnio_error **err) {
    column_type type = type_named(given->type);
    for (int64_t i = 0; i < count_stretches(type, num_rows); i++) {
        tnio_vector stretch = stretch_at(given, type, num_rows, i);
        TRY_MEMORY(append_items(&self->items, stretch, type.kind, self->type.kind), err);
        if (has_offsets(type)) {
            int64_t end = self->items.size / item_size(self->type.kind);
            TRY_MEMORY(buffer_append(&self->offsets, &end, sizeof end), err);
        }
    }
    void *present = buffer_extend(&self->present, num_rows);
    TRY_MEMORY(present, err);
    memset(present, 1, (size_t)num_rows);
    return TNIO_OK;
}

static tnio_status make_room(row_batch *self, int64_t num_columns, tnio_error **err) {
    self->values.failed = false;
    int64_t lacking = max_i64(num_columns - count_columns(self), 0);
    TRY_MEMORY(append_zeros(&self->values, lacking * (int64_t)sizeof(batch_column)), err);
    return TNIO_OK;
}

/* One column of an append. */
typedef struct arrival {
    const tnio_column *given;
    int64_t place;    /* among the trajectory's columns */
    column_type type; /* in which it is stored */
} arrival;

typedef struct addition {
    int64_t num_rows, num_columns;
    arrival *columns;
} addition;

static bool holds_rows(const row_batch *self, int64_t place) {
    return place < count_columns(self) && column_at(self, place)->num_rows > 0;
}

/* A missing value takes room too. */
static bool has_room(const row_batch *self, const addition *next) {
    double width = 0, size = 0;
    for (int64_t i = 0; i < count_columns(self); i++) {
        const batch_column *column = column_at(self, i);
        width += column->num_rows > 0;
        size += has_offsets(column->type) ? (double)column->items.size : 0;
    }
    for (int64_t i = 0; i < next->num_columns; i++) {
        width += !holds_rows(self, next->columns[i].place);
    }
    return size + width * sizeof(double) * (double)(self->num_rows + next->num_rows) <= FULL_BYTES;
}

/* Gives `next` the types that it shares with the batch, or else the name of a column with none. */
static const char *find_clash(const row_batch *self, addition *next) {
    for (int keeps = 0; keeps < 2; keeps++) {
        for (arrival *each = next->columns; each < next->columns + next->num_columns; each++) {
            column_type type =
                holds_rows(self, each->place)
                    ? share_type(column_at(self, each->place), each->given, next->num_rows)
                    : each->type;
            if (type.kind == ITEM_UNKNOWN) {
                return each->given->name;
            }
            each->type = keeps ? type : each->type;
        }
    }
    return NULL;
}

static tnio_status batch_add(row_batch *self, const addition *next, tnio_error **err) {
    for (const arrival *each = next->columns; each < next->columns + next->num_columns; each++) {
        TRY(make_room(self, each->place + 1, err));
        TRY(pad_column(column_at(self, each->place), each->type, self->num_rows, err));
        TRY(add_values(column_at(self, each->place), each->given, next->num_rows, err));
    }
    self->num_rows += next->num_rows;
    for (int64_t i = 0; i < next->num_columns; i++) {
        column_at(self, next->columns[i].place)->num_rows = self->num_rows;
    }
    return TNIO_OK;
}

static tnio_status add_to_last(buffer *batches, addition *next, tnio_error **err) {
    __attribute__((cleanup(batch_clear))) row_batch batch = {0};
    int64_t count = BUFFER_COUNT(batches, row_batch);
    row_batch *last = count ? (row_batch *)batches->data + count - 1 : NULL;
    batch.num_clashes = last ? last->num_clashes : 0;
    if (last && has_room(last, next)) {
        const char *clash = find_clash(last, next);
        if (!clash) {
            return batch_add(last, next, err);
        }
        if (++batch.num_clashes > MOST_CLASHES) {
            return INVALID(err,
                           "the column \"%s\" keeps changing between numbers that no one type "
                           "holds exactly, such as floats and integers beyond 2^53: give it one "
                           "kind, or use two columns",
                           clash);
        }
    }
    TRY(batch_add(&batch, next, err));
    TRY_MEMORY(buffer_try_append(batches, &batch, sizeof batch), err);
    batch = (row_batch){0};
    return TNIO_OK;
}

/* `*out` stays NULL unless `wanted` adds a column or widens one. */
static tnio_status grow_columns(const tnio_value *columns, const tnio_value *wanted,
                                tnio_value **out, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(wanted); i++) {
        column_type known = type_named(text_member(columns, tnio_value_key(wanted, i)));
        if (!same_type(known, type_at(wanted, i))) {
            tnio_value_new(out, err);
            TRY(tnio_value_set_copy(*out, columns, err));
            return columns_merge(*out, wanted, err);
        }
    }
    return TNIO_OK;
}

tnio_status pending_add(pending_rows *self, int64_t num_rows, int64_t num_columns,
                        const tnio_column *given, tnio_error **err) {
    SCOPED(value, wanted);
    SCOPED(value, indices);
    SCOPED(value, grown);
    SCOPED_ARRAY(arrival, arrivals);
    if (num_columns < 1) {
        return INVALID(err, "a row needs at least one value");
    }
    if (num_rows > MOST_ITEMS) {
        return INVALID(err, "%" PRId64 " rows are too many", num_rows);
    }
    if (num_rows == 0) {
        return TNIO_OK;
    }
    TRY_ALLOCATE(arrivals, num_columns, err);
    tnio_value_new(&wanted, err);
    TRY(tnio_value_new(&indices, err));
    for (int64_t i = 0; i < num_columns; i++) {
        arrivals[i].given = &given[i];
        TRY(columns_add(wanted, given[i].name, given[i].type, err));
        TRY(check_values(self, &given[i], num_rows, err));
        TRY(choose_type(self, &given[i], num_rows, &arrivals[i].type, err));
        put_text(wanted, given[i].name, type_name(arrivals[i].type), err);
        TRY(put_int(indices, given[i].name, i, err));
    }
    if (self->is_strict && !tnio_value_equal(wanted, self->declared)) {
        SCOPED_BUFFER(text);
        columns_print(self->declared, &text);
        return INVALID(err, "its columns must be \"%s\"", buffer_text(&text));
    }
    TRY(grow_columns(self->columns, wanted, &grown, err));
    const tnio_value *all = grown ? grown : self->columns;
    for (int64_t place = 0; place < tnio_value_count(all); place++) {
        const tnio_value *index = tnio_value_get(indices, tnio_value_key(all, place));
        if (index) {
            arrivals[tnio_value_int(index)].place = place;
        }
    }
    TRY(add_to_last(&self->batches, &(addition){num_rows, num_columns, arrivals}, err));
    if (grown) {
        tnio_value_free(self->columns);
        self->columns = TAKE(grown);
    }
    return TNIO_OK;
}

tnio_status pending_lay_out(const pending_rows *self, row_batch *batch, tnio_value **columns,
                            buffer *values, tnio_error **err) {
    TRY(tnio_value_new(columns, err));
    TRY(make_room(batch, tnio_value_count(self->columns), err));
    for (int64_t i = 0; i < tnio_value_count(self->columns); i++) {
        const char *name = tnio_value_key(self->columns, i);
        batch_column *column = column_at(batch, i);
        if (column->num_rows > 0 || tnio_value_get(self->declared, name)) {
            column_type type = column->num_rows > 0 ? column->type : type_at(self->columns, i);
            TRY(pad_column(column, type, batch->num_rows, err));
            TRY(put_text(*columns, name, type_name(type), err));
            TRY_MEMORY(buffer_append(values, &column, sizeof(batch_column *)), err);
        }
    }
    return TNIO_OK;
}
