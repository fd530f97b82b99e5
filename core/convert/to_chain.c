/* A network that is a chain becomes one. */
#include "core/convert/steps.h"

#define NO_CHAIN(err, format, ...)                                                                 \
    FAIL(err, TNIO_ERR_UNSUPPORTED, "the network is no chain, as " format, ##__VA_ARGS__)

typedef struct site_plan {
    int64_t num_outputs;
    tnio_end last_output;
    int64_t num_narrow; /* outputs of dimension 1 */
    tnio_end narrow_output;
    int64_t bond;     /* the edge on its left, or -1 */
    bool is_reversed; /* the first end of that edge is on this site */
} site_plan;

typedef struct unrolling {
    tnio_network *network;
    int64_t length;
    int64_t *order;  /* the node of each site */
    int64_t *places; /* the site of each node */
    site_plan *sites;
    int32_t *roles; /* of each leg of the network */
} unrolling;

static void unrolling_clear(unrolling *self) {
    tnio_network_free(self->network);
    free(self->order);
    free(self->places);
    free(self->sites);
    free(self->roles);
}

static int32_t *role_of(const unrolling *self, tnio_end end) {
    return &self->roles[network_node(self->network, end.node)->first_leg + end.axis];
}

static int64_t cell_of(const unrolling *self, tnio_end end) {
    const int64_t *offsets = tnio_network_node_offsets(self->network, end.node);
    return offsets ? offsets[end.axis] : 0;
}

static tnio_status order_sites(unrolling *self, tnio_error **err) {
    const tnio_network *network = self->network;
    int64_t count = 0;
    memset(self->places, 0xff, (size_t)self->length * sizeof *self->places);
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        int64_t index = tnio_network_outputs(network)[i];
        tnio_end end = edge_end(network_edge(network, index), 0);
        if (edge_num_ends(network_edge(network, index)) != 1 || cell_of(self, end) != 0) {
            return NO_CHAIN(err, "the output \"%.100s\" has several ends, or one in another cell",
                            tnio_network_edge_name(network, index));
        }
        if (self->places[end.node] < 0) {
            self->order[count] = end.node;
            self->places[end.node] = count++;
        }
        site_plan *plan = &self->sites[self->places[end.node]];
        plan->num_outputs++;
        plan->last_output = end;
        if (network_leg(network, end)->dim == 1 && network->symmetry->is_abelian) {
            plan->num_narrow++;
            plan->narrow_output = end;
        }
    }
    for (int64_t i = 0; i < self->length; i++) {
        if (self->places[i] < 0) {
            return NO_CHAIN(err, "the node \"%.100s\" has no output",
                            tnio_network_node_name(network, i));
        }
    }
    return TNIO_OK;
}

static tnio_status place_bond(unrolling *self, int64_t index, tnio_error **err) {
    const tnio_network *network = self->network;
    const edge_entry *at = network_edge(network, index);
    const char *name = tnio_network_edge_name(network, index);
    if (edge_num_ends(at) != 2) {
        return NO_CHAIN(err, "the edge \"%.100s\" has not two ends", name);
    }
    tnio_end a = edge_end(at, 0);
    tnio_end b = edge_end(at, 1);
    int64_t distance = self->places[b.node] - self->places[a.node] +
                       self->length * (cell_of(self, b) - cell_of(self, a));
    if (llabs(distance) != 1) {
        return NO_CHAIN(err,
                        "the edge \"%.100s\" joins \"%.100s\" and \"%.100s\", which are no "
                        "neighbours in the order of the outputs",
                        name, tnio_network_node_name(network, a.node),
                        tnio_network_node_name(network, b.node));
    }
    bool is_reversed = distance < 0;
    site_plan *after = &self->sites[self->places[is_reversed ? a.node : b.node]];
    if (after->bond >= 0) {
        return NO_CHAIN(err, "the edges \"%.100s\" and \"%.100s\" join the same two nodes",
                        tnio_network_edge_name(network, after->bond), name);
    }
    after->bond = index;
    after->is_reversed = is_reversed;
    *role_of(self, a) = is_reversed ? TNIO_LEFT : TNIO_RIGHT;
    *role_of(self, b) = is_reversed ? TNIO_RIGHT : TNIO_LEFT;
    return TNIO_OK;
}

static tnio_end output_end(const unrolling *self, int64_t number) {
    return edge_end(network_edge(self->network, tnio_network_outputs(self->network)[number]), 0);
}

/* Two outputs on each node make an operator, unless they can only be a short state's open edges. */
static int32_t guess_kind(const unrolling *self) {
    const tnio_network *network = self->network;
    int64_t fewest = INT64_MAX;
    for (int64_t i = 0; i < self->length; i++) {
        fewest = min_i64(fewest, self->sites[i].num_outputs);
    }
    /* A non-Abelian chain keeps its edges, which cannot become a flux. */
    bool has_edges = !network->symmetry->is_abelian || self->sites[0].num_narrow == 1 ||
                     network_leg(network, output_end(self, 0))->dim !=
                         network_leg(network, self->sites[0].last_output)->dim;
    if (has_edges && network->num_translations == 0 && self->length <= 2) {
        fewest -= 3 - self->length;
    }
    return fewest >= 2 ? TNIO_MPO : TNIO_MPS;
}

/* Which output of an end site is its open edge: the only one of dimension 1, or else the one that
 * is out of line with the other sites'. */
static tnio_end choose_edge(const unrolling *self, int32_t role) {
    const site_plan *plan = &self->sites[role == TNIO_LEFT ? 0 : self->length - 1];
    if (plan->num_narrow == 1 && self->length > 1) {
        return plan->narrow_output;
    }
    bool leads = role == TNIO_LEFT && output_end(self, 1).node == self->order[0];
    return leads ? output_end(self, 0) : plan->last_output;
}

static bool same_end(tnio_end a, tnio_end b) {
    return a.node == b.node && a.axis == b.axis;
}

static tnio_status place_edge(shaping *step, unrolling *self, int32_t role, tnio_end *out,
                              tnio_error **err) {
    const tnio_network *network = self->network;
    tnio_end end = *out = choose_edge(self, role);
    int64_t index = tnio_network_node_edges(network, end.node)[end.axis];
    int64_t outermost = role == TNIO_LEFT ? 0 : tnio_network_num_outputs(network) - 1;
    if (network->symmetry->is_fermionic && !same_end(end, output_end(self, outermost))) {
        return NO_CHAIN(err, "its fermionic outputs are not in the sites' order");
    }
    *role_of(self, end) = role;
    self->sites[self->places[end.node]].num_outputs--;
    return network_leg(network, end)->dim == 1
               ? TNIO_OK
               : shaping_note(step, err, "the output \"%.100s\" becomes the chain's %s edge",
                              tnio_network_edge_name(network, index),
                              role == TNIO_LEFT ? "left" : "right");
}

static tnio_status place_outputs(shaping *step, unrolling *self, int32_t kind, tnio_error **err) {
    const tnio_network *network = self->network;
    int64_t physical = kind == TNIO_MPS ? 1 : 2;
    int64_t last = self->length - 1;
    bool is_finite = network->num_translations == 0;
    for (int64_t i = 0; i <= last; i++) {
        int64_t count = self->sites[i].num_outputs;
        if (count < physical || count > physical + is_finite * ((i == 0) + (i == last))) {
            return NO_CHAIN(err,
                            "the node \"%.100s\" has %" PRId64 " output%s, and a site of an %s",
                            tnio_network_node_name(network, self->order[i]), count,
                            count == 1 ? "" : "s", kind == TNIO_MPS ? "MPS one" : "MPO two");
        }
    }
    tnio_end edges[2] = {{-1, -1}, {-1, -1}};
    if (self->sites[0].num_outputs > physical) {
        TRY(place_edge(step, self, TNIO_LEFT, &edges[0], err));
    }
    if (self->sites[last].num_outputs > physical) {
        TRY(place_edge(step, self, TNIO_RIGHT, &edges[1], err));
    }
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        tnio_end end = output_end(self, i);
        if (!same_end(end, edges[0]) && !same_end(end, edges[1])) {
            bool is_first = self->sites[self->places[end.node]].num_outputs-- == physical;
            *role_of(self, end) = is_first ? TNIO_PHYSICAL : TNIO_PHYSICAL_IN;
        }
    }
    return TNIO_OK;
}

static tnio_status add_weights(shaping *step, const unrolling *self, tnio_chain *chain,
                               int64_t bond, tnio_error **err) {
    const site_plan *plan = &self->sites[bond];
    const edge_entry *at = plan->bond < 0 ? NULL : network_edge(self->network, plan->bond);
    if (!at || !at->weights) {
        return TNIO_OK;
    }
    SCOPED(tensor, weights);
    TRY(regauge_tensor(at->weights, chain->symmetry, &weights, err));
    if (plan->is_reversed) {
        TRY(transpose_weights(step, &weights, err));
    }
    chain_site(chain, site_before(chain, bond))->right_exponent = at->exponents[plan->is_reversed];
    chain_site(chain, bond)->left_exponent = at->exponents[!plan->is_reversed];
    return tnio_chain_set_weights(chain, bond, weights, err);
}

static tnio_status build_chain(shaping *step, const unrolling *self, int32_t kind, tnio_chain **out,
                               tnio_error **err) {
    const tnio_network *network = self->network;
    SCOPED(symmetry, symmetry);
    TRY(regauge_symmetry(network->symmetry, false, &symmetry, err));
    TRY(tnio_chain_new(symmetry, kind, network->num_translations ? TNIO_INFINITE : TNIO_FINITE, out,
                       err));
    for (int64_t i = 0; i < self->length; i++) {
        SCOPED(tensor, tensor);
        TRY(regauge_tensor(tnio_network_node(network, self->order[i]), symmetry, &tensor, err));
        TRY(tnio_chain_add_site(*out, tensor, role_of(self, (tnio_end){self->order[i], 0}), err));
    }
    for (int64_t bond = 0; bond < self->length; bond++) {
        TRY(add_weights(step, self, *out, bond, err));
    }
    TRY(tnio_value_set_copy(&(*out)->attributes, &network->attributes, err));
    /* These speak of nodes and edges, which a chain has not. */
    for (const char *const *key = NAMES("positions", "tags", "view"); *key; key++) {
        if (tnio_value_type(tnio_value_get(&network->attributes, *key)) == TNIO_MAP) {
            tnio_value_remove(&(*out)->attributes, *key);
        }
    }
    return tnio_chain_set_scaled_prefactor(*out, network->prefactor[0], network->prefactor[1],
                                           network->prefactor_exponent, err);
}

static tnio_status put_signs_into_sites(shaping *step, const unrolling *self, int32_t kind,
                                        tnio_error **err) {
    SCOPED_BUFFER(crossings);
    if (kind != TNIO_MPS) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "only a state of fermions has a known form as a chain, and this is an operator");
    }
    TRY(resolve_signs(step, self->network, self->order, &crossings, err));
    return crossings.size == 0 ? TNIO_OK
                               : NO_CHAIN(err, "its fermionic outputs are not in the sites' order");
}

static bool is_regular(const tnio_chain *chain) {
    bool all = !has_matrix_weights(chain);
    for (int64_t i = 0; all && i < chain_length(chain); i++) {
        all = !tnio_chain_site_irregularity(chain, i);
    }
    return all;
}

/* Gives the sites the one shape in which a chain of fermions is the plain product that they are. */
static tnio_status regularise(shaping *step, tnio_chain *chain, tnio_error **err) {
    if (is_regular(chain)) {
        return TNIO_OK;
    }
    TRY(standardise_axes(step, chain, err));
    if (has_matrix_weights(chain)) {
        TRY(absorb_weights(step, chain, err));
    }
    TRY(move_flux_to_edge(step, chain, err));
    return require_no_signs(&(object){.class = OBJECT_CHAIN, .chain = chain}, err);
}

tnio_status network_to_chain(const shaping *outer, const tnio_network *network, int32_t kind,
                             tnio_chain **out, tnio_error **err) {
    shaping step = {.job = outer->job,
                    .path = outer->path,
                    .target = "a chain",
                    .named_sites = outer->named_sites,
                    .can_name_sites = outer->can_name_sites,
                    .has_explicit_signs = true};
    __attribute__((cleanup(unrolling_clear)))
    unrolling self = {.length = tnio_network_num_nodes(network)};
    if (self.length == 0 || network->num_translations > 1) {
        return NO_CHAIN(err, "it has %s", self.length ? "several translations" : "no nodes");
    }
    TRY(tnio_network_copy(network, &self.network, err));
    TRY(object_check_plugins(&(object){.class = OBJECT_NETWORK, .network = self.network}, err));
    TRY(align_edges(&step, self.network, err));
    TRY_ALLOCATE(self.order, self.length, err);
    TRY_ALLOCATE(self.places, self.length, err);
    TRY_ALLOCATE(self.sites, self.length, err);
    TRY_ALLOCATE(self.roles, BUFFER_COUNT(&network->leg_edges, int64_t), err);
    for (int64_t i = 0; i < self.length; i++) {
        self.sites[i].bond = -1;
    }
    TRY(order_sites(&self, err));
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        if (!tnio_network_is_output(network, i)) {
            TRY(place_bond(&self, i, err));
        }
    }
    const char *seen_as = text_member(tnio_value_get(&network->attributes, "view"), "kind");
    if (kind == 0 && is_one_of(seen_as, NAMES("mps", "mpo"))) {
        kind = same_text(seen_as, "mps") ? TNIO_MPS : TNIO_MPO;
    }
    bool is_guessed = kind == 0;
    kind = is_guessed ? guess_kind(&self) : kind;
    TRY(place_outputs(&step, &self, kind, err));
    if (network->symmetry->is_fermionic) {
        TRY(put_signs_into_sites(&step, &self, kind, err));
    }
    SCOPED(chain, chain);
    TRY(build_chain(&step, &self, kind, &chain, err));
    if (network->symmetry->is_fermionic) {
        TRY(regularise(&step, chain, err));
    }
    TRY(unreverse_fermions(&step, chain, err));
    TRY(adopt_foreign_sites(&step, network, chain, err));
    if (is_guessed && kind == TNIO_MPO) {
        TRY(shaping_note(&step, err,
                         "its nodes have two outputs each, so it is taken for an operator and not "
                         "for a state; the option as=mpo says so, or to_chain's kind"));
    }
    *out = TAKE(chain);
    return TNIO_OK;
}
