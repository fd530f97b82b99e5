/* The step that takes an object to the Abelian subgroup of its symmetry, or to none. */
#include "core/convert/derived.h"
#include "core/convert/expand.h"
#include "core/convert/steps.h"
#include "core/model/basis.h"

enum { FREE_MEMBERS = 1 << 16, MEMBERS_PER_BLOCK = 1 << 10 };

static void restriction_clear(restriction *self) {
    tnio_coupler_free(self->coupler);
    tnio_symmetry_free(self->symmetry);
}

#define SCOPED_RESTRICTION(name) __attribute__((cleanup(restriction_clear))) restriction name = {0}

static void keep_all_charges(tnio_coupler *coupler, restriction *out) {
    out->coupler = tnio_coupler_retain(coupler);
    out->symmetry = tnio_symmetry_retain(coupler->subgroup);
    for (int64_t i = 0; i < coupler->subgroup->width; i++) {
        out->columns[i] = i;
    }
}

/* The restriction of one chain. */
typedef struct restricting {
    shaping *step;
    const restriction *how;
    tnio_chain *chain;
    chosen_member member;
    bool is_inverted;
    bool may_guess; /* what the states of a site are */
    buffer guessed; /* the note on the first such guess */
} restricting;

static void restricting_clear(restricting *self) {
    buffer_clear(&self->guessed);
}

static bool says_fermions(const tnio_symmetry *symmetry) {
    bool says = symmetry->is_fermionic;
    for (int64_t i = 0; i < symmetry->num_kinds; i++) {
        says |= symmetry->kinds[i]->counts_fermions;
    }
    return says;
}

/* The states keep their order, so all charges can tell them apart, also those that are dropped. */
static tnio_status name_states(restricting *self, const tnio_leg *old, int32_t role, tnio_leg *leg,
                               tnio_error **err) {
    SCOPED_RESTRICTION(whole);
    SCOPED_LEG_MAP(map);
    SCOPED(leg, charged);
    SCOPED(basis, basis);
    int32_t certainty = 0;
    if (old->basis || leg->dim > MAX_BASIS_DIM) {
        return tnio_leg_set_basis(leg, old->basis, err);
    }
    keep_all_charges(self->how->coupler, &whole);
    TRY(expand_leg(&whole, old, IN_FULL_ORDER, &map, &charged, err));
    TRY(guess_basis(charged, old->symmetry->is_fermionic, &certainty, &basis, err));
    if (leg_is_negative(old) != ((role == TNIO_PHYSICAL_IN) != self->is_inverted)) {
        /* Its charges would pass for a usual site's, whose operators have other signs. */
        return !basis || leg->dim == old->dim || leg->symmetry->num_kinds == 0
                   ? TNIO_OK
                   : FAIL(err, TNIO_ERR_UNSUPPORTED,
                          "its physical leg is turned against the others, so it holds the "
                          "conjugates of a %s site's states",
                          tnio_basis_kind(basis));
    }
    if (certainty < (self->may_guess ? TNIO_BASIS_TIED : TNIO_BASIS_IMPLIED)) {
        return TNIO_OK;
    }
    if (self->guessed.size == 0 && self->may_guess && is_of_fermions(basis) &&
        !says_fermions(old->symmetry)) {
        buffer_append_text(&self->guessed,
                           "no charge is said to count fermions, yet a site is taken to be ");
        basis_append_text(basis, &self->guessed);
        buffer_append_text(&self->guessed,
                           " with its Jordan-Wigner signs in the numbers; for bosons, "
                           "name other sites with the format's options");
    } else if (self->guessed.size == 0 && certainty == TNIO_BASIS_TIED) {
        buffer_append_text(
            &self->guessed,
            "its charges do not tell the local states apart, so a site is taken to be ");
        basis_append_text(basis, &self->guessed);
        buffer_append_text(&self->guessed, "; with the option basis, they stay unnamed");
    }
    return tnio_leg_set_basis(leg, basis, err);
}

static bool is_edge(const tnio_chain *chain, int64_t index, int32_t role) {
    return chain->boundary == TNIO_FINITE &&
           ((role == TNIO_LEFT && index == 0) ||
            (role == TNIO_RIGHT && index == chain_length(chain) - 1));
}

/* The indices of an open leg are the user's, so they keep the order of the full array. */
static int64_t layout_of(const restricting *self, int64_t index, int32_t role) {
    if (is_edge(self->chain, index, role)) {
        return self->member.count > 1 && role == self->member.edge ? self->member.index
                                                                   : IN_FULL_ORDER;
    }
    return is_bond(role) ? BY_CHARGE : IN_FULL_ORDER;
}

static tnio_status move_channel(const tnio_leg *old, const leg_map *map, const tnio_leg *leg,
                                int64_t *channel, tnio_error **err) {
    int64_t sector = 0;
    if (*channel < 0) {
        return TNIO_OK;
    }
    while (old->offsets[sector + 1] <= *channel) {
        sector++;
    }
    if (map->sectors[sector].members > 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "a channel is marked on a whole multiplet");
    }
    *channel = expanded_index(map, leg, sector, *channel - old->offsets[sector], 0);
    return TNIO_OK;
}

static tnio_status move_channels(const restricting *self, int64_t index, int32_t role,
                                 channels *marked, tnio_error **err) {
    const tnio_leg *old = tnio_chain_leg(self->chain, index, role);
    SCOPED_LEG_MAP(map);
    SCOPED(leg, leg);
    if (!old || (marked->id_left < 0 && marked->id_right < 0)) {
        return TNIO_OK;
    }
    TRY(expand_leg(self->how, old, layout_of(self, index, role), &map, &leg, err));
    TRY(move_channel(old, &map, leg, &marked->id_left, err));
    return move_channel(old, &map, leg, &marked->id_right, err);
}

static tnio_status gather_weights(const void *indices, const tnio_tensor *source,
                                  const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                  tnio_error **err) {
    (void)unused, (void)err;
    int64_t size = source->scalar_size;
    for (int64_t i = 0; i < result->pattern->num_elements; i++) {
        memcpy(data + i * size, block_data(source, 0) + ((const int64_t *)indices)[i] * size,
               (size_t)size);
    }
    return TNIO_OK;
}

/* Each member has the weight of its multiplet. */
static tnio_status repeat_weights(const restricting *self, const tnio_leg *old,
                                  tnio_tensor **weights, tnio_error **err) {
    tnio_symmetry *trivial = (*weights)->pattern->symmetry;
    SCOPED_LEG_MAP(map);
    SCOPED(leg, bond);
    SCOPED(leg, leg);
    SCOPED_ARRAY(int64_t, indices);
    SCOPED_PATTERN(structure);
    TRY(densify(self->step, trivial, weights, err));
    TRY(expand_leg(self->how, old, BY_CHARGE, &map, &bond, err));
    if (bond->dim > trivial->ctx->limits.max_expanded_bytes / (int64_t)sizeof *indices) {
        return FAIL(err, TNIO_ERR_LIMIT, "its weights pass the limit max_expanded_bytes");
    }
    TRY_ALLOCATE(indices, bond->dim, err);
    for (int64_t sector = 0; sector < old->num_sectors; sector++) {
        for (int64_t i = 0; i < old->dims[sector]; i++) {
            for (int64_t k = 0; k < map.sectors[sector].members; k++) {
                indices[expanded_index(&map, bond, sector, i, k)] = old->offsets[sector] + i;
            }
        }
    }
    TRY(tnio_leg_new(trivial, leg_full_direction((*weights)->pattern->legs[0]), bond->dim > 0, NULL,
                     &bond->dim, &leg, err));
    TRY(pattern_new(trivial, 1, &leg, NULL, &structure, err));
    TRY(pattern_set_all_blocks(structure, err));
    tnio_tensor *result = NULL;
    TRY(derive_tensor(structure, (*weights)->scalar, (*weights)->order,
                      (derivation){gather_weights, *weights, NULL, TAKE(indices), free}, &result,
                      err));
    shaping_replace(self->step, weights, result);
    return TNIO_OK;
}

static tnio_status restrict_weights(const restricting *self, int64_t bond, tnio_error **err) {
    tnio_tensor **weights = &chain_site(self->chain, bond)->weights;
    const tnio_leg *leg = tnio_chain_leg(self->chain, bond, TNIO_LEFT);
    if (tnio_tensor_rank(*weights) != 2) {
        return *weights && leg ? repeat_weights(self, leg, weights, err) : TNIO_OK;
    }
    double power = tnio_chain_missing_exponent(self->chain, bond);
    if (power != 0 && power != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its weights are a matrix to the power %g", power);
    }
    tnio_tensor *result = NULL;
    TRY(expand_tensor(self->how, *weights, (int64_t[]){BY_CHARGE, BY_CHARGE}, 1, &result, err));
    shaping_replace(self->step, weights, result);
    return TNIO_OK;
}

static tnio_status restrict_site(restricting *self, int64_t index, tnio_error **err) {
    site *at = chain_site(self->chain, index);
    const pattern *old = at->tensor->pattern;
    int64_t layouts[MAX_RANK];
    bool is_cut = false;
    TRY(restrict_weights(self, index, err));
    TRY(move_channels(self, index, TNIO_LEFT, &at->channels, err));
    if (index == chain_length(self->chain) - 1) {
        TRY(move_channels(self, index, TNIO_RIGHT, &self->chain->last_channels, err));
    }
    for (int64_t axis = 0; axis < old->rank; axis++) {
        layouts[axis] = layout_of(self, index, at->roles[axis]);
        is_cut |= layouts[axis] >= 0;
    }
    double complex factor = is_cut ? self->member.factor : 1;
    SCOPED(tensor, result);
    TRY(expand_tensor(self->how, at->tensor, layouts, factor, &result, err));
    for (int64_t axis = 0; axis < old->rank; axis++) {
        if (is_physical(at->roles[axis])) {
            TRY(name_states(self, old->legs[axis], at->roles[axis], result->pattern->legs[axis],
                            err));
        }
    }
    if (is_cut) {
        replace_scaled_site(self->step, self->chain, index, TAKE(result));
    } else {
        shaping_replace(self->step, &at->tensor, TAKE(result));
    }
    return TNIO_OK;
}

static tnio_status restrict_chain(shaping *self, const restriction *how, tnio_chain *chain,
                                  tnio_error **err) {
    __attribute__((cleanup(restricting_clear)))
    restricting state = {.step = self,
                         .how = how,
                         .chain = chain,
                         .member = {.count = 1},
                         .is_inverted = chain_is_inverted(chain),
                         .may_guess = (!(self->needs & TNIO_NEEDS_DENSE) ||
                                       job_yielding_option(self->job, "symmetry")) &&
                                      !tnio_job_option(self->job, "basis")};
    TRY(tnio_chain_check_bonds(chain, err));
    if (chain->kind == TNIO_MPS && !chain->symmetry->is_abelian) {
        TRY(choose_member(self, how->coupler, chain, &state.member, err));
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        TRY_AT(restrict_site(&state, i, err), err, "site %" PRId64, i);
    }
    tnio_symmetry_free(chain->symmetry);
    chain->symmetry = symmetry_use(how->symmetry);
    /* The multiplet's Schmidt values are not those of a member. */
    if (state.member.count > 1) {
        TRY(absorb_weights(self, chain, err));
    }
    TRY_MEMORY(!state.guessed.failed, err);
    return state.guessed.size ? shaping_note(self, err, "%s", buffer_text(&state.guessed))
                              : TNIO_OK;
}

static tnio_status restrict_tensor(shaping *self, const restriction *how, bool was_asked,
                                   tnio_tensor **tensor, tnio_error **err) {
    int64_t layouts[MAX_RANK];
    for (int64_t axis = 0; axis < (*tensor)->pattern->rank; axis++) {
        layouts[axis] = BY_CHARGE;
    }
    if (how->symmetry->num_kinds > 0 && !was_asked) {
        TRY(shaping_note(self, err,
                         "its multiplets of %s become states of %s, which each leg sorts by charge",
                         (*tensor)->pattern->symmetry->name, how->symmetry->name));
    }
    tnio_tensor *result = NULL;
    TRY(expand_tensor(how, *tensor, layouts, 1, &result, err));
    shaping_replace(self, tensor, result);
    return TNIO_OK;
}

/* The indices of an output are the user's, so they keep the order of the full array. */
static tnio_status restrict_nodes(shaping *self, const restriction *how, tnio_network *network,
                                  tnio_error **err) {
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        tnio_tensor **slot = &network_node(network, i)->tensor;
        int64_t layouts[MAX_RANK];
        for (int64_t axis = 0; axis < (*slot)->pattern->rank; axis++) {
            bool is_output =
                tnio_network_is_output(network, tnio_network_node_edges(network, i)[axis]);
            layouts[axis] = is_output ? IN_FULL_ORDER : BY_CHARGE;
        }
        SCOPED(tensor, result);
        TRY_AT(expand_tensor(how, *slot, layouts, 1, &result, err), err, "node \"%.100s\"",
               tnio_network_node_name(network, i));
        for (int64_t axis = 0; axis < result->pattern->rank; axis++) {
            TRY(tnio_leg_set_basis(result->pattern->legs[axis], (*slot)->pattern->legs[axis]->basis,
                                   err));
        }
        shaping_replace(self, slot, TAKE(result));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        tnio_tensor **slot = &network_edge(network, i)->weights;
        tnio_tensor *result = NULL;
        if (*slot) {
            TRY(expand_tensor(how, *slot, (int64_t[]){BY_CHARGE, BY_CHARGE}, 1, &result, err));
            shaping_replace(self, slot, result);
        }
    }
    set_network_symmetry(network, how->symmetry);
    return TNIO_OK;
}

static tnio_status restrict_network(shaping *self, const restriction *how, tnio_network *network,
                                    tnio_error **err) {
    SCOPED(network, graded);
    SCOPED_BUFFER(crossings);
    TRY(align_edges(self, network, err));
    TRY(absorb_edge_weights(self, network, 1, err));
    if (!network->symmetry->is_fermionic) {
        return restrict_nodes(self, how, network, err);
    }
    TRY(tnio_network_copy(network, &graded, err));
    TRY(resolve_signs(self, network, NULL, &crossings, err));
    TRY(restrict_nodes(self, how, network, err));
    TRY(absorb_edge_weights(self, network, 2, err));
    return add_swap_gates(graded, &crossings, network, err);
}

/* Reduced blocks are far smaller, so a step that can take them does. */
static tnio_status take_early_step(shaping *self, object *changed, tnio_error **err) {
    for (const char *const *id = self->steps; id && *id && !self->early_step; id++) {
        const tnio_step *step = NULL;
        SCOPED(chain, result);
        SCOPED(error, refusal);
        TRY(registry_find_id(self->job->ctx, TNIO_STEP_INTERFACE, *id, (const void **)&step, err));
        if (!(step->flags & TNIO_STEP_TAKES_MULTIPLETS)) {
            continue;
        }
        tnio_status status = shaping_call(self, *id, changed->chain, &result, &refusal);
        if (status == TNIO_OK) {
            self->early_step = *id;
            TRY(object_copy(&(object){changed->path, OBJECT_CHAIN, .chain = result}, changed, err));
        } else if (status != TNIO_ERR_UNSUPPORTED) {
            return FAIL(err, status, "%s", tnio_error_message(refusal));
        }
    }
    return TNIO_OK;
}

/* A few bytes of a file can name a huge multiplet, each of whose members costs time and memory. */
static tnio_status admit_members(const object *source, tnio_error **err) {
    double members = 0;
    double allowed = FREE_MEMBERS;
    for (int64_t i = 0; i < object_num_sites(source); i++) {
        const pattern *structure = (*object_part(source, i))->pattern;
        allowed += MEMBERS_PER_BLOCK * (double)max_i64(structure->num_blocks, 1);
        for (int64_t axis = 0; axis < structure->rank; axis++) {
            const tnio_leg *leg = structure->legs[axis];
            for (int64_t sector = 0; sector < leg->num_sectors; sector++) {
                double dimension = 1;
                TRY(tnio_sector_describe(leg->symmetry, leg_label(leg, sector), &dimension, NULL,
                                         err));
                members += dimension - 1;
            }
        }
    }
    return members <= allowed ? TNIO_OK
                              : FAIL(err, TNIO_ERR_LIMIT,
                                     "the sectors of its legs have %.3g members, past the limit of "
                                     "%d and %d more for each block",
                                     members, FREE_MEMBERS, MEMBERS_PER_BLOCK);
}

tnio_status restrict_object(shaping *self, const tnio_symmetry *wanted, object *changed,
                            tnio_error **err) {
    tnio_symmetry *symmetry = object_symmetry(changed);
    bool is_dense = wanted ? wanted->num_kinds == 0 : (self->needs & TNIO_NEEDS_DENSE) != 0;
    SCOPED(coupler, coupler);
    SCOPED_RESTRICTION(how);
    TRY(tnio_coupler_new(symmetry, &coupler, err));
    TRY(admit_members(changed, err));
    keep_all_charges(coupler, &how);
    /* A lone tensor's full array has no signs, which belong to what is done with it. */
    if (symmetry->is_fermionic && (changed->chain || !is_dense)) {
        TRY(require_no_signs(changed, err));
    }
    if (!symmetry->is_abelian && tnio_chain_kind(changed->chain) == TNIO_MPS &&
        tnio_chain_boundary(changed->chain) == TNIO_FINITE &&
        !(wanted && !has_plain_charges(wanted))) {
        TRY(take_early_step(self, changed, err));
    }
    if (is_dense) {
        tnio_symmetry_free(TAKE(how.symmetry));
        TRY(tnio_symmetry_new(self->job->ctx, NULL, 0, NULL, &how.symmetry, err));
    } else if (coupler->symmetry->is_fermionic &&
               !(wanted && symmetry_same_kinds(wanted, how.symmetry))) {
        TRY(choose_fermion_charges(changed->chain, &how, err));
    }
    switch (changed->class) {
    case OBJECT_CHAIN:
        return restrict_chain(self, &how, changed->chain, err);
    case OBJECT_NETWORK:
        return restrict_network(self, &how, changed->network, err);
    case OBJECT_TENSOR:
        break;
    }
    return restrict_tensor(self, &how, wanted != NULL, &changed->tensor, err);
}
