#include "cli/branches.h"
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
    TRY(open_side(call, file, object, &whole, err));
    TRY(tnio_document_new(call->ctx, out, err));
    return tnio_document_add_from(*out, place, whole, 0, err);
}

/* The same for a value, or for a dict or a list with all that it holds. */
static tnio_status open_branch(const invocation *call, const char *file, const char *branch,
                               const char *place, tnio_document **out, tnio_error **err) {
    SCOPED(document, whole);
    SCOPED_BUFFER(from);
    SCOPED_BUFFER(to);
    TRY(open_side(call, file, NULL, &whole, err));
    TRY(resolve_path(whole, branch, &from, err));
    TRY(resolve_path(NULL, place, &to, err));
    TRY(tnio_document_new(call->ctx, out, err));
    TRY_AT(add_branch(*out, buffer_text(&to), whole, buffer_text(&from), err), err, "%s", file);
    return TNIO_OK;
}

/* A pipe cannot be asked, and goes by the other side. */
static bool names_branch(const invocation *call, const char *file, const char *object) {
    return object && can_open_again(file) && !holds_object(call, file, object);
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
    TRY(refuse_damaged_members(call, err));
    TRY(forbid_by_default(call, "skip_newer", err));
    if (names_branch(call, first, objects[0]) || names_branch(call, second, objects[1])) {
        const char *place = objects[0][strspn(objects[0], "/")] ? objects[0] : objects[1];
        TRY(open_branch(call, first, objects[0], place, &a, err));
        TRY(open_branch(call, second, objects[1], place, &b, err));
    } else if (argument_at(call, FLAG_MEMBER, 1)) {
        TRY(open_object(call, first, objects[0], objects[0], &a, err));
        TRY(open_object(call, second, objects[1], objects[0], &b, err));
    } else {
        TRY(open_side(call, first, objects[0], &a, err));
        TRY(open_side(call, second, objects[1], &b, err));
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
        "agree.\n"
        "The nodes and edges of two networks are paired by name.\n\n"
        "With a tolerance, floats agree if |a - b| <= atol + rtol * max(|a|, |b|), whatever their\n"
        "precision and memory order. One state in two forms still differs: see `tnio overlap`.\n\n"
        "--object names an object, a value or a branch in both files. Given twice, it names one\n"
        "in A and then one in B, and nothing else of the files is compared. Given once for an\n"
        "array or a state, it still compares the files' attributes.\n\n"
        "Examples:\n"
        "  tnio diff psi.tnio single.tnio --rtol 1e-6 --atol 1e-12\n"
        "  tnio diff all.tnio g0.5.h5 --object /g0.5 --object /\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_RTOL | FLAG_ATOL | FLAG_MEMBER | FLAG_INPUT_OPTION,
    .run = run_diff};
