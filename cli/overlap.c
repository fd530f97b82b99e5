#include <tnio/mps.h>

#include "cli/cli.h"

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
    const char *objects[2];
    TRY(read_two_sides(call, objects, err));
    SCOPED(document, a);
    SCOPED(document, stored);
    SCOPED(document, b);
    SCOPED(value, report);
    TRY(open_state(call, first, objects[0], &a, err));
    TRY(open_state(call, second, objects[1], &stored, err));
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
