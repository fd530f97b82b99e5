/* The sites of a network that becomes a chain get the signs and charges that chains have. */
#include "core/convert/derived.h"
#include "core/convert/steps.h"
#include "core/model/basis.h"

/* On a copy of the site, whose legs may be shared. */
static tnio_status name_site(shaping *self, tnio_chain *chain, int64_t index, tnio_basis *basis,
                             tnio_error **err) {
    site *at = chain_site(chain, index);
    const pattern *old = at->tensor->pattern;
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, old->rank), err);
    for (int64_t axis = 0; axis < old->rank; axis++) {
        TRY(leg_copy(old->legs[axis], &legs.items[axis], err));
        if (is_physical(at->roles[axis]) && old->legs[axis]->dim == tnio_basis_dim(basis)) {
            TRY(tnio_leg_set_basis(legs.items[axis], basis, err));
        }
    }
    tnio_tensor *result = NULL;
    TRY(tnio_tensor_relabel(at->tensor, legs.items, old->flux, &result, err));
    shaping_replace(self, &at->tensor, result);
    return TNIO_OK;
}

/* ---- Fermions whose creators stand in the opposite order ------------------------------------- */

/* The usual basis with the same states, or NULL if the leg's is not a reversed one. */
static tnio_status find_unreversed(const tnio_leg *leg, tnio_basis **out, tnio_error **err) {
    static const char prefix[] = "reversed ";
    const char *name = tnio_basis_kind(leg->basis);
    const char *states[MOST_FERMION_STATES];
    if (!name || strncmp(name, prefix, strlen(prefix)) != 0) {
        return TNIO_OK;
    }
    site_kind kind = site_kind_named(name + strlen(prefix));
    if ((kind != FERMION && kind != ELECTRON && kind != TJ) || !site_kind_has_dim(kind, leg->dim)) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < leg->dim; i++) {
        states[i] = tnio_basis_state(leg->basis, i);
    }
    return tnio_basis_new(name + strlen(prefix), leg->dim, states, out, err);
}

static tnio_status parity_of(const tnio_leg *leg, int64_t sector, int32_t *out, tnio_error **err) {
    return tnio_sector_describe(leg->symmetry, leg_label(leg, sector), NULL, out, err);
}

/* The site's two creators pass each other, and an odd site passes those on its right. */
static tnio_status unreverse_site(shaping *self, tnio_chain *chain, int64_t index,
                                  int32_t edge_parity, tnio_basis *basis, tnio_error **err) {
    site *at = chain_site(chain, index);
    int64_t axis = tnio_chain_axis(chain, index, TNIO_PHYSICAL);
    int64_t right = tnio_chain_axis(chain, index, TNIO_RIGHT);
    TRY(tensor_build_table(at->tensor, err));
    const pattern *structure = at->tensor->pattern;
    SCOPED_ARRAY(bool, negated);
    TRY_ALLOCATE(negated, structure->num_blocks, err);
    for (int64_t block = 0; block < structure->num_blocks; block++) {
        int32_t own = 0;
        int32_t later = 0;
        TRY(parity_of(structure->legs[axis], pattern_key(structure, block)[axis], &own, err));
        if (right >= 0) {
            TRY(parity_of(structure->legs[right], pattern_key(structure, block)[right], &later,
                          err));
        }
        negated[block] = own && later != edge_parity;
    }
    scaled signs[MOST_FERMION_STATES];
    for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
        signs[i] = (scaled){tnio_basis_amount(basis, i, TNIO_COUNTS_QUANTA) == 2 ? -1 : 1, 0};
    }
    SCOPED(tensor, passed);
    SCOPED(tensor, result);
    TRY(negate_blocks(at->tensor, negated, &passed, err));
    TRY(scale_tensor(passed, (scaling){axis, signs, NULL, {-1, -1}}, &result, err));
    shaping_replace(self, &at->tensor, TAKE(result));
    return name_site(self, chain, index, basis, err);
}

tnio_status unreverse_fermions(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t reversed = 0;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        SCOPED(basis, basis);
        TRY(find_unreversed(tnio_chain_leg(chain, i, TNIO_PHYSICAL), &basis, err));
        reversed += basis != NULL;
    }
    if (reversed == 0) {
        return TNIO_OK;
    }
    if (reversed < chain_length(chain) || !chain->symmetry->is_abelian ||
        !chain->symmetry->is_fermionic) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "reversed fermions get the signs of a chain only if all sites are such, and "
                    "their Abelian symmetry still has the parity; take it as a chain first");
    }
    int32_t edge_parity = 0;
    if (chain_edge(chain, TNIO_RIGHT)) {
        TRY(parity_of(chain_edge(chain, TNIO_RIGHT), 0, &edge_parity, err));
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        SCOPED(basis, basis);
        TRY(find_unreversed(tnio_chain_leg(chain, i, TNIO_PHYSICAL), &basis, err));
        TRY(unreverse_site(self, chain, i, edge_parity, basis, err));
    }
    return TNIO_OK;
}

/* ---- Charges that count the steps down of a spin, or each flavour of electron -----------------
 */

enum { MOST_OLD = 3, MOST_NEW = 3 };
typedef enum tally { STEPS_DOWN, UPS, DOWNS, PARTICLES } tally;

/* Each new charge is a sum of multiples of the old ones. */
typedef struct recount {
    tnio_symmetry *symmetry;
    int64_t modulus; /* of the first new charge; any others are integers */
    int64_t factors[MOST_NEW][MOST_OLD];
    bool starts_at_top; /* a spin's highest state adds its own charge */
} recount;

static void recount_clear(recount *self) {
    tnio_symmetry_free(self->symmetry);
}

static bool leg_counts(const tnio_leg *leg, int64_t charge, tally what) {
    int64_t modulus = symmetry_modulus(leg->symmetry->kinds[charge]);
    const tnio_basis *basis = leg->basis;
    bool holds =
        basis && (modulus == 0 || modulus == 2) &&
        (what == STEPS_DOWN ? basis->kind == SPIN : basis->kind == ELECTRON || basis->kind == TJ);
    for (int64_t i = 0, sector = 0; holds && i < leg->dim; i++) {
        int64_t quanta = tnio_basis_amount(basis, i, TNIO_COUNTS_QUANTA);
        int64_t spin = tnio_basis_amount(basis, i, TNIO_COUNTS_TWICE_SZ);
        int64_t counts[] = {[STEPS_DOWN] = basis->states[i].number,
                            [UPS] = (quanta + spin) / 2,
                            [DOWNS] = (quanta - spin) / 2,
                            [PARTICLES] = quanta};
        sector += i == leg->offsets[sector + 1];
        holds = leg_label(leg, sector)[charge] == (modulus ? counts[what] % 2 : counts[what]);
    }
    return holds;
}

/* The charge that counts this on every physical leg, or -1. */
static int64_t find_counter(const tnio_chain *chain, tally what) {
    for (int64_t charge = 0; charge < chain->symmetry->width; charge++) {
        /* A charge that has a name is some model's own. */
        bool holds = !chain->symmetry->kinds[charge]->properties[TNIO_PROPERTY_CHARGE_NAME];
        for (int64_t i = 0; holds && i < chain_length(chain); i++) {
            const tnio_leg *output = tnio_chain_leg(chain, i, TNIO_PHYSICAL);
            const tnio_leg *input = tnio_chain_leg(chain, i, TNIO_PHYSICAL_IN);
            holds = output && leg_counts(output, charge, what) &&
                    (!input || leg_counts(input, charge, what));
        }
        if (holds) {
            return charge;
        }
    }
    return -1;
}

static tnio_status plan_electrons(shaping *self, const tnio_chain *chain, recount *out,
                                  tnio_error **err) {
    const tnio_symmetry *old = chain->symmetry;
    int64_t ups = find_counter(chain, UPS);
    int64_t downs = find_counter(chain, DOWNS);
    if (ups < 0 || downs < 0 || old->width != 2 + (find_counter(chain, PARTICLES) >= 0) ||
        !symmetry_same_kinds(old->kinds[ups], old->kinds[downs])) {
        return TNIO_OK;
    }
    out->modulus = symmetry_modulus(old->kinds[ups]);
    /* Only a library that has sites of its own is worth the loss of a charge. */
    if (out->modulus && !self->order_states) {
        return TNIO_OK;
    }
    out->factors[0][ups] = out->factors[0][downs] = out->factors[1][ups] = 1;
    out->factors[1][downs] = -1;
    TRY(tnio_symmetry_parse(old->ctx, out->modulus ? "Z2" : "U1 x U1", &out->symmetry, err));
    TRY(tnio_symmetry_set_counts_fermions(out->symmetry->kinds[0], true, err));
    if (out->modulus == 0) {
        return TNIO_OK;
    }
    return shaping_note(self, err,
                        "the usual sites have no parity for each spin, so only that of all "
                        "electrons is kept; the option symmetry=\"%s\" keeps every charge",
                        old->name);
}

static tnio_status recount_label(const recount *how, const int64_t *old, int64_t width,
                                 int64_t shift, int64_t *label, tnio_error **err) {
    for (int64_t row = 0; row < how->symmetry->width; row++) {
        int64_t sum = shift;
        for (int64_t i = 0; i < width; i++) {
            int64_t term = 0;
            if (!checked_mul(how->factors[row][i], old[i], &term) ||
                !checked_add(sum, term, &sum)) {
                return FAIL(err, TNIO_ERR_OVERFLOW, "a charge would not fit 64 bits");
            }
        }
        label[row] = how->modulus && row == 0 ? sum % 2 != 0 : sum;
    }
    return TNIO_OK;
}

static tnio_status recount_tensor(shaping *self, const recount *how, const int32_t *roles,
                                  tnio_tensor **slot, tnio_error **err) {
    const pattern *old = (*slot)->pattern;
    int64_t width = old->symmetry->width;
    int64_t gained = 0;
    SCOPED_EDIT(edit);
    edit_begin(&edit, *slot, how->symmetry);
    for (int64_t axis = 0; axis < old->rank; axis++) {
        const tnio_leg *leg = old->legs[axis];
        int64_t shift = how->starts_at_top && is_physical(roles[axis]) ? leg->dim - 1 : 0;
        gained += leg_is_negative(leg) ? -shift : shift;
        TRY(edit_keep_axis(&edit, axis, err));
        for (int64_t k = 0; k < leg->num_sectors; k++) {
            TRY(recount_label(how, leg_label(leg, k), width, shift,
                              edit_label(&edit, &edit.axes[axis], k), err));
        }
    }
    TRY(recount_label(how, old->flux, width, gained, edit.flux, err));
    return shaping_apply(self, &edit, slot, err);
}

static tnio_status recount_chain(shaping *self, const recount *how, tnio_chain *chain,
                                 tnio_error **err) {
    static const int32_t matrix_roles[] = {TNIO_LEFT, TNIO_RIGHT};
    if (!how->symmetry) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        site *at = chain_site(chain, i);
        TRY(recount_tensor(self, how, at->roles, &at->tensor, err));
        if (tnio_tensor_rank(at->weights) == 2) {
            TRY(recount_tensor(self, how, matrix_roles, &at->weights, err));
        }
    }
    tnio_symmetry_free(chain->symmetry);
    chain->symmetry = symmetry_use(how->symmetry);
    return TNIO_OK;
}

tnio_status use_usual_charges(shaping *self, tnio_chain *chain, tnio_error **err) {
    const tnio_symmetry *old = chain->symmetry;
    __attribute__((cleanup(recount_clear))) recount how = {0};
    if (!has_plain_charges(old) || old->width != old->num_kinds || old->width > MOST_OLD) {
        return TNIO_OK;
    }
    if (old->width == 1 && find_counter(chain, STEPS_DOWN) == 0) {
        how = (recount){.modulus = symmetry_modulus(old), .starts_at_top = true};
        how.factors[0][0] = how.modulus ? 1 : -2;
        TRY(tnio_symmetry_parse(old->ctx, how.modulus ? "Z2" : "U1", &how.symmetry, err));
    } else {
        TRY(plan_electrons(self, chain, &how, err));
    }
    return recount_chain(self, &how, chain, err);
}

/* For a format that holds fermions and no basis, whose readers know only the usual charges. */
static tnio_status recount_fermions(shaping *self, tnio_chain *chain, tnio_error **err) {
    const tnio_symmetry *old = chain->symmetry;
    __attribute__((cleanup(recount_clear))) recount how = {.modulus = 2};
    if (!old->is_abelian || old->width != MOST_OLD || old->num_kinds != MOST_OLD ||
        !old->kinds[2]->is_fermionic || symmetry_modulus(old->kinds[0]) != 0 ||
        !symmetry_same_kinds(old->kinds[0], old->kinds[1])) {
        return TNIO_OK;
    }
    int64_t ups = find_counter(chain, UPS);
    int64_t downs = find_counter(chain, DOWNS);
    if (ups < 0 || downs < 0) {
        return TNIO_OK;
    }
    how.factors[0][2] = how.factors[1][ups] = how.factors[1][downs] = how.factors[2][ups] = 1;
    how.factors[2][downs] = -1;
    tnio_symmetry *kinds[] = {old->kinds[2], old->kinds[0], old->kinds[1]};
    TRY(tnio_symmetry_new_product(COUNT_OF(kinds), kinds, &how.symmetry, err));
    return recount_chain(self, &how, chain, err);
}

/* ---- Spins and bosons, whose charges both count their states from 0 -------------------------- */

/* A count has a sector for each state, and a parity the even ones and then the odd ones. */
static bool counts_its_states(const tnio_leg *leg, int64_t modulus) {
    bool holds = leg->dim > 1 && leg->dim <= MAX_BASIS_DIM &&
                 leg->num_sectors == (modulus ? modulus : leg->dim);
    for (int64_t i = 0; holds && i < leg->num_sectors; i++) {
        holds = leg->labels[i] == i && leg->dims[i] == (modulus ? (leg->dim + 1 - i) / 2 : 1);
    }
    return holds;
}

static tnio_status name_counted_site(shaping *self, tnio_chain *chain, int64_t index,
                                     site_kind kind, int64_t modulus, tnio_error **err) {
    int64_t dim = tnio_chain_leg(chain, index, TNIO_PHYSICAL)->dim;
    SCOPED_ARRAY(int64_t, order);
    SCOPED(basis, basis);
    TRY_ALLOCATE(order, dim, err);
    for (int64_t n = 0; n < dim; n++) {
        order[modulus ? n / 2 + n % 2 * ((dim + 1) / 2) : n] = n;
    }
    TRY(basis_numbered(kind, dim, order, &basis, err));
    return name_site(self, chain, index, basis, err);
}

/* A guess loses nothing, so "strict" lets it pass. */
static tnio_status tell_guess(const shaping *self, const char *guess, const char *other,
                              const char *kind, tnio_error **err) {
    SCOPED_BUFFER(text);
    buffer_printf(&text,
                  "%s%sits sites are taken to be %s; for %s, %stag each tensor with its kind and "
                  "dimension, such as \"basis=%s\", before you save it",
                  self->path[1] ? self->path : "", self->path[1] ? ": " : "", guess, other,
                  self->can_name_sites && !self->named_sites
                      ? "name them with the option site or site_type, or "
                      : "",
                  kind);
    TRY_MEMORY(!text.failed, err);
    tnio_job_advise(self->job, text.data);
    return TNIO_OK;
}

/* Of the sites that have no basis. */
typedef struct census {
    int64_t least_dim, most_dim;
    int64_t incomplete; /* a site whose charges do not count its states, or -1 */
    bool has_negative_charge;
} census;

static census count_sites(const tnio_chain *chain, int64_t modulus) {
    census found = {.least_dim = INT64_MAX, .incomplete = -1};
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const tnio_leg *output = tnio_chain_leg(chain, i, TNIO_PHYSICAL);
        const tnio_leg *input = tnio_chain_leg(chain, i, TNIO_PHYSICAL_IN);
        if (output->basis) {
            continue;
        }
        if (!counts_its_states(output, modulus) || (input && !leg_same_sectors(input, output))) {
            found.incomplete = i;
        }
        for (int64_t k = 0; k < output->num_sectors; k++) {
            found.has_negative_charge |= output->labels[k] < 0;
        }
        found.least_dim = min_i64(found.least_dim, output->dim);
        found.most_dim = max_i64(found.most_dim, output->dim);
    }
    return found;
}

static tnio_status name_counted_sites(shaping *self, tnio_chain *chain, int64_t modulus,
                                      tnio_error **err) {
    census found = count_sites(chain, modulus);
    /* The format would take the states that are left for a whole site's. */
    if (found.incomplete >= 0 && self->named_sites && !found.has_negative_charge) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "site %" PRId64 " lacks some of a %s's charges, so its dimension is unknown; "
                    "tag each tensor with it, such as \"basis=%s(3)\", before you save it",
                    found.incomplete, self->named_sites, self->named_sites);
    }
    if (found.incomplete >= 0 || found.most_dim == 0) {
        return TNIO_OK;
    }
    bool are_spins = self->named_sites ? same_text(self->named_sites, "spin") : found.most_dim == 2;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_PHYSICAL)->basis) {
            TRY(name_counted_site(self, chain, i, are_spins ? SPIN : BOSON, modulus, err));
        }
    }
    if (!self->named_sites) {
        return are_spins
                   ? tell_guess(self, "spins 1/2 whose charge 0 is up", "bosons", "boson(2)", err)
                   : tell_guess(self, "bosons", "spins", "spin(3)", err);
    }
    return are_spins && found.least_dim != found.most_dim
               ? tell_guess(self, "spins of different sizes", "spins that have lost a charge",
                            "spin(3)", err)
               : TNIO_OK;
}

tnio_status adopt_foreign_sites(shaping *self, const tnio_network *network, tnio_chain *chain,
                                tnio_error **err) {
    const char *sites = text_member(tnio_value_get(&network->attributes, "view"), "sites");
    const tnio_symmetry *own = chain->symmetry;
    int64_t modulus = own->num_kinds == 1 && has_plain_charges(own) ? symmetry_modulus(own) : -1;
    bool keeps_charges = job_yielding_option(self->job, "symmetry");
    /* Whoever gives the charges a formula has said what they count. */
    if (!same_text(sites, "counted") || tnio_job_option(self->job, "charge_scales") ||
        tnio_job_option(self->job, "charge_shifts")) {
        return TNIO_OK;
    }
    if (modulus != 0 && modulus != 2) {
        return keeps_charges ? TNIO_OK : recount_fermions(self, chain, err);
    }
    TRY(name_counted_sites(self, chain, modulus, err));
    /* A spin's two parities look alike, so a library's model would flip it unseen. */
    return keeps_charges ? TNIO_OK : use_usual_charges(self, chain, err);
}
