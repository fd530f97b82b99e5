/* What the charges of a leg say about its states. */
#include "core/model/basis.h"

/* Matching states to sectors takes quadratic time, for every reading of every charge. */
enum { MAX_PLACED = 1024, MAX_GUESSED = 32, MAX_CHARGES = 4, NUM_READINGS = 3 };

static bool is_label_of(int64_t label, int64_t count, int64_t modulus) {
    return label == (modulus > 0 ? (count % modulus + modulus) % modulus : count);
}

/* What a charge may count on this kind of site, from the likeliest reading to the least. */
static int32_t reading_at(site_kind kind, int64_t place) {
    static const int32_t readings[2][NUM_READINGS] = {
        {TNIO_COUNTS_QUANTA, TNIO_COUNTS_TWICE_SZ, TNIO_COUNTS_NOTHING},
        {TNIO_COUNTS_NOTHING, TNIO_COUNTS_TWICE_SZ, TNIO_COUNTS_QUANTA}};
    return readings[kind != ELECTRON && kind != TJ][place];
}

int32_t tnio_leg_charge_counts(const tnio_leg *self, const tnio_basis *basis, int64_t charge) {
    if (!self || !basis || basis->dim != self->dim ||
        self->symmetry->width != self->symmetry->num_kinds ||
        !in_range(charge, self->symmetry->width)) {
        return TNIO_COUNTS_OTHER;
    }
    int64_t modulus = symmetry_modulus(self->symmetry->kinds[charge]);
    for (int64_t place = 0; modulus >= 0 && place < NUM_READINGS; place++) {
        int32_t what = reading_at(basis->kind, place);
        bool holds = true;
        for (int64_t sector = 0, index = 0; holds && sector < self->num_sectors; sector++) {
            for (int64_t k = 0; k < self->dims[sector]; k++, index++) {
                holds &= is_label_of(leg_label(self, sector)[charge],
                                     tnio_basis_amount(basis, index, what), modulus);
            }
        }
        if (holds) {
            return what;
        }
    }
    return TNIO_COUNTS_OTHER;
}

/* An attempt to find the states of a kind of site on a leg. */
typedef struct placing {
    const tnio_leg *leg;
    site_kind kind;
    bool is_reversed; /* states of equal charge lie in the reverse of the standard order */
    int64_t moduli[MAX_CHARGES];
    int32_t readings[MAX_CHARGES];
    bool has_ties;
    int64_t numbers[MAX_PLACED]; /* of each index */
} placing;

static bool sector_holds(const placing *self, int64_t sector, int64_t number) {
    bool holds = true;
    for (int64_t i = 0; i < self->leg->symmetry->width; i++) {
        holds &= is_label_of(leg_label(self->leg, sector)[i],
                             state_count(self->kind, self->leg->dim, number, self->readings[i]),
                             self->moduli[i]);
    }
    return holds;
}

static bool place_states(placing *self) {
    const tnio_leg *leg = self->leg;
    bool is_placed[MAX_PLACED] = {false};
    self->has_ties = false;
    for (int64_t sector = 0, index = 0, end = 0; sector < leg->num_sectors; sector++) {
        int64_t candidates = 0;
        end += leg->dims[sector];
        for (int64_t i = 0; i < leg->dim; i++) {
            int64_t number = self->is_reversed ? leg->dim - 1 - i : i;
            bool holds = sector_holds(self, sector, number);
            candidates += holds;
            if (holds && !is_placed[number] && index < end) {
                is_placed[number] = true;
                self->numbers[index++] = number;
            }
        }
        if (index < end) {
            return false;
        }
        self->has_ties |= candidates > 1;
    }
    return true;
}

static bool place_by_charges(placing *self) {
    const tnio_symmetry *symmetry = self->leg->symmetry;
    int64_t attempts = 1;
    if (self->leg->dim > MAX_PLACED || symmetry->width > MAX_CHARGES ||
        symmetry->width != symmetry->num_kinds) {
        return false;
    }
    for (int64_t i = 0; i < symmetry->width; i++, attempts *= NUM_READINGS) {
        self->moduli[i] = symmetry_modulus(symmetry->kinds[i]);
        if (self->moduli[i] < 0) {
            return false;
        }
    }
    for (int64_t attempt = 0; attempt < attempts; attempt++) {
        for (int64_t i = 0, rest = attempt; i < symmetry->width; i++, rest /= NUM_READINGS) {
            self->readings[i] = reading_at(self->kind, rest % NUM_READINGS);
        }
        if (place_states(self)) {
            return true;
        }
    }
    return false;
}

/* A single U(1) charge in other units, such as 1 and 2 for a spin, still puts the states in order.
 */
static bool place_by_size(placing *self) {
    const tnio_leg *leg = self->leg;
    if (leg->symmetry->width != 1 || symmetry_modulus(leg->symmetry->kinds[0]) != 0 ||
        leg->num_sectors != leg->dim || leg->dim > MAX_PLACED || self->kind == ELECTRON ||
        self->kind == TJ) {
        return false;
    }
    for (int64_t i = 0; i < leg->dim; i++) {
        int64_t below = 0;
        for (int64_t other = 0; other < leg->dim; other++) {
            if (other != i && leg->labels[other] == leg->labels[i]) {
                return false;
            }
            below += leg->labels[other] < leg->labels[i];
        }
        self->numbers[i] = self->kind == SPIN ? leg->dim - 1 - below : below;
    }
    self->has_ties = false;
    return true;
}

/* Whether a charge has no name, or a usual one for what it seems to count. */
static bool has_usual_name(const tnio_symmetry *kind, int32_t what, uint32_t holds) {
    static const char *const numbers[] = {"N", "Nf", "Ne", "Ntot"};
    const char *name =
        holds & TNIO_HOLDS_CHARGE_NAMES ? kind->properties[TNIO_PROPERTY_CHARGE_NAME] : NULL;
    bool is_usual = !name || !*name;
    for (int64_t i = 0; !is_usual && what == TNIO_COUNTS_QUANTA && i < COUNT_OF(numbers); i++) {
        is_usual = equal_ignoring_case(name, numbers[i]);
    }
    return is_usual || (what == TNIO_COUNTS_TWICE_SZ &&
                        (strcasestr(name, "sz") || strcasestr(name, "s_z") ||
                         strcasestr(name, "spin") || equal_ignoring_case(name, "m")));
}

/* Whether no other common site has these charges. */
static bool is_telling(const placing *self, uint32_t holds) {
    bool has_spin = false;
    bool has_number = false;
    bool has_fermions = false;
    for (int64_t i = 0; i < self->leg->symmetry->width; i++) {
        const tnio_symmetry *kind = self->leg->symmetry->kinds[i];
        bool counts_fermions =
            kind->is_fermionic || (kind->counts_fermions && (holds & TNIO_HOLDS_FERMION_COUNTS));
        if (self->readings[i] == TNIO_COUNTS_TWICE_SZ && self->moduli[i] == 0) {
            if (counts_fermions || !has_usual_name(kind, TNIO_COUNTS_TWICE_SZ, holds)) {
                return false;
            }
            has_spin = true;
        }
        has_number |= self->readings[i] == TNIO_COUNTS_QUANTA && self->moduli[i] == 0 &&
                      (counts_fermions || has_usual_name(kind, TNIO_COUNTS_QUANTA, holds));
        has_fermions |= self->readings[i] == TNIO_COUNTS_QUANTA && counts_fermions;
    }
    if (self->kind == SPIN || self->kind == FERMION) {
        return self->kind == SPIN ? has_spin && !has_fermions : has_fermions;
    }
    return has_spin + has_number + has_fermions >= 2;
}

static bool recognise(placing *self, uint32_t holds) {
    const tnio_leg *leg = self->leg;
    /* On a leg with the sign -1, a label may be the charge or its negative, so nothing is guessed.
     */
    if (leg_is_negative(leg) || (leg->symmetry->width > 1 && leg->dim > MAX_GUESSED)) {
        return false;
    }
    for (self->kind = SPIN; self->leg->symmetry->width > 0 && self->kind <= TJ; self->kind++) {
        if (site_kind_has_dim(self->kind, self->leg->dim) && place_by_charges(self) &&
            is_telling(self, holds)) {
            return true;
        }
    }
    return false;
}

tnio_status basis_implied(const tnio_leg *leg, uint32_t holds, tnio_basis **out, tnio_error **err) {
    placing found = {.leg = leg};
    *out = NULL;
    return recognise(&found, holds) && !found.has_ties
               ? basis_numbered(found.kind, leg->dim, found.numbers, out, err)
               : TNIO_OK;
}

/* A qubit's 0 is a spin's up. */
static bool is_alike(const tnio_basis *own, site_kind kind) {
    bool are_two_levels = own->dim == 2 && (own->kind == SPIN || own->kind == QUBIT) &&
                          (kind == SPIN || kind == QUBIT);
    return own->kind == kind || are_two_levels;
}

bool basis_is_contrary(const tnio_leg *leg) {
    placing found = {.leg = leg};
    if (!recognise(&found, UINT32_MAX) || found.has_ties || !is_alike(leg->basis, found.kind)) {
        return false;
    }
    bool differs = false;
    for (int64_t i = 0; i < leg->dim; i++) {
        differs |= leg->basis->states[i].number != found.numbers[i];
    }
    return differs;
}

static tnio_status find_named(placing *found, int32_t *certainty, tnio_basis **out,
                              tnio_error **err) {
    const tnio_leg *leg = found->leg;
    if (leg->basis && is_alike(leg->basis, found->kind)) {
        *certainty = TNIO_BASIS_KNOWN;
        return leg->basis->kind == found->kind
                   ? (*out = tnio_basis_retain(leg->basis), TNIO_OK)
                   : basis_numbered(
                         found->kind, 2,
                         (int64_t[]){leg->basis->states[0].number, leg->basis->states[1].number},
                         out, err);
    }
    if (!place_by_charges(found) && !place_by_size(found)) {
        *certainty = TNIO_BASIS_UNEXPLAINED;
        return basis_numbered(found->kind, leg->dim, NULL, out, err);
    }
    *certainty = found->has_ties ? TNIO_BASIS_TIED : TNIO_BASIS_IMPLIED;
    return basis_numbered(found->kind, leg->dim, found->numbers, out, err);
}

tnio_status tnio_leg_find_basis(const tnio_leg *self, const char *kind, int32_t flags,
                                int32_t *certainty, tnio_basis **out, tnio_error **err) {
    ENTER_OUT(err, out, self, certainty);
    TRY(check_constant("flags", flags, TNIO_BASIS_REVERSED, err));
    placing found = {.leg = self, .is_reversed = flags & TNIO_BASIS_REVERSED};
    *certainty = TNIO_BASIS_UNEXPLAINED;
    if (kind) {
        found.kind = site_kind_named(kind);
        if (found.kind == USERS_KIND || !site_kind_has_dim(found.kind, self->dim)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "it has %" PRId64 " states, and no %.40s site has", self->dim, kind);
        }
        return find_named(&found, certainty, out, err);
    }
    if (self->basis) {
        *certainty = TNIO_BASIS_KNOWN;
        *out = tnio_basis_retain(self->basis);
        return TNIO_OK;
    }
    if (!recognise(&found, UINT32_MAX)) {
        return TNIO_OK;
    }
    *certainty = found.has_ties ? TNIO_BASIS_TIED : TNIO_BASIS_IMPLIED;
    return basis_numbered(found.kind, self->dim, found.numbers, out, err);
}
