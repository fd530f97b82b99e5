#include "tests/support/networks.h"

#include "support/members.h"

static tnio_tensor *dense_tensor(const char *scalar, int64_t rank, uint64_t seed) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    trivial = sample_symmetry("trivial");
    OK(tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){2}, &leg, &error));
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(trivial, scalar, TNIO_COLUMN_MAJOR, rank, (tnio_leg *[]){leg, leg, leg, leg},
                       NULL, &tensor, &error));
    fill_tensor(tensor, &seed, true);
    return tensor;
}

static tnio_network *new_dense(int64_t translations) {
    SCOPED(symmetry, trivial);
    tnio_network *network = NULL;
    trivial = sample_symmetry("trivial");
    OK(tnio_network_new(trivial, translations, &network, &error));
    return network;
}

/* Names that no file system or HDF5 takes, on one edge with many ends that is an output too. */
static tnio_network *star(void) {
    static const char *const names[] = {"1", "0",    "",         ".",      "..",  "a/b",
                                        "/", "data", "\"\\\n\t", "\u03c8", "$f64"};
    tnio_network *network = new_dense(0);
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED(tensor, node);
        node = dense_tensor(i % 2 ? "c64" : "f64", i % 3, (uint64_t)i);
        if (i % 3 == 2 || i == 0) {
            OK(tnio_network_add_edge(network, names[i], &error));
        }
        int64_t edges[] = {0, tnio_network_num_edges(network) - 1};
        OK(tnio_network_add_node(network, names[i], node, edges, NULL, &error));
    }
    tnio_network_add_output(network, 2, &error);
    OK(tnio_network_add_output(network, 0, &error));
    return network;
}

/* Two nodes of a square lattice, which share two edges and each have a loop. */
static tnio_network *unit_cell(void) {
    static const int64_t edges[2][4] = {{0, 1, 2, 2}, {1, 0, 3, 3}};
    static const int64_t offsets[2][8] = {{0, 0, 1, 0, 0, 0, 0, 1}, {0, 0, 0, 0, 0, -1, 0, 0}};
    SCOPED(tensor, vector);
    SCOPED(tensor, matrix);
    tnio_network *network = new_dense(2);
    for (int i = 0; i < 4; i++) {
        OK(tnio_network_add_edge(network, NULL, &error));
    }
    for (uint64_t i = 0; i < 2; i++) {
        SCOPED(tensor, node);
        node = dense_tensor("c128", 4, i);
        put_int(tnio_tensor_attributes(node), "sweep", (int64_t)i, &error);
        OK(i ? tnio_value_set_text(tnio_leg_name(tnio_tensor_leg(node, 0)), "v", &error) : TNIO_OK);
        OK(tnio_network_add_node(network, i ? "B" : "A", node, edges[i], offsets[i], &error));
    }
    vector = dense_tensor("f32", 1, 3);
    matrix = dense_tensor("f64", 2, 4);
    tnio_network_set_weights(network, 1, vector, 0.5, 1.0 / 3, &error);
    tnio_network_set_weights(network, 3, matrix, 0, -1, &error);
    tnio_network_set_scaled_prefactor(network, 0.1 + 0.2, -0.0, 5000, &error);
    OK(put_text(tnio_network_attributes(network), "lattice", "square", &error));
    return network;
}

static void add(tnio_document *document, const char *path, tnio_network *network) {
    OK(tnio_document_add_network(document, path, network, &error));
    tnio_network_free(network);
}

tnio_document *rich_networks(void) {
    SCOPED(chain, chain);
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    add(document, "cell", unit_cell());
    add(document, "empty", new_dense(0));
    add(document, "rings/fermions", sample_network((sample){.symmetry = "U1 x fZ2", .seed = 1}));
    add(document, "rings/spins", sample_network((sample){.symmetry = "SU2", .sites = 2}));
    add(document, "star", star());
    chain = sample_chain((sample){.sites = 2});
    OK(tnio_document_add_chain(document, "psi", chain, &error));
    return document;
}
