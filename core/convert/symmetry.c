/* The option "symmetry", and the order in which the options of a save apply. */
#include "core/convert/steps.h"

static tnio_status parse_wanted(const shaping *self, tnio_symmetry **out, tnio_error **err) {
    const char *text = job_yielding_option(self->job, "symmetry");
    SCOPED(error, fault);
    if (!text ||
        tnio_symmetry_parse(self->job->ctx, equal_ignoring_case(text, "none") ? "trivial" : text,
                            out, &fault) == TNIO_OK) {
        return TNIO_OK;
    }
    return tnio_error_status(fault) == TNIO_ERR_MEMORY
               ? FAIL_MEMORY(err)
               : FAIL(err, TNIO_ERR_OPTION, "%s", tnio_error_message(fault));
}

/* The option must not be ignored for a state, which would pass for the member that it names. */
static tnio_status check_member_applies(const shaping *self, const object *source, bool restricts,
                                        tnio_error **err) {
    const tnio_symmetry *symmetry = object_symmetry(source);
    if (!job_yielding_option(self->job, "member") || object_kind(source) != TNIO_MPS ||
        (self->has_company && symmetry->is_abelian)) {
        return TNIO_OK;
    }
    if (symmetry->is_abelian) {
        return FAIL(err, TNIO_ERR_OPTION, "member: a state with the symmetry %s is no multiplet",
                    symmetry->name);
    }
    return restricts ? TNIO_OK
                     : FAIL(err, TNIO_ERR_OPTION,
                            "member: %s keeps the whole multiplet; name its subgroup with the "
                            "option symmetry",
                            self->target);
}

/* Numbers that have the wanted kinds already are not taken to another gauge. */
static tnio_status check_gauges_stay(const shaping *self, const tnio_symmetry *symmetry,
                                     tnio_error **err) {
    for (int64_t i = 0; i < symmetry->num_kinds; i++) {
        const tnio_symmetry *kind = symmetry->kinds[i];
        const char *asked =
            text_member(tnio_value_get(&self->job->settings, "option_gauges"), kind->id);
        if (asked && !same_text(asked, kind->properties[TNIO_PROPERTY_GAUGE])) {
            return FAIL(err, TNIO_ERR_GAUGE,
                        "it has %s already, in another gauge than \"%s\"; restrict it first",
                        kind->name, asked);
        }
    }
    return TNIO_OK;
}

static tnio_status impose_symmetry(shaping *self, const tnio_symmetry *wanted, object *changed,
                                   tnio_error **err) {
    const tnio_symmetry *own = object_symmetry(changed);
    if (changed->network && wanted->num_kinds == 0 && own->num_kinds > 0) {
        return make_network_dense(self, changed->network, err);
    }
    if (wanted->num_kinds == 0 || symmetry_same_kinds(own, wanted)) {
        TRY(check_gauges_stay(self, wanted->num_kinds ? own : wanted, err));
        return same_text(own->name, wanted->name) ? TNIO_OK
                                                  : nest_charges(self, wanted, changed, err);
    }
    if (object_kind(changed) != TNIO_MPS) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "symmetry: %s has the charges %s, and only an MPS can be given others, such as %s",
            object_phrase(changed), own->name, wanted->name);
    }
    SCOPED(chain, result);
    TRY(shaping_call_flagged(self, TNIO_STEP_IMPOSES_SYMMETRY, "imposes a symmetry", changed->chain,
                             &result, err));
    self->changed = self->has_imposed = true;
    return object_copy(&(object){changed->path, OBJECT_CHAIN, .chain = result}, changed, err);
}

tnio_status apply_options(shaping *self, bool must_restrict, object *changed, tnio_error **err) {
    const tnio_symmetry *own = object_symmetry(changed);
    SCOPED(symmetry, wanted);
    TRY(parse_wanted(self, &wanted, err));
    bool restricts =
        !has_plain_charges(own) && (must_restrict || (wanted && !symmetry_same_kinds(own, wanted)));
    /* A state that gets a larger symmetry may be restricted again afterwards. */
    if (!wanted || wanted->is_abelian || symmetry_same_kinds(own, wanted)) {
        TRY(check_member_applies(self, changed, restricts, err));
    }
    if (restricts) {
        TRY(restrict_object(self, wanted, changed, err));
    }
    if (changed->chain && restricts && !wanted) {
        TRY(use_usual_charges(self, changed->chain, err));
    }
    if (tnio_job_option(self->job, "basis")) {
        TRY(change_basis(self, changed->chain, err));
    }
    if (changes_charges(self->job)) {
        TRY(change_charges(self, changed, err));
    }
    return wanted ? impose_symmetry(self, wanted, changed, err) : TNIO_OK;
}
