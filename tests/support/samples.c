#include "tests/support/samples.h"

#include <stdio.h>

#include "support/bytes.h"

enum { MAX_WIDTH = 8, MAX_SECTORS = 6 };

/* The sectors of one leg, in ascending order. */
typedef struct space {
    int64_t count;
    int64_t labels[MAX_SECTORS * MAX_WIDTH];
    int64_t dims[MAX_SECTORS];
} space;

uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 29) * 0xbf58476d1ce4e5b9U;
    return mixed ^ mixed >> 32;
}

int64_t random_below(uint64_t *state, int64_t bound) {
    return (int64_t)(next_random(state) % (uint64_t)bound);
}

static sample with_defaults(sample spec) {
    spec.symmetry = spec.symmetry ? spec.symmetry : "U1";
    spec.scalar = spec.scalar ? spec.scalar : "f64";
    spec.order = spec.order ? spec.order : TNIO_ROW_MAJOR;
    spec.kind = spec.kind ? spec.kind : TNIO_TENSOR;
    spec.sites = spec.sites ? spec.sites : 4;
    spec.max_dim = spec.max_dim ? spec.max_dim : 3;
    return spec;
}

tnio_symmetry *sample_symmetry(const char *text) {
    tnio_symmetry *symmetry = NULL;
    OK(tnio_symmetry_parse(context, text, &symmetry, &error));
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        const void *found = NULL;
        OK(tnio_context_find(context, TNIO_SECTOR_INTERFACE, tnio_symmetry_id(kind), &found,
                             &error));
        const char *const *gauges = ((const tnio_sector_kind *)found)->gauges;
        if (gauges) {
            OK(tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE, gauges[0], &error));
        }
    }
    return symmetry;
}

void fill_tensor(tnio_tensor *tensor, uint64_t *state, bool raw_bits) {
    void *memory = NULL;
    OK(tnio_tensor_allocate(tensor, &memory, &error));
    unsigned char *bytes = memory;
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    double scale = type->number_class >= TNIO_REAL ? 1e-6 : 1e-4;
    for (int64_t at = 0; at < tnio_tensor_size(tensor); at += raw_bits ? 1 : type->size) {
        if (raw_bits) {
            bytes[at] = (unsigned char)next_random(state);
        } else {
            double pair[2];
            for (int i = 0; i < 2; i++) {
                pair[i] = (double)(random_below(state, 2000001) - 1000000) * scale;
            }
            type->from_pairs(pair, 1, bytes + at);
        }
    }
    if (raw_bits && !HOST_IS_LITTLE_ENDIAN) {
        swap_bytes(bytes, tnio_tensor_size(tensor), type->swap_unit);
    }
}

static void insert_sector(space *self, const tnio_symmetry *symmetry, const int64_t *label,
                          int64_t dim) {
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t at = 0;
    while (at < self->count &&
           tnio_sector_compare(symmetry, self->labels + at * width, label) < 0) {
        at++;
    }
    if (self->count == MAX_SECTORS ||
        (at < self->count &&
         tnio_sector_compare(symmetry, self->labels + at * width, label) == 0)) {
        return;
    }
    size_t moved = (size_t)(self->count++ - at) * sizeof(int64_t);
    memmove(self->labels + (at + 1) * width, self->labels + at * width, moved * (size_t)width);
    memmove(self->dims + at + 1, self->dims + at, moved);
    memcpy(self->labels + at * width, label, (size_t)width * sizeof(int64_t));
    self->dims[at] = dim;
}

/* Labels of zeros and ones are valid for every kind that the tests use. */
static space physical_space(const tnio_symmetry *symmetry, uint64_t *state) {
    int64_t width = tnio_symmetry_width(symmetry);
    assert_true(width <= MAX_WIDTH);
    space result = {0};
    for (int64_t i = 0; i < 3; i++) {
        int64_t label[MAX_WIDTH] = {0};
        for (int64_t k = 0; k < width; k++) {
            label[k] = i < 2 ? i : random_below(state, 2);
        }
        insert_sector(&result, symmetry, label, width ? 1 + random_below(state, 2) : 2);
    }
    return result;
}

static space fused_space(const tnio_symmetry *symmetry, const space *a, const space *b,
                         int64_t max_dim, uint64_t *state) {
    int64_t width = tnio_symmetry_width(symmetry);
    space result = {0};
    for (int64_t pair = 0; pair < a->count * b->count; pair++) {
        SCOPED_ARRAY(int64_t, rows);
        int64_t count = 0;
        OK(tnio_sector_fuse(symmetry, a->labels + pair / b->count * width,
                            b->labels + pair % b->count * width, &rows, &count, &error));
        for (int64_t i = 0; i < count; i++) {
            insert_sector(&result, symmetry, rows + i * (width + 1),
                          1 + random_below(state, max_dim));
        }
    }
    return result;
}

static tnio_tensor *make_site(sample spec, tnio_symmetry *symmetry, const space *left,
                              const space *physical, const space *right, uint64_t *state) {
    SCOPED_LEGS(legs);
    int64_t rank = spec.kind == TNIO_MPO ? 4 : 3;
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t axis = 0; axis < rank; axis++) {
        const space *sectors = axis == 0 ? left : axis == rank - 1 ? right : physical;
        OK(tnio_leg_new(symmetry, axis < 2 ? TNIO_OUT : TNIO_IN, sectors->count, sectors->labels,
                        sectors->dims, &legs.items[axis], &error));
    }
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(symmetry, spec.scalar, spec.order, rank, legs.items, NULL, &tensor, &error));
    fill_tensor(tensor, state, spec.raw_bits);
    return tensor;
}

tnio_tensor *sample_tensor(sample spec) {
    spec = with_defaults(spec);
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry(spec.symmetry);
    space physical = physical_space(symmetry, &spec.seed);
    space left = fused_space(symmetry, &physical, &physical, spec.max_dim, &spec.seed);
    space right = fused_space(symmetry, &left, &physical, spec.max_dim, &spec.seed);
    return make_site(spec, symmetry, &left, &physical, &right, &spec.seed);
}

tnio_chain *sample_chain(sample spec) {
    spec.kind = spec.kind ? spec.kind : TNIO_MPS;
    spec = with_defaults(spec);
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry(spec.symmetry);
    int64_t width = tnio_symmetry_width(symmetry);
    tnio_chain *chain = NULL;
    OK(tnio_chain_new(symmetry, spec.kind, TNIO_FINITE, &chain, &error));
    space physical = physical_space(symmetry, &spec.seed);
    space left = {.count = 1, .dims = {1}};
    for (int64_t i = 0; i < spec.sites; i++) {
        space right = fused_space(symmetry, &left, &physical, spec.max_dim, &spec.seed);
        if (i == spec.sites - 1) {
            memmove(right.labels, right.labels + right.count / 2 * width,
                    (size_t)width * sizeof(int64_t));
            right.count = right.dims[0] = 1;
        }
        SCOPED(tensor, site);
        site = make_site(spec, symmetry, &left, &physical, &right, &spec.seed);
        OK(tnio_chain_add_site(chain, site, NULL, &error));
        left = right;
    }
    return chain;
}

tnio_tensor *sample_weights(int64_t dim, uint64_t *state) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    tnio_tensor *vector = NULL;
    void *data = NULL;
    trivial = sample_symmetry("trivial");
    tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &dim, &leg, &error);
    tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &vector, &error);
    OK(tnio_tensor_allocate(vector, &data, &error));
    for (int64_t i = 0; i < dim; i++) {
        ((double *)data)[i] = (double)(2 + random_below(state, 9)) / 8;
    }
    return vector;
}

static void add_named_edges(tnio_network *network, char letter, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%c%d", letter, (int)i);
        OK(tnio_network_add_edge(network, name, &error));
    }
}

tnio_network *sample_network(sample spec) {
    spec = with_defaults(spec);
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry(spec.symmetry);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        if (tnio_symmetry_is_fermionic(kind)) {
            OK(tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE, TNIO_GRADED_GAUGE, &error));
        }
    }
    tnio_network *network = NULL;
    OK(tnio_network_new(symmetry, 0, &network, &error));
    add_named_edges(network, 'e', spec.sites);
    add_named_edges(network, 'p', spec.sites);
    space physical = physical_space(symmetry, &spec.seed);
    space bond = fused_space(symmetry, &physical, &physical, spec.max_dim, &spec.seed);
    for (int64_t i = 0; i < spec.sites; i++) {
        SCOPED(tensor, node);
        char name[32];
        (void)snprintf(name, sizeof name, "n%d", (int)i);
        node = make_site(spec, symmetry, &bond, &physical, &bond, &spec.seed);
        int64_t edges[] = {i, spec.sites + i, (i + 1) % spec.sites};
        tnio_network_add_node(network, name, node, edges, NULL, &error);
        OK(tnio_network_add_output(network, spec.sites + i, &error));
    }
    SCOPED(tensor, weights);
    weights =
        sample_weights(tnio_leg_dim(tnio_tensor_leg(tnio_network_node(network, 0), 0)), &spec.seed);
    OK(tnio_network_set_weights(network, 1 % spec.sites, weights, 0.5, 0, &error));
    return network;
}

tnio_document *sample_document(sample spec) {
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    if (with_defaults(spec).kind == TNIO_TENSOR) {
        SCOPED(tensor, tensor);
        tensor = sample_tensor(spec);
        OK(tnio_document_add_tensor(document, "/", tensor, &error));
    } else if (spec.kind == TNIO_NETWORK) {
        SCOPED(network, network);
        network = sample_network(spec);
        OK(tnio_document_add_network(document, "/", network, &error));
    } else {
        SCOPED(chain, chain);
        chain = sample_chain(spec);
        OK(tnio_document_add_chain(document, "/", chain, &error));
    }
    return document;
}

static void parse_into(tnio_value *target, const char *text) {
    SCOPED(value, parsed);
    tnio_value_parse(context, text, (int64_t)strlen(text), TNIO_YAML, &parsed, &error);
    OK(tnio_value_set_copy(target, parsed, &error));
}

tnio_document *sample_results(void) {
    SCOPED(document, state);
    SCOPED(leg, leg);
    SCOPED(tensor, array);
    SCOPED(symmetry, trivial);
    tnio_document *document = NULL;
    state = sample_document((sample){.kind = TNIO_MPS, .sites = 1, .max_dim = 1});
    trivial = sample_symmetry("trivial");
    tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){1100}, &leg, &error);
    OK(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &array, &error));
    fill_tensor(array, &(uint64_t){1}, false);
    tnio_document_new(context, &document, &error);
    tnio_document_add_from(document, "/psi", state, 0, &error);
    OK(tnio_document_add_tensor(document, "/Sz", array, &error));
    parse_into(tnio_document_attributes(document), "{E: {'16': [1.5, 2.5]}, n: [1, ab]}");
    parse_into(tnio_document_types(document),
               "{.: {type: dict}, Sz: {.: {type: array}}, best: {.: {link: /psi}},"
               " E: {.: {keys: {'16': [16]}}, '16': {.: {type: array, dtype: f4}}},"
               " n: {.: {type: tuple}, '1': {.: {type: bytes, hex: true}}}}");
    return document;
}
