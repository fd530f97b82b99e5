/* Finds what each charge of the new symmetry's subgroup counts, and its value in each local state.
 * A local basis tells that best, since the old charges come in any order and units. */
#include "modules/mps/lapack/impose.h"

/* The name that coupling data gives to what TNIO_COUNTS_TWICE_SZ counts. */
static const char TWICE_SZ[] = "2*Sz";

typedef struct reading {
    int32_t what;   /* on a site whose basis can count it */
    int64_t source; /* the old charge that gives it otherwise, or -1 */
} reading;

typedef struct weighing {
    imposing *task;
    const tnio_symmetry *old, *subgroup;
    reading *readings;
    bool *is_taken; /* for each old charge */
    bool has_fermions, has_bosons, has_spins, has_strangers;
} weighing;

static void weighing_clear(weighing *self) {
    free(self->readings);
    free(self->is_taken);
}

static const char *charge_name(const tnio_symmetry *kind) {
    return tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
}

/* 0 for the integers, and -1 if the labels are no integers modulo anything. */
static int64_t modulus_of(const tnio_symmetry *kind) {
    int64_t minus_one = 0;
    return tnio_symmetry_width(kind) == 1 &&
                   tnio_sector_dual(kind, &(int64_t){1}, &minus_one, NULL) == TNIO_OK
               ? minus_one + 1
               : -1;
}

static bool is_same_kind(const tnio_symmetry *a, const tnio_symmetry *b) {
    return same_text(tnio_symmetry_name(a), tnio_symmetry_name(b));
}

/* Whether the user chooses what it counts, as no coupling data does. */
static bool is_free(const weighing *self, int64_t charge) {
    const tnio_symmetry *kind =
        tnio_symmetry_kind(self->task->symmetry, self->task->owners[charge]);
    return tnio_symmetry_is_abelian(kind) && !tnio_symmetry_is_fermionic(kind);
}

/* The first old charge like `kind` that is not taken, with this name unless that is NULL. */
static int64_t take_charge(weighing *self, const tnio_symmetry *kind, const char *name) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        const tnio_symmetry *old = tnio_symmetry_kind(self->old, i);
        if (!self->is_taken[i] && is_same_kind(old, kind) &&
            (!name || same_text(charge_name(old), name))) {
            self->is_taken[i] = true;
            return i;
        }
    }
    return -1;
}

static bool old_charge_counts(const weighing *self, int64_t charge, int32_t what) {
    bool found = false;
    for (int64_t i = 0; !found && i < self->task->length; i++) {
        found = tnio_leg_charge_counts(old_leg(self->task, i), self->task->spaces[i].basis,
                                       charge) == what;
    }
    return found;
}

/* Reads the charges that coupling data names or flags. */
static void read_named_charges(weighing *self) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, i);
        const char *name = charge_name(kind);
        self->readings[i] = (reading){tnio_symmetry_counts_fermions(kind) ? TNIO_COUNTS_QUANTA
                                      : same_text(name, TWICE_SZ)         ? TNIO_COUNTS_TWICE_SZ
                                                                          : TNIO_COUNTS_OTHER,
                                      name ? take_charge(self, kind, name) : -1};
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

/* A site that nothing else explains is a spin if its charges put its states in order, or if it has
 * just two. The reverse order would only turn the whole state over. */
static tnio_status assume_spin(const tnio_leg *leg, tnio_basis **basis, bool *is_assumed,
                               tnio_error **err) {
    SCOPED(basis, spin);
    int32_t certainty = 0;
    TRY(tnio_leg_find_basis(leg, "spin", 0, &certainty, &spin, err));
    if (certainty >= TNIO_BASIS_IMPLIED || tnio_leg_dim(leg) == 2) {
        *is_assumed = certainty != TNIO_BASIS_KNOWN;
        tnio_basis_free(*basis);
        *basis = TAKE(spin);
    }
    return TNIO_OK;
}

static tnio_status note_assumption(const weighing *self, int64_t index, tnio_error **err) {
    const tnio_basis *basis = self->task->spaces[index].basis;
    SCOPED_BUFFER(states);
    for (int64_t i = 0; i < min_i64(tnio_basis_dim(basis), 8); i++) {
        buffer_printf(&states, "%s%s", i ? ", " : "", tnio_basis_state(basis, i));
    }
    return job_note(self->task->job, err,
                    "site %" PRId64 " names no basis, so it and its like are read as %s (%s%s)",
                    index, tnio_basis_kind(basis), buffer_text(&states),
                    tnio_basis_dim(basis) > 8 ? ", ..." : "");
}

static tnio_status find_bases(weighing *self, tnio_error **err) {
    const reading *spin = find_reading(self, TNIO_COUNTS_TWICE_SZ);
    bool wants_spins = spin && !find_reading(self, TNIO_COUNTS_QUANTA);
    bool is_noted = false;
    for (int64_t i = 0; i < self->task->length; i++) {
        const tnio_leg *leg = old_leg(self->task, i);
        tnio_basis **basis = &self->task->spaces[i].basis;
        int32_t certainty = 0;
        TRY(tnio_leg_find_basis(leg, NULL, 0, &certainty, basis, err));
        bool is_assumed = certainty == TNIO_BASIS_TIED;
        if ((spin && SITE_IS(*basis, "qubit")) ||
            (wants_spins && !*basis && spin->source < 0 && tnio_leg_dim(leg) > 1)) {
            TRY(assume_spin(leg, basis, &is_assumed, err));
        }
        if (is_assumed && !is_noted) {
            TRY(note_assumption(self, i, err));
            is_noted = true;
        }
        self->has_fermions |= holds_fermions(*basis);
        self->has_bosons |= SITE_IS(*basis, "boson");
        self->has_spins |= SITE_IS(*basis, "spin", "electron", "tj");
        self->has_strangers |= !is_built_in(*basis);
    }
    return TNIO_OK;
}

/* An old charge that says the same as a named one is not left for another. */
static void take_duplicates(weighing *self) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->subgroup); i++) {
        int32_t what = self->readings[i].what;
        for (int64_t k = 0; what != TNIO_COUNTS_OTHER && k < tnio_symmetry_num_kinds(self->old);
             k++) {
            const tnio_symmetry *old = tnio_symmetry_kind(self->old, k);
            self->is_taken[k] |=
                is_same_kind(old, tnio_symmetry_kind(self->subgroup, i)) &&
                (old_charge_counts(self, k, what) ||
                 (what == TNIO_COUNTS_QUANTA && tnio_symmetry_counts_fermions(old)));
        }
    }
}

/* What the bases offer to the free charges: particles, then the spin, unless that is all that the
 * state conserves. */
static int64_t list_quantities(const weighing *self, int64_t wanted, int32_t out[2]) {
    bool has_number = self->has_fermions || self->has_bosons;
    bool has_spin = self->has_spins && !find_reading(self, TNIO_COUNTS_TWICE_SZ);
    bool conserves_only_spin = false;
    for (int64_t i = 0, seen = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        if (modulus_of(tnio_symmetry_kind(self->old, i)) == 0) {
            conserves_only_spin = seen++ == 0 && old_charge_counts(self, i, TNIO_COUNTS_TWICE_SZ);
        }
    }
    bool spin_leads = has_spin && (!has_number || (conserves_only_spin && wanted == 1));
    out[spin_leads] = TNIO_COUNTS_QUANTA;
    out[!spin_leads] = TNIO_COUNTS_TWICE_SZ;
    return self->has_strangers ? 0 : has_number + has_spin;
}

static tnio_status read_other_charges(weighing *self, tnio_error **err) {
    const tnio_job *job = self->task->job;
    int64_t count = tnio_symmetry_num_kinds(self->subgroup);
    int64_t wanted = 0;
    for (int64_t i = 0; i < count; i++) {
        wanted += is_free(self, i) && modulus_of(tnio_symmetry_kind(self->subgroup, i)) == 0;
    }
    int32_t quantities[2];
    int64_t offered = list_quantities(self, wanted, quantities);
    bool follows_bases = wanted <= offered && !tnio_job_option(job, "charges") &&
                         !tnio_job_option(job, "charge_scales") &&
                         !tnio_job_option(job, "charge_shifts");
    for (int64_t i = 0, next = 0; i < count; i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, i);
        reading *own = &self->readings[i];
        if (own->what != TNIO_COUNTS_OTHER || own->source >= 0) {
            continue;
        }
        bool may_count = is_free(self, i) && next < offered && modulus_of(kind) >= 0;
        if (!may_count || !follows_bases || modulus_of(kind) != 0) {
            own->source = take_charge(self, kind, NULL);
        }
        if (own->source >= 0) {
            /* It may be the next quantity, which another charge must then not repeat. */
            next = follows_bases ? next : offered;
        } else if (may_count) {
            own->what = quantities[next++];
        } else {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "neither its charges (%s) nor the bases of its sites give a %s charge for "
                        "%s",
                        tnio_symmetry_name(self->old), tnio_symmetry_name(kind),
                        is_free(self, i) ? "that factor of the product"
                                         : tnio_symmetry_name(tnio_symmetry_kind(
                                               self->task->symmetry, self->task->owners[i])));
        }
    }
    return TNIO_OK;
}

/* The parity of the old charges that count fermions, or -1 if there are none. */
static int64_t flagged_parity(const weighing *self, const int64_t *label) {
    int64_t parity = -1;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        if (tnio_symmetry_counts_fermions(tnio_symmetry_kind(self->old, i))) {
            parity = max_i64(parity, 0) ^ (label[kind_offset(self->old, i)] & 1);
        }
    }
    return parity;
}

/* Gives one charge of a state that has the old `label`, or false if nothing tells it. */
static bool count_charge(const weighing *self, int64_t charge, const tnio_basis *basis,
                         int64_t state, const int64_t *label, int64_t *out) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->subgroup, charge);
    reading own = self->readings[charge];
    int64_t modulus = modulus_of(kind);
    if (tnio_symmetry_counts_fermions(kind) && !holds_fermions(basis) && modulus == 2 &&
        flagged_parity(self, label) >= 0) {
        *out = flagged_parity(self, label);
    } else if (own.what != TNIO_COUNTS_OTHER && is_built_in(basis)) {
        /* Beside fermions, bosons are phonons or the like, and no part of the number. */
        bool counts = own.what == TNIO_COUNTS_TWICE_SZ || holds_fermions(basis) ||
                      (SITE_IS(basis, "boson") && !self->has_fermions && is_free(self, charge));
        int64_t value = counts ? tnio_basis_count(basis, state, own.what) : 0;
        *out = modulus > 0 ? (value % modulus + modulus) % modulus : value;
    } else if (own.source >= 0) {
        memcpy(out, label + kind_offset(self->old, own.source),
               (size_t)tnio_symmetry_width(kind) * sizeof *out);
    } else {
        return false;
    }
    return true;
}

static tnio_status fail_unknown(const weighing *self, int64_t index, int64_t charge,
                                tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "site %" PRId64 " has no built-in basis, and no charge that %s", index,
                self->readings[charge].what == TNIO_COUNTS_QUANTA
                    ? "is marked as counting fermions"
                    : "is named 2*Sz (see the option charge_names)");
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
                              space->weights + state * width + kind_offset(self->subgroup, i))) {
                return fail_unknown(self, index, i, err);
            }
        }
    }
    return TNIO_OK;
}

/* Any state would have a symmetry that acts on none of its sites, so asking for it is a mistake. */
static tnio_status require_action(const weighing *self, tnio_error **err) {
    bool has_fermions = self->has_fermions;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        has_fermions |= tnio_symmetry_counts_fermions(tnio_symmetry_kind(self->old, i)) != 0;
    }
    const char *lacking = find_reading(self, TNIO_COUNTS_QUANTA) && !has_fermions ? "fermions"
                          : find_reading(self, TNIO_COUNTS_TWICE_SZ) && !self->has_spins ? "a spin"
                                                                                         : NULL;
    return !lacking || self->has_strangers
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "none of its sites has %s; the first is of the kind %s", lacking,
                      tnio_basis_kind(self->task->spaces[0].basis));
}

tnio_status weigh_states(imposing *self, tnio_error **err) {
    __attribute__((cleanup(weighing_clear)))
    weighing work = {.task = self,
                     .old = tnio_chain_symmetry(self->state),
                     .subgroup = tnio_coupler_subgroup(self->coupler)};
    TRY_ALLOCATE(work.readings, tnio_symmetry_num_kinds(work.subgroup), err);
    TRY_ALLOCATE(work.is_taken, tnio_symmetry_num_kinds(work.old), err);
    read_named_charges(&work);
    TRY(find_bases(&work, err));
    TRY(require_action(&work, err));
    take_duplicates(&work);
    TRY(read_other_charges(&work, err));
    for (int64_t i = 0; i < self->length; i++) {
        TRY(weigh_site(&work, i, err));
    }
    return TNIO_OK;
}
