/* Prints the Schmidt values and the entropies of a state. */
#include <tnio/mps.h>

#include "cli/dump/dump.h"

/* Time evolution with truncation leaves the squares of stored Schmidt values less far off. */
static const double MOST_WEIGHTS_ERROR = 1e-2;

/* An infinite state's values are the stored ones, so they must be true. */
static tnio_status check_stored_weights(const invocation *call, const tnio_document *state,
                                        tnio_error **err) {
    SCOPED(value, report);
    TRY(tnio_mps_check(state, call->open_options, &report, err));
    const tnio_value *object = tnio_value_at(report, 0);
    const tnio_value *checks = tnio_value_get(object, "checks");
    for (int64_t i = 0; i < tnio_value_count(checks); i++) {
        const tnio_value *check = tnio_value_at(checks, i);
        const char *name = text_member(check, "name");
        const char *detail = text_member(check, "detail");
        bool is_weights = same_text(name, "weights");
        bool has_failed = same_text(text_member(check, "result"), "failed");
        if (has_failed &&
            (is_weights ? !(float_member(object, "weights_error") <= MOST_WEIGHTS_ERROR)
                        : !same_text(name, "form"))) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "tnio cannot compute the Schmidt values of an infinite state, and %s",
                        detail);
        }
        if (is_weights && !same_text(text_member(check, "result"), "passed")) {
            print_problem("note: %s: these are its stored weights, %s: %s", call->operands[0],
                          has_failed ? "which are inexact" : "unchecked", detail);
        }
    }
    return TNIO_OK;
}

static void print_rows(const invocation *call, dump_style style, const tnio_value *bond) {
    char gap = style == AS_CSV ? ',' : ' ';
    const tnio_value *values = tnio_value_get(bond, "schmidt_values");
    for (int64_t i = 0; i < (call->flags & FLAG_SCHMIDT ? tnio_value_count(values) : 1); i++) {
        printf("%" PRId64, int_member(bond, "bond"));
        if (call->flags & FLAG_SCHMIDT) {
            printf("%c%" PRId64 "%c", gap, i, gap);
            print_real(style, tnio_value_float(tnio_value_at(values, i)));
        }
        if (call->flags & FLAG_ENTROPY) {
            putchar(gap);
            print_real(style, float_member(bond, "entropy"));
        }
        putchar('\n');
    }
}

tnio_status dump_bonds(const invocation *call, dump_style style, const tnio_document *state,
                       int64_t bond, tnio_error **err) {
    const tnio_chain *chain = tnio_document_chain_at(state, 0);
    bool is_finite = tnio_chain_boundary(chain) == TNIO_FINITE;
    int64_t count = tnio_chain_num_sites(chain) - is_finite;
    /* The bond before a unit cell is the one after it. */
    bond = bond == 0 && !is_finite ? count : bond;
    if (bond == 0 || bond > count) {
        return FAIL(err, TNIO_ERR_NOT_FOUND,
                    "there is no bond %" PRId64 " between its sites, as it has %" PRId64 ", from 1",
                    bond, max_i64(count, 0));
    }
    SCOPED(value, bonds);
    SCOPED(value, report);
    TRY(tnio_mps_entanglement(chain, call->open_options, &bonds, err));
    if (!is_finite) {
        TRY(check_stored_weights(call, state, err));
    }
    if (style != AS_JSON && (call->flags & FLAG_SCHMIDT) && count > 0 &&
        tnio_value_count(tnio_value_get(tnio_value_at(bonds, 0), "schmidt_values")) == 0) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "its multiplets have too many members to list; --json gives each once");
    }
    clear_progress();
    tnio_value_new(&report, err);
    put_text(report, "path", tnio_document_path(state, 0), err);
    tnio_value *chosen = put_list(report, "bonds", err);
    if (style != AS_JSON) {
        const char *gap = style == AS_CSV ? "," : " ";
        printf("%sbond", style == AS_CSV ? "" : "# ");
        if (call->flags & FLAG_SCHMIDT) {
            printf("%sindex%sschmidt_value", gap, gap);
        }
        printf("%s%s\n", call->flags & FLAG_ENTROPY ? gap : "",
               call->flags & FLAG_ENTROPY ? "entropy" : "");
    }
    for (int64_t i = max_i64(bond, 1); i <= (bond < 0 ? count : bond); i++) {
        tnio_value *entry = tnio_value_at(bonds, i - 1);
        if (!(call->flags & FLAG_SCHMIDT)) {
            tnio_value_remove(entry, "schmidt_values");
            tnio_value_remove(entry, "multiplets");
        }
        if (style == AS_JSON) {
            TRY(tnio_value_set_copy(tnio_value_push(chosen, err), entry, err));
        } else {
            print_rows(call, style, entry);
        }
    }
    return style == AS_JSON ? print_json(report, err) : tnio_error_status(*err);
}
