/* The algebra of sectors: each kind's callbacks, applied to its part of a label. */
#include "core/model/symmetry.h"

/* Declares `kind`, and `at`, where its integers start in a label. */
#define FOR_EACH_KIND(symmetry)                                                                    \
    for (int64_t index = 0, at = 0; index < (symmetry)->num_kinds;                                 \
         at += (symmetry)->kinds[index++]->width)                                                  \
        for (const tnio_symmetry *kind = (symmetry)->kinds[index], *once = (symmetry); once;       \
             once = NULL)

void sector_unit(const tnio_symmetry *symmetry, int64_t *out) {
    FOR_EACH_KIND(symmetry) {
        memset(out + at, 0, (size_t)kind->width * sizeof *out);
        if (kind->vtable->unit) {
            kind->vtable->unit(kind->params, out + at);
        }
    }
}

bool sector_is_unit(const tnio_symmetry *symmetry, const int64_t *label) {
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    sector_unit(symmetry, unit);
    return compare_integers(unit, label, symmetry->width) == 0;
}

void sector_dual(const tnio_symmetry *symmetry, const int64_t *label, int64_t *out) {
    FOR_EACH_KIND(symmetry) {
        kind->vtable->dual(kind->params, label + at, out + at);
    }
}

static void append_kind_text(const tnio_symmetry *kind, const int64_t *label, buffer *out) {
    if (kind->vtable && kind->vtable->print) {
        char probe[1];
        int64_t length = kind->vtable->print(kind->params, label, probe, sizeof probe);
        char *text = buffer_extend(out, max_i64(length, 0));
        if (text && length > 0) {
            kind->vtable->print(kind->params, label, text, length + 1);
        }
        return;
    }
    for (int64_t i = 0; i < kind->width; i++) {
        buffer_append_text(out, i ? "," : kind->width > 1 ? "[" : "");
        buffer_append_integer(out, label[i]);
    }
    buffer_append_text(out, kind->width > 1 ? "]" : "");
}

void sector_append_text(const tnio_symmetry *symmetry, const int64_t *label, buffer *out) {
    buffer_append_text(out, symmetry->num_kinds == 1 ? "" : "(");
    FOR_EACH_KIND(symmetry) {
        buffer_append_text(out, index ? ", " : "");
        append_kind_text(kind, label + at, out);
    }
    buffer_append_text(out, symmetry->num_kinds == 1 ? "" : ")");
}

static tnio_status fail_fusion(const tnio_symmetry *kind, const int64_t *a, const int64_t *b,
                               const char *reason, tnio_error **err) {
    SCOPED_BUFFER(pair);
    append_kind_text(kind, a, &pair);
    buffer_append_text(&pair, " and ");
    append_kind_text(kind, b, &pair);
    return FAIL(err, status_of_reason(reason, TNIO_ERR_OVERFLOW),
                "cannot fuse the %s charges %s: %s", kind->name, buffer_text(&pair), reason);
}

tnio_status sector_add(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                       int64_t *out, tnio_error **err) {
    FOR_EACH_KIND(symmetry) {
        const char *reason = kind->vtable->add(kind->params, a + at, b + at, out + at);
        if (reason) {
            return fail_fusion(kind, a + at, b + at, reason, err);
        }
    }
    return TNIO_OK;
}

tnio_status sector_validate(const tnio_symmetry *symmetry, const int64_t *label, tnio_error **err) {
    FOR_EACH_KIND(symmetry) {
        bool can_tell = kind->vtable && kind->vtable->validate;
        const char *reason = can_tell ? kind->vtable->validate(kind->params, label + at) : NULL;
        if (reason) {
            SCOPED_BUFFER(text);
            append_kind_text(&(tnio_symmetry){.width = kind->width}, label + at, &text);
            tnio_status status = status_of_reason(reason, TNIO_ERR_ARGUMENT);
            return FAIL(err, status, "%s %s a sector of %s: %s", buffer_text(&text),
                        status == TNIO_ERR_ARGUMENT ? "is not" : "cannot be used as", kind->name,
                        reason);
        }
    }
    return TNIO_OK;
}

static int compare_rows(const void *a, const void *b, void *width) {
    return compare_integers(a, b, *(const int64_t *)width);
}

void sort_rows(int64_t *rows, int64_t count, int64_t width) {
    int64_t sorted = 1;
    while (sorted < count &&
           compare_integers(rows + (sorted - 1) * width, rows + sorted * width, width) <= 0) {
        sorted++;
    }
    if (sorted < count) {
        qsort_r(rows, (size_t)count, (size_t)width * sizeof *rows, compare_rows, &width);
    }
}

int64_t unique_rows(int64_t *rows, int64_t count, int64_t width) {
    int64_t kept = 0;
    sort_rows(rows, count, width);
    for (int64_t i = 0; i < count; i++) {
        if (kept == 0 || compare_integers(rows + (kept - 1) * width, rows + i * width, width)) {
            copy_integers(rows + kept++ * width, rows + i * width, width);
        }
    }
    return kept;
}

tnio_status fail_search_limit(const tnio_context *ctx, tnio_error **err) {
    return FAIL(err, TNIO_ERR_LIMIT,
                "there are too many combinations of sectors to search (the limit max_search_steps "
                "is %" PRId64 ")",
                ctx->limits.max_search_steps);
}

typedef struct outcomes {
    buffer rows;
    int64_t width;
    int64_t steps_left;
} outcomes;

static int32_t collect_outcome(void *sink, const int64_t *label, int64_t multiplicity) {
    outcomes *self = sink;
    self->steps_left -= 2 * (self->width + 1);
    if (self->steps_left >= 0 && multiplicity > 0) {
        buffer_append(&self->rows, label, self->width * (int64_t)sizeof *label);
        buffer_append(&self->rows, &multiplicity, sizeof multiplicity);
    }
    return self->steps_left < 0 || self->rows.failed;
}

/* Sorts the outcomes and adds up those of one label. False on overflow. */
static bool merge_outcomes(outcomes *self) {
    int64_t row = self->width + 1;
    int64_t *rows = self->rows.data;
    int64_t count = BUFFER_COUNT(&self->rows, int64_t) / row;
    int64_t kept = 0;
    sort_rows(rows, count, row);
    for (int64_t i = 0; i < count; i++) {
        if (kept == 0 || compare_integers(rows + (kept - 1) * row, rows + i * row, row - 1) != 0) {
            copy_integers(rows + kept++ * row, rows + i * row, row);
        } else if (!checked_add(rows[kept * row - 1], rows[i * row + row - 1],
                                &rows[kept * row - 1])) {
            return false;
        }
    }
    buffer_truncate(&self->rows, kept * row * (int64_t)sizeof *rows);
    return true;
}

static tnio_status fuse_kind(const tnio_symmetry *kind, const int64_t *a, const int64_t *b,
                             outcomes *out, tnio_error **err) {
    int64_t sum[TNIO_MAX_LABEL_WIDTH];
    out->width = kind->width;
    buffer_truncate(&out->rows, 0);
    if (kind->is_abelian) {
        TRY(sector_add(kind, a, b, sum, err));
        collect_outcome(out, sum, 1);
    } else {
        const char *reason = kind->vtable->fuse(kind->params, a, b, collect_outcome, out);
        if (reason) {
            return fail_fusion(kind, a, b, reason, err);
        }
    }
    TRY_MEMORY(!out->rows.failed, err);
    if (out->steps_left < 0) {
        return fail_search_limit(kind->ctx, err);
    }
    return merge_outcomes(out) ? TNIO_OK : fail_fusion(kind, a, b, "a multiplicity overflows", err);
}

/* Follows each of `rows`, whose labels have `width` integers so far, with each outcome. */
static tnio_status extend_rows(const tnio_context *ctx, buffer *rows, int64_t width, outcomes *next,
                               tnio_error **err) {
    SCOPED_BUFFER(longer);
    const int64_t *end = (const int64_t *)rows->data + BUFFER_COUNT(rows, int64_t);
    for (const int64_t *row = rows->data; row < end; row += width + 1) {
        for (int64_t at = 0; at < BUFFER_COUNT(&next->rows, int64_t); at += next->width + 1) {
            const int64_t *tail = (const int64_t *)next->rows.data + at;
            int64_t multiplicity = 0;
            next->steps_left -= width ? 2 * (width + next->width + 1) : 0;
            if (next->steps_left < 0) {
                return fail_search_limit(ctx, err);
            }
            if (!checked_mul(row[width], tail[next->width], &multiplicity)) {
                return FAIL(err, TNIO_ERR_OVERFLOW, "a fusion multiplicity does not fit 64 bits");
            }
            buffer_append(&longer, row, width * (int64_t)sizeof *row);
            buffer_append(&longer, tail, next->width * (int64_t)sizeof *row);
            buffer_append(&longer, &multiplicity, sizeof multiplicity);
        }
    }
    buffer_truncate(rows, 0);
    return !longer.failed && buffer_append(rows, longer.data, longer.size) ? TNIO_OK
                                                                           : FAIL_MEMORY(err);
}

tnio_status sector_fuse(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                        buffer *rows, int64_t *steps_left, tnio_error **err) {
    buffer_truncate(rows, 0);
    TRY_MEMORY(buffer_append(rows, &(int64_t){1}, sizeof(int64_t)), err);
    /* One fusion is bounded by itself too, since its outcomes are all in memory at once. */
    int64_t allowed = min_i64(*steps_left, symmetry->ctx->limits.max_search_steps / 8);
    outcomes next = {.steps_left = allowed};
    FOR_EACH_KIND(symmetry) {
        if (!*err && fuse_kind(kind, a + at, b + at, &next, err) == TNIO_OK) {
            extend_rows(symmetry->ctx, rows, at, &next, err);
        }
    }
    *steps_left -= allowed - next.steps_left;
    buffer_clear(&next.rows);
    return tnio_error_status(*err);
}

int64_t multiplicity_of(const buffer *rows, const int64_t *label, int64_t width) {
    for (int64_t at = 0; at < BUFFER_COUNT(rows, int64_t); at += width + 1) {
        const int64_t *row = (const int64_t *)rows->data + at;
        if (compare_integers(row, label, width) == 0) {
            return row[width];
        }
    }
    return 0;
}

static tnio_status check_labels(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                                tnio_error **err) {
    if (symmetry->width > 0 && (!a || !b)) {
        return FAIL(err, TNIO_ERR_ARGUMENT, "a label is NULL");
    }
    TRY(symmetry_check_plugins(symmetry, err));
    TRY(sector_validate(symmetry, a, err));
    return sector_validate(symmetry, b, err);
}

tnio_status tnio_sector_unit(const tnio_symmetry *symmetry, int64_t *out, tnio_error **err) {
    ENTER(err, symmetry);
    TRY(check_array("out", out, symmetry->width, err));
    TRY(symmetry_check_plugins(symmetry, err));
    sector_unit(symmetry, out);
    return TNIO_OK;
}

tnio_status tnio_sector_dual(const tnio_symmetry *symmetry, const int64_t *label, int64_t *out,
                             tnio_error **err) {
    ENTER(err, symmetry);
    TRY(check_array("out", out, symmetry->width, err));
    TRY(check_labels(symmetry, label, label, err));
    int64_t result[TNIO_MAX_LABEL_WIDTH];
    sector_dual(symmetry, label, result);
    copy_integers(out, result, symmetry->width);
    return TNIO_OK;
}

tnio_status tnio_sector_add(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                            int64_t *out, tnio_error **err) {
    ENTER(err, symmetry);
    REQUIRE(symmetry->is_abelian, err, "the sectors of %s have no sum, as it is not Abelian",
            symmetry->name);
    TRY(check_array("out", out, symmetry->width, err));
    TRY(check_labels(symmetry, a, b, err));
    int64_t result[TNIO_MAX_LABEL_WIDTH];
    TRY(sector_add(symmetry, a, b, result, err));
    copy_integers(out, result, symmetry->width);
    return TNIO_OK;
}

static int compare_sectors(const void *a, const void *b, void *symmetry) {
    return tnio_sector_compare(symmetry, a, b);
}

tnio_status tnio_sector_fuse(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                             int64_t **out, int64_t *count, tnio_error **err) {
    ENTER_OUT(err, out, symmetry, count);
    TRY(check_labels(symmetry, a, b, err));
    SCOPED_BUFFER(rows);
    TRY(sector_fuse(symmetry, a, b, &rows, &(int64_t){INT64_MAX}, err));
    size_t row_size = (size_t)(symmetry->width + 1) * sizeof(int64_t);
    *count = rows.size / (int64_t)row_size;
    qsort_r(rows.data, (size_t)*count, row_size, compare_sectors, (void *)symmetry);
    *out = TAKE(rows.data);
    return TNIO_OK;
}

tnio_status tnio_sector_describe(const tnio_symmetry *symmetry, const int64_t *label,
                                 double *dimension, int32_t *parity, tnio_error **err) {
    ENTER(err, symmetry);
    TRY(check_labels(symmetry, label, label, err));
    double product = 1;
    int32_t odd = 0;
    FOR_EACH_KIND(symmetry) {
        product *= kind->vtable->dimension ? kind->vtable->dimension(kind->params, label + at) : 1;
        odd ^= kind->vtable->parity && kind->vtable->parity(kind->params, label + at);
    }
    if (dimension) {
        *dimension = product;
    }
    if (parity) {
        *parity = odd;
    }
    return TNIO_OK;
}

int32_t tnio_sector_compare(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b) {
    if (!symmetry || !a || !b) {
        return 0;
    }
    FOR_EACH_KIND(symmetry) {
        int32_t order = kind->vtable && kind->vtable->compare
                            ? kind->vtable->compare(kind->params, a + at, b + at)
                            : compare_integers(a + at, b + at, kind->width);
        if (order != 0) {
            return order;
        }
    }
    return 0;
}

tnio_status tnio_sector_print(const tnio_symmetry *symmetry, const int64_t *label, char **out,
                              tnio_error **err) {
    ENTER_OUT(err, out, symmetry);
    TRY(check_array("label", label, symmetry->width, err));
    TRY(sector_validate(symmetry, label, err));
    buffer text = {0};
    sector_append_text(symmetry, label, &text);
    *out = buffer_take(&text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

/* Without one pair of `brackets` around it, if it has them. */
static char *unwrap(char *text, const char *brackets) {
    text = trim(text);
    size_t length = strlen(text);
    if (length < 2 || text[0] != brackets[0] || text[length - 1] != brackets[1]) {
        return text;
    }
    text[length - 1] = '\0';
    return trim(text + 1);
}

/* Cuts `*rest` at its first comma outside brackets. `*rest` is NULL after the last item. */
static char *next_item(char **rest) {
    char *item = *rest;
    if (!item) {
        return NULL;
    }
    char *end = item;
    for (int64_t depth = 0; *end && (*end != ',' || depth > 0); end++) {
        depth += (*end == '(' || *end == '[') - (*end == ')' || *end == ']');
    }
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return trim(item);
}

static const char *parse_kind_text(const tnio_symmetry *kind, char *text, int64_t *out) {
    if (kind->vtable->parse) {
        return kind->vtable->parse(kind->params, text, out);
    }
    char *rest = unwrap(text, "[]");
    for (int64_t i = 0; i < kind->width; i++) {
        const char *item = next_item(&rest);
        if (!item || !parse_integer(item, &out[i])) {
            return "an integer is expected";
        }
    }
    return rest ? "it has too many integers" : NULL;
}

tnio_status tnio_sector_parse(const tnio_symmetry *symmetry, const char *text, int64_t *out,
                              tnio_error **err) {
    ENTER(err, symmetry, text);
    TRY(check_array("out", out, symmetry->width, err));
    TRY(symmetry_check_plugins(symmetry, err));
    SCOPED_BUFFER(copy);
    TRY_MEMORY(buffer_append_text(&copy, text), err);
    char *rest = symmetry->num_kinds == 1 ? copy.data : unwrap(copy.data, "()");
    const char *reason = NULL;
    FOR_EACH_KIND(symmetry) {
        char *item = next_item(&rest);
        if (!reason) {
            reason = item ? parse_kind_text(kind, item, out + at) : "it has too few parts";
        }
    }
    if (!reason && rest && (*rest || symmetry->num_kinds)) {
        reason = "it has too many parts";
    }
    if (reason) {
        return FAIL(err, status_of_reason(reason, TNIO_ERR_ARGUMENT),
                    "\"%.80s\" is not a sector of %s: %s", text, symmetry->name, reason);
    }
    return sector_validate(symmetry, out, err);
}
