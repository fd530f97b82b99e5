/* The step behind the option "symmetry". All that it knows of a symmetry is its coupling data. */
#include "modules/mps/lapack/impose.h"

/* A smaller lost weight is rounding, unless the state's own precision is less. */
#define ROUNDING_WEIGHT 1e-10

static void imposing_clear(imposing *self) {
    for (int64_t i = 0; self->spaces && i < self->length; i++) {
        tnio_basis_free(self->spaces[i].basis);
        tnio_basis_free(self->spaces[i].found);
        tnio_leg_free(self->spaces[i].leg);
        free(self->spaces[i].weights);
        free(self->spaces[i].states);
    }
    free(self->spaces);
    free(self->owners);
    free(self->charges);
    buffer_clear(&self->sectors);
    tnio_coupler_free(self->coupler);
    tnio_symmetry_free(self->symmetry);
    tnio_chain_free(self->state);
}

/* A coupler fixes the gauge of its symmetry, so this one gets a copy of the kind. */
static tnio_status try_gauge(const tnio_symmetry *kind, const char *gauge, int64_t *num_charges,
                             tnio_error **err) {
    SCOPED(symmetry, copy);
    SCOPED(coupler, coupler);
    tnio_symmetry_new(tnio_symmetry_context(kind), tnio_symmetry_id(kind),
                      tnio_symmetry_num_params(kind), tnio_symmetry_params(kind), &copy, err);
    tnio_symmetry_set_property(copy, TNIO_PROPERTY_GAUGE, gauge, err);
    TRY(tnio_coupler_new(copy, &coupler, err));
    *num_charges = tnio_symmetry_num_kinds(tnio_coupler_subgroup(coupler));
    return TNIO_OK;
}

/* Gives the kind the gauge that the user declares, or else its first that has coupling data. */
static tnio_status choose_gauge(const tnio_job *job, tnio_symmetry *kind, int64_t *num_charges,
                                tnio_error **err) {
    SCOPED_BUFFER(option);
    TRY_MEMORY(buffer_printf(&option, "gauge.%s", tnio_symmetry_id(kind)), err);
    const char *declared = tnio_job_option(job, option.data);
    const tnio_sector_kind *rules = NULL;
    TRY(tnio_context_find(tnio_symmetry_context(kind), TNIO_SECTOR_INTERFACE,
                          tnio_symmetry_id(kind), (const void **)&rules, err));
    const char *const only[] = {declared, NULL};
    for (const char *const *gauge = declared ? only : rules->gauges;; gauge++) {
        SCOPED(error, failure);
        const char *text = gauge ? *gauge : NULL;
        if (try_gauge(kind, text, num_charges, &failure) == TNIO_OK) {
            return tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE, text, err);
        }
        if (tnio_error_status(failure) != TNIO_ERR_GAUGE || !text || !gauge[1]) {
            return pass_error(err, &failure);
        }
    }
}

/* A coupler fixes its symmetry, so both are made again once the charges are known. */
static tnio_status make_symmetry(imposing *self, tnio_error **err) {
    SCOPED_BUFFER(owners);
    tnio_coupler_free(TAKE(self->coupler));
    tnio_symmetry_free(TAKE(self->symmetry));
    TRY(tnio_symmetry_parse(tnio_job_context(self->job), tnio_job_option(self->job, "symmetry"),
                            &self->symmetry, err));
    REQUIRE(tnio_symmetry_num_kinds(self->symmetry) > 0, err, "it is trivial");
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        int64_t count = 0;
        TRY(choose_gauge(self->job, tnio_symmetry_kind(self->symmetry, i), &count, err));
        for (; count > 0; count--) {
            buffer_append(&owners, &i, sizeof i);
        }
    }
    int64_t num_charges = BUFFER_COUNT(&owners, int64_t);
    free(self->owners);
    self->owners = buffer_take(&owners);
    TRY_MEMORY(self->owners, err);
    for (int64_t i = 0; self->charges && i < num_charges; i++) {
        tnio_symmetry *kind = tnio_symmetry_kind(self->symmetry, self->owners[i]);
        if (is_plain(kind)) {
            TRY(tnio_symmetry_set_counts_fermions(kind, self->charges[i].is_marked, err));
            TRY(tnio_symmetry_set_property(kind, TNIO_PROPERTY_CHARGE_NAME, self->charges[i].name,
                                           err));
        }
    }
    return tnio_coupler_new(self->symmetry, &self->coupler, err);
}

static tnio_status read_sectors(imposing *self, tnio_error **err) {
    for (const char *rest = tnio_job_option(self->job, "multiplets"); rest;) {
        SCOPED_ARRAY(char, text);
        int64_t *label = buffer_extend(&self->sectors, tnio_symmetry_width(self->symmetry) *
                                                           (int64_t)sizeof *label);
        TRY_MEMORY(label, err);
        TRY(next_item(&rest, &text, err));
        TRY_AT(tnio_sector_parse(self->symmetry, text, label, err), err, "multiplets");
    }
    return TNIO_OK;
}

static tnio_status read_state(imposing *self, const tnio_chain *chain, tnio_error **err) {
    static const tnio_capabilities plain = {
        .struct_size = sizeof plain,
        .holds = ~(uint32_t)TNIO_HOLDS_DUAL_LEGS,
        .needs = TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_PAIRED_BONDS |
                 TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_ROW_MAJOR};
    TRY(require_state(chain, err));
    self->length = tnio_chain_num_sites(chain);
    for (int64_t i = 0; i < self->length; i++) {
        if (tnio_chain_leg(chain, i, TNIO_EXTRA)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "site %" PRId64 " has an extra leg", i);
        }
    }
    TRY(tnio_chain_fit(chain, &plain, NULL, &self->state, err));
    int64_t left = tnio_leg_dim(tnio_chain_leg(self->state, 0, TNIO_LEFT));
    int64_t right = tnio_leg_dim(tnio_chain_leg(self->state, self->length - 1, TNIO_RIGHT));
    if (left != 1 || right != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its %s edge has dimension %" PRId64 ", not 1",
                    left != 1 ? "left" : "right", left != 1 ? left : right);
    }
    TRY_ALLOCATE(self->spaces, self->length, err);
    TRY(weigh_states(self, err));
    TRY(make_symmetry(self, err));
    TRY(read_sectors(self, err));
    for (int64_t i = 0; i < self->length; i++) {
        TRY_AT(find_multiplets(self, i, err), err, "site %" PRId64, i);
    }
    TRY(check_sites(self, err));
    return check_assumed_order(self, err);
}

/* The larger multiplets were a guess, which only a symmetric state bears out. */
static tnio_status require_sure_sites(const imposing *self, tnio_error **err) {
    for (int64_t i = 0; self->sectors.size == 0 && i < self->length; i++) {
        if (self->spaces[i].may_split) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "site %" PRId64
                        ": its multiplets are not determined, as the state is not symmetric with "
                        "the largest that fit its charges, and smaller ones fit too; list the "
                        "sites' sectors with the option multiplets",
                        i);
        }
    }
    return TNIO_OK;
}

static tnio_status note_loss(const imposing *self, double log_kept, const char *sector,
                             tnio_error **err) {
    char weight[64];
    if (log_kept > log(0.01)) {
        (void)snprintf(weight, sizeof weight, "the weight %.4g", -expm1(log_kept));
    } else {
        /* What is kept may be too small for a double. */
        double power = floor(log_kept / log(10));
        (void)snprintf(weight, sizeof weight, "the weight %.4g, all but %.2fe%.0f",
                       -expm1(log_kept), pow(10, log_kept / log(10) - power), power);
    }
    if (!same_text(tnio_job_option(self->job, "lossy"), "true")) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "a projection onto its largest sector, %s, would lose %s; allow it with "
                    "--lossy (the option lossy=true)",
                    sector, weight);
    }
    return job_note(self->job, err, "it is projected onto the sector %s of %s, which loses %s",
                    sector, tnio_symmetry_name(self->symmetry), weight);
}

static tnio_status note_member(const imposing *self, const int64_t *total, const char *sector,
                               int64_t member, tnio_error **err) {
    int64_t width = tnio_symmetry_width(tnio_coupler_subgroup(self->coupler));
    const int64_t *weights = NULL;
    int64_t count = 0;
    TRY(tnio_coupler_weights(self->coupler, total, &count, &weights, err));
    if (count == 1) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    buffer_printf(&text, "it becomes the whole multiplet %s of %s, of which it was %s", sector,
                  tnio_symmetry_name(self->symmetry),
                  member < 0 ? "a superposition of members" : "the member ");
    if (member >= 0) {
        SCOPED_ARRAY(char, name);
        int64_t alike = 0;
        int64_t place = 0;
        for (int64_t k = 0; k < count; k++) {
            alike += compare_integers(weights + k * width, weights + member * width, width) == 0;
            place = k == member ? alike : place;
        }
        TRY(tnio_coupler_print_member(self->coupler, weights + member * width, &name, err));
        buffer_printf(&text, alike > 1 ? "%s#%" PRId64 : "%s", name, place);
    }
    TRY_MEMORY(!text.failed, err);
    return tnio_job_note(self->job, text.data, err);
}

static tnio_status project(const imposing *self, const tnio_chain *source, tnio_chain **out,
                           tnio_error **err) {
    double tolerance = fmax(ROUNDING_WEIGHT, pow(chain_tolerance(source), 2));
    projection result = {0};
    SCOPED_ARRAY(char, sector);
    TRY(project_state(self, tolerance, &result, err));
    *out = result.chain;
    const tnio_leg *edge = tnio_chain_leg(result.chain, 0, TNIO_LEFT);
    int64_t opposite[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_sector_dual(self->symmetry, tnio_leg_labels(edge), opposite, err));
    const int64_t *total = tnio_leg_is_dual(edge) ? tnio_leg_labels(edge) : opposite;
    TRY(tnio_sector_print(self->symmetry, total, &sector, err));
    if (-expm1(result.log_kept) > tolerance) {
        TRY(require_sure_sites(self, err));
        TRY(note_loss(self, result.log_kept, sector, err));
    }
    return note_member(self, total, sector, result.member, err);
}

static tnio_status impose(tnio_job *job, const tnio_chain *chain, tnio_chain **out,
                          tnio_error **err) {
    static const tnio_capabilities sorted = {
        .struct_size = sizeof sorted, .holds = UINT32_MAX, .needs = TNIO_NEEDS_SORTED_SECTORS};
    __attribute__((cleanup(imposing_clear))) imposing self = {.job = job};
    SCOPED(chain, result);
    TRY(make_symmetry(&self, err));
    TRY(read_state(&self, chain, err));
    if (tnio_symmetry_is_abelian(self.symmetry)) {
        TRY(relabel_state(&self, &result, err));
    }
    if (!result) {
        TRY(project(&self, chain, &result, err));
    }
    TRY(note_losses(&self, chain, err));
    TRY(tnio_value_set_copy(tnio_chain_attributes(result), tnio_chain_attributes(chain), err));
    if (is_plain(self.symmetry)) {
        *out = TAKE(result);
        return TNIO_OK;
    }
    return tnio_chain_fit(result, &sorted, NULL, out, err);
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    const char *symmetry = tnio_job_option(job, "symmetry");
    if (!symmetry) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    TRY_AT(impose(job, chain, out, err), err, "cannot give it the symmetry %.80s", symmetry);
    return TNIO_OK;
}

const tnio_step impose_symmetry_step = {.struct_size = sizeof impose_symmetry_step,
                                        .flags = TNIO_STEP_IMPOSES_SYMMETRY,
                                        .interface = TNIO_STEP_INTERFACE,
                                        .id = "tnio.impose_symmetry",
                                        .summary = "gives an Abelian state another symmetry",
                                        .apply = apply};
