/* Finds what each charge of the new symmetry's subgroup counts, and its value in each local state.
 * A local basis tells that best, since the old charges come in any order and units. */
#include "modules/mps/lapack/impose.h"

/* The name that coupling data gives to what TNIO_COUNTS_TWICE_SZ counts. */
static const char TWICE_SZ[] = "2*Sz";

#define NAME_THE_SITES                                                                             \
    "say what unnamed sites are with the option site_kinds, such as spin or electron"

typedef struct reading {
    int32_t what;   /* on a site whose basis can count it */
    int64_t source; /* the old charge that gives it otherwise, or -1 */
} reading;

typedef struct weighing {
    imposing *task;
    const tnio_symmetry *old, *subgroup;
    reading *readings;
    bool *is_taken; /* for each old charge */
    bool has_fermions, has_bosons, has_spins, has_clocks, has_strangers;
} weighing;

static void weighing_clear(weighing *self) {
    free(self->readings);
    free(self->is_taken);
}

static bool is_same_kind(const tnio_symmetry *a, const tnio_symmetry *b) {
    return same_text(tnio_symmetry_name(a), tnio_symmetry_name(b));
}

/* Whether the user chooses what it counts, as no coupling data does. */
static bool is_free(const weighing *self, int64_t charge) {
    return is_plain(tnio_symmetry_kind(self->task->symmetry, self->task->owners[charge]));
}

/* The first old charge like `kind` that is not taken, with this name unless that is NULL. If it
 * `goes_by_marks`, it counts fermions just if `kind` does. */
static int64_t find_charge(const weighing *self, const tnio_symmetry *kind, const char *name,
                           bool goes_by_marks) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        const tnio_symmetry *old = tnio_symmetry_kind(self->old, i);
        if (!self->is_taken[i] && is_same_kind(old, kind) &&
            (!name || same_text(charge_name(old), name)) &&
            (!goes_by_marks ||
             tnio_symmetry_counts_fermions(old) == tnio_symmetry_counts_fermions(kind))) {
            return i;
        }
    }
    return -1;
}

static int64_t take_charge(weighing *self, int64_t charge) {
    if (charge >= 0) {
        self->is_taken[charge] = true;
    }
    return charge;
}

static bool old_charge_counts(const weighing *self, int64_t charge, int32_t what) {
    bool found = false;
    for (int64_t i = 0; !found && i < self->task->length; i++) {
        found = tnio_leg_charge_counts(old_leg(self->task, i), self->task->spaces[i].basis,
                                       charge) == what;
    }
    return found;
}

/* Reads the charges that coupling data names or marks. Only a parity is known by its mark alone. */
static void read_named_charges(weighing *self) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, i);
        const char *name = charge_name(kind);
        bool is_marked = tnio_symmetry_counts_fermions(kind);
        reading *own = &self->readings[i];
        own->source = name ? take_charge(self, find_charge(self, kind, name, false)) : -1;
        if (own->source < 0 && is_marked && symmetry_modulus(kind) != 2) {
            own->source = take_charge(self, find_charge(self, kind, NULL, true));
        }
        own->what = is_marked && (own->source < 0 || symmetry_modulus(kind) == 2)
                        ? TNIO_COUNTS_QUANTA
                    : same_text(name, TWICE_SZ) ? TNIO_COUNTS_TWICE_SZ
                                                : TNIO_COUNTS_OTHER;
    }
}

static const reading *find_reading(const weighing *self, int32_t what) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        if (self->readings[i].what == what) {
            return &self->readings[i];
        }
    }
    return NULL;
}

static bool has_integer_charge(const tnio_symmetry *symmetry) {
    bool found = false;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        found |= is_plain(kind) && symmetry_modulus(kind) == 0;
    }
    return found;
}

/* Whether a new U(1) charge counts 2 Sz on qubits: beside spins, or where they have no other. */
static bool counts_qubits_as_spins(const weighing *self) {
    bool has_spins = false;
    for (int64_t i = 0; i < self->task->length; i++) {
        has_spins |= SITE_IS(tnio_leg_basis(old_leg(self->task, i)), "spin", "electron", "tj");
    }
    return has_integer_charge(self->task->symmetry) &&
           (has_spins || !has_integer_charge(self->old));
}

static tnio_status read_bases(weighing *self, tnio_error **err) {
    const reading *spin = find_reading(self, TNIO_COUNTS_TWICE_SZ);
    TRY(find_bases(self->task, spin || counts_qubits_as_spins(self),
                   spin && spin->source < 0 && !marks_fermions(self->subgroup), err));
    for (int64_t i = 0; i < self->task->length; i++) {
        const tnio_basis *basis = self->task->spaces[i].basis;
        self->has_fermions |= holds_fermions(basis);
        self->has_bosons |= SITE_IS(basis, "boson");
        self->has_spins |= SITE_IS(basis, "spin", "electron", "tj");
        self->has_clocks |= SITE_IS(basis, "qubit", "clock");
        self->has_strangers |= !is_built_in(basis);
    }
    return TNIO_OK;
}

static bool commutes_with_spin(const tnio_leg *leg, const tnio_basis *basis, int64_t charge) {
    int32_t what = tnio_leg_charge_counts(leg, basis, charge);
    return what == TNIO_COUNTS_NOTHING || (what == TNIO_COUNTS_QUANTA && holds_fermions(basis));
}

/* Whether a site's basis rules out that its old charges are the subgroup's. */
static bool basis_contradicts(const weighing *self, int64_t index) {
    const tnio_leg *leg = old_leg(self->task, index);
    const tnio_basis *basis = self->task->spaces[index].basis;
    bool has_spin = find_reading(self, TNIO_COUNTS_TWICE_SZ) != NULL;
    bool found = false;
    for (int64_t state = 0, sector = 0; is_built_in(basis) && state < tnio_leg_dim(leg); state++) {
        sector += state == tnio_leg_offsets(leg)[sector + 1];
        const int64_t *label = label_at(leg, sector);
        int64_t parity = marked_parity(self->subgroup, label);
        found |= parity >= 0 && parity != (holds_fermions(basis) &&
                                           tnio_basis_amount(basis, state, TNIO_COUNTS_QUANTA) % 2);
        for (int64_t i = 0; has_spin && i < tnio_symmetry_num_kinds(self->subgroup); i++) {
            found |= self->readings[i].what == TNIO_COUNTS_TWICE_SZ
                         ? label[label_start(self->old, i)] !=
                               tnio_basis_amount(basis, state, TNIO_COUNTS_TWICE_SZ)
                         : state == 0 && SITE_IS(basis, "spin", "electron", "tj") &&
                               !commutes_with_spin(leg, basis, i);
        }
    }
    return found;
}

/* As after a restriction, which needs no reading at all. */
static bool has_subgroups_charges(const weighing *self) {
    bool has = tnio_symmetry_num_kinds(self->old) == tnio_symmetry_num_kinds(self->subgroup);
    for (int64_t i = 0; has && i < tnio_symmetry_num_kinds(self->old); i++) {
        const tnio_symmetry *old = tnio_symmetry_kind(self->old, i);
        const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, i);
        bool is_marked = tnio_symmetry_counts_fermions(old);
        has = is_same_kind(old, kind) &&
              (self->readings[i].source < 0 || self->readings[i].source == i) &&
              (!charge_name(old) || !charge_name(kind) ||
               same_text(charge_name(old), charge_name(kind))) &&
              (is_marked == tnio_symmetry_counts_fermions(kind) || !marks_fermions(self->old) ||
               (is_marked && is_free(self, i)));
    }
    for (int64_t i = 0; has && i < self->task->length; i++) {
        has = !basis_contradicts(self, i);
    }
    return has;
}

/* An old charge that says the same as this new one is not left for another. */
static void take_duplicates(weighing *self, int64_t charge) {
    int32_t what = self->readings[charge].what;
    for (int64_t k = 0; what != TNIO_COUNTS_OTHER && k < tnio_symmetry_num_kinds(self->old); k++) {
        const tnio_symmetry *old = tnio_symmetry_kind(self->old, k);
        self->is_taken[k] |= is_same_kind(old, tnio_symmetry_kind(self->subgroup, charge)) &&
                             (old_charge_counts(self, k, what) ||
                              (what == TNIO_COUNTS_QUANTA && tnio_symmetry_counts_fermions(old)));
    }
}

/* What the bases offer to the free charges: particles, then the spin, unless that is all that the
 * state conserves. */
static int64_t list_quantities(const weighing *self, int64_t wanted, int32_t out[2]) {
    bool has_number = self->has_fermions || self->has_bosons;
    bool has_spin = self->has_spins && !find_reading(self, TNIO_COUNTS_TWICE_SZ);
    bool conserves_only_spin = false;
    for (int64_t i = 0, seen = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        if (symmetry_modulus(tnio_symmetry_kind(self->old, i)) == 0) {
            conserves_only_spin = seen++ == 0 && old_charge_counts(self, i, TNIO_COUNTS_TWICE_SZ);
        }
    }
    /* A remainder that comes first is the particles' parity, and leaves the spin to the next. */
    bool starts_with_remainder =
        is_free(self, 0) && symmetry_modulus(tnio_symmetry_kind(self->subgroup, 0)) > 0;
    bool spin_leads =
        has_spin && (!has_number || (conserves_only_spin && wanted == 1 && !starts_with_remainder));
    out[spin_leads] = TNIO_COUNTS_QUANTA;
    out[!spin_leads] = TNIO_COUNTS_TWICE_SZ;
    return self->has_strangers ? 0 : has_number + has_spin;
}

static tnio_status fail_missing(const weighing *self, int64_t charge, tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "neither its charges (%s) nor the bases of its sites give a %s charge%s%s%s",
                tnio_symmetry_name(self->old),
                tnio_symmetry_name(tnio_symmetry_kind(self->subgroup, charge)),
                is_free(self, charge) ? "" : " for ",
                is_free(self, charge) ? ""
                                      : tnio_symmetry_name(tnio_symmetry_kind(
                                            self->task->symmetry, self->task->owners[charge])),
                is_free(self, charge) && self->has_strangers ? "; " NAME_THE_SITES : "");
}

/* An old charge for one that no basis explains. Coupling data says whether it counts fermions. */
static int64_t take_like(weighing *self, int64_t charge) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, charge);
    int64_t found = find_charge(self, kind, NULL, !is_free(self, charge));
    return take_charge(self, found >= 0 ? found : find_charge(self, kind, NULL, false));
}

/* Whether an old charge counts bosons beside fermions, which a count by the bases would leave out.
 */
static bool counts_both_statistics(const weighing *self) {
    bool found = false;
    for (int64_t i = 0; self->has_fermions && i < self->task->length; i++) {
        const tnio_basis *basis = self->task->spaces[i].basis;
        for (int64_t k = 0; SITE_IS(basis, "boson") && k < tnio_symmetry_num_kinds(self->old);
             k++) {
            found |= symmetry_modulus(tnio_symmetry_kind(self->old, k)) == 0 &&
                     tnio_leg_charge_counts(old_leg(self->task, i), basis, k) == TNIO_COUNTS_QUANTA;
        }
    }
    return found;
}

static tnio_status read_other_charges(weighing *self, tnio_error **err) {
    const tnio_job *job = self->task->job;
    int64_t count = tnio_symmetry_num_kinds(self->subgroup);
    int64_t wanted = 0; /* free U(1) charges that are yet to be read */
    for (int64_t i = 0; i < count; i++) {
        take_duplicates(self, i);
        wanted += is_free(self, i) && symmetry_modulus(tnio_symmetry_kind(self->subgroup, i)) == 0;
    }
    int32_t quantities[2];
    int64_t offered = list_quantities(self, wanted, quantities);
    bool follows_bases =
        wanted <= offered && !counts_both_statistics(self) && !tnio_job_option(job, "charges") &&
        !tnio_job_option(job, "charge_scales") && !tnio_job_option(job, "charge_shifts");
    for (int64_t i = 0, next = 0; i < count; i++) {
        int64_t modulus = symmetry_modulus(tnio_symmetry_kind(self->subgroup, i));
        reading *own = &self->readings[i];
        if (own->what != TNIO_COUNTS_OTHER || own->source >= 0) {
            continue;
        }
        bool may_count = is_free(self, i) && next < offered && modulus >= 0;
        bool is_remainder = is_free(self, i) && modulus > 0;
        if (!may_count || !follows_bases || is_remainder) {
            own->source = take_like(self, i);
        }
        if (own->source >= 0) {
            /* It may be the next quantity, which another charge must then not repeat. */
            next = !follows_bases ? offered
                                  : next + (is_remainder && offered - next > wanted &&
                                            old_charge_counts(self, own->source, quantities[next]));
        } else if (may_count) {
            own->what = quantities[next];
            wanted -= !is_remainder;
            /* A remainder leaves its quantity to a U(1) charge that would lack one. */
            next += !is_remainder || offered - next > wanted;
            take_duplicates(self, i);
        } else if (is_remainder && next == 0 && self->has_clocks && !self->has_strangers) {
            own->what = TNIO_COUNTS_QUANTA;
            next++;
        } else {
            return fail_missing(self, i, err);
        }
    }
    return TNIO_OK;
}

/* Old charges that were taken by their order alone must not be a choice among several. */
static tnio_status require_no_choice(const weighing *self, tnio_error **err) {
    for (int64_t i = 0;
         is_plain(self->task->symmetry) && i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, i);
        if (self->readings[i].source >= 0 && find_charge(self, kind, NULL, false) >= 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "nothing says which of its charges (%s) are meant; the option charges "
                        "keeps some of them",
                        tnio_symmetry_name(self->old));
        }
    }
    return TNIO_OK;
}

/* What a free or named charge counts on a site with a built-in basis. */
static int64_t count_in_basis(const weighing *self, int64_t charge, const tnio_basis *basis,
                              int64_t state) {
    int32_t what = self->readings[charge].what;
    int64_t modulus = symmetry_modulus(tnio_symmetry_kind(self->subgroup, charge));
    /* Beside fermions, bosons are phonons or the like, and no part of the number. */
    bool is_alone = !self->has_fermions && is_free(self, charge);
    bool counts = what == TNIO_COUNTS_TWICE_SZ || holds_fermions(basis) ||
                  (is_alone && SITE_IS(basis, "boson")) ||
                  (is_alone && modulus > 0 && SITE_IS(basis, "qubit", "clock"));
    /* 2 Sz has one parity in all states of a spin, so a remainder counts the steps up. */
    if (what == TNIO_COUNTS_TWICE_SZ && modulus > 0 && is_alone && SITE_IS(basis, "spin")) {
        what = TNIO_COUNTS_QUANTA;
    }
    int64_t value = counts ? tnio_basis_amount(basis, state, what) : 0;
    return modulus > 0 ? (value % modulus + modulus) % modulus : value;
}

/* Gives one charge of a state that has the old `label`, or false if nothing tells it. */
static bool count_charge(const weighing *self, int64_t charge, const tnio_basis *basis,
                         int64_t state, const int64_t *label, int64_t *out) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, charge);
    reading own = self->readings[charge];
    if (own.what == TNIO_COUNTS_QUANTA && tnio_symmetry_counts_fermions(kind) &&
        !holds_fermions(basis) && symmetry_modulus(kind) == 2 && marks_fermions(self->old)) {
        *out = marked_parity(self->old, label);
    } else if (own.what != TNIO_COUNTS_OTHER && is_built_in(basis)) {
        *out = count_in_basis(self, charge, basis, state);
    } else if (own.source >= 0) {
        memcpy(out, label + label_start(self->old, own.source),
               (size_t)tnio_symmetry_width(kind) * sizeof *out);
    } else {
        return false;
    }
    return true;
}

static tnio_status fail_unknown(const weighing *self, int64_t index, int64_t charge,
                                tnio_error **err) {
    const char *lacking = tnio_symmetry_num_kinds(self->old) == 0 ? "charges"
                          : self->readings[charge].what == TNIO_COUNTS_QUANTA
                              ? "charge that is marked as counting fermions"
                              : "charge that is named 2*Sz (see the option charge_names)";
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "site %" PRId64 " has no built-in basis, and no %s; " NAME_THE_SITES, index,
                lacking);
}

static tnio_status weigh_site(const weighing *self, int64_t index, tnio_error **err) {
    local_space *space = &self->task->spaces[index];
    const tnio_leg *leg = old_leg(self->task, index);
    int64_t width = tnio_symmetry_width(self->subgroup);
    space->weights = allocate_array(tnio_leg_dim(leg), max_i64(width, 1) * (int64_t)sizeof width);
    TRY_MEMORY(space->weights, err);
    for (int64_t state = 0, sector = 0; state < tnio_leg_dim(leg); state++) {
        sector += state == tnio_leg_offsets(leg)[sector + 1];
        for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
            if (!count_charge(self, i, space->basis, state, label_at(leg, sector),
                              space->weights + state * width + label_start(self->subgroup, i))) {
                return fail_unknown(self, index, i, err);
            }
        }
    }
    return TNIO_OK;
}

/* Any state would have a symmetry that acts on none of its sites, so asking for it is a mistake. */
static tnio_status require_action(const weighing *self, tnio_error **err) {
    bool has_fermions = self->has_fermions || marks_fermions(self->old);
    const char *lacking = marks_fermions(self->subgroup) && !has_fermions ? "fermions"
                          : find_reading(self, TNIO_COUNTS_TWICE_SZ) && !self->has_spins ? "a spin"
                                                                                         : NULL;
    return !lacking || self->has_strangers
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "none of its sites has %s; the first is of the kind %s", lacking,
                      tnio_basis_kind(self->task->spaces[0].basis));
}

/* Without a fermionic kind, free charges say where the fermions are: those that did so before, if
 * all of them stay, or else the first that counts them. */
static void mark_fermions(const weighing *self) {
    new_charge *charges = self->task->charges;
    int64_t count = tnio_symmetry_num_kinds(self->subgroup);
    int64_t missing = 0;
    for (int64_t k = 0; k < tnio_symmetry_num_kinds(self->old); k++) {
        missing += tnio_symmetry_counts_fermions(tnio_symmetry_kind(self->old, k));
    }
    for (int64_t i = 0; i < count; i++) {
        charges[i].is_marked =
            is_free(self, i) &&
            tnio_symmetry_counts_fermions(tnio_symmetry_kind(self->old, charges[i].source));
        missing -= charges[i].is_marked;
    }
    bool is_done = marks_fermions(self->old) && missing == 0;
    for (int64_t i = 0, marked = 0; !is_done && i < count; i++) {
        charges[i].is_marked = !marked && self->has_fermions &&
                               self->readings[i].what == TNIO_COUNTS_QUANTA &&
                               symmetry_modulus(tnio_symmetry_kind(self->subgroup, i)) % 2 == 0;
        marked += charges[i].is_marked;
    }
}

/* With coupling data, what a basis explains stays unnamed, as in tenet. */
static const char *choose_name(const weighing *self, int64_t charge) {
    reading own = self->readings[charge];
    bool has_names = is_plain(self->task->symmetry);
    if (own.source < 0) {
        bool is_usual =
            has_names && symmetry_modulus(tnio_symmetry_kind(self->subgroup, charge)) == 0;
        return !is_usual ? NULL : own.what == TNIO_COUNTS_QUANTA ? "N" : TWICE_SZ;
    }
    bool is_explained =
        !self->has_strangers && (old_charge_counts(self, own.source, TNIO_COUNTS_QUANTA) ||
                                 old_charge_counts(self, own.source, TNIO_COUNTS_TWICE_SZ));
    return is_explained && !has_names ? NULL
                                      : charge_name(tnio_symmetry_kind(self->old, own.source));
}

static tnio_status describe_charges(const weighing *self, tnio_error **err) {
    imposing *task = self->task;
    TRY_ALLOCATE(task->charges, tnio_symmetry_num_kinds(self->subgroup), err);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        task->charges[i] = (new_charge){self->readings[i].source, choose_name(self, i), false};
    }
    if (!tnio_symmetry_is_fermionic(task->symmetry)) {
        mark_fermions(self);
    }
    return TNIO_OK;
}

tnio_status weigh_states(imposing *self, tnio_error **err) {
    __attribute__((cleanup(weighing_clear)))
    weighing work = {.task = self,
                     .old = tnio_chain_symmetry(self->state),
                     .subgroup = tnio_coupler_subgroup(self->coupler)};
    TRY_ALLOCATE(work.readings, tnio_symmetry_num_kinds(work.subgroup), err);
    TRY_ALLOCATE(work.is_taken, tnio_symmetry_num_kinds(work.old), err);
    read_named_charges(&work);
    TRY(read_bases(&work, err));
    TRY(require_action(&work, err));
    if (has_subgroups_charges(&work)) {
        for (int64_t i = 0; i < tnio_symmetry_num_kinds(work.old); i++) {
            work.readings[i] = (reading){TNIO_COUNTS_OTHER, i};
        }
    } else {
        TRY(read_other_charges(&work, err));
        TRY(require_no_choice(&work, err));
    }
    for (int64_t i = 0; i < self->length; i++) {
        TRY(weigh_site(&work, i, err));
    }
    return describe_charges(&work, err);
}
