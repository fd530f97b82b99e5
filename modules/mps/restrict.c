#include "modules/mps/restrict.h"

#include "modules/mps/bases.h"
#include "modules/mps/match.h"

typedef struct listener {
    tnio_job *job;
    const char *place;
} listener;

static void pass_note(void *user, const char *text) {
    const listener *self = user;
    SCOPED_BUFFER(line);
    buffer_printf(&line, "%s: %s", self->place, text);
    tnio_job_advise(self->job, line.failed ? text : buffer_text(&line));
}

/* Without a job, there are no notes. `member` may be NULL. */
static tnio_status restrict_chain(listener notes, const tnio_chain *chain, const char *member,
                                  tnio_chain **out, tnio_error **err) {
    static const tnio_capabilities abelian = {
        .struct_size = sizeof abelian,
        .holds = UINT32_MAX & ~(uint32_t)(TNIO_HOLDS_NON_ABELIAN | TNIO_HOLDS_FERMIONIC)};
    SCOPED(options, options);
    TRY(tnio_options_new(&options, err));
    if (notes.job) {
        tnio_options_on_note(options, pass_note, &notes);
        TRY(tnio_options_set(options, "strict", tnio_job_option(notes.job, "strict"), err));
    }
    if (member) {
        TRY(tnio_options_set(options, "member", member, err));
    }
    return tnio_chain_fit(chain, &abelian, options, out, err);
}

/* For an attempt that may fail for any reason but a lack of memory. It clears the fault. */
static tnio_status forgive(tnio_error **fault, tnio_error **err) {
    if (tnio_error_status(*fault) == TNIO_ERR_MEMORY) {
        return pass_error(err, fault);
    }
    tnio_error_free(TAKE(*fault));
    return TNIO_OK;
}

tnio_status as_measurable(const tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    SCOPED(error, fault);
    *out = NULL;
    if (!tnio_symmetry_is_abelian(symmetry) && !tnio_symmetry_is_fermionic(symmetry) &&
        (has_matrices(chain) || require_plain_product(chain, &fault) != TNIO_OK)) {
        TRY(forgive(&fault, err));
        restrict_chain((listener){0}, chain, tnio_chain_kind(chain) == TNIO_MPS ? "all" : NULL, out,
                       &fault);
        TRY(forgive(&fault, err));
    }
    *out = *out ? *out : tnio_chain_retain((tnio_chain *)chain);
    return TNIO_OK;
}

tnio_status as_member(tnio_job *job, const tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    const char *member = tnio_job_option(job, "member");
    if (member) {
        return restrict_chain((listener){job, "the state"}, chain, member, out, err);
    }
    *out = tnio_chain_retain((tnio_chain *)chain);
    return TNIO_OK;
}

tnio_status has_multiplet_edge(const tnio_chain *chain, bool *out, tnio_error **err) {
    *out = false;
    for (int side = 0; side < 2 && tnio_chain_boundary(chain) == TNIO_FINITE; side++) {
        const tnio_leg *edge = edge_of(chain, side ? TNIO_RIGHT : TNIO_LEFT);
        for (int64_t sector = 0; sector < tnio_leg_num_sectors(edge); sector++) {
            double members = 1;
            TRY(sector_members(edge, sector, &members, err));
            *out |= members > 1 + WHOLE_TOLERANCE;
        }
    }
    return TNIO_OK;
}

/* Whether a charge of one of the states is twice Sz on all sites, by their bases. */
static tnio_status counts_spin(const matching *match, int which, int64_t kind, bool *out,
                               tnio_error **err) {
    *out = true;
    for (int64_t i = 0; *out && i < tnio_chain_num_sites(match->states[0]); i++) {
        SCOPED(basis, a);
        SCOPED(basis, b);
        TRY(shared_bases(match->states, i, &a, &b, err));
        const tnio_leg *leg = tnio_chain_leg(match->states[which], i, TNIO_PHYSICAL);
        *out = a && tnio_leg_charge_counts(leg, which ? b : a, kind) == TNIO_COUNTS_TWICE_SZ;
    }
    return TNIO_OK;
}

/* The second state's charge that counts what this one of the first does, or -1. */
static tnio_status find_partner(const matching *match, int64_t kind, int64_t *out,
                                tnio_error **err) {
    const tnio_symmetry *own = tnio_symmetry_kind(tnio_chain_symmetry(match->states[0]), kind);
    const tnio_symmetry *others = tnio_chain_symmetry(match->states[1]);
    bool is_spin = false;
    *out = -1;
    for (int64_t i = 0; match->charges_agree && i < match->num_charges; i++) {
        *out = match->kinds[0][i] == kind ? match->kinds[1][i] : *out;
    }
    TRY(counts_spin(match, 0, kind, &is_spin, err));
    for (int64_t i = 0; is_spin && *out < 0 && i < tnio_symmetry_num_kinds(others); i++) {
        bool is_alike = false;
        TRY(counts_spin(match, 1, i, &is_alike, err));
        *out = is_alike && same_group(own, tnio_symmetry_kind(others, i)) ? i : -1;
    }
    return TNIO_OK;
}

/* The second state's total of a charge of the subgroup, which is the first state's next such one
 * from `*kind` on. */
static tnio_status find_total(const matching *match, const tnio_symmetry *charge, int64_t *kind,
                              int64_t *out, tnio_error **err) {
    const tnio_symmetry *own = tnio_chain_symmetry(match->states[0]);
    int64_t partner = -1;
    int64_t total[TNIO_MAX_LABEL_WIDTH];
    while (*kind < tnio_symmetry_num_kinds(own) &&
           !tnio_symmetry_equal(tnio_symmetry_kind(own, *kind), charge)) {
        ++*kind;
    }
    if (*kind < tnio_symmetry_num_kinds(own)) {
        TRY(find_partner(match, (*kind)++, &partner, err));
    }
    if (partner < 0) {
        return FAIL(err, TNIO_ERR_MISMATCH, "the other state lacks this charge");
    }
    TRY(tnio_chain_total_charge(match->states[1], total, err));
    *out = total[label_start(tnio_chain_symmetry(match->states[1]), partner)];
    return TNIO_OK;
}

/* Spells the charges of `other` as the option "member" of `multiplet` would. */
static tnio_status name_member(const tnio_chain *multiplet, const tnio_chain *other, buffer *out,
                               tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(multiplet);
    SCOPED(job, quiet);
    SCOPED(chain, highest);
    SCOPED(chain, plain);
    matching match;
    TRY(tnio_job_new(tnio_symmetry_context(symmetry), NULL, 0, &quiet, err));
    TRY(restrict_chain((listener){0}, multiplet, NULL, &highest, err));
    TRY(restrict_chain((listener){0}, other, NULL, &plain, err));
    TRY(require_state(highest, err));
    TRY(require_state(plain, err));
    TRY(matching_start(&match, quiet, &highest, &plain, err));
    for (int64_t i = 0, next = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        SCOPED(coupler, coupler);
        if (!tnio_symmetry_is_abelian(tnio_symmetry_kind(symmetry, i))) {
            TRY(tnio_coupler_new(tnio_symmetry_kind(symmetry, i), &coupler, err));
        }
        const tnio_symmetry *subgroup = coupler ? tnio_coupler_subgroup(coupler) : NULL;
        int64_t weight[TNIO_MAX_LABEL_WIDTH];
        SCOPED_ARRAY(char, text);
        for (int64_t k = 0; k < tnio_symmetry_num_kinds(subgroup); k++) {
            TRY(find_total(&match, tnio_symmetry_kind(subgroup, k), &next, &weight[k], err));
        }
        if (tnio_symmetry_num_kinds(subgroup) > 0) {
            TRY(tnio_coupler_print_member(coupler, weight, &text, err));
            TRY_MEMORY(buffer_printf(out, "%s%s", out->size ? "," : "", text), err);
        }
    }
    return TNIO_OK;
}

/* Leaves `*out` NULL if no member has the charges of `other`. */
static tnio_status restrict_like(listener notes, const tnio_chain *multiplet,
                                 const tnio_chain *other, tnio_chain **out, tnio_error **err) {
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(text);
    SCOPED(error, fault);
    SCOPED(chain, trial);
    if (name_member(multiplet, other, &name, &fault) != TNIO_OK || name.size == 0) {
        return forgive(&fault, err);
    }
    TRY_MEMORY(buffer_printf(&text, "%s#1", buffer_text(&name)), err);
    if (restrict_chain((listener){0}, multiplet, buffer_text(&text), &trial, &fault) != TNIO_OK) {
        return forgive(&fault, err);
    }
    /* Without a number, the name fails if several members have it. */
    tnio_chain_free(TAKE(trial));
    restrict_chain((listener){0}, multiplet, buffer_text(&name), &trial, &fault);
    TRY(forgive(&fault, err));
    TRY(restrict_chain(notes, multiplet, buffer_text(&text), out, err));
    if (!trial) {
        return job_note(notes.job, err,
                        "several members have the other state's charges; this is %s#1, and the "
                        "option member names another",
                        buffer_text(&name));
    }
    buffer_truncate(&text, 0);
    TRY_MEMORY(buffer_printf(
                   &text, "it is a multiplet; this is its member with %s, as the other state has",
                   buffer_text(&name)),
               err);
    pass_note(&notes, buffer_text(&text));
    return TNIO_OK;
}

tnio_status restrict_pair(tnio_job *job, const tnio_chain *const *states, tnio_chain **a,
                          tnio_chain **b, tnio_error **err) {
    const char *member = tnio_job_option(job, "member");
    bool is_multiplet[2];
    for (int which = 0; which < 2; which++) {
        TRY_AT(has_multiplet_edge(states[which], &is_multiplet[which], err), err, "%s",
               STATE_NAMES[which]);
    }
    if (member && !is_multiplet[0] && !is_multiplet[1]) {
        return FAIL(err, TNIO_ERR_OPTION, "member: neither state is a multiplet of several");
    }
    for (int which = 0; which < 2; which++) {
        listener notes = {job, STATE_NAMES[which]};
        tnio_chain **out = which ? b : a;
        if (has_plain_charges(states[which])) {
            *out = tnio_chain_retain((tnio_chain *)states[which]);
        } else if (!member && is_multiplet[which] && !is_multiplet[!which]) {
            TRY_AT(restrict_like(notes, states[which], states[!which], out, err), err, "%s",
                   notes.place);
        }
        if (!*out) {
            TRY_AT(
                restrict_chain(notes, states[which], is_multiplet[which] ? member : NULL, out, err),
                err, "%s", notes.place);
        }
    }
    return TNIO_OK;
}
