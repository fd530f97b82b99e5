/* Runs a command on each input in turn. */
#include "cli/sweep/sweep.h"

static tnio_status print_entry(tnio_value *entry, const tnio_error *fault, bool is_last,
                               tnio_error **err) {
    SCOPED_ARRAY(char, text);
    put_bool(entry, "ok", !fault, err);
    put_text(entry, "status", fault ? tnio_status_name(tnio_error_status(fault)) : NULL, err);
    put_text(entry, "error", fault ? tnio_error_message(fault) : NULL, err);
    TRY(tnio_value_print(entry, TNIO_JSON_ASCII, &text, err));
    print_line("%s%s", text, is_last ? "" : ",");
    return TNIO_OK;
}

tnio_status sweep_each(invocation *call, const sweep *self, sweep_fn visit, void *user,
                       tnio_error **err) {
    int64_t count = sweep_count(self);
    int64_t failures = 0;
    int64_t misuses = 0;
    bool as_json = call->flags & FLAG_JSON;
    if (as_json) {
        print_line("[");
    }
    for (int64_t i = 0; i < count && !is_interrupted(); i++) {
        SCOPED(value, entry);
        SCOPED(error, fault);
        TRY(tnio_value_new(&entry, err));
        TRY(put_any_text(entry, "file", sweep_at(self, i)->path, err));
        show_file_progress(i, self->is_many ? count : 0);
        tnio_status status = visit(call, sweep_at(self, i), user, entry, &fault);
        if (as_json) {
            TRY(print_entry(entry, fault, i + 1 == count, err));
        }
        /* An option may suit only some formats, so it is wrong usage only if it suits no input. */
        misuses += status == TNIO_ERR_OPTION;
        if (misuses == count) {
            pass_error(err, &fault);
        } else if (status != TNIO_OK && !is_interrupted()) {
            print_problem("%s", tnio_error_message(fault));
            failures++;
        }
        (void)fflush(stdout);
    }
    show_file_progress(0, 0);
    if (as_json) {
        print_line("]");
    }
    if (failures > 0 && self->is_many && !*err) {
        print_problem("%" PRId64 " of %" PRId64 " file%s failed", failures, count, plural(count));
    }
    call->failed |= failures > 0;
    return is_interrupted() ? FAIL(err, TNIO_ERR_CANCELLED, "cancelled") : tnio_error_status(*err);
}
