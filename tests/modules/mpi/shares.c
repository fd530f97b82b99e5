#include "tests/modules/mpi/shares.h"

#include <stdio.h>

int rank, num_ranks;

static bool is_mine(dealing how, int64_t index, int64_t count) {
    return rank == (how == IN_RUNS   ? index * num_ranks / count
                    : how == IN_TURN ? index % num_ranks
                                     : num_ranks - 1);
}

static void own(share *self, tnio_tensor *tensor) {
    assert_true(self->count < COUNT_OF(self->owned));
    self->owned[self->count] = tensor;
    self->count += tensor != NULL;
}

static tnio_chain *empty_copy(const tnio_chain *whole) {
    tnio_chain *chain = NULL;
    int64_t a = 0;
    int64_t b = 0;
    double real = 0;
    double imaginary = 0;
    int32_t form = tnio_chain_form(whole, &a, &b);
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(whole, &real, &imaginary, &exponent);
    tnio_chain_new(tnio_chain_symmetry(whole), tnio_chain_kind(whole), tnio_chain_boundary(whole),
                   &chain, &error);
    tnio_chain_set_form(chain, form, a, b, &error);
    tnio_chain_set_scaled_prefactor(chain, real, imaginary, exponent, &error);
    tnio_chain_set_plus_hc(chain, tnio_chain_plus_hc(whole), &error);
    OK(tnio_value_set_copy(tnio_chain_attributes(chain), tnio_chain_attributes(whole), &error));
    return chain;
}

static void copy_site(tnio_chain *chain, const tnio_chain *whole, int64_t site) {
    double left = 0;
    double right = 0;
    tnio_chain_exponents(whole, site, &left, &right);
    tnio_chain_add_site(chain, tnio_chain_site(whole, site), tnio_chain_roles(whole, site), &error);
    OK(tnio_chain_set_exponents(chain, site, left, right, &error));
    if (tnio_chain_weights(whole, site)) {
        OK(tnio_chain_set_weights(chain, site, tnio_chain_weights(whole, site), &error));
    }
    for (int64_t bond = site; bond <= site + 1 && tnio_chain_kind(whole) == TNIO_MPO; bond++) {
        int64_t begun = 0;
        int64_t finished = 0;
        tnio_chain_channels(whole, bond, &begun, &finished);
        OK(tnio_chain_set_channels(chain, bond, begun, finished, &error));
    }
}

static void deal_chain(share *self, const char *path, const tnio_chain *whole, dealing how) {
    SCOPED(chain, chain);
    chain = empty_copy(whole);
    int64_t sites = tnio_chain_num_sites(whole);
    int64_t before = self->count;
    for (int64_t site = 0; site < sites; site++) {
        if (is_mine(how, site, sites)) {
            copy_site(chain, whole, site);
            own(self, tnio_chain_site(whole, site));
            own(self, tnio_chain_weights(whole, site));
        } else {
            OK(tnio_mpi_skip_sites(chain, 1, &error));
        }
    }
    if (self->count > before || sites == 0) {
        OK(tnio_document_add_chain(self->document, path, chain, &error));
    }
}

static void deal_network(share *self, const char *path, const tnio_network *whole, dealing how) {
    SCOPED(network, network);
    double pair[2];
    int64_t exponent = 0;
    int64_t nodes = tnio_network_num_nodes(whole);
    int64_t before = self->count;
    tnio_network_scaled_prefactor(whole, &pair[0], &pair[1], &exponent);
    tnio_network_new(tnio_network_symmetry(whole), tnio_network_num_translations(whole), &network,
                     &error);
    tnio_network_set_scaled_prefactor(network, pair[0], pair[1], exponent, &error);
    tnio_value_set_copy(tnio_network_attributes(network), tnio_network_attributes(whole), &error);
    for (int64_t edge = 0; edge < tnio_network_num_edges(whole); edge++) {
        tnio_network_add_edge(network, tnio_network_edge_name(whole, edge), &error);
    }
    for (int64_t i = 0; i < tnio_network_num_outputs(whole); i++) {
        tnio_network_add_output(network, tnio_network_outputs(whole)[i], &error);
    }
    for (int64_t i = 0; i < nodes; i++) {
        tnio_tensor *node = tnio_network_node(whole, i);
        const int64_t *edges = tnio_network_node_edges(whole, i);
        if (is_mine(how, i, nodes)) {
            tnio_network_add_node(network, tnio_network_node_name(whole, i), node, edges,
                                  tnio_network_node_offsets(whole, i), &error);
            own(self, node);
        } else {
            /* Only a later node can be the second end of an edge whose weights are this rank's. */
            tnio_mpi_skip_node(network, self->count > before ? tnio_tensor_rank(node) : 0, edges,
                               &error);
        }
    }
    for (int64_t edge = 0; edge < tnio_network_num_edges(whole); edge++) {
        tnio_tensor *weights = tnio_network_weights(whole, edge, &pair[0], &pair[1]);
        if (weights && is_mine(how, tnio_network_ends(whole, edge, NULL)[0].node, nodes)) {
            tnio_network_set_weights(network, edge, weights, pair[0], pair[1], &error);
            own(self, weights);
        }
    }
    OK(tnio_error_status(error));
    if (self->count > before || nodes == 0) {
        OK(tnio_document_add_network(self->document, path, network, &error));
    }
}

share deal(tnio_document *whole, dealing how, bool knows_all) {
    share self = {0};
    OK(tnio_document_new(context, &self.document, &error));
    int64_t count = tnio_document_num_objects(whole);
    for (int64_t i = 0; i < count; i++) {
        const char *path = tnio_document_path(whole, i);
        tnio_tensor *tensor = tnio_document_tensor_at(whole, i);
        if (tnio_document_network_at(whole, i)) {
            deal_network(&self, path, tnio_document_network_at(whole, i), how);
        } else if (!tensor) {
            deal_chain(&self, path, tnio_document_chain_at(whole, i), how);
        } else if (is_mine(how, i, count)) {
            OK(tnio_document_add_tensor(self.document, path, tensor, &error));
            own(&self, tensor);
        }
    }
    if (knows_all) {
        tnio_document_free(self.document);
        self.document = tnio_document_retain(whole);
    } else if (rank == num_ranks - 1) {
        OK(tnio_value_set_copy(tnio_document_attributes(self.document),
                               tnio_document_attributes(whole), &error));
    }
    return self;
}

void share_clear(share *self) {
    tnio_document_free(self->document);
    *self = (share){0};
}

int64_t bytes_read(void) {
    char line[64] = "";
    FILE *counts = fopen("/proc/self/io", "r");
    assert_non_null(counts);
    assert_non_null(fgets(line, sizeof line, counts));
    assert_int_equal(fclose(counts), 0);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}
