/* Descriptions to documents. A description comes from a file, so nothing in it is trusted. */
#include "core/description/description.h"

typedef struct restorer {
    tnio_context *ctx;
    tnio_admit_fn admit;
    void *user;
} restorer;

/* Reads a list that has `count` rows of `width`. A NULL list is empty. */
static tnio_status integers(const tnio_value *list, const char *key, int64_t count, int64_t width,
                            int64_t **out, tnio_error **err) {
    TRY(tnio_error_status(*err));
    int64_t length = 0;
    if (!checked_mul(count, width, &length) || tnio_value_count(list) != length) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"%s\" has %" PRId64 " integers, not %" PRId64 " x %" PRId64, key,
                    tnio_value_count(list), count, width);
    }
    TRY_ALLOCATE(*out, length, err);
    const tnio_value *item = tnio_value_at(list, 0);
    for (int64_t i = 0; i < length; i++, item++) {
        if (item->type != TNIO_INT) {
            return FAIL(err, item->type == TNIO_UINT ? TNIO_ERR_OVERFLOW : TNIO_ERR_CORRUPT,
                        "\"%s\" holds %s", key, value_type_name(item->type));
        }
        (*out)[i] = item->integer;
    }
    return TNIO_OK;
}

static void read_pair(const tnio_value *map, const char *key, double *pair, tnio_error **err) {
    const tnio_value *list = optional_field(map, key, TNIO_LIST, err);
    for (int i = 0; list && i < 2; i++) {
        if (tnio_value_count(list) != 2 || tnio_value_type(tnio_value_at(list, i)) != TNIO_FLOAT) {
            set_error(err, TNIO_ERR_CORRUPT, "\"%s\" must be two floats", key);
        }
        pair[i] = tnio_value_float(tnio_value_at(list, i));
    }
}

/* A reader must understand each key that starts with "!". `known` lists those that this map may
 * have, with spaces between. */
static tnio_status check_map_with(const tnio_value *map, const char *known, tnio_error **err) {
    TRY(tnio_error_status(*err));
    if (tnio_value_type(map) != TNIO_MAP) {
        return FAIL(err, TNIO_ERR_CORRUPT, "expected a map, not %s",
                    value_type_name(tnio_value_type(map)));
    }
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        if (tnio_value_key(map, i)[0] == '!' && !alias_matches(known, tnio_value_key(map, i))) {
            return FAIL(err, TNIO_ERR_VERSION,
                        "it needs a newer tnio: the required key \"%.60s\" is unknown",
                        tnio_value_key(map, i));
        }
    }
    return TNIO_OK;
}

static tnio_status check_map(const tnio_value *map, tnio_error **err) {
    return check_map_with(map, "", err);
}

static tnio_status restore_attributes(const tnio_value *map, tnio_value *out, tnio_error **err) {
    const tnio_value *attributes = optional_field(map, "attributes", TNIO_MAP, err);
    return attributes ? tnio_value_set_copy(out, attributes, err) : tnio_error_status(*err);
}

static tnio_status restore_symmetry(tnio_context *ctx, const tnio_value *map, tnio_symmetry **out,
                                    tnio_error **err);

static tnio_status restore_product(tnio_context *ctx, const tnio_value *list, tnio_symmetry **out,
                                   tnio_error **err) {
    int64_t count = tnio_value_count(list);
    SCOPED_SYMMETRIES(factors);
    TRY_MEMORY(symmetry_list_allocate(&factors, count), err);
    for (int64_t i = 0; i < count; i++) {
        TRY(restore_symmetry(ctx, tnio_value_at(list, i), &factors.items[i], err));
    }
    return tnio_symmetry_new_product(count, factors.items, out, err);
}

static tnio_status restore_kind(tnio_context *ctx, const tnio_value *map, tnio_symmetry **out,
                                tnio_error **err) {
    const tnio_value *list = optional_field(map, "params", TNIO_LIST, err);
    stored_kind stored = {.id = required_text(map, "id", err),
                          .name = required_text(map, "name", err),
                          .num_params = tnio_value_count(list),
                          .width = required_count(map, "width", err),
                          .is_abelian =
                              tnio_value_int(required_field(map, "abelian", TNIO_BOOL, err)),
                          .is_fermionic = optional_flag(map, "fermionic", err)};
    SCOPED_ARRAY(int64_t, params);
    TRY(integers(list, "params", stored.num_params, 1, &params, err));
    stored.params = params;
    return symmetry_restore(ctx, &stored, out, err);
}

static tnio_status restore_symmetry(tnio_context *ctx, const tnio_value *map, tnio_symmetry **out,
                                    tnio_error **err) {
    const tnio_value *factors = optional_field(map, "factors", TNIO_LIST, err);
    TRY(check_map(map, err));
    if (factors) {
        return restore_product(ctx, factors, out, err);
    }
    SCOPED(symmetry, self);
    if (tnio_value_get(map, "id")) {
        TRY(restore_kind(ctx, map, &self, err));
    } else {
        TRY(tnio_symmetry_new(ctx, NULL, 0, NULL, &self, err));
    }
    for (int32_t i = 0; i < NUM_PROPERTIES; i++) {
        tnio_symmetry_set_property(self, i, optional_text(map, property_names[i], err), err);
    }
    /* The default is for new numbers, and says nothing about stored ones. */
    if (self->default_gauge && !optional_text(map, property_names[TNIO_PROPERTY_GAUGE], err)) {
        tnio_symmetry_set_property(self, TNIO_PROPERTY_GAUGE, "", err);
    }
    TRY(tnio_symmetry_set_counts_fermions(self, optional_flag(map, "counts_fermions", err), err));
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status restore_basis(const tnio_value *map, tnio_leg *leg, tnio_error **err) {
    SCOPED_ARRAY(const char *, names);
    SCOPED(basis, basis);
    TRY(check_map(map, err));
    const char *kind = required_text(map, "kind", err);
    const tnio_value *states = required_field(map, "states", TNIO_LIST, err);
    TRY_ALLOCATE(names, tnio_value_count(states), err);
    for (int64_t i = 0; i < tnio_value_count(states); i++) {
        names[i] = tnio_value_text(tnio_value_at(states, i));
    }
    TRY(tnio_basis_new(kind, tnio_value_count(states), names, &basis, err));
    return tnio_leg_set_basis(leg, basis, err);
}

/* `implied` gives the sectors if the description leaves them out; it may be NULL. */
static tnio_status restore_leg(tnio_symmetry *symmetry, const tnio_value *map,
                               const tnio_leg *implied, tnio_leg **out, tnio_error **err) {
    TRY(check_map_with(map, CONTRARY_KEY, err));
    int32_t direction = required_choice(map, "direction", direction_names, err);
    direction |= optional_flag(map, "dual", err) ? TNIO_DUAL : 0;
    if (implied && !tnio_value_get(map, "dims") && !tnio_value_get(map, "labels")) {
        TRY(tnio_leg_new(symmetry, direction, implied->num_sectors, implied->labels, implied->dims,
                         out, err));
    } else {
        SCOPED_ARRAY(int64_t, labels);
        SCOPED_ARRAY(int64_t, dims);
        int64_t count = tnio_value_count(required_field(map, "dims", TNIO_LIST, err));
        TRY(integers(tnio_value_get(map, "dims"), "dims", count, 1, &dims, err));
        TRY(integers(required_field(map, "labels", TNIO_LIST, err), "labels", count,
                     symmetry->width, &labels, err));
        TRY(tnio_leg_new(symmetry, direction, count, labels, dims, out, err));
    }
    const tnio_value *name = tnio_value_get(map, "name");
    if (name && name->type != TNIO_INT && name->type != TNIO_UINT) {
        name = optional_field(map, "name", TNIO_TEXT, err);
    }
    if (name) {
        TRY(tnio_value_set_copy(&(*out)->name, name, err));
    }
    if (tnio_value_get(map, "basis")) {
        TRY_AT(restore_basis(tnio_value_get(map, "basis"), *out, err), err, "basis");
    }
    return restore_attributes(map, &(*out)->attributes, err);
}

static tnio_status restore_bare_leg(tnio_symmetry *symmetry, const tnio_value *extent,
                                    tnio_leg **out, tnio_error **err) {
    int64_t dim = as_integer(extent, "shape", err);
    TRY(tnio_error_status(*err));
    return tnio_leg_new(symmetry, TNIO_NO_DIRECTION, 1, NULL, &dim, out, err);
}

/* What a description claims about a tensor's table of blocks. */
typedef struct claim {
    int64_t blocks, bytes, scalar_size;
    uint64_t fingerprint;
} claim;

static tnio_status read_claim(const tnio_value *map, claim *out, tnio_error **err) {
    out->blocks = required_count(map, "blocks", err);
    out->bytes = required_count(map, "bytes", err);
    out->scalar_size = required_count(map, "scalar_size", err);
    const char *hex = required_text(map, "layout", err);
    TRY(tnio_error_status(*err));
    if (!hex || strlen(hex) != 16 || strspn(hex, "0123456789abcdef") != 16) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"layout\" must be 16 hex digits");
    }
    out->fingerprint = strtoull(hex, NULL, 16);
    if (out->scalar_size < 1 || out->scalar_size > 1024 || out->bytes % out->scalar_size != 0 ||
        out->blocks > out->bytes / out->scalar_size || (out->blocks == 0) != (out->bytes == 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "%" PRId64 " bytes cannot be %" PRId64 " blocks of %" PRId64 "-byte numbers",
                    out->bytes, out->blocks, out->scalar_size);
    }
    return TNIO_OK;
}

static tnio_status restore_table(const tnio_value *map, const claim *claimed, pattern *structure,
                                 tnio_error **err) {
    const tnio_value *listed = optional_field(map, "keys", TNIO_LIST, err);
    SCOPED_ARRAY(int64_t, keys);
    TRY(integers(listed, "keys", listed ? claimed->blocks : 0, structure->key_width, &keys, err));
    return pattern_defer_table(structure, claimed->blocks, claimed->bytes / claimed->scalar_size,
                               claimed->fingerprint, listed ? TAKE(keys) : NULL, err);
}

/* Leg `implied_axis` may take its sectors from `implied`. */
static tnio_status restore_tensor(restorer *self, tnio_symmetry *symmetry, const tnio_value *map,
                                  int64_t implied_axis, const tnio_leg *implied, tnio_tensor **out,
                                  tnio_error **err) {
    TRY(check_map(map, err));
    const char *scalar = required_text(map, "scalar", err);
    int32_t order = required_choice(map, "order", order_names, err);
    const tnio_value *list =
        required_field(map, implied_axis == ONLY_SHAPE ? "shape" : "legs", TNIO_LIST, err);
    SCOPED_ARRAY(int64_t, flux);
    TRY(integers(required_field(map, "flux", TNIO_LIST, err), "flux", 1, symmetry->width, &flux,
                 err));
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, tnio_value_count(list)), err);
    for (int64_t axis = 0; axis < legs.count; axis++) {
        const tnio_value *item = tnio_value_at(list, axis);
        tnio_status status =
            implied_axis == ONLY_SHAPE
                ? restore_bare_leg(symmetry, item, &legs.items[axis], err)
                : restore_leg(symmetry, item, axis == implied_axis ? implied : NULL,
                              &legs.items[axis], err);
        TRY_AT(status, err, "leg %" PRId64, axis);
    }
    claim claimed = {0};
    SCOPED_PATTERN(structure);
    TRY(pattern_new(symmetry, legs.count, legs.items, flux, &structure, err));
    TRY(read_claim(map, &claimed, err));
    if (self->admit) {
        TRY(self->admit(self->user, claimed.bytes, claimed.blocks, err));
    }
    TRY(restore_table(map, &claimed, structure, err));
    TRY(tensor_restore(structure, scalar, claimed.scalar_size, order, out, err));
    return restore_attributes(map, &(*out)->attributes, err);
}

static tnio_status restore_site(restorer *self, tnio_chain *chain, const tnio_value *map,
                                tnio_error **err) {
    const tnio_value *names = optional_field(map, "roles", TNIO_LIST, err);
    int64_t index = chain_length(chain);
    int64_t left_axis = names ? -1 : 0;
    int32_t roles[MAX_RANK];
    for (int64_t axis = 0; axis < min_i64(tnio_value_count(names), MAX_RANK); axis++) {
        const tnio_value *role = as_type(tnio_value_at(names, axis), "role", TNIO_TEXT, err);
        roles[axis] = as_choice(tnio_value_text(role), "role", role_names, err);
        left_axis = roles[axis] == TNIO_LEFT ? axis : left_axis;
    }
    SCOPED(tensor, tensor);
    TRY(restore_tensor(self, chain->symmetry, map, left_axis,
                       tnio_chain_leg(chain, index - 1, TNIO_RIGHT), &tensor, err));
    if (names && tnio_value_count(names) != tensor->pattern->rank) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"roles\" must have one entry for each leg");
    }
    double exponents[2] = {0, 0};
    read_pair(map, "exponents", exponents, err);
    TRY(tnio_chain_add_site(chain, tensor, names ? roles : NULL, err));
    return tnio_chain_set_exponents(chain, index, exponents[0], exponents[1], err);
}

/* `*place`, the number under `key`, must lie after that of the weights before. */
static tnio_status restore_bond_weights(restorer *self, tnio_symmetry *usual, const tnio_value *map,
                                        const char *key, int64_t *place, tnio_tensor **out,
                                        tnio_error **err) {
    const tnio_value *described = tnio_value_get(map, "symmetry");
    int64_t previous = *place;
    *place = required_count(map, key, err);
    if (*place <= previous) {
        return FAIL(err, TNIO_ERR_CORRUPT, "their %ss do not ascend", key);
    }
    TRY(tnio_error_status(*err));
    SCOPED(symmetry, own);
    if (described) {
        TRY(restore_symmetry(self->ctx, described, &own, err));
    }
    TRY_AT(restore_tensor(self, own ? own : usual, map, -1, NULL, out, err), err, "%s %" PRId64,
           key, *place);
    return TNIO_OK;
}

static tnio_status restore_weights(restorer *self, tnio_chain *chain, const tnio_value *list,
                                   tnio_error **err) {
    for (int64_t i = 0, bond = -1; i < tnio_value_count(list); i++) {
        SCOPED(tensor, weights);
        TRY(restore_bond_weights(self, chain->symmetry, tnio_value_at(list, i), "bond", &bond,
                                 &weights, err));
        TRY(tnio_chain_set_weights(chain, bond, weights, err));
    }
    return TNIO_OK;
}

static tnio_status restore_prefactor(const tnio_value *map, double *pair, int64_t *exponent,
                                     tnio_error **err) {
    double stored[2] = {1, 0};
    read_pair(map, "prefactor", stored, err);
    int64_t power = as_integer(tnio_value_get(map, EXPONENT_KEY), EXPONENT_KEY, err);
    TRY(tnio_error_status(*err));
    return store_prefactor(stored[0], stored[1], power, pair, exponent, err);
}

static tnio_status restore_channels(tnio_chain *chain, const tnio_value *map, tnio_error **err) {
    const tnio_value *left_list = optional_field(map, "id_left", TNIO_LIST, err);
    const tnio_value *right_list = optional_field(map, "id_right", TNIO_LIST, err);
    int64_t bonds = chain_length(chain) + 1;
    SCOPED_ARRAY(int64_t, left);
    SCOPED_ARRAY(int64_t, right);
    TRY(integers(left_list, "id_left", left_list ? bonds : 0, 1, &left, err));
    TRY(integers(right_list, "id_right", right_list ? bonds : 0, 1, &right, err));
    for (int64_t bond = 0; (left_list || right_list) && bond < bonds; bond++) {
        TRY(tnio_chain_set_channels(chain, bond, left_list ? left[bond] : -1,
                                    right_list ? right[bond] : -1, err));
    }
    return tnio_chain_set_plus_hc(chain, optional_flag(map, "plus_hc", err), err);
}

static tnio_status restore_chain(restorer *self, tnio_symmetry *symmetry, int32_t kind,
                                 const tnio_value *map, tnio_chain **out, tnio_error **err) {
    int32_t boundary =
        as_choice(optional_text(map, "boundary", err), "boundary", boundary_names, err);
    int32_t form = as_choice(optional_text(map, "form", err), "form", form_names, err);
    int64_t a = form < TNIO_FORM_MIXED
                    ? 0
                    : required_count(map, form == TNIO_FORM_MIXED ? "center" : "left_end", err);
    int64_t b = form == TNIO_FORM_PARTIAL ? required_count(map, "right_start", err) : 0;
    const tnio_value *sites = required_field(map, "sites", TNIO_LIST, err);
    const tnio_value *weights = optional_field(map, "weights", TNIO_LIST, err);
    TRY(tnio_chain_new(symmetry, kind, boundary, out, err));
    TRY(restore_prefactor(map, (*out)->prefactor, &(*out)->prefactor_exponent, err));
    TRY(tnio_chain_set_form(*out, form, a, b, err));
    for (int64_t i = 0; i < tnio_value_count(sites); i++) {
        TRY_AT(restore_site(self, *out, tnio_value_at(sites, i), err), err, "site %" PRId64, i);
    }
    TRY_AT(restore_weights(self, *out, weights, err), err, "weights");
    TRY(restore_channels(*out, map, err));
    return restore_attributes(map, &(*out)->attributes, err);
}

static tnio_status restore_node(restorer *self, tnio_network *network, const tnio_value *map,
                                tnio_error **err) {
    SCOPED(tensor, tensor);
    SCOPED_ARRAY(int64_t, edges);
    SCOPED_ARRAY(int64_t, offsets);
    TRY(restore_tensor(self, network->symmetry, map, tnio_value_get(map, "shape") ? ONLY_SHAPE : -1,
                       NULL, &tensor, err));
    int64_t rank = tensor->pattern->rank;
    const char *name = required_text(map, "name", err);
    TRY(integers(required_field(map, "edges", TNIO_LIST, err), "edges", rank, 1, &edges, err));
    TRY(integers(optional_field(map, "offsets", TNIO_LIST, err), "offsets", rank,
                 network->num_translations, &offsets, err));
    return tnio_network_add_node(network, name, tensor, edges, offsets, err);
}

static tnio_status restore_edge_weights(restorer *self, tnio_network *network,
                                        const tnio_value *list, tnio_error **err) {
    for (int64_t i = 0, index = -1; i < tnio_value_count(list); i++) {
        const tnio_value *map = tnio_value_at(list, i);
        SCOPED(tensor, weights);
        double exponents[2] = {0, 0};
        TRY(restore_bond_weights(self, network->symmetry, map, "edge", &index, &weights, err));
        read_pair(map, "exponents", exponents, err);
        TRY(tnio_network_set_weights(network, index, weights, exponents[0], exponents[1], err));
    }
    return TNIO_OK;
}

static tnio_status restore_network(restorer *self, tnio_symmetry *symmetry, const tnio_value *map,
                                   tnio_network **out, tnio_error **err) {
    const tnio_value *edges = required_field(map, EDGES_KEY, TNIO_LIST, err);
    const tnio_value *outputs = required_field(map, "outputs", TNIO_LIST, err);
    const tnio_value *nodes = required_field(map, "nodes", TNIO_LIST, err);
    const tnio_value *weights = optional_field(map, "weights", TNIO_LIST, err);
    int64_t translations = as_integer(tnio_value_get(map, "translations"), "translations", err);
    TRY(tnio_network_new(symmetry, translations, out, err));
    TRY(restore_prefactor(map, (*out)->prefactor, &(*out)->prefactor_exponent, err));
    for (int64_t i = 0; i < tnio_value_count(edges); i++) {
        const tnio_value *name = as_type(tnio_value_at(edges, i), EDGES_KEY, TNIO_TEXT, err);
        TRY(tnio_network_add_edge(*out, tnio_value_text(name), err));
    }
    for (int64_t i = 0; i < tnio_value_count(nodes); i++) {
        TRY_AT(restore_node(self, *out, tnio_value_at(nodes, i), err), err, "node %" PRId64, i);
    }
    for (int64_t i = 0; i < tnio_value_count(outputs); i++) {
        int64_t index = as_integer(tnio_value_at(outputs, i), "outputs", err);
        TRY_AT(tnio_network_add_output(*out, index, err), err, "outputs");
    }
    TRY_AT(restore_edge_weights(self, *out, weights, err), err, "weights");
    TRY(network_check_wiring(*out, err));
    return restore_attributes(map, &(*out)->attributes, err);
}

static tnio_status restore_object(restorer *self, tnio_document *document, const char *path,
                                  const tnio_value *map, tnio_error **err) {
    const char *name = required_text(map, "kind", err);
    TRY(tnio_error_status(*err));
    int32_t kind = TNIO_TENSOR;
    while (tnio_kind_name(kind) && !same_text(tnio_kind_name(kind), name)) {
        kind++;
    }
    if (!tnio_kind_name(kind)) {
        return FAIL(err, TNIO_ERR_VERSION,
                    "it needs a newer tnio: the kind of object \"%.40s\" is unknown", name);
    }
    SCOPED(symmetry, symmetry);
    SCOPED_OBJECT(restored);
    restored = (object){.path = (char *)path, .class = object_kinds[kind].class};
    TRY_AT(
        restore_symmetry(self->ctx, required_field(map, "symmetry", TNIO_MAP, err), &symmetry, err),
        err, "symmetry");
    switch (restored.class) {
    case OBJECT_TENSOR:
        TRY(restore_tensor(self, symmetry, map, -1, NULL, &restored.tensor, err));
        break;
    case OBJECT_CHAIN:
        TRY(restore_chain(self, symmetry, kind, map, &restored.chain, err));
        break;
    case OBJECT_NETWORK:
        TRY(restore_network(self, symmetry, map, &restored.network, err));
    }
    TRY(document_add(document, restored, err));
    /* A format finds the bytes of a tensor by its position, so adding must not reorder objects. */
    return same_text(tnio_document_path(document, document_length(document) - 1), path)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "the paths of the objects do not ascend");
}

tnio_status tnio_document_restore(tnio_document *self, const tnio_value *description,
                                  tnio_admit_fn admit, void *user, tnio_error **err) {
    ENTER(err, self, description);
    REQUIRE(document_length(self) == 0, err, "the document has objects already");
    int64_t version = as_integer(required_value(description, "version", err), "version", err);
    if (version != DESCRIPTION_VERSION) {
        return FAIL(err, version > DESCRIPTION_VERSION ? TNIO_ERR_VERSION : TNIO_ERR_CORRUPT,
                    "it has version %" PRId64 " and this tnio reads version %d%s", version,
                    DESCRIPTION_VERSION,
                    version > DESCRIPTION_VERSION ? "; a newer tnio is needed" : "");
    }
    TRY(check_map(description, err));
    const tnio_value *objects = required_field(description, "objects", TNIO_LIST, err);
    TRY(restore_attributes(description, &self->attributes, err));
    const tnio_value *types = optional_field(description, "types", TNIO_MAP, err);
    if (types) {
        tnio_value_set_copy(&self->types, types, err);
    }
    TRY(tnio_error_status(*err));
    SHARE_SEARCH_STEPS(self->ctx, err);
    restorer state = {self->ctx, admit, user};
    for (int64_t i = 0; i < tnio_value_count(objects); i++) {
        const tnio_value *map = tnio_value_at(objects, i);
        TRY_AT(check_map_with(map, EXPONENT_KEY " " EDGES_KEY, err), err, "object %" PRId64, i);
        const char *path = required_text(map, "path", err);
        TRY_AT(tnio_error_status(*err), err, "object %" PRId64, i);
        TRY_AT(restore_object(&state, self, path, map, err), err, "object %s", path);
    }
    return TNIO_OK;
}
