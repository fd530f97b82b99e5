/* ITensor's operators go by a site's tag and the position of each state, never by its charges. So
 * a site gets a tag only if its states are in that type's order. */
#include "plugins/formats/hdf5/itensor/writing.h"
#include "support/text.h"

/* Larger sites are not compared with a type's charges. */
enum { MAX_STATES = 256 };

typedef enum family { SPINS, FERMIONS, BOSONS } family;
typedef enum quantity { TWICE_SZ, NUMBER, PARITY } quantity;

typedef struct site_type {
    const char *tag;
    family family;
    int64_t dim; /* 0: any */
} site_type;

/* Fermions have the first `dim` of the states empty, up, down and both. */
static const site_type types[] = {
    {"S=1/2", SPINS, 2},      {"S=1", SPINS, 3},         {"S=3/2", SPINS, 4},
    {"S=2", SPINS, 5},        {"Electron", FERMIONS, 4}, {"tJ", FERMIONS, 3},
    {"Fermion", FERMIONS, 2}, {"Boson", BOSONS, 0},      {"Qubit", BOSONS, 2}};

typedef struct match {
    const site_type *type;
    bool is_placed; /* the charges say which sector holds each state */
    bool is_exact;  /* and they have the type's own values */
    quantity quantities[QN_SLOTS];
    int64_t dim;
    int64_t sectors[MAX_STATES]; /* of each state */
} match;

static bool has_quantity(const site_type *type, quantity counted) {
    switch (type->family) {
    case SPINS:
        return counted == TWICE_SZ || (counted == PARITY && type->dim == 2);
    case FERMIONS:
        return counted != TWICE_SZ || type->dim > 2;
    default:
        return counted != TWICE_SZ;
    }
}

static int64_t charge_of(const site_type *type, quantity counted, int64_t state) {
    if (type->family == SPINS) {
        return counted == TWICE_SZ ? type->dim - 1 - 2 * state : 1 - state;
    }
    int64_t number = type->family == FERMIONS ? (state + 1) / 2 : state;
    return counted == NUMBER   ? number
           : counted == PARITY ? number % 2
                               : (state == 1) - (state == 2);
}

static bool place_states(match *self, const tnio_leg *leg) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    int64_t count = tnio_leg_num_sectors(leg);
    int64_t used[MAX_STATES] = {0};
    for (int64_t state = 0; state < self->dim; state++) {
        int64_t label[QN_SLOTS] = {0};
        for (int64_t i = 0; i < width; i++) {
            label[i] = charge_of(self->type, self->quantities[i], state);
        }
        int64_t at = 0;
        while (at < count && (used[at] == tnio_leg_dims(leg)[at] ||
                              memcmp(tnio_leg_labels(leg) + at * width, label,
                                     (size_t)width * sizeof *label) != 0)) {
            at++;
        }
        if (at == count) {
            return false;
        }
        used[at]++;
        self->sectors[state] = at;
    }
    return true;
}

/* The U(1) charge at `spin_place`, if any, is taken for the spin and another for the number. */
static bool assign_quantities(match *self, const tnio_symmetry *symmetry, int64_t spin_place) {
    bool is_taken[PARITY + 1] = {false};
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        int64_t order = itensor_order_of(tnio_symmetry_kind(symmetry, i));
        quantity counted = order == 2 ? PARITY : i == spin_place ? TWICE_SZ : NUMBER;
        if (order > 2 || is_taken[counted] || !has_quantity(self->type, counted)) {
            return false;
        }
        is_taken[counted] = true;
        self->quantities[i] = counted;
    }
    return true;
}

/* A single U(1) charge in other units, such as 0 and 1 for a spin, still orders a ladder. */
static bool place_by_size(match *self, const tnio_leg *leg) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    const int64_t *labels = tnio_leg_labels(leg);
    if (tnio_symmetry_num_kinds(symmetry) != 1 ||
        itensor_order_of(tnio_symmetry_kind(symmetry, 0)) != 1 ||
        tnio_leg_num_sectors(leg) != self->dim ||
        (self->type->family == FERMIONS && self->dim > 2)) {
        return false;
    }
    for (int64_t sector = 0; sector < self->dim; sector++) {
        int64_t below = 0;
        for (int64_t other = 0; other < self->dim; other++) {
            if (other != sector && labels[other] == labels[sector]) {
                return false;
            }
            below += labels[other] < labels[sector];
        }
        self->sectors[self->type->family == SPINS ? self->dim - 1 - below : below] = sector;
    }
    return true;
}

static bool fits(const site_type *type, int64_t dim) {
    return type->dim == 0 || type->dim == dim;
}

static match compare(const site_type *type, const tnio_leg *leg) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t count = tnio_symmetry_num_kinds(symmetry);
    match result = {.type = type, .dim = tnio_leg_dim(leg)};
    if (!fits(type, result.dim) || result.dim > MAX_STATES || count < 1 || count > QN_SLOTS) {
        return result;
    }
    for (int64_t place = -1; place < count && !result.is_exact; place++) {
        result.is_exact = assign_quantities(&result, symmetry, place) && place_states(&result, leg);
    }
    result.is_placed = result.is_exact || place_by_size(&result, leg);
    return result;
}

/* Whether no other common site has these charges, and they tell all its states apart. */
static bool is_determined(const match *self, const tnio_symmetry *symmetry) {
    bool has[PARITY + 1] = {false};
    bool counts_fermions = false;
    for (int64_t i = 0; self->is_exact && i < tnio_symmetry_num_kinds(symmetry); i++) {
        has[self->quantities[i]] = true;
        counts_fermions |= tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i)) != 0;
    }
    if (self->type->family == FERMIONS) {
        return self->type->dim == 2 ? counts_fermions : has[TWICE_SZ] && has[NUMBER];
    }
    return has[TWICE_SZ];
}

static const site_type *named_type(const tnio_job *job) {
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

static bool recognises(const tnio_job *job) {
    return same_text(tnio_job_option(job, "site_type"), "auto");
}

static match find_type(const tnio_job *job, const tnio_leg *leg) {
    if (named_type(job)) {
        return compare(named_type(job), leg);
    }
    for (int64_t i = 0; recognises(job) && i < COUNT_OF(types); i++) {
        match found = compare(&types[i], leg);
        if (is_determined(&found, tnio_leg_symmetry(leg))) {
            return found;
        }
    }
    return (match){0};
}

static bool is_in_order(const match *self) {
    for (int64_t state = 1; state < self->dim; state++) {
        if (self->sectors[state] < self->sectors[state - 1]) {
            return false;
        }
    }
    return true;
}

int32_t itensor_order_basis(const tnio_job *job, const tnio_tensor *site, int64_t axis,
                            int64_t *order) {
    const tnio_leg *leg = tnio_tensor_leg(site, axis);
    match found = find_type(job, leg);
    if (!found.is_placed || is_in_order(&found) ||
        (itensor_has_identity(leg) && !named_type(job))) {
        return 0;
    }
    int64_t count = 0;
    for (int64_t state = 0; state < found.dim; state++) {
        if (state == 0 || found.sectors[state] != found.sectors[state - 1]) {
            /* One sector holds states that ITensor keeps apart. */
            if (count == tnio_leg_num_sectors(leg)) {
                return 0;
            }
            order[count++] = found.sectors[state];
        }
    }
    return 1;
}

static const char *tag_of(const site_type *type, itensor_reader reader) {
    return reader != FOR_JULIA && strcmp(type->tag, "Electron") == 0 ? "Elec" : type->tag;
}

static const char *name_of(const site_type *type, quantity counted, itensor_reader reader) {
    if (counted == TWICE_SZ) {
        return "Sz";
    }
    if (type->family == FERMIONS) {
        return counted == NUMBER ? "Nf" : reader == FOR_JULIA ? "NfParity" : "Pf";
    }
    if (counted == NUMBER) {
        return reader == FOR_CPP ? "Nb" : "Number";
    }
    return type->family == SPINS && reader == FOR_JULIA ? "SzParity" : "Parity";
}

/* A charge takes its customary name only if every site agrees on it. */
static void agree_on_names(itensor_plan *self, int64_t site, const match *found) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        const char *name =
            found->is_exact ? name_of(found->type, found->quantities[i], self->reader) : NULL;
        const char *before = self->customs[i].name;
        bool agrees = name && (site == 0 || (before && strcmp(before, name) == 0));
        self->customs[i].name = agrees ? name : NULL;
        self->customs[i].counts_fermions =
            agrees && found->type->family == FERMIONS && found->quantities[i] != TWICE_SZ;
    }
}

/* Whether the charges leave the order of some states open. */
static bool is_open(const match *self, const tnio_leg *leg) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    for (int64_t state = 0; self->is_placed && state < self->dim; state++) {
        for (int64_t other = 0; other < state; other++) {
            if (memcmp(tnio_leg_labels(leg) + self->sectors[state] * width,
                       tnio_leg_labels(leg) + self->sectors[other] * width,
                       (size_t)width * sizeof(int64_t)) == 0) {
                return true;
            }
        }
    }
    return !self->is_placed;
}

/* The physical leg, if it points out, and an operator's input mirrors it. */
static const tnio_leg *ket_leg(const tnio_chain *chain, int64_t index) {
    const tnio_tensor *site = tnio_chain_site(chain, index);
    const tnio_leg *out = tnio_tensor_leg(site, tnio_chain_axis(chain, index, TNIO_PHYSICAL));
    const tnio_leg *in = tnio_tensor_leg(site, tnio_chain_axis(chain, index, TNIO_PHYSICAL_IN));
    bool has_arrows = tnio_symmetry_num_kinds(tnio_chain_symmetry(chain)) > 0;
    if (has_arrows && tnio_leg_direction(out) != TNIO_OUT) {
        return NULL;
    }
    return !in || (itensor_same_space(out, in) &&
                   (!has_arrows || tnio_leg_direction(in) == TNIO_IN))
               ? out
               : NULL;
}

static tnio_status check_named(const itensor_plan *self, const tnio_leg *leg, const match *found,
                               tnio_error **err) {
    const site_type *type = named_type(self->job);
    if (!leg) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its physical legs are not those of a %s site",
                    type->tag);
    }
    if (!fits(type, found->dim)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has %" PRId64 " states, and %s has %" PRId64,
                    found->dim, type->tag, type->dim);
    }
    if (found->is_placed && !is_in_order(found) && !tnio_job_option(self->job, "basis")) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "states of one charge lie apart in %s; give their order with the option basis",
                    type->tag);
    }
    return TNIO_OK;
}

static tnio_status report(const itensor_plan *self, const bool *seen, bool has_untyped,
                          tnio_error **err) {
    for (int64_t i = 0; !named_type(self->job) && i < COUNT_OF(types); i++) {
        TRY(seen[i] ? itensor_tell(self, err,
                                   "going by their charges, sites are taken for ITensor's %s (the "
                                   "option site_type overrides this)",
                                   types[i].tag)
                    : TNIO_OK);
    }
    if (has_untyped && recognises(self->job)) {
        itensor_tell(self, NULL,
                     "the charges do not tell the site type, which ITensor's operators need; name "
                     "it with the option site_type");
    }
    return TNIO_OK;
}

tnio_status itensor_plan_site_types(itensor_plan *self, tnio_error **err) {
    bool is_named = named_type(self->job) != NULL;
    bool seen[COUNT_OF(types)] = {false};
    bool has_untyped = false;
    bool has_open_order = false;
    for (int64_t i = 0; i < self->num_parts; i++) {
        const tnio_leg *leg = ket_leg(self->chain, i);
        match found = leg ? find_type(self->job, leg) : (match){0};
        if (is_named) {
            TRY_AT(check_named(self, leg, &found, err), err, "site %" PRId64, i);
            has_open_order |= is_open(&found, leg);
        }
        found.is_exact = found.is_exact && is_in_order(&found);
        agree_on_names(self, i, &found);
        if (found.type && (is_named || found.is_exact)) {
            self->parts[i].site_tag = tag_of(found.type, self->reader);
            seen[found.type - types] = true;
        }
        has_untyped |= !self->parts[i].site_tag;
    }
    if (has_open_order && !tnio_job_option(self->job, "basis")) {
        TRY(itensor_tell(self, err,
                         "the charges do not tell all states of %s apart, so their stored order is "
                         "taken for ITensor's (the option basis changes it)",
                         tnio_job_option(self->job, "site_type")));
    }
    return report(self, seen, has_untyped, err);
}
