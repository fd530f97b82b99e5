#include <tnio/mps.h>

#include "cli/cli.h"
#include "support/types.h"

/* A document of the one state that a file holds, or that --object names. */
static tnio_status open_state(const invocation *call, int which, tnio_document **out,
                              tnio_error **err) {
    SCOPED(document, whole);
    SCOPED_BUFFER(paths);
    const char *file = call->operands[which];
    const char *object =
        which ? last_argument(call, FLAG_OBJECT) : argument_at(call, FLAG_OBJECT, 0);
    if (object) {
        TRY(tnio_options_set(call->open_options, "object", object, err));
    }
    TRY(open_operand(call, file, &whole, err));
    int64_t count = 0;
    int64_t found = 0;
    for (int64_t i = 0; i < tnio_document_num_objects(whole); i++) {
        const tnio_value *types =
            types_at(tnio_document_types(whole), tnio_document_path(whole, i));
        bool is_second_name = !object && tnio_value_get(type_info(types), "same_as");
        if (tnio_document_kind(whole, i) == TNIO_MPS && !is_second_name) {
            buffer_printf(&paths, "%s%s", count++ ? ", " : "", tnio_document_path(whole, i));
            found = i;
        }
    }
    SCOPED_BUFFER(others);
    if (!object && types_list_states(tnio_document_types(whole), &others) > 0) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "%s: choose an MPS with --object, since it holds a state that is no chain: %.400s",
            file, others.failed ? "" : buffer_text(&others) + 2);
    }
    if (count == 0) {
        const char *hint = tnio_document_suggest_chain(whole);
        return object ? FAIL(err, TNIO_ERR_MISMATCH, "%s: object %s is not an MPS", file, object)
                      : FAIL(err, TNIO_ERR_NOT_FOUND, "%s: it holds no MPS%s%s", file,
                             hint ? "; " : "", hint ? hint : "");
    }
    if (count > 1) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "%s: choose one of its %" PRId64 " states with --object: %.400s", file, count,
                    buffer_text(&paths));
    }
    TRY(tnio_document_new(call->ctx, out, err));
    return tnio_document_add_from(*out, tnio_document_path(whole, found), whole, found, err);
}

static void print_report(const tnio_value *report) {
    const tnio_value *overlap = tnio_value_get(report, "overlap");
    print_line("fidelity    %s", format_magnitude(report, "fidelity").text);
    if (tnio_value_count(overlap) == 0) {
        print_line("overlap     outside the range of a double");
    } else {
        print_line("overlap     %.12g%+.12gi", tnio_value_float(tnio_value_at(overlap, 0)),
                   tnio_value_float(tnio_value_at(overlap, 1)) + 0.0);
    }
    print_line("norms       %s and %s", format_magnitude(report, "norm_a").text,
               format_magnitude(report, "norm_b").text);
    print_line("matched by  %s", text_member(report, "matched_by"));
}

static tnio_status run_overlap(invocation *call, tnio_error **err) {
    const char *first = call->operands[0];
    const char *second = call->operands[1];
    TRY(check_one_standard_input(call, err));
    if (argument_at(call, FLAG_OBJECT, 2)) {
        return FAIL(err, TNIO_ERR_OPTION, "give --object once for both files, or once for each");
    }
    SCOPED(document, a);
    SCOPED(document, stored);
    SCOPED(document, b);
    SCOPED(value, report);
    TRY(open_state(call, 0, &a, err));
    TRY(open_state(call, 1, &stored, err));
    /* --strict is about the matching, not about what the user's own -o changes. */
    TRY(tnio_options_set(call->save_options, "strict", "false", err));
    TRY_AT(tnio_document_fit(stored, NULL, call->save_options, &b, err), err, "%s", second);
    TRY_AT(tnio_mps_overlap(tnio_document_chain_at(a, 0), tnio_document_chain_at(b, 0),
                            call->open_options, &report, err),
           err, "%s and %s", first, second);
    if (call->flags & FLAG_JSON) {
        return print_json(report, err);
    }
    print_report(report);
    return TNIO_OK;
}

const command overlap_command = {
    .name = "overlap",
    .operands = "A B",
    .summary = "measure how alike two states are, whatever their formats",
    .description =
        "Prints the overlap <A|B> of two finite MPS, their norms, and the fidelity\n"
        "|<A|B>|^2 / (<A|A> <B|B>). Physical states are matched by their charges. Where those do\n"
        "not decide, stored order does, with a note; --strict refuses instead.\n\n"
        "--object names the state in both files, or, given twice, in A and then in B.\n"
        "The -o options of `tnio convert` for charges and the basis change B first.\n\n"
        "Examples:\n"
        "  tnio overlap tenpy.h5 itensor.h5\n"
        "  tnio overlap run.h5 run.h5 --object /psi0 --object /psi1\n"
        "  tnio overlap a.h5 b.mps -o charge_scales=2 -o charge_shifts=-1\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_JSON | FLAG_OBJECT | FLAG_OUTPUT_OPTION | FLAG_INPUT_OPTION | FLAG_STRICT,
    .run = run_overlap};
