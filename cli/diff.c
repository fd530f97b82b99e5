#include "cli/cli.h"

enum { MAX_SHOWN = 50 };

static void print_difference(void *user, const char *text) {
    int64_t *shown = user;
    if ((*shown)++ < MAX_SHOWN) {
        print_line("%s", text);
    }
}

/* The object alone, at the path `place`. */
static tnio_status open_object(const invocation *call, const char *file, const char *object,
                               const char *place, tnio_document **out, tnio_error **err) {
    SCOPED(document, whole);
    TRY(tnio_options_set(call->open_options, "object", object, err));
    TRY(open_operand(call, file, &whole, err));
    TRY(tnio_document_new(call->ctx, out, err));
    return tnio_document_add_from(*out, place, whole, 0, err);
}

static tnio_status run_diff(invocation *call, tnio_error **err) {
    const char *first = call->operands[0];
    const char *second = call->operands[1];
    const char *objects[2];
    TRY(read_two_sides(call, objects, err));
    SCOPED(document, a);
    SCOPED(document, b);
    int64_t shown = 0;
    int64_t count = 0;
    if (argument_at(call, FLAG_OBJECT, 1)) {
        TRY(open_object(call, first, objects[0], objects[0], &a, err));
        TRY(open_object(call, second, objects[1], objects[0], &b, err));
    } else {
        TRY(open_operand(call, first, &a, err));
        TRY(open_operand(call, second, &b, err));
    }
    if (call->flags & FLAG_RTOL) {
        TRY(tnio_options_set(call->open_options, "rtol", last_argument(call, FLAG_RTOL), err));
    }
    if (call->flags & FLAG_ATOL) {
        TRY(tnio_options_set(call->open_options, "atol", last_argument(call, FLAG_ATOL), err));
    }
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
    .summary = "compare two files bit by bit or to a tolerance, whatever their formats",
    .description =
        "Compares structure, attributes and the bits of every number. Each difference is printed\n"
        "as \"PLACE: A's vs B's\", and the exit status is 1. Equal files print nothing.\n"
        "A tensor's numbers are compared only if its blocks, scalar type and memory order "
        "agree.\n\n"
        "With a tolerance, floats agree if |a - b| <= atol + rtol * max(|a|, |b|), whatever their\n"
        "precision and memory order. One state in two gauges still differs: see `tnio overlap`.\n\n"
        "--object names the object in both files. Given twice, it names one in A and then one in "
        "B,\n"
        "and nothing else of the files is compared.\n\n"
        "Examples:\n"
        "  tnio diff psi.tnio single.tnio --rtol 1e-6 --atol 1e-12\n"
        "  tnio diff all.tnio g0.5.h5 --object /g0.5/psi --object /psi\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_RTOL | FLAG_ATOL | FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_diff};
