/* Decides which of YASTN's sites a chain gets, and gives it their charges and order of states. */
#include "plugins/formats/hdf5/yastn/saving.h"

static tnio_status order_states(tnio_job *job, const tnio_tensor *site, int64_t axis,
                                int64_t *order, tnio_error **err) {
    (void)job, (void)err;
    const tnio_leg *leg = tnio_tensor_leg(site, axis);
    const tnio_basis *basis = tnio_leg_basis(leg);
    const int64_t *offsets = tnio_leg_offsets(leg);
    for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
        for (int64_t i = offsets[sector]; i < offsets[sector + 1]; i++) {
            int64_t place = offsets[sector];
            for (int64_t other = offsets[sector]; other < offsets[sector + 1]; other++) {
                place +=
                    tnio_basis_standard_index(basis, other) < tnio_basis_standard_index(basis, i);
            }
            order[place] = i;
        }
    }
    return TNIO_OK;
}

/* YASTN adds only chains without flux, and keeps their charge on the first bond. A lone tensor
 * keeps its flux, so this is no need of the format. */
static tnio_status fit(const tnio_chain *chain, bool has_bases, tnio_chain **out,
                       tnio_error **err) {
    tnio_capabilities wanted = {.struct_size = sizeof wanted,
                                .holds = ~(uint32_t)TNIO_HOLDS_DUAL_LEGS,
                                .needs = TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_SORTED_SECTORS |
                                         TNIO_NEEDS_WHOLE_DENSE | TNIO_NEEDS_SITE_DIRECTIONS |
                                         TNIO_NEEDS_NO_FLUX | TNIO_NEEDS_LEFT_CHARGE,
                                .order_states = has_bases ? order_states : NULL};
    return tnio_chain_fit(chain, &wanted, NULL, out, err);
}

static bool is_two_levels(const char *kind) {
    return same_text(kind, "spin") || same_text(kind, "qubit");
}

static bool is_basis_of(const yastn_site *site, const tnio_basis *basis) {
    const char *kind = tnio_basis_kind(basis);
    return tnio_basis_dim(basis) == site->dim &&
           (same_text(kind, site->kind) || (is_two_levels(kind) && is_two_levels(site->kind)));
}

typedef struct attempt {
    const yastn_site *site;
    bool is_named; /* by the user, so that charges may stand in for a basis */
    bool is_order_guessed;
} attempt;

static tnio_status find_basis(attempt *self, const tnio_leg *leg, tnio_basis **out,
                              tnio_error **err) {
    int32_t certainty = TNIO_BASIS_UNEXPLAINED;
    TRY(tnio_leg_find_basis(leg, NULL, 0, &certainty, out, err));
    if (self->is_named && !is_basis_of(self->site, *out)) {
        tnio_basis_free(TAKE(*out));
        TRY(tnio_leg_find_basis(leg, self->site->kind, 0, &certainty, out, err));
    }
    self->is_order_guessed |= certainty == TNIO_BASIS_TIED;
    return is_basis_of(self->site, *out) && certainty != TNIO_BASIS_UNEXPLAINED
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "its physical legs are not those of %s",
                      self->site->name);
}

/* A copy of the leg that has this basis. */
static tnio_status with_basis(const tnio_leg *leg, tnio_basis *basis, tnio_leg **out,
                              tnio_error **err) {
    TRY(tnio_leg_new(tnio_leg_symmetry(leg), tnio_leg_direction(leg), tnio_leg_num_sectors(leg),
                     tnio_leg_labels(leg), tnio_leg_dims(leg), out, err));
    return tnio_leg_set_basis(*out, basis, err);
}

static tnio_status state_bases(attempt *self, tnio_chain *chain, int64_t index, tnio_error **err) {
    const tnio_tensor *old = tnio_chain_site(chain, index);
    const tnio_leg *output = tnio_chain_leg(chain, index, TNIO_PHYSICAL);
    SCOPED(tensor, site);
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, tnio_tensor_rank(old)), err);
    for (int64_t axis = 0; axis < legs.count; axis++) {
        tnio_leg *leg = tnio_tensor_leg(old, axis);
        SCOPED(basis, basis);
        if (axis == 0 || axis == legs.count - 1) {
            legs.items[axis] = tnio_leg_retain(leg);
            continue;
        }
        TRY(find_basis(self, !tnio_leg_basis(leg) && leg_same_sectors(leg, output) ? output : leg,
                       &basis, err));
        TRY(with_basis(leg, basis, &legs.items[axis], err));
    }
    TRY(tnio_tensor_relabel(old, legs.items, tnio_tensor_flux(old), &site, err));
    return tnio_chain_set_site(chain, index, site, err);
}

static int64_t count_u1(const yastn_symmetry *symmetry) {
    int64_t count = 0;
    for (int64_t i = 0; i < symmetry->width; i++) {
        count += symmetry->moduli[i] == 0;
    }
    return count;
}

/* TNIO_ERR_UNSUPPORTED if the chain is no chain of such sites. */
static tnio_status try_site(tnio_job *job, attempt *self, const tnio_chain *chain, yastn_plan *plan,
                            tnio_error **err) {
    const yastn_site *site = self->site;
    SCOPED(chain, stated);
    SCOPED(chain, recharged);
    TRY(tnio_chain_copy(chain, &stated, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        TRY(state_bases(self, stated, i, err));
    }
    TRY(yastn_recharge(stated, site, site->has_commuting_species, &recharged, err));
    TRY(fit(recharged, true, &plan->chain, err));
    const tnio_leg *old = tnio_chain_leg(stated, 0, TNIO_PHYSICAL);
    plan->had_usual_charges =
        site->usual && !same_text(tnio_basis_kind(tnio_leg_basis(old)), "qubit");
    for (int64_t i = 0; i < plan->symmetry.width; i++) {
        plan->had_usual_charges &=
            tnio_leg_charge_counts(old, tnio_leg_basis(old), i) != TNIO_COUNTS_OTHER;
    }
    bool loses_charges = count_u1(&site->symmetry) < count_u1(&plan->symmetry) ||
                         tnio_leg_num_sectors(tnio_chain_leg(plan->chain, 0, TNIO_PHYSICAL)) <
                             tnio_leg_num_sectors(old);
    if (loses_charges && !tnio_job_option(job, YASTN_SYMMETRY)) {
        TRY(job_note(job, err,
                     "%s: its symmetry %s becomes %s, as %s has no such charges; the option "
                     "site=none keeps them",
                     plan->path, yastn_spell(&plan->symmetry).text,
                     yastn_spell(&site->symmetry).text, site->name));
    }
    plan->site = site;
    plan->symmetry = site->symmetry;
    return self->is_order_guessed && !tnio_job_option(job, "basis")
               ? job_note(
                     job, err,
                     "%s: the charges do not tell all states apart, so their stored order is taken "
                     "for YASTN's (the option basis changes it)",
                     plan->path)
               : TNIO_OK;
}

/* Leaves the plan without a chain if no site suits it, and none was asked for. */
static tnio_status choose_site(tnio_job *job, const tnio_chain *chain, const yastn_symmetry *wanted,
                               yastn_plan *plan, tnio_error **err) {
    const char *name = tnio_job_option(job, YASTN_SITE);
    bool is_auto = same_text(name, "auto");
    bool are_charges_given =
        tnio_job_option(job, "charge_scales") || tnio_job_option(job, "charge_shifts");
    if (is_one_of(name, NAMES("none", "uniform")) || (is_auto && are_charges_given)) {
        return TNIO_OK;
    }
    for (const yastn_site *site = yastn_sites; site->name; site++) {
        /* A product state conserves more than its symmetry says, but its model need not. */
        bool suits = wanted ? yastn_same_symmetry(wanted, &site->symmetry)
                            : !site->has_commuting_species &&
                                  count_u1(&site->symmetry) <= count_u1(&plan->symmetry);
        SCOPED(error, failure);
        if (suits && (is_auto || same_text(name, site->name)) &&
            try_site(job, &(attempt){site, !is_auto, false}, chain, plan, &failure) !=
                TNIO_ERR_UNSUPPORTED) {
            return failure ? pass_error(err, &failure) : TNIO_OK;
        }
    }
    return is_auto ? TNIO_OK
                   : FAIL(err, TNIO_ERR_UNSUPPORTED,
                          "its physical legs and its symmetry %s are not those of %s%s%s",
                          yastn_spell(&plan->symmetry).text, name, wanted ? " with " : "",
                          wanted ? yastn_spell(wanted).text : "");
}

static tnio_status check_chain(const tnio_chain *chain, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    if (tnio_leg_dim(tnio_chain_leg(chain, 0, TNIO_LEFT)) != 1 ||
        tnio_leg_dim(tnio_chain_leg(chain, length - 1, TNIO_RIGHT)) != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "yastn holds only chains with sites, whose outer bonds have dimension 1");
    }
    for (int64_t i = 0; i < length; i++) {
        if (tnio_tensor_rank(tnio_chain_site(chain, i)) !=
                3 + (tnio_chain_kind(chain) == TNIO_MPO) ||
            tnio_chain_axis(chain, i, TNIO_EXTRA) >= 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "site %" PRId64 ": yastn holds no legs but the bonds and the physical ones",
                        i);
        }
    }
    return TNIO_OK;
}

/* What the file cannot say about an object, unless its site does. */
typedef struct losses {
    bool has_basis, has_unused_sector;
} losses;

static bool has_attributes(tnio_context *ctx, const tnio_document *document, int64_t index) {
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    bool found = tnio_attributes_matter(ctx, tnio_chain_attributes(chain), NULL);
    const tnio_tensor *tensor = NULL;
    for (int64_t cursor = 0; (tensor = tnio_document_next_tensor(document, index, &cursor));) {
        found |= tnio_attributes_matter(ctx, tnio_tensor_attributes(tensor), NULL) != 0;
        for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
            const tnio_value *attributes = tnio_leg_attributes(tnio_tensor_leg(tensor, axis));
            /* On a lone tensor, ITensor's tags are all that tells its legs apart. */
            found |= chain ? tnio_attributes_matter(ctx, attributes, NULL) != 0
                           : tnio_value_count(attributes) > 0;
        }
    }
    return found;
}

static tnio_status check_tensor(const tnio_tensor *tensor, bool is_site, losses *found,
                                tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tensor);
    if (tnio_tensor_num_blocks(tensor) == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "YASTN cannot load a tensor without blocks");
    }
    for (int64_t axis = 0; axis < rank; axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        int64_t count = tnio_leg_num_sectors(leg);
        bool is_bond = is_site && (axis == 0 || axis == rank - 1);
        SCOPED_ARRAY(bool, is_used);
        TRY_ALLOCATE(is_used, count, err);
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
            is_used[tnio_tensor_keys(tensor)[block * rank + axis]] = true;
        }
        for (int64_t i = 0; i < count * tnio_symmetry_width(tnio_leg_symmetry(leg)); i++) {
            TRY(yastn_check_charge(tnio_leg_labels(leg)[i], err));
        }
        found->has_unused_sector |= !is_bond && memchr(is_used, false, (size_t)count);
        found->has_basis |= is_site && tnio_leg_basis(leg);
    }
    for (int64_t i = 0; i < tnio_symmetry_width(tnio_tensor_symmetry(tensor)); i++) {
        TRY(yastn_check_charge(tnio_tensor_flux(tensor)[i], err));
    }
    return TNIO_OK;
}

static tnio_status note_losses(tnio_job *job, const yastn_plan *plan, const tnio_document *document,
                               int64_t index, const losses *found, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_document_symmetry(document, index);
    bool has_names = false;
    bool has_fermions = false;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        has_names |= tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME) != NULL;
        has_fermions |= tnio_symmetry_counts_fermions(kind) != 0;
    }
    const struct {
        bool applies;
        const char *text;
    } items[] = {{has_attributes(tnio_job_context(job), document, index), "attributes"},
                 {!plan->site && has_names, "the names of charges"},
                 {!plan->site && has_fermions, "which charges count fermions"},
                 {!plan->site && found->has_basis, "what kind its sites are"},
                 {!plan->site && found->has_unused_sector, "the sectors that no block uses"}};
    SCOPED_BUFFER(list);
    for (int64_t i = 0; i < COUNT_OF(items); i++) {
        if (items[i].applies) {
            buffer_printf(&list, "%s%s", list.size ? ", " : "", items[i].text);
        }
    }
    return list.size ? job_note(job, err, "%s: dropped, as yastn cannot hold them: %s", plan->path,
                                buffer_text(&list))
                     : TNIO_OK;
}

tnio_status yastn_make_plan(tnio_job *job, const tnio_document *document, int64_t index,
                            yastn_plan *out, tnio_error **err) {
    static const char *const paths[] = {
        [TNIO_TENSOR] = "/T", [TNIO_MPS] = "/psi", [TNIO_MPO] = "/H"};
    const tnio_symmetry *symmetry = tnio_document_symmetry(document, index);
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    const char *path = tnio_document_path(document, index);
    const char *named = tnio_job_option(job, YASTN_SYMMETRY);
    yastn_symmetry wanted = {0};
    losses found = {0};
    out->path = path[1] ? path : paths[tnio_document_kind(document, index)];
    out->tensor = tnio_document_tensor_at(document, index);
    TRY(yastn_symmetry_of(symmetry, &out->symmetry, err));
    if (named) {
        TRY(yastn_parse_symmetry(tnio_job_context(job), named, &wanted, err));
    }
    if (chain) {
        TRY(check_chain(chain, err));
        TRY(choose_site(job, chain, named ? &wanted : NULL, out, err));
    } else {
        TRY(check_tensor(out->tensor, false, &found, err));
    }
    if (chain && !out->chain) {
        TRY(fit(chain, false, &out->chain, err));
    }
    if (named && !yastn_same_symmetry(&wanted, &out->symmetry)) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "its symmetry %s cannot become %s, as none of YASTN's sites leads there; to add "
            "charges, convert it to a native format with the option symmetry first",
            yastn_spell(&out->symmetry).text, yastn_spell(&wanted).text);
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(out->chain); i++) {
        TRY_AT(check_tensor(tnio_chain_site(out->chain, i), true, &found, err), err,
               "site %" PRId64, i);
    }
    const tnio_value *guesses = tnio_value_get(
        chain ? tnio_chain_attributes(chain) : tnio_tensor_attributes(out->tensor), YASTN_GUESSES);
    out->is_symmetry_guessed =
        !named && same_text(text_member(guesses, YASTN_SYMMETRY), yastn_spell(&out->symmetry).text);
    out->is_site_guessed = same_text(tnio_job_option(job, YASTN_SITE), "auto") &&
                           text_member(guesses, YASTN_SITE) != NULL;
    out->has_bases = found.has_basis;
    return note_losses(job, out, document, index, &found, err);
}
