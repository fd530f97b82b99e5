#include "cli/cli.h"

enum { MAX_SHOWN = 50 };

static void print_difference(void *user, const char *text) {
    int64_t *shown = user;
    if ((*shown)++ < MAX_SHOWN) {
        print_line("%s", text);
    }
}

static tnio_status run_diff(invocation *call, tnio_error **err) {
    const char *first = call->operands[0];
    const char *second = call->operands[1];
    TRY(check_one_standard_input(call, err));
    SCOPED(document, a);
    SCOPED(document, b);
    int64_t shown = 0;
    int64_t count = 0;
    TRY(open_operand(call, first, &a, err));
    TRY(open_operand(call, second, &b, err));
    tnio_options_on_note(call->open_options, print_difference, &shown);
    TRY(tnio_document_diff(a, b, call->open_options, &count, err));
    if (count > 0) {
        print_problem("%s and %s differ in %" PRId64 " place%s%s", first, second, count,
                      plural(count), count > MAX_SHOWN ? ", of which the first are shown" : "");
        call->failed = true;
    }
    return TNIO_OK;
}

const command diff_command = {
    .name = "diff",
    .operands = "A B",
    .summary = "compare two files bit by bit, whatever their formats",
    .description =
        "Compares structure, attributes and the bits of every number. Each difference is printed\n"
        "as \"PLACE: A's vs B's\", and the exit status is 1. Equal files print nothing.\n"
        "A tensor's numbers are compared only if its blocks, scalar type and memory order agree.\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_diff};
