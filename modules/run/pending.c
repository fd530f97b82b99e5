#include "modules/run/pending.h"

#include "modules/run/schema.h"

static const int64_t MOST_ITEMS = INT64_MAX / 32;

/* A batch that has this many takes no more rows, since Parquet limits the size of a column. */
static const int64_t FULL_BYTES = 256 << 20;

static void batch_clear(row_batch *self) {
    for (int64_t i = 0; self->values && i < tnio_value_count(self->columns); i++) {
        buffer_clear(&self->values[i].items);
        buffer_clear(&self->values[i].offsets);
    }
    free(self->values);
    tnio_value_free(self->columns);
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

static bool widens_exactly(const tnio_column *given, int64_t num_rows, item_kind to) {
    column_type type = type_named(given->type);
    for (int64_t i = 0; type.kind != to && i < count_stretches(type, num_rows); i++) {
        tnio_vector stretch = stretch_at(given, type, num_rows, i);
        for (int64_t k = 0; k < stretch.count; k++) {
            item value = item_at(type.kind, stretch.items, k);
            if (!item_widen(&value, type.kind, to)) {
                return false;
            }
        }
    }
    return true;
}

/* The type in which these values are stored. It is their column's if it can be, so that real and
 * complex numbers by turns stay in one part. */
static tnio_status choose_type(const pending_rows *self, const tnio_column *given, int64_t num_rows,
                               column_type *out, tnio_error **err) {
    const char *known = text_member(self->columns, given->name);
    column_type type = type_named(given->type);
    column_type joined = known ? type_join(type_named(known), type) : type;
    /* An empty vector says nothing about its type. */
    if (known && joined.is_vector && num_rows == 1 && !stretch_at(given, type, 1, 0).count) {
        *out = type_named(known);
        return TNIO_OK;
    }
    bool is_exact = joined.kind != ITEM_UNKNOWN && widens_exactly(given, num_rows, joined.kind);
    if (joined.kind == ITEM_UNKNOWN || (tnio_value_get(self->declared, given->name) &&
                                        !(is_exact && same_type(joined, type_named(known))))) {
        return INVALID(err, "the column \"%s\" holds %s, and cannot take this %s", given->name,
                       known, given->type);
    }
    *out = is_exact ? joined : type;
    return TNIO_OK;
}

static tnio_status add_values(batch_column *self, column_type stored, int64_t rows_before,
                              const tnio_column *given, int64_t num_rows, tnio_error **err) {
    column_type type = type_named(given->type);
    int64_t size = item_size(stored.kind);
    int64_t count = rows_before;
    /* An append that failed half way may have left more. */
    self->items.failed = self->offsets.failed = false;
    if (has_offsets(stored)) {
        count = rows_before ? ((const int64_t *)self->offsets.data)[rows_before] : 0;
        buffer_truncate(&self->offsets, rows_before * (int64_t)sizeof count);
        buffer_append(&self->offsets, &count, sizeof count);
    }
    buffer_truncate(&self->items, count * size);
    for (int64_t i = 0; i < count_stretches(type, num_rows); i++) {
        tnio_vector stretch = stretch_at(given, type, num_rows, i);
        char *added = buffer_extend(&self->items, stretch.count * size);
        TRY_MEMORY(added, err);
        bool is_plain_copy = type.kind == stored.kind && type.kind != ITEM_BOOL;
        if (is_plain_copy && stretch.count > 0) {
            memcpy(added, stretch.items, (size_t)(stretch.count * size));
        }
        for (int64_t k = 0; !is_plain_copy && k < stretch.count; k++) {
            item value = item_at(type.kind, stretch.items, k);
            item_widen(&value, type.kind, stored.kind);
            memcpy(added + k * size, &value, (size_t)size);
        }
        count += stretch.count;
        if (has_offsets(stored)) {
            buffer_append(&self->offsets, &count, sizeof count);
        }
    }
    return self->offsets.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* `places` maps each name to its index in `given`. */
static tnio_status batch_add(row_batch *self, int64_t num_rows, const tnio_column *given,
                             const tnio_value *places, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(self->columns); i++) {
        TRY(add_values(&self->values[i], type_at(self->columns, i), self->num_rows,
                       &given[int_member(places, tnio_value_key(self->columns, i))], num_rows,
                       err));
    }
    self->num_rows += num_rows;
    return TNIO_OK;
}

static bool is_full(const row_batch *self) {
    int64_t size = 0;
    for (int64_t i = 0; i < tnio_value_count(self->columns); i++) {
        size += self->values[i].items.size;
    }
    return size >= FULL_BYTES;
}

static tnio_status start_batch(pending_rows *self, const tnio_value *wanted, int64_t num_rows,
                               const tnio_column *given, const tnio_value *places,
                               tnio_error **err) {
    __attribute__((cleanup(batch_clear))) row_batch batch = {0};
    SCOPED(value, all);
    tnio_value_new(&all, err);
    tnio_value_new(&batch.columns, err);
    TRY(tnio_value_set_copy(all, self->columns, err));
    TRY(columns_merge(all, wanted, err));
    for (int64_t i = 0; i < tnio_value_count(all); i++) {
        const char *name = tnio_value_key(all, i);
        TRY(put_text(batch.columns, name, text_member(wanted, name), err));
    }
    TRY_ALLOCATE(batch.values, tnio_value_count(wanted), err);
    TRY(batch_add(&batch, num_rows, given, places, err));
    TRY_MEMORY(buffer_try_append(&self->batches, &batch, sizeof batch), err);
    batch = (row_batch){0};
    tnio_value_free(self->columns);
    self->columns = TAKE(all);
    return TNIO_OK;
}

tnio_status pending_add(pending_rows *self, int64_t num_rows, int64_t num_columns,
                        const tnio_column *given, tnio_error **err) {
    SCOPED(value, wanted);
    SCOPED(value, places);
    if (num_columns < 1) {
        return INVALID(err, "a row needs at least one value");
    }
    if (num_rows > MOST_ITEMS) {
        return INVALID(err, "%" PRId64 " rows are too many", num_rows);
    }
    tnio_value_new(&wanted, err);
    TRY(tnio_value_new(&places, err));
    for (int64_t i = 0; num_rows > 0 && i < num_columns; i++) {
        column_type type;
        TRY(columns_add(wanted, given[i].name, given[i].type, err));
        TRY(check_values(self, &given[i], num_rows, err));
        TRY(choose_type(self, &given[i], num_rows, &type, err));
        put_text(wanted, given[i].name, type_name(type), err);
        TRY(put_int(places, given[i].name, i, err));
    }
    if (num_rows == 0) {
        return TNIO_OK;
    }
    if (self->is_strict && !tnio_value_equal(wanted, self->declared)) {
        SCOPED_BUFFER(text);
        columns_print(self->declared, &text);
        return INVALID(err, "its columns must be \"%s\"", buffer_text(&text));
    }
    int64_t count = BUFFER_COUNT(&self->batches, row_batch);
    row_batch *last = count ? (row_batch *)self->batches.data + count - 1 : NULL;
    return last && !is_full(last) && tnio_value_equal(last->columns, wanted)
               ? batch_add(last, num_rows, given, places, err)
               : start_batch(self, wanted, num_rows, given, places, err);
}
