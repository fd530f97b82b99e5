#include <limits.h>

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

static tnio_status verify_file(invocation *call, const char *path, tnio_error **err) {
    SCOPED(document, document);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(open_operand(call, path, &document, err));
    TRY(tnio_document_verify(document, call->open_options, err));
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
    const tnio_format *format = format_of(call, document);
    bool has_checksums = format && (format->flags & TNIO_FORMAT_HAS_CHECKSUMS);
    print_line("%s: ok (%s, %" PRId64 " tensor%s, %s; %s)", path, tnio_document_format(document),
               count, count == 1 ? "" : "s", format_size(size).text,
               has_checksums ? "checksums match"
                             : "the format has no checksums, so a changed number would not show");
    return TNIO_OK;
}

static tnio_status run_verify(invocation *call, tnio_error **err) {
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
        "is reported, the others are still checked, and the exit status is 1.\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_verify};
