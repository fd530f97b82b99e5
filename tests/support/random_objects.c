#include "tests/support/random_objects.h"

enum { MAX_SECTORS = 4, MAX_SITES = 4 };

typedef struct charge {
    int64_t label[MAX_LABEL];
} charge;

/* Unsorted, with repeats. Sector `neutral` has the charge `shift`, which keeps states non-zero. */
typedef struct space {
    int64_t count, neutral;
    charge shift;
    charge charges[MAX_SECTORS];
    int64_t dims[MAX_SECTORS];
} space;

typedef struct generator {
    uint64_t *state;
    tnio_symmetry *symmetry;
    bool standard_directions, has_flux;
} generator;

static bool one_in(const generator *self, int64_t count) {
    return random_below(self->state, count) == 0;
}

static generator start(uint64_t *state) {
    static const char *const names[] = {"trivial",       "U1", "U1", "Z2", "Z3", "U1 x Z2",
                                        "(Z3 x U1) x Z2"};
    generator self = {.state = state};
    self.symmetry = sample_symmetry(names[random_below(state, COUNT_OF(names))]);
    self.standard_directions = one_in(&self, 3);
    self.has_flux = one_in(&self, 2);
    return self;
}

static charge negated(const generator *self, charge a) {
    OK(tnio_sector_dual(self->symmetry, a.label, a.label, &error));
    return a;
}

static charge added(const generator *self, charge a, charge b) {
    OK(tnio_sector_add(self->symmetry, a.label, b.label, a.label, &error));
    return a;
}

static charge random_charge(const generator *self) {
    charge result = {{0}};
    for (int64_t k = 0; k < tnio_symmetry_width(self->symmetry); k++) {
        result.label[k] = random_below(self->state, 2);
    }
    return one_in(self, 2) ? negated(self, result) : result;
}

static space random_space(const generator *self, int64_t max_sectors, bool shifted) {
    space result = {.count = 1 + random_below(self->state, max_sectors)};
    result.neutral = random_below(self->state, result.count);
    result.shift = shifted ? random_charge(self) : result.shift;
    for (int64_t i = 0; i < result.count; i++) {
        result.charges[i] =
            i == result.neutral ? result.shift : added(self, result.shift, random_charge(self));
        result.dims[i] = max_sectors > 1 && one_in(self, 3) ? 2 : 1;
    }
    return result;
}

static int64_t sector_start(const space *self, int64_t sector) {
    int64_t start = 0;
    while (sector-- > 0) {
        start += self->dims[sector];
    }
    return start;
}

static int32_t random_direction(const generator *self, int32_t side) {
    if (self->standard_directions) {
        return side;
    }
    if (tnio_symmetry_width(self->symmetry) == 0 && one_in(self, 4)) {
        return TNIO_NO_DIRECTION;
    }
    int32_t direction = one_in(self, 2) ? TNIO_OUT : TNIO_IN;
    return direction | (one_in(self, 3) ? TNIO_DUAL : 0);
}

/* A leg in `direction` that counts as one in the plain direction `side` with these charges. */
static tnio_leg *make_leg(const generator *self, space sectors, int32_t side, int32_t direction) {
    int64_t width = tnio_symmetry_width(self->symmetry);
    bool negative = direction == TNIO_IN || direction == (TNIO_OUT | TNIO_DUAL);
    int64_t labels[MAX_SECTORS * MAX_LABEL];
    for (int64_t i = 0; i < sectors.count; i++) {
        charge own = sectors.charges[i];
        own = negative == (side == TNIO_IN) ? own : negated(self, own);
        memcpy(labels + i * width, own.label, (size_t)width * sizeof *labels);
    }
    if (width == 0 && one_in(self, 2)) {
        sectors.dims[0] = sector_start(&sectors, sectors.count);
        sectors.count = 1;
    }
    tnio_leg *leg = NULL;
    OK(tnio_leg_new(self->symmetry, direction, sectors.count, labels, sectors.dims, &leg, &error));
    return leg;
}

static tnio_leg *random_leg(const generator *self, space sectors, int32_t side) {
    return make_leg(self, sectors, side, random_direction(self, side));
}

static tnio_tensor *make_tensor(const generator *self, const leg_list *legs, charge flux) {
    static const char *const scalars[] = {"f64", "f64", "c128", "c128", "f32", "c64"};
    const char *scalar = scalars[random_below(self->state, COUNT_OF(scalars))];
    int32_t order = one_in(self, 2) ? TNIO_ROW_MAJOR : TNIO_COLUMN_MAJOR;
    SCOPED(tensor, tensor);
    OK(tnio_tensor_new(self->symmetry, scalar, order, legs->count, legs->items, flux.label, &tensor,
                       &error));
    if (one_in(self, 3)) {
        SCOPED_BUFFER(keys);
        int64_t count = 0;
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
            const int64_t *key = NULL;
            OK(tnio_tensor_block(tensor, block, &key, NULL, NULL, NULL, &error));
            if (!one_in(self, 5)) {
                buffer_append(&keys, key, legs->count * (int64_t)sizeof *key);
                count++;
            }
        }
        tnio_tensor_free(TAKE(tensor));
        OK(tnio_tensor_new_sparse(self->symmetry, scalar, order, legs->count, legs->items,
                                  flux.label, count, keys.data, &tensor, &error));
    }
    fill_tensor(tensor, self->state, false);
    return TAKE(tensor);
}

tnio_tensor *random_tensor(uint64_t *state) {
    generator self = start(state);
    SCOPED_LEGS(legs);
    charge flux = {{0}};
    assert_non_null(leg_list_allocate(&legs, random_below(state, 5)));
    for (int64_t axis = 0; axis < legs.count; axis++) {
        space sectors = random_space(&self, MAX_SECTORS, self.has_flux);
        legs.items[axis] = random_leg(&self, sectors, TNIO_OUT);
        flux = added(&self, flux, sectors.shift);
    }
    tnio_tensor *tensor = make_tensor(&self, &legs, flux);
    tnio_symmetry_free(self.symmetry);
    return tensor;
}

static bool may_be_missing(const space *bond) {
    return bond->count == 1 && bond->dims[0] == 1 &&
           memcmp(&bond->shift, &(charge){{0}}, sizeof(charge)) == 0;
}

static void add_site(const generator *self, tnio_chain *chain, space left, space right) {
    space physical = random_space(self, 3, false);
    int32_t direction = random_direction(self, TNIO_OUT);
    int32_t roles[4] = {TNIO_PHYSICAL};
    SCOPED_LEGS(legs);
    assert_non_null(leg_list_allocate(&legs, 4));
    legs.count = 0;
    legs.items[legs.count++] = make_leg(self, physical, TNIO_OUT, direction);
    if (tnio_chain_kind(chain) == TNIO_MPO) {
        /* With "plus its conjugate" the two must have equal labels, to sort alike. */
        direction = !tnio_chain_plus_hc(chain) ? random_direction(self, TNIO_IN)
                    : direction                ? direction ^ (TNIO_IN | TNIO_OUT)
                                               : direction;
        roles[legs.count] = TNIO_PHYSICAL_IN;
        legs.items[legs.count++] = make_leg(self, physical, TNIO_IN, direction);
    }
    if (!may_be_missing(&right) || one_in(self, 2)) {
        roles[legs.count] = TNIO_RIGHT;
        legs.items[legs.count++] = random_leg(self, right, TNIO_IN);
    }
    if (!may_be_missing(&left) || one_in(self, 2)) {
        roles[legs.count] = TNIO_LEFT;
        legs.items[legs.count++] = random_leg(self, left, TNIO_OUT);
    }
    /* Without shuffling, this brings the last leg to the front: the standard order. */
    bool shuffles = one_in(self, 2);
    for (int64_t i = legs.count - 1; i > 0; i--) {
        int64_t other = shuffles ? random_below(self->state, i + 1) : i - 1;
        tnio_leg *leg = legs.items[i];
        int32_t role = roles[i];
        legs.items[i] = legs.items[other];
        roles[i] = roles[other];
        legs.items[other] = leg;
        roles[other] = role;
    }
    SCOPED(tensor, site);
    site = make_tensor(self, &legs, added(self, left.shift, negated(self, right.shift)));
    OK(tnio_chain_add_site(chain, site, roles, &error));
}

static tnio_tensor *matrix_weights(const generator *self, space before, space after) {
    SCOPED_LEGS(legs);
    assert_non_null(leg_list_allocate(&legs, 2));
    legs.items[0] = random_leg(self, before, TNIO_OUT);
    legs.items[1] = random_leg(self, after, TNIO_IN);
    return make_tensor(self, &legs, added(self, before.shift, negated(self, after.shift)));
}

/* The two ends of a bond, which differ only around a matrix. */
typedef struct bond {
    space before, after;
    bool has_matrix;
} bond;

static void add_weights(const generator *self, tnio_chain *chain, const bond *bonds) {
    int64_t length = tnio_chain_num_sites(chain);
    for (int64_t i = 0; i < length; i++) {
        double left = bonds[i].has_matrix ? 0 : (double)random_below(self->state, 3) / 2;
        double right = bonds[i + 1].has_matrix ? 0 : (double)random_below(self->state, 3) / 2;
        OK(tnio_chain_set_exponents(chain, i, left, right, &error));
        SCOPED(tensor, weights);
        if (bonds[i].has_matrix) {
            weights = matrix_weights(self, bonds[i].before, bonds[i].after);
        } else if (i > 0 || tnio_chain_boundary(chain) == TNIO_INFINITE) {
            weights =
                sample_weights(sector_start(&bonds[i].after, bonds[i].after.count), self->state);
        }
        OK(weights ? tnio_chain_set_weights(chain, i, weights, &error) : TNIO_OK);
    }
}

tnio_chain *random_chain(uint64_t *state) {
    generator self = start(state);
    bool is_mpo = one_in(&self, 2);
    bool infinite = one_in(&self, 4);
    bool has_weights = one_in(&self, 2);
    bool has_channels = is_mpo && !infinite && one_in(&self, 2);
    int64_t length = 1 + random_below(state, is_mpo ? 3 : MAX_SITES);
    tnio_chain *chain = NULL;
    tnio_chain_new(self.symmetry, is_mpo ? TNIO_MPO : TNIO_MPS, infinite, &chain, &error);
    OK(tnio_chain_set_plus_hc(chain, is_mpo && !infinite && one_in(&self, 2), &error));
    bond bonds[MAX_SITES + 1] = {0};
    for (int64_t i = 0; i <= length; i++) {
        bool is_edge = !infinite && i % length == 0;
        bonds[i].before =
            random_space(&self, is_edge && !has_channels ? 1 : MAX_SECTORS, self.has_flux);
        bonds[i].has_matrix = has_weights && !is_edge && one_in(&self, 3);
        bonds[i].after = bonds[i].has_matrix ? random_space(&self, MAX_SECTORS, one_in(&self, 3))
                                             : bonds[i].before;
    }
    bonds[length] = infinite ? bonds[0] : bonds[length];
    for (int64_t i = 0; i < length; i++) {
        add_site(&self, chain, bonds[i].after, bonds[i + 1].before);
    }
    for (int64_t i = 0; has_channels && i <= length; i++) {
        int64_t index = sector_start(&bonds[i].after, bonds[i].after.neutral);
        OK(tnio_chain_set_channels(chain, i, i < length ? index : 0, i > 0 ? index : 0, &error));
    }
    if (has_weights) {
        add_weights(&self, chain, bonds);
    }
    if (one_in(&self, 2)) {
        OK(tnio_chain_set_prefactor(chain, -1.5, one_in(&self, 2) ? 0.25 : 0, &error));
    }
    tnio_symmetry_free(self.symmetry);
    return chain;
}

/* A node whose legs are still being chosen. */
typedef struct draft {
    int64_t rank;
    tnio_leg *legs[MAX_AXES];
    int64_t edges[MAX_AXES];
    charge flux;
} draft;

static void add_end(const generator *self, draft *node, int64_t edge, space sectors, int32_t side) {
    node->edges[node->rank] = edge;
    node->legs[node->rank++] = random_leg(self, sectors, side);
    node->flux =
        added(self, node->flux, side == TNIO_OUT ? sectors.shift : negated(self, sectors.shift));
}

/* The same sectors backwards, unless a charge repeats and they could not be matched. */
static space reversed(space sectors) {
    space result = sectors;
    for (int64_t i = 0; i < sectors.count; i++) {
        result.charges[i] = sectors.charges[sectors.count - 1 - i];
        result.dims[i] = sectors.dims[sectors.count - 1 - i];
        for (int64_t k = 0; k < i; k++) {
            if (memcmp(&sectors.charges[i], &sectors.charges[k], sizeof(charge)) == 0) {
                return sectors;
            }
        }
    }
    return result;
}

/* Gives its weights, or NULL. */
static tnio_tensor *join(const generator *self, draft *nodes, int64_t count, int64_t edge) {
    int64_t a = random_below(self->state, count);
    int64_t b = random_below(self->state, count);
    bool has_matrix = one_in(self, 4);
    space before = random_space(self, 3, self->has_flux);
    space after = has_matrix        ? random_space(self, 3, false)
                  : one_in(self, 2) ? reversed(before)
                                    : before;
    add_end(self, &nodes[min_i64(a, b)], edge, before, TNIO_IN);
    add_end(self, &nodes[max_i64(a, b)], edge, after, TNIO_OUT);
    return has_matrix        ? matrix_weights(self, before, after)
           : one_in(self, 2) ? sample_weights(sector_start(&before, before.count), self->state)
                             : NULL;
}

tnio_network *random_network(uint64_t *state) {
    enum { MAX_INNER = 3, MAX_OUTPUTS = MAX_AXES - 2 * MAX_INNER };
    generator self = start(state);
    draft nodes[MAX_SITES] = {0};
    tnio_tensor *weights[MAX_INNER] = {0};
    int64_t count = 1 + random_below(state, MAX_SITES);
    int64_t inner = random_below(state, MAX_INNER + 1);
    int64_t edges = inner + random_below(state, MAX_OUTPUTS + 1);
    tnio_network *network = NULL;
    OK(tnio_network_new(self.symmetry, 0, &network, &error));
    for (int64_t edge = 0; edge < edges; edge++) {
        OK(tnio_network_add_edge(network, NULL, &error));
        if (edge < inner) {
            weights[edge] = join(&self, nodes, count, edge);
        } else {
            draft *node = &nodes[random_below(state, count)];
            add_end(&self, node, edge, random_space(&self, 3, false), TNIO_OUT);
            OK(tnio_network_add_output(network, edge, &error));
        }
    }
    for (draft *node = nodes; node < nodes + count; node++) {
        SCOPED(tensor, tensor);
        tensor =
            make_tensor(&self, &(leg_list){.items = node->legs, .count = node->rank}, node->flux);
        OK(tnio_network_add_node(network, NULL, tensor, node->edges, NULL, &error));
        while (node->rank > 0) {
            tnio_leg_free(node->legs[--node->rank]);
        }
    }
    for (int64_t edge = 0; edge < inner; edge++) {
        double held = tnio_tensor_rank(weights[edge]) == 1 ? (double)random_below(state, 3) / 2 : 0;
        OK(tnio_network_set_weights(network, edge, weights[edge], held, held / 2, &error));
        tnio_tensor_free(weights[edge]);
    }
    OK(one_in(&self, 2) ? tnio_network_set_scaled_prefactor(network, -1.5, 0.25, 0, &error)
                        : TNIO_OK);
    tnio_symmetry_free(self.symmetry);
    return network;
}

tnio_capabilities needing(uint32_t needs) {
    return (tnio_capabilities){
        .struct_size = sizeof(tnio_capabilities), .holds = UINT32_MAX, .needs = needs};
}

/* One of the three objects is given. */
static tnio_document *fit_one(tnio_tensor *tensor, tnio_chain *chain, tnio_network *network,
                              tnio_capabilities can, const tnio_options *options) {
    SCOPED(document, source);
    tnio_document *fitted = NULL;
    tnio_document_new(context, &source, &error);
    OK(tensor  ? tnio_document_add_tensor(source, "/", tensor, &error)
       : chain ? tnio_document_add_chain(source, "/", chain, &error)
               : tnio_document_add_network(source, "/", network, &error));
    buffer_truncate(&notes, 0);
    tnio_document_fit(source, &can, options, &fitted, &error);
    return fitted;
}

tnio_tensor *fit_tensor(tnio_tensor *tensor, tnio_capabilities can, const tnio_options *options) {
    SCOPED(document, fitted);
    fitted = fit_one(tensor, NULL, NULL, can, options);
    return tnio_tensor_retain(tnio_document_tensor_at(fitted, 0));
}

tnio_chain *fit_chain(tnio_chain *chain, tnio_capabilities can, const tnio_options *options) {
    SCOPED(document, fitted);
    fitted = fit_one(NULL, chain, NULL, can, options);
    return tnio_chain_retain(tnio_document_chain_at(fitted, 0));
}

tnio_network *fit_network(tnio_network *network, tnio_capabilities can,
                          const tnio_options *options) {
    SCOPED(document, fitted);
    fitted = fit_one(NULL, NULL, network, can, options);
    return tnio_network_retain(tnio_document_network_at(fitted, 0));
}
