/* Documents to descriptions. Calls on values do nothing after an error, so runs of them are checked
 * once. */
#include <math.h>

#include "core/description/description.h"
#include "core/model/basis.h"
#include "support/private.h"

const char *const boundary_names[] = {"finite", "infinite", NULL};
const char *const form_names[] = {"unknown", "left", "right", "mixed", "partial", NULL};
const char *const role_names[] = {"left", "physical", "physical_in", "right", "extra", NULL};
const char *const order_names[] = {"", "row", "column", NULL};
const char *const direction_names[] = {"none", "out", "in", NULL};
const char *const property_names[] = {"display_name", "charge_name", "gauge", NULL};

static void put_flag(tnio_value *map, const char *key, bool flag, tnio_error **err) {
    if (flag) {
        put_bool(map, key, true, err);
    }
}

static void put_pair(tnio_value *map, const char *key, double first, double second,
                     tnio_error **err) {
    tnio_value *pair = put_list(map, key, err);
    tnio_value_set_float(tnio_value_push(pair, err), first, err);
    tnio_value_set_float(tnio_value_push(pair, err), second, err);
}

static tnio_status put_map(tnio_value *map, const char *key, const tnio_value *member,
                           tnio_error **err) {
    REQUIRE(member->type == TNIO_MAP || member->type == TNIO_NULL, err, "%s must be a map, not %s",
            key, value_type_name(member->type));
    return tnio_value_count(member)
               ? value_set_sorted_copy(tnio_value_put(map, key, err), member, err)
               : tnio_error_status(*err);
}

static void describe_symmetry(const tnio_symmetry *self, tnio_value *out, tnio_error **err) {
    tnio_value_set_map(out, err);
    tnio_value *factors = self->num_factors ? put_list(out, "factors", err) : NULL;
    for (int64_t i = 0; i < self->num_factors; i++) {
        describe_symmetry(self->factors[i], tnio_value_push(factors, err), err);
    }
    if (self->id) {
        put_text(out, "id", self->id, err);
        if (self->num_params) {
            put_ints(out, "params", self->num_params, self->params, err);
        }
        put_text(out, "name", self->name, err);
        put_int(out, "width", self->width, err);
        put_bool(out, "abelian", self->is_abelian, err);
        put_flag(out, "fermionic", self->is_fermionic, err);
    }
    for (int i = 0; i < NUM_PROPERTIES; i++) {
        put_text(out, property_names[i], self->properties[i], err);
    }
    put_flag(out, "counts_fermions", self->counts_fermions, err);
}

tnio_status tnio_private_describe_basis(const tnio_basis *self, tnio_value *out, tnio_error **err) {
    ENTER(err, self, out);
    put_text(out, "kind", tnio_basis_kind(self), err);
    tnio_value *states = put_list(out, "states", err);
    for (int64_t i = 0; i < tnio_basis_dim(self); i++) {
        tnio_value_set_text(tnio_value_push(states, err), tnio_basis_state(self, i), err);
    }
    return tnio_error_status(*err);
}

static tnio_status describe_leg(const tnio_leg *self, bool with_sectors, tnio_value *out,
                                tnio_error **err) {
    put_text(out, "direction", direction_names[self->direction], err);
    put_flag(out, "dual", self->is_dual, err);
    if (self->name.type == TNIO_TEXT || self->name.type == TNIO_INT ||
        self->name.type == TNIO_UINT) {
        put_copy(out, "name", &self->name, err);
    } else if (self->name.type != TNIO_NULL) {
        return FAIL(err, TNIO_ERR_ARGUMENT, "a leg's name must be text or an integer, not %s",
                    value_type_name(self->name.type));
    }
    if (with_sectors) {
        put_ints(out, "labels", self->num_sectors * self->symmetry->width, self->labels, err);
        put_ints(out, "dims", self->num_sectors, self->dims, err);
    }
    if (self->basis) {
        tnio_private_describe_basis(self->basis, tnio_value_put(out, "basis", err), err);
        /* Release 0.1 skips the basis and goes by the charges, which would flip these states. */
        put_flag(out, CONTRARY_KEY, basis_is_contrary(self), err);
    }
    return put_map(out, "attributes", &self->attributes, err);
}

/* Whether its legs are each one dimension and nothing else, as most of a large network's are. */
static bool has_only_shape(const tnio_tensor *self) {
    bool is_bare = self->pattern->symmetry->width == 0;
    for (int64_t axis = 0; is_bare && axis < self->pattern->rank; axis++) {
        const tnio_leg *leg = self->pattern->legs[axis];
        is_bare = leg_full_direction(leg) == TNIO_NO_DIRECTION && leg->num_sectors == 1 &&
                  leg->name.type == TNIO_NULL && !leg->basis && leg->attributes.type == TNIO_MAP &&
                  tnio_value_count(&leg->attributes) == 0;
    }
    return is_bare;
}

/* The sectors of `implied_axis`, unless that is -1, are left out. ONLY_SHAPE leaves out the legs.
 */
static tnio_status describe_tensor(const tnio_tensor *self, int64_t implied_axis, tnio_value *out,
                                   tnio_error **err) {
    const pattern *structure = self->pattern;
    put_text(out, "scalar", self->scalar_id, err);
    put_int(out, "scalar_size", self->scalar_size, err);
    put_text(out, "order", order_names[self->order], err);
    tnio_value *legs = put_list(out, implied_axis == ONLY_SHAPE ? "shape" : "legs", err);
    for (int64_t axis = 0; axis < structure->rank; axis++) {
        if (implied_axis == ONLY_SHAPE) {
            tnio_value_set_int(tnio_value_push(legs, err), structure->legs[axis]->dim, err);
            continue;
        }
        TRY_AT(describe_leg(structure->legs[axis], axis != implied_axis, tnio_value_push(legs, err),
                            err),
               err, "leg %" PRId64, axis);
    }
    put_ints(out, "flux", structure->symmetry->width, structure->flux, err);
    if (!structure->has_all_blocks) {
        put_ints(out, "keys", structure->num_blocks * structure->key_width, structure->keys, err);
    }
    char fingerprint[17];
    (void)snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, structure->fingerprint);
    put_int(out, "blocks", structure->num_blocks, err);
    put_int(out, "bytes", self->size, err);
    put_text(out, "layout", fingerprint, err);
    return put_map(out, "attributes", &self->attributes, err);
}

static tnio_status describe_site(const tnio_chain *chain, int64_t index, bool for_comparing,
                                 tnio_value *out, tnio_error **err) {
    const site *self = chain_site(chain, index);
    if (!chain_has_standard_roles(chain, index)) {
        tnio_value *roles = put_list(out, "roles", err);
        for (int64_t axis = 0; axis < self->tensor->pattern->rank; axis++) {
            tnio_value_set_text(tnio_value_push(roles, err), role_names[self->roles[axis]], err);
        }
    }
    if (self->left_exponent != 0 || self->right_exponent != 0) {
        put_pair(out, "exponents", self->left_exponent, self->right_exponent, err);
    }
    const tnio_leg *before = tnio_chain_leg(chain, index - 1, TNIO_RIGHT);
    const tnio_leg *left = tnio_chain_leg(chain, index, TNIO_LEFT);
    /* Channels may have been set before this site was added, and a reader would refuse them. */
    TRY(check_channels(index, left, self->channels, err));
    bool repeats = !for_comparing && before && left && leg_same_sectors(before, left);
    return describe_tensor(self->tensor, repeats ? tnio_chain_axis(chain, index, TNIO_LEFT) : -1,
                           out, err);
}

static void describe_channels(const tnio_chain *self, const char *key, size_t member,
                              tnio_value *out, tnio_error **err) {
    bool any = false;
    tnio_value *list = put_list(out, key, err);
    for (int64_t bond = 0; bond <= chain_length(self); bond++) {
        int64_t channel = *(const int64_t *)((const char *)chain_channels(self, bond) + member);
        tnio_value_set_int(tnio_value_push(list, err), channel, err);
        any |= channel >= 0;
    }
    if (!any) {
        tnio_value_remove(out, key);
    }
}

static tnio_status describe_bond_weights(const tnio_symmetry *usual, const tnio_tensor *weights,
                                         tnio_value *out, tnio_error **err) {
    if (!tnio_symmetry_equal(weights->pattern->symmetry, usual)) {
        describe_symmetry(weights->pattern->symmetry, tnio_value_put(out, "symmetry", err), err);
    }
    return describe_tensor(weights, -1, out, err);
}

static void describe_prefactor(const double *pair, int64_t exponent, tnio_value *out,
                               tnio_error **err) {
    if (pair[0] != 1 || pair[1] != 0 || signbit(pair[1]) || exponent != 0) {
        put_pair(out, "prefactor", pair[0], pair[1], err);
    }
    if (exponent != 0) {
        put_int(out, EXPONENT_KEY, exponent, err);
    }
}

static tnio_status describe_weights(const tnio_chain *self, tnio_value *out, tnio_error **err) {
    for (int64_t bond = 0; bond < chain_length(self); bond++) {
        const tnio_tensor *weights = chain_site(self, bond)->weights;
        if (!weights) {
            continue;
        }
        tnio_value *entry = tnio_value_push(tnio_value_put(out, "weights", err), err);
        put_int(entry, "bond", bond, err);
        TRY_AT(describe_bond_weights(self->symmetry, weights, entry, err), err,
               "weights of bond %" PRId64, bond);
    }
    return tnio_error_status(*err);
}

static tnio_status describe_chain(const tnio_chain *self, bool for_comparing, tnio_value *out,
                                  tnio_error **err) {
    put_text(out, "boundary", self->boundary ? boundary_names[self->boundary] : NULL, err);
    put_text(out, "form", self->form ? form_names[self->form] : NULL, err);
    if (self->form >= TNIO_FORM_MIXED) {
        put_int(out, self->form == TNIO_FORM_MIXED ? "center" : "left_end", self->form_a, err);
    }
    if (self->form == TNIO_FORM_PARTIAL) {
        put_int(out, "right_start", self->form_b, err);
    }
    describe_prefactor(self->prefactor, self->prefactor_exponent, out, err);
    describe_channels(self, "id_left", offsetof(channels, id_left), out, err);
    describe_channels(self, "id_right", offsetof(channels, id_right), out, err);
    put_flag(out, "plus_hc", self->plus_hc, err);
    TRY(put_map(out, "attributes", &self->attributes, err));
    tnio_value *sites = put_list(out, "sites", err);
    for (int64_t i = 0; i < chain_length(self); i++) {
        TRY_AT(describe_site(self, i, for_comparing, tnio_value_push(sites, err), err), err,
               "site %" PRId64, i);
    }
    return describe_weights(self, out, err);
}

static tnio_status describe_node(const tnio_network *self, int64_t index, bool for_comparing,
                                 tnio_value *out, tnio_error **err) {
    const tnio_tensor *tensor = tnio_network_node(self, index);
    int64_t rank = tensor->pattern->rank;
    put_text(out, "name", tnio_network_node_name(self, index), err);
    put_ints(out, "edges", rank, tnio_network_node_edges(self, index), err);
    if (self->num_translations > 0) {
        put_ints(out, "offsets", rank * self->num_translations,
                 tnio_network_node_offsets(self, index), err);
    }
    return describe_tensor(tensor, !for_comparing && has_only_shape(tensor) ? ONLY_SHAPE : -1, out,
                           err);
}

static tnio_status describe_edge_weights(const tnio_network *self, int64_t index, tnio_value *out,
                                         tnio_error **err) {
    const edge_entry *at = network_edge(self, index);
    put_int(out, "edge", index, err);
    if (at->exponents[0] != 0 || at->exponents[1] != 0) {
        put_pair(out, "exponents", at->exponents[0], at->exponents[1], err);
    }
    return describe_bond_weights(self->symmetry, at->weights, out, err);
}

static tnio_status describe_network(const tnio_network *self, bool for_comparing, tnio_value *out,
                                    tnio_error **err) {
    TRY(network_check_wiring(self, err));
    tnio_value *names = put_list(out, EDGES_KEY, err);
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        tnio_value_set_text(tnio_value_push(names, err), tnio_network_edge_name(self, i), err);
    }
    put_ints(out, "outputs", tnio_network_num_outputs(self), tnio_network_outputs(self), err);
    if (self->num_translations > 0) {
        put_int(out, "translations", self->num_translations, err);
    }
    describe_prefactor(self->prefactor, self->prefactor_exponent, out, err);
    TRY(put_map(out, "attributes", &self->attributes, err));
    tnio_value *nodes = put_list(out, "nodes", err);
    for (int64_t i = 0; i < tnio_network_num_nodes(self); i++) {
        TRY_AT(describe_node(self, i, for_comparing, tnio_value_push(nodes, err), err), err,
               "node \"%.100s\"", tnio_network_node_name(self, i));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        if (network_edge(self, i)->weights) {
            tnio_value *entry = tnio_value_push(tnio_value_put(out, "weights", err), err);
            TRY_AT(describe_edge_weights(self, i, entry, err), err, "weights of edge \"%.100s\"",
                   tnio_network_edge_name(self, i));
        }
    }
    return tnio_error_status(*err);
}

tnio_status describe_object(const object *self, bool for_comparing, tnio_value *out,
                            tnio_error **err) {
    put_text(out, "path", self->path, err);
    put_text(out, "kind", tnio_kind_name(object_kind(self)), err);
    describe_symmetry(object_symmetry(self), tnio_value_put(out, "symmetry", err), err);
    switch (self->class) {
    case OBJECT_TENSOR:
        TRY_AT(describe_tensor(self->tensor, -1, out, err), err, "object %s", self->path);
        break;
    case OBJECT_CHAIN:
        TRY_AT(describe_chain(self->chain, for_comparing, out, err), err, "object %s", self->path);
        break;
    case OBJECT_NETWORK:
        TRY_AT(describe_network(self->network, for_comparing, out, err), err, "object %s",
               self->path);
    }
    return TNIO_OK;
}

tnio_status tnio_document_describe(const tnio_document *self, tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(value, root);
    TRY(tnio_value_new(&root, err));
    put_int(root, "version", DESCRIPTION_VERSION, err);
    TRY(put_map(root, "attributes", &self->attributes, err));
    TRY(put_map(root, "types", &self->types, err));
    tnio_value *objects = put_list(root, "objects", err);
    for (int64_t i = 0; i < document_length(self); i++) {
        TRY(describe_object(document_object(self, i), false, tnio_value_push(objects, err), err));
    }
    TRY(tnio_error_status(*err));
    /* Never write what this context would refuse to read. */
    if (value_nesting(root) > self->ctx->limits.max_nesting) {
        return FAIL(
            err, TNIO_ERR_LIMIT,
            "attributes or symmetries are nested deeper than the limit max_nesting = %" PRId64,
            self->ctx->limits.max_nesting);
    }
    *out = TAKE(root);
    return TNIO_OK;
}
