#include <limits.h>
#include <tnio/mps.h>

#include "cli/cli.h"

/* Such a file is whole, but its sites cannot be contracted. */
static void note_broken_bonds(const char *path, const tnio_document *document) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const tnio_chain *chain = tnio_document_chain_at(document, i);
        SCOPED(error, fault);
        if (chain && tnio_chain_check_bonds(chain, &fault) == TNIO_ERR_MISMATCH) {
            print_problem("note: %s: object %s: %s", path, tnio_document_path(document, i),
                          tnio_error_message(fault));
        }
    }
}

/* Prints each object's checks, and fails with the first that did not pass. */
static tnio_status print_physics(const char *path, const tnio_value *report, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(report); i++) {
        const tnio_value *object = tnio_value_at(report, i);
        const tnio_value *checks = tnio_value_get(object, "checks");
        print_line("%s: object %s", path, text_member(object, "path"));
        for (int64_t k = 0; k < tnio_value_count(checks); k++) {
            const tnio_value *check = tnio_value_at(checks, k);
            const char *result = text_member(check, "result");
            print_line("  %-8s %-8s %s", text_member(check, "name"), result,
                       text_member(check, "detail"));
            if (strcmp(result, "failed") == 0) {
                set_error(err, TNIO_ERR_CORRUPT, "%s: object %s: %s", path,
                          text_member(object, "path"), text_member(check, "detail"));
            }
        }
        if (tnio_value_get(object, "norm")) {
            print_line("  %-8s %s", "norm", format_magnitude(object, "norm").text);
        }
    }
    return tnio_error_status(*err);
}

static tnio_status verify_file(invocation *call, const char *path, tnio_error **err) {
    SCOPED(document, document);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    SCOPED(value, physics);
    int64_t count = 0;
    bool is_done = false;
    TRY(verify_artifact(call, path, &is_done, err));
    if (is_done) {
        return TNIO_OK;
    }
    TRY(open_operand(call, path, &document, err));
    /* The physics comes first, since verifying uses a pipe up. */
    if (call->flags & FLAG_PHYSICS) {
        const char *hint = tnio_document_suggest_chain(document);
        if (hint) {
            print_problem("note: %s: %s", path, hint);
        }
        TRY(tnio_mps_check(document, call->open_options, &physics, err));
    }
    TRY(tnio_document_verify(document, call->open_options, err));
    TRY(print_physics(path, physics, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    int64_t size = 0;
    SCOPED(error, missing);
    for (int64_t i = 0; i < count; i++) {
        size += tnio_tensor_size(tensors[i]);
        tnio_tensor_check_plugins(tensors[i], &missing);
    }
    if (missing) {
        print_problem("note: its blocks were not checked against their symmetry: %s",
                      tnio_error_message(missing));
    }
    note_broken_bonds(path, document);
    const tnio_format *format = NULL;
    tnio_context_find(call->ctx, TNIO_FORMAT_INTERFACE, tnio_document_format(document),
                      (const void **)&format, NULL);
    bool has_checksums = format && (format->flags & TNIO_FORMAT_HAS_CHECKSUMS);
    print_line("%s: ok (%s, %" PRId64 " tensor%s, %s; %s)", path, tnio_document_format(document),
               count, plural(count), format_size(size).text,
               has_checksums ? "checksums match"
                             : "the format has no checksums, so a changed number would not show");
    return TNIO_OK;
}

static tnio_status run_verify(invocation *call, tnio_error **err) {
    TRY(tnio_options_set(call->open_options, "skip_damaged", "false", err));
    for (int i = 0; i < call->num_operands; i++) {
        tnio_status status = verify_file(call, call->operands[i], err);
        if (status == TNIO_ERR_OPTION) {
            return status;
        }
        if (status != TNIO_OK) {
            print_problem("%s", tnio_error_message(*err));
            tnio_error_free(TAKE(*err));
            call->failed = true;
        }
    }
    return TNIO_OK;
}

const command verify_command = {
    .name = "verify",
    .operands = "PATH...",
    .summary = "check that files are whole",
    .description =
        "Reads each file completely, and checks its structure and every checksum. A damaged file\n"
        "is reported, the others are still checked, and the exit status is 1. A run, checkpoint,\n"
        "trajectory or directory with a manifest is audited. Nothing is ever written.\n\n"
        "--physics also checks that bonds agree, numbers are finite, and a claimed canonical form\n"
        "and stored Schmidt values are true, and prints the norm. It names what it cannot check.\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_PHYSICS | FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_verify};
