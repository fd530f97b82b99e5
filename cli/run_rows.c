/* `tnio run rows`. */
#include <math.h>
#include <tnio/run.h>

#include "cli/cli.h"

static tnio_status run_rows(invocation *call, tnio_error **err) {
    SCOPED(value, table);
    TRY(tnio_trajectory_read(call->ctx, call->operands[0], call->open_options, &table, err));
    if (call->flags & FLAG_JSON) {
        return print_json(table, err);
    }
    const tnio_value *columns = tnio_value_get(table, "columns");
    for (int64_t row = -1; row < int_member(table, "rows"); row++) {
        SCOPED_BUFFER(line);
        buffer_append_text(&line, row < 0 ? "# " : "");
        for (int64_t i = 0; i < tnio_value_count(columns); i++) {
            const tnio_value *cell = tnio_value_at(tnio_value_at(columns, i), row);
            SCOPED_ARRAY(char, text);
            buffer_append_text(&line, i ? " " : "");
            if (row < 0) {
                buffer_append_text(&line, tnio_value_key(columns, i));
            } else if (tnio_value_type(cell) == TNIO_BOOL) {
                buffer_append_text(&line, tnio_value_int(cell) ? "1" : "0");
            } else if (!isfinite(tnio_value_float(cell))) {
                buffer_printf(&line, "%g", tnio_value_float(cell));
            } else {
                TRY(tnio_value_print(cell, TNIO_JSON, &text, err));
                buffer_append_text(&line, text);
            }
        }
        TRY_MEMORY(!line.failed, err);
        print_line("%s", buffer_text(&line));
    }
    if (!int_member(table, "complete")) {
        print_problem("note: %s: the trajectory is not complete", call->operands[0]);
    }
    return TNIO_OK;
}

const command run_rows_command = {.name = "run rows",
                                  .run = run_rows,
                                  .operands = "DIR",
                                  .summary = "print a trajectory",
                                  .description =
                                      "Verifies a trajectory, or a run's, and prints its rows as "
                                      "numpy.loadtxt reads them.\n",
                                  .least_operands = 1,
                                  .most_operands = 1,
                                  .flags = FLAG_JSON};
