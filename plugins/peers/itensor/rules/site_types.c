/* ITensor's operators go by a site's tag and the position of each state, never by its charges. So
 * a site gets a tag only if its states are in the standard order, which is ITensor's. */
#include "plugins/peers/itensor/rules/plan.h"

/* A spin's tag is made from its dimension. */
static const struct site_type {
    const char *tag, *kind;
    int64_t dim; /* 0: any that the kind has */
} types[] = {{"S=1/2", "spin", 2},        {"S=1", "spin", 3},    {"S=3/2", "spin", 4},
             {"S=2", "spin", 5},          {"tJ", "tj", 3},       {"Fermion", "fermion", 2},
             {"Electron", "electron", 4}, {"Boson", "boson", 0}, {"Qubit", "qubit", 2},
             {"Clock,Qudit", "clock", 0}};

const tnio_option itensor_site_type_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_SAVE,
    .name = "site_type",
    .values = "auto|none|S=1/2|S=1|S=3/2|S=2|Electron|tJ|Fermion|Boson|Qubit",
    .default_value = "auto",
    .help =
        "ITensor's name for a chain's sites, which sets their tag and the order of their basis"};

const char *itensor_named_sites(const tnio_job *job) {
    const char *name = tnio_job_option(job, "site_type");
    return name && strncmp(name, "S=", 2) == 0          ? "spin"
           : is_one_of(name, NAMES("Boson", "Fermion")) ? "boson"
                                                        : NULL;
}

static const struct site_type *named_type(const tnio_job *job) {
    for (int64_t i = 0; i < COUNT_OF(types); i++) {
        if (same_text(types[i].tag, tnio_job_option(job, "site_type"))) {
            return &types[i];
        }
    }
    return NULL;
}

bool itensor_names_site_type(const tnio_job *job) {
    return named_type(job) != NULL;
}

static const struct site_type *type_of(const tnio_basis *basis) {
    for (int64_t i = 0; i < COUNT_OF(types); i++) {
        if (same_text(types[i].kind, tnio_basis_kind(basis))) {
            return &types[i];
        }
    }
    return NULL;
}

/* NULL if the site gets no type. */
static tnio_status find_basis(const tnio_job *job, const tnio_leg *leg, int32_t *certainty,
                              tnio_basis **out, tnio_error **err) {
    const struct site_type *named = named_type(job);
    if (named && named->dim && named->dim != tnio_leg_dim(leg)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has %" PRId64 " states, and %s has %" PRId64,
                    tnio_leg_dim(leg), named->tag, named->dim);
    }
    if (same_text(tnio_job_option(job, "site_type"), "none")) {
        return TNIO_OK;
    }
    TRY(tnio_leg_find_basis(leg, named ? named->kind : NULL, 0, certainty, out, err));
    if (!type_of(*out)) {
        tnio_basis_free(TAKE(*out));
    }
    return TNIO_OK;
}

static bool is_in_order(const tnio_basis *basis) {
    for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
        if (tnio_basis_standard_index(basis, i) != i) {
            return false;
        }
    }
    return true;
}

tnio_status itensor_order_states(tnio_job *job, const tnio_tensor *site, int64_t axis,
                                 int64_t *order, tnio_error **err) {
    const tnio_leg *leg = tnio_tensor_leg(site, axis);
    SCOPED(basis, basis);
    int32_t certainty = 0;
    TRY(find_basis(job, leg, &certainty, &basis, err));
    /* The user's order, and that of ITensor's own index, count for more than charges. */
    bool is_given =
        tnio_job_option(job, "basis") || (itensor_has_identity(leg) && !named_type(job));
    if (is_in_order(basis) || (is_given && certainty != TNIO_BASIS_KNOWN)) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
        order[tnio_basis_standard_index(basis, i)] = i;
    }
    return TNIO_OK;
}

static void spell_tag(const itensor_plan *self, const tnio_basis *basis, itensor_part *part) {
    int64_t dim = tnio_basis_dim(basis);
    const char *tag = type_of(basis)->tag;
    if (same_text(tnio_basis_kind(basis), "spin")) {
        (void)snprintf(part->site_tag, sizeof part->site_tag, "S=%d%s",
                       (int)(dim % 2 ? dim / 2 : dim - 1), dim % 2 ? "" : "/2");
    } else {
        (void)snprintf(part->site_tag, sizeof part->site_tag, "%s",
                       self->reader != FOR_JULIA && same_text(tag, "Electron") ? "Elec" : tag);
    }
}

static bool has_fermions(const tnio_basis *basis) {
    const char *kind = tnio_basis_kind(basis);
    return same_text(kind, "fermion") || same_text(kind, "electron") || same_text(kind, "tj");
}

/* What ITensor's own sites call a charge of this order that counts `what`, or NULL. */
static const char *name_of(const tnio_basis *basis, int32_t what, int64_t order,
                           itensor_reader reader) {
    bool is_spin = same_text(tnio_basis_kind(basis), "spin");
    if (what == TNIO_COUNTS_TWICE_SZ) {
        return order == 1 ? "Sz" : NULL;
    }
    if (what != TNIO_COUNTS_QUANTA || order > 2 || (is_spin && order == 1)) {
        return NULL;
    }
    if (has_fermions(basis)) {
        return order == 1 ? "Nf" : reader == FOR_JULIA ? "NfParity" : "Pf";
    }
    if (order == 1) {
        return reader == FOR_CPP ? "Nb" : "Number";
    }
    return is_spin && reader == FOR_JULIA ? "SzParity" : "Parity";
}

/* A charge takes its customary name only if every site that has any of it agrees. */
static void agree_on_names(itensor_plan *self, const tnio_leg *leg, const tnio_basis *basis,
                           bool *is_disputed) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        int32_t what = tnio_leg_charge_counts(leg, basis, i);
        if (what == TNIO_COUNTS_NOTHING) {
            continue;
        }
        const char *name = name_of(
            basis, what, itensor_order_of(tnio_symmetry_kind(self->symmetry, i)), self->reader);
        const char *before = self->customs[i].name;
        is_disputed[i] |= !name || (before && !same_text(before, name));
        self->customs[i].name = is_disputed[i] ? NULL : name;
        self->customs[i].counts_fermions =
            !is_disputed[i] && has_fermions(basis) && what == TNIO_COUNTS_QUANTA;
    }
}

/* The physical leg, if it points out, and an operator's input mirrors it. */
static const tnio_leg *ket_leg(const tnio_chain *chain, int64_t index) {
    const tnio_leg *out = tnio_chain_leg(chain, index, TNIO_PHYSICAL);
    const tnio_leg *in = tnio_chain_leg(chain, index, TNIO_PHYSICAL_IN);
    bool has_arrows = tnio_symmetry_num_kinds(tnio_chain_symmetry(chain)) > 0;
    if (has_arrows && tnio_leg_direction(out) != TNIO_OUT) {
        return NULL;
    }
    return !in || (itensor_same_space(out, in) &&
                   (!has_arrows || tnio_leg_direction(in) == TNIO_IN))
               ? out
               : NULL;
}

/* What the sites of a chain have in common. */
typedef struct findings {
    bool is_disputed[QN_SLOTS];
    bool has_untyped;
    const char *tied_tag;  /* of a site whose order is a guess */
    const char *lost_kind; /* of a basis that no tag stands for */
} findings;

static tnio_status plan_site(itensor_plan *self, int64_t index, findings *found, tnio_error **err) {
    const struct site_type *named = named_type(self->job);
    const tnio_leg *leg = ket_leg(self->chain, index);
    SCOPED(basis, basis);
    int32_t certainty = 0;
    if (leg) {
        TRY(find_basis(self->job, leg, &certainty, &basis, err));
    } else if (named) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its physical legs are not those of a %s site",
                    named->tag);
    }
    /* Such charges may count each spin, in any order and with species that commute. */
    if (named && basis && is_one_of(named->kind, NAMES("electron", "tj")) &&
        certainty == TNIO_BASIS_UNEXPLAINED && tnio_leg_num_sectors(leg) > 1 &&
        !tnio_job_option(self->job, "basis") && !itensor_has_identity(leg)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its charges are not those of a site %s, so neither the order of its states "
                    "nor their fermion signs are known; for a file of YASTN give the input option "
                    "site, and otherwise the order with the option basis",
                    named->tag);
    }
    bool is_typed = basis && (named || is_in_order(basis));
    if (is_typed) {
        spell_tag(self, basis, &self->parts[index]);
        self->has_new_fermion_sites |= has_fermions(basis);
    }
    agree_on_names(self, leg, is_typed && is_in_order(basis) ? basis : NULL, found->is_disputed);
    found->has_untyped |= !is_typed;
    if (is_typed && certainty < TNIO_BASIS_IMPLIED) {
        found->tied_tag = self->parts[index].site_tag;
    }
    if (tnio_leg_basis(leg) && (!is_typed || certainty != TNIO_BASIS_KNOWN)) {
        found->lost_kind = tnio_basis_kind(tnio_leg_basis(leg));
    }
    return TNIO_OK;
}

tnio_status itensor_plan_site_types(itensor_plan *self, tnio_error **err) {
    findings found = {0};
    bool is_auto = same_text(tnio_job_option(self->job, "site_type"), "auto");
    for (int64_t i = 0; i < self->num_parts; i++) {
        TRY_AT(plan_site(self, i, &found, err), err, "site %" PRId64, i);
    }
    if (found.lost_kind && (is_auto || named_type(self->job))) {
        return itensor_tell(self, err, "no tag says that its sites are of the kind %.40s",
                            found.lost_kind);
    }
    if (found.tied_tag && !tnio_job_option(self->job, "basis")) {
        return itensor_tell(self, err,
                            "the charges do not tell all states of %s apart, so their stored order "
                            "is taken for ITensor's (the option basis changes it)",
                            found.tied_tag);
    }
    if (found.has_untyped && is_auto) {
        itensor_tell(self, NULL,
                     "the charges do not tell the site type, which ITensor's operators need; name "
                     "it with the option site_type");
    }
    return TNIO_OK;
}
