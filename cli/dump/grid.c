/* Prints arrays, whatever holds their entries. */
#include <math.h>

#include "cli/dump/dump.h"

/* The library's limits keep ranks and the nesting of attributes below this. */
enum { MAX_AXES = 1000 };

static void print_number(dump_style style, double number, bool with_sign) {
    char text[32];
    if (isfinite(number)) {
        for (int digits = 15; digits <= 17; digits++) {
            (void)snprintf(text, sizeof text, with_sign ? "%+.*g" : "%.*g", digits, number);
            if (strtod(text, NULL) == number) {
                break;
            }
        }
        printf("%s%s", text, strpbrk(text, ".e") ? "" : ".0");
    } else if (style == AS_JSON) {
        printf("\"%s\"", isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    } else {
        printf("%s%s", number < 0 ? "-" : with_sign ? "+" : "", isnan(number) ? "nan" : "inf");
    }
}

void print_real(dump_style style, double number) {
    print_number(style, number, false);
}

tnio_status print_text(dump_style style, const char *text, tnio_error **err) {
    SCOPED_BUFFER(printable);
    if (style == AS_CSV) {
        buffer_append_printable(&printable, text);
        TRY_MEMORY(!printable.failed, err);
        const char *rest = buffer_text(&printable);
        const char *first = rest + strspn(rest, " ");
        /* A spreadsheet would run these as formulas. */
        printf("\"%s", *first && strchr("=+-@", *first) ? "'" : "");
        for (; *rest; rest++) {
            printf("%s%c", *rest == '"' ? "\"" : "", *rest);
        }
        putchar('"');
        return TNIO_OK;
    }
    SCOPED(value, value);
    SCOPED_ARRAY(char, quoted);
    tnio_value_new(&value, err);
    tnio_value_set_text(value, text, err);
    TRY(tnio_value_print(value, style == AS_JSON ? TNIO_JSON_ASCII : TNIO_JSON, &quoted, err));
    buffer_append_printable(&printable, quoted);
    TRY_MEMORY(!printable.failed, err);
    (void)fputs(buffer_text(&printable), stdout);
    return TNIO_OK;
}

static tnio_status print_cell(dump_style style, const grid *self, int64_t index, tnio_error **err) {
    cell entry = self->at(self->source, index);
    if (entry.kind == CELL_TEXT) {
        return print_text(style, entry.text, err);
    }
    if (self->is_complex) {
        static const char *const marks[][3] = {
            [AS_TEXT] = {"", "", "j"}, [AS_CSV] = {"", ",", ""}, [AS_JSON] = {"[", ", ", "]"}};
        (void)fputs(marks[style][0], stdout);
        print_real(style, entry.pair[0]);
        (void)fputs(marks[style][1], stdout);
        print_number(style, entry.pair[1], style == AS_TEXT);
        (void)fputs(marks[style][2], stdout);
    } else if (entry.kind == CELL_REAL) {
        print_real(style, entry.pair[0]);
    } else if (entry.kind == CELL_SIGNED) {
        printf("%" PRId64, entry.integer);
    } else {
        printf("%" PRIu64, (uint64_t)entry.integer);
    }
    return TNIO_OK;
}

void print_integers(int64_t count, const int64_t *integers) {
    putchar('[');
    for (int64_t i = 0; i < count; i++) {
        printf("%s%" PRId64, i ? ", " : "", integers[i]);
    }
    putchar(']');
}

void print_shape_comment(int64_t rank, const int64_t *shape) {
    printf("# shape ");
    print_integers(rank, shape);
    putchar('\n');
}

tnio_status print_json_head(const char *path, const char *scalar, int64_t rank,
                            const int64_t *shape, tnio_error **err) {
    printf("{\"path\": ");
    TRY(print_text(AS_JSON, path, err));
    printf(", \"scalar\": ");
    TRY(print_text(AS_JSON, scalar, err));
    printf(", \"shape\": ");
    print_integers(rank, shape);
    return TNIO_OK;
}

void print_grid_columns(int64_t rank, bool is_complex) {
    for (int64_t axis = 0; axis < rank; axis++) {
        printf("index_%" PRId64 ",", axis);
    }
    puts(is_complex ? "real,imag" : "value");
}

static tnio_status print_lists(const grid *self, int64_t axis, int64_t *next, tnio_error **err) {
    if (axis == self->rank) {
        return print_cell(AS_JSON, self, (*next)++, err);
    }
    putchar('[');
    for (int64_t i = 0; i < self->shape[axis] && !ferror(stdout); i++) {
        (void)fputs(i == 0 ? "" : axis + 1 < self->rank ? ",\n" : ", ", stdout);
        TRY(print_lists(self, axis + 1, next, err));
    }
    putchar(']');
    return TNIO_OK;
}

tnio_status print_grid(dump_style style, const grid *self, const char *prefix, tnio_error **err) {
    bool has_more = true;
    for (int64_t axis = 0; axis < self->rank; axis++) {
        has_more &= self->shape[axis] > 0;
    }
    if (style == AS_JSON) {
        /* An empty array may have any length on its other axes, at no cost to its file. */
        const grid empty = {.rank = 1, .shape = &(int64_t){0}};
        return print_lists(has_more ? self : &empty, 0, &(int64_t){0}, err);
    }
    int64_t index[MAX_AXES];
    memset(index, 0, (size_t)self->rank * sizeof *index);
    for (int64_t next = 0; has_more && !ferror(stdout); next++) {
        (void)fputs(style == AS_CSV ? prefix : "", stdout);
        for (int64_t axis = 0; style == AS_CSV && axis < self->rank; axis++) {
            printf("%" PRId64 ",", index[axis] + (self->start ? self->start[axis] : 0));
        }
        TRY(print_cell(style, self, next, err));
        int64_t axis = self->rank - 1;
        for (; axis >= 0 && ++index[axis] == self->shape[axis]; axis--) {
            index[axis] = 0;
        }
        has_more = axis >= 0;
        /* A vector is a column. */
        putchar(style == AS_TEXT && self->rank > 1 && axis == self->rank - 1 ? ' ' : '\n');
    }
    return TNIO_OK;
}
