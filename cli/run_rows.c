/* `tnio run rows` and `tnio run set-aside`. */
#include <math.h>
#include <tnio/run.h>
#include <unistd.h>

#include "cli/cli.h"

/* A vector has a field for each item, so that every line has the same fields. */
typedef struct column {
    const char *name;
    const tnio_value *cells;
    bool is_vector, is_complex;
    int64_t width;
} column;

typedef struct line {
    bool is_csv;
    bool keeps_spacing; /* tabs and line ends within text */
    int64_t num_fields;
    buffer text;
} line;

static column describe_column(const tnio_value *table, int64_t index) {
    const tnio_value *columns = tnio_value_get(table, "columns");
    const char *type = tnio_value_text(tnio_value_at(tnio_value_get(table, "types"), index));
    column self = {.name = tnio_value_key(columns, index),
                   .cells = tnio_value_at(columns, index),
                   .is_vector = strchr(type, '['),
                   .is_complex = type[0] == 'c',
                   .width = 1};
    for (int64_t row = 0; self.is_vector && row < tnio_value_count(self.cells); row++) {
        self.width = max_i64(self.width, tnio_value_count(tnio_value_at(self.cells, row)));
    }
    return self;
}

static void start_field(line *out) {
    if (out->num_fields++ > 0) {
        buffer_append_text(&out->text, out->is_csv ? "," : " ");
    }
}

/* A spreadsheet would run it. One that starts with the guard gets another, so it can be undone. */
static bool needs_guard(const char *text) {
    const char *first = text + strspn(text, " \t\r\n");
    return *text == '\'' || (*first && strchr("=+-@", *first));
}

static void add_text(line *out, const char *text, bool is_name) {
    bool is_guarded = out->is_csv && needs_guard(text);
    bool is_quoted = !is_name || is_guarded || strpbrk(text, out->is_csv ? "\",; \t\r\n#" : "\" ");
    start_field(out);
    buffer_printf(&out->text, "%s%s", is_quoted ? "\"" : "", is_guarded ? "'" : "");
    while (*text) {
        SCOPED_BUFFER(plain);
        buffer_append(&plain, text, (int64_t)strcspn(text, out->keeps_spacing ? "\"\t\r\n" : "\""));
        buffer_append_printable(&out->text, buffer_text(&plain));
        if (plain.failed) {
            out->text.failed = true;
            return;
        }
        text += plain.size;
        if (*text) {
            buffer_printf(&out->text, "%s%c", *text == '"' ? "\"" : "", *text);
            text++;
        }
    }
    buffer_append_text(&out->text, is_quoted ? "\"" : "");
}

static void add_names(line *out, const column *self) {
    static const char *const halves[] = {".real", ".imag"};
    bool is_split = self->is_complex && out->is_csv;
    for (int64_t i = 0; i < self->width; i++) {
        for (int half = 0; half <= is_split; half++) {
            SCOPED_BUFFER(name);
            buffer_append_text(&name, self->name);
            if (self->is_vector) {
                buffer_printf(&name, "[%" PRId64 "]", i);
            }
            out->text.failed |= !buffer_append_text(&name, is_split ? halves[half] : "");
            add_text(out, buffer_text(&name), true);
        }
    }
}

static tnio_status append_number(line *out, const tnio_value *number, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    if (tnio_value_type(number) == TNIO_NULL) {
        buffer_append_text(&out->text, out->is_csv ? "" : "nan");
    } else if (tnio_value_type(number) == TNIO_BOOL) {
        buffer_append_text(&out->text, tnio_value_int(number) ? "1" : "0");
    } else if (isnan(tnio_value_float(number))) {
        buffer_append_text(&out->text, "nan");
    } else if (isinf(tnio_value_float(number))) {
        buffer_append_text(&out->text, tnio_value_float(number) < 0 ? "-inf" : "inf");
    } else {
        TRY(tnio_value_print(number, TNIO_JSON, &text, err));
        buffer_append_text(&out->text, text);
    }
    return TNIO_OK;
}

static tnio_status add_complex(line *out, const tnio_value *pair, tnio_error **err) {
    const tnio_value *imaginary = tnio_value_at(pair, 1);
    start_field(out);
    TRY(append_number(out, tnio_value_at(pair, 0), err));
    if (out->is_csv) {
        start_field(out);
        return append_number(out, imaginary, err);
    }
    if (imaginary) {
        double number = tnio_value_float(imaginary);
        buffer_append_text(&out->text, signbit(number) && !isnan(number) ? "" : "+");
        TRY(append_number(out, imaginary, err));
        buffer_append_text(&out->text, "j");
    }
    return TNIO_OK;
}

static tnio_status add_cell(line *out, const column *self, int64_t row, tnio_error **err) {
    const tnio_value *cell = tnio_value_at(self->cells, row);
    for (int64_t i = 0; i < self->width; i++) {
        const tnio_value *item = self->is_vector ? tnio_value_at(cell, i) : cell;
        if (tnio_value_text(item)) {
            add_text(out, tnio_value_text(item), false);
        } else if (self->is_complex) {
            TRY(add_complex(out, item, err));
        } else {
            start_field(out);
            TRY(append_number(out, item, err));
        }
    }
    return TNIO_OK;
}

/* Row -1 has the names. */
static tnio_status print_row(const column *columns, int64_t count, int64_t row, line *out,
                             tnio_error **err) {
    out->num_fields = 0;
    buffer_truncate(&out->text, 0);
    buffer_append_text(&out->text, row < 0 && !out->is_csv ? "# " : "");
    for (int64_t i = 0; i < count; i++) {
        if (row < 0) {
            add_names(out, &columns[i]);
        } else {
            TRY(add_cell(out, &columns[i], row, err));
        }
    }
    TRY_MEMORY(!out->text.failed, err);
    /* Readers skip an empty line. */
    (void)puts(out->text.size ? buffer_text(&out->text) : "\"\"");
    return TNIO_OK;
}

static void line_clear(line *self) {
    buffer_clear(&self->text);
}

static tnio_status print_table(const tnio_value *table, bool is_csv, tnio_error **err) {
    __attribute__((cleanup(line_clear)))
    line out = {.is_csv = is_csv, .keeps_spacing = is_csv && !isatty(STDOUT_FILENO)};
    SCOPED_ARRAY(column, columns);
    int64_t count = tnio_value_count(tnio_value_get(table, "columns"));
    TRY_ALLOCATE(columns, count, err);
    for (int64_t i = 0; i < count; i++) {
        columns[i] = describe_column(table, i);
    }
    clear_progress();
    for (int64_t row = -1; count > 0 && row < int_member(table, "rows"); row++) {
        TRY(print_row(columns, count, row, &out, err));
    }
    return TNIO_OK;
}

static tnio_status run_rows(invocation *call, tnio_error **err) {
    SCOPED(value, table);
    if ((call->flags & FLAG_JSON) && (call->flags & FLAG_CSV)) {
        return FAIL(err, TNIO_ERR_OPTION, "give only one of --json and --csv");
    }
    TRY(tnio_trajectory_read(call->ctx, call->operands[0], call->open_options, &table, err));
    if (call->flags & FLAG_JSON) {
        return print_json(table, err);
    }
    TRY(print_table(table, call->flags & FLAG_CSV, err));
    if (!int_member(table, "complete")) {
        print_problem("note: %s: the trajectory is not complete", call->operands[0]);
    }
    return TNIO_OK;
}

const command run_rows_command = {
    .name = "run rows",
    .run = run_rows,
    .operands = "DIR",
    .summary = "print a trajectory, also as CSV",
    .description = "Verifies a trajectory, or a run's, and prints its rows as numpy.loadtxt reads "
                   "them. --csv is for\npandas and spreadsheets. A vector has a field for each "
                   "item. With --strict, lost rows are an\nerror.\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = FLAG_JSON | FLAG_CSV | FLAG_STRICT};

void describe_lost_rows(const tnio_value *lost, buffer *out) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_value_count(lost); i++) {
        count += int_member(tnio_value_at(lost, i), "rows");
    }
    if (count > 0) {
        buffer_printf(out, " (%" PRId64 " row%s lost)", count, plural(count));
    }
}

static tnio_status run_set_aside(invocation *call, tnio_error **err) {
    SCOPED(value, lost);
    TRY(tnio_run_set_aside(call->ctx, call->operands[0], call->open_options, &lost, err));
    if (call->flags & FLAG_JSON) {
        return print_json(lost, err);
    }
    if (tnio_value_count(lost) == 0) {
        print_line("%s: no part is damaged", call->operands[0]);
    }
    for (int64_t i = 0; i < tnio_value_count(lost); i++) {
        const tnio_value *part = tnio_value_at(lost, i);
        int64_t first = int_member(part, "first_row");
        print_line("%s: rows %" PRId64 " to %" PRId64 " are lost with %s", call->operands[0], first,
                   first + int_member(part, "rows") - 1, text_member(part, "path"));
    }
    return TNIO_OK;
}

const command run_set_aside_command = {
    .name = "run set-aside",
    .run = run_set_aside,
    .operands = "DIR",
    .summary = "give up the damaged parts of a trajectory",
    .description =
        "Moves each damaged part of a trajectory, or a run's, to damaged/, and records "
        "its rows as lost,\nso that the others can be read and the run can finish. A "
        "missing part is recorded too. Nothing\nis deleted, and a lost part that is "
        "back in its place, whole, counts again.\nA run's damaged list of parts is made again.\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = FLAG_JSON};
