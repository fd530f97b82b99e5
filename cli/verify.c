#include <limits.h>
#include <tnio/mps.h>

#include "cli/sweep/sweep.h"
#include "support/private.h"

/* Such a file is whole, but its sites or nodes cannot be contracted. */
static void note_broken_bonds(const char *path, const tnio_document *document) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const tnio_chain *chain = tnio_document_chain_at(document, i);
        const tnio_network *network = tnio_document_network_at(document, i);
        SCOPED(error, fault);
        if ((chain && tnio_chain_check_bonds(chain, &fault) == TNIO_ERR_MISMATCH) ||
            (network && tnio_network_check_edges(network, &fault) == TNIO_ERR_MISMATCH)) {
            print_problem("note: %s: object %s: %s", path, tnio_document_path(document, i),
                          tnio_error_message(fault));
        }
    }
}

static void print_physics(const char *path, const tnio_value *report) {
    for (int64_t i = 0; i < tnio_value_count(report); i++) {
        const tnio_value *object = tnio_value_at(report, i);
        const tnio_value *checks = tnio_value_get(object, "checks");
        print_line("%s: object %s", path, text_member(object, "path"));
        for (int64_t k = 0; k < tnio_value_count(checks); k++) {
            const tnio_value *check = tnio_value_at(checks, k);
            print_line("  %-8s %-8s %s", text_member(check, "name"), text_member(check, "result"),
                       text_member(check, "detail"));
        }
        if (tnio_value_get(object, "norm")) {
            print_line("  %-8s %s", "norm", format_magnitude(object, "norm").text);
        }
    }
}

/* Fails with the first check that did not pass. Otherwise it lists those that were skipped. */
static tnio_status judge_physics(const char *path, const tnio_value *report, tnio_value *skipped,
                                 tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(report); i++) {
        const tnio_value *object = tnio_value_at(report, i);
        const tnio_value *checks = tnio_value_get(object, "checks");
        for (int64_t k = 0; k < tnio_value_count(checks); k++) {
            const tnio_value *check = tnio_value_at(checks, k);
            if (same_text(text_member(check, "result"), "failed")) {
                return FAIL(err, TNIO_ERR_CORRUPT, "%s: object %s: %s", path,
                            text_member(object, "path"), text_member(check, "detail"));
            }
            if (same_text(text_member(check, "result"), "skipped")) {
                TRY(put_bool(skipped, text_member(check, "name"), true, err));
            }
        }
    }
    return TNIO_OK;
}

/* For a file in a folder, the table of physical checks shrinks to a few words of the `findings`. */
static tnio_status report_physics(const invocation *call, bool is_brief, const char *path,
                                  const tnio_value *report, buffer *findings, tnio_error **err) {
    SCOPED(value, skipped);
    TRY(tnio_value_new(&skipped, err));
    if (!is_brief && !(call->flags & FLAG_JSON)) {
        print_physics(path, report);
    }
    TRY(judge_physics(path, report, skipped, err));
    if (is_brief) {
        buffer_append_text(findings, "; physics passed");
    }
    for (int64_t i = 0; is_brief && i < tnio_value_count(skipped); i++) {
        buffer_printf(findings, "%s%s", i ? ", " : ", but skipped ", tnio_value_key(skipped, i));
    }
    return TNIO_OK;
}

static tnio_status verify_document(const invocation *call, bool is_brief, const char *path,
                                   buffer *findings, tnio_value *entry, tnio_error **err) {
    SCOPED(document, document);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    SCOPED(value, physics);
    int64_t count = 0;
    TRY(open_operand(call, path, &document, err));
    /* The physics comes first, since verifying uses a pipe up. */
    if (call->flags & FLAG_PHYSICS) {
        const char *hint = tnio_private_suggest_chain(document);
        if (hint) {
            print_problem("note: %s: %s", path, hint);
        }
        TRY(tnio_mps_check(document, call->open_options, &physics, err));
    }
    TRY(tnio_document_verify(document, call->open_options, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    int64_t size = 0;
    SCOPED(error, missing);
    for (int64_t i = 0; i < count; i++) {
        size += tnio_tensor_size(tensors[i]);
        tnio_tensor_check_plugins(tensors[i], &missing);
    }
    if (missing) {
        print_problem("note: %s: its blocks were not checked against their symmetry: %s", path,
                      tnio_error_message(missing));
    }
    const tnio_format *format = NULL;
    tnio_context_find(call->ctx, TNIO_FORMAT_INTERFACE, tnio_document_format(document),
                      (const void **)&format, NULL);
    bool has_checksums = format && (format->flags & TNIO_FORMAT_HAS_CHECKSUMS);
    buffer_printf(findings, "%s%s, %" PRId64 " tensor%s, %s; %s", findings->size ? "; " : "",
                  tnio_document_format(document), count, plural(count), format_size(size).text,
                  has_checksums
                      ? "checksums match"
                      : "the format has no checksums, so a changed number would not show");
    put_text(entry, "format", tnio_document_format(document), err);
    put_int(entry, "tensors", count, err);
    put_int(entry, "bytes", size, err);
    TRY(put_bool(entry, "checksums", has_checksums, err));
    if (physics) {
        TRY(put_copy(entry, "physics", physics, err));
        TRY(report_physics(call, is_brief, path, physics, findings, err));
    }
    note_broken_bonds(path, document);
    return TNIO_OK;
}

static tnio_status verify_input(const invocation *call, const sweep_input *input, void *user,
                                tnio_value *entry, tnio_error **err) {
    (void)user;
    SCOPED_BUFFER(findings);
    bool is_done = false;
    bool as_json = call->flags & FLAG_JSON;
    TRY(verify_artifact(call, input->path, &findings, &is_done, err));
    if (!is_done && findings.size > 0 && input->is_named && !as_json) {
        print_line("%s: ok (%s)", input->path, buffer_text(&findings));
        buffer_truncate(&findings, 0);
    }
    if (!is_done) {
        TRY(verify_document(call, !input->is_named, input->path, &findings, entry, err));
    }
    TRY_MEMORY(!findings.failed, err);
    if (!as_json) {
        print_line("%s: ok (%s)", input->path, buffer_text(&findings));
    }
    return put_text(entry, "findings", buffer_text(&findings), err);
}

static tnio_status run_verify(invocation *call, tnio_error **err) {
    SCOPED_SWEEP(inputs);
    TRY(tnio_options_set(call->open_options, "skip_damaged", "false", err));
    TRY(sweep_find(call, true, &inputs, err));
    return sweep_each(call, &inputs, verify_input, NULL, err);
}

const command verify_command = {
    .name = "verify",
    .operands = "PATH...",
    .summary = "check that files are whole",
    .description =
        "Reads each file completely, and checks its structure and every checksum. A damaged file\n"
        "is reported, the others are still checked, and the exit status is 1. A run, checkpoint,\n"
        "trajectory or directory with a manifest is audited. Other folders are searched as by\n"
        "`tnio info`. Nothing is ever written. -i threads=N sets the number of threads.\n\n"
        "--physics also checks that bonds and edges agree, numbers are finite, and a chain's\n"
        "claimed canonical form and stored Schmidt values are true. It names what it cannot "
        "check.\n"
        "A file that you name gets a table, with the norm of an MPS, and one in a folder a line.\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_JSON | FLAG_PHYSICS | FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_verify};
