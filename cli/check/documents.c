/* Documents to try formats on. */
#include "cli/check/check.h"

/* Three nodes in a ring, which no format can take for a chain. */
static tnio_status add_ring(tnio_document *document, tnio_symmetry *u1, tnio_error **err) {
    static const char *const names[] = {"A", "../\xce\xa8", ""};
    static const int64_t labels[] = {-1, 0, 1};
    static const int64_t dims[] = {2, 1, 3};
    SCOPED(network, ring);
    SCOPED(leg, out);
    SCOPED(leg, in);
    SCOPED(tensor, weights);
    tnio_leg_new(u1, TNIO_OUT, 3, labels, dims, &out, err);
    tnio_leg_new(u1, TNIO_IN, 3, labels, dims, &in, err);
    tnio_network_new(u1, 0, &ring, err);
    for (int edge = 0; edge < 6; edge++) {
        tnio_network_add_edge(ring, NULL, err);
    }
    for (int64_t i = 0; i < 3; i++) {
        SCOPED(tensor, node);
        TRY(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){out, out, in}, NULL, &node,
                            err));
        TRY(fill_sample(node, err));
        tnio_network_add_node(ring, names[i], node, (int64_t[]){i, 3 + i, (i + 1) % 3}, NULL, err);
        tnio_network_add_output(ring, 3 + i, err);
    }
    TRY(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 2, (tnio_leg *[]){out, in}, NULL, &weights,
                        err));
    TRY(fill_sample(weights, err));
    tnio_network_set_weights(ring, 1, weights, 0, 0, err);
    return tnio_document_add_network(document, "/", ring, err);
}

/* Two spins in a singlet's sector, or an operator on them. */
static tnio_status add_chain(tnio_document *document, const char *path, tnio_symmetry *u1,
                             int32_t kind, tnio_error **err) {
    static const int64_t labels[] = {-1, 1};
    static const int64_t zero[] = {0};
    static const int64_t ones[] = {1, 1};
    SCOPED(chain, chain);
    TRY(tnio_chain_new(u1, kind, TNIO_FINITE, &chain, err));
    for (int index = 0; index < 2; index++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, site);
        int64_t rank = kind == TNIO_MPS ? 3 : 4;
        TRY_MEMORY(leg_list_allocate(&legs, rank), err);
        for (int64_t axis = 0; axis < rank; axis++) {
            bool is_bond = axis == 0 || axis == rank - 1;
            bool is_neutral = is_bond && (kind == TNIO_MPO || (axis == 0) == (index == 0));
            tnio_leg_new(u1, axis < 2 ? TNIO_OUT : TNIO_IN, is_neutral ? 1 : 2,
                         is_neutral ? zero : labels, ones, &legs.items[axis], err);
        }
        TRY(tnio_tensor_new(u1, "f64", TNIO_COLUMN_MAJOR, rank, legs.items, NULL, &site, err));
        TRY(fill_sample(site, err));
        TRY(tnio_chain_add_site(chain, site, NULL, err));
    }
    return tnio_document_add_chain(document, path, chain, err);
}

tnio_status sample_document(tnio_context *ctx, int64_t index, bool is_native, const char **name,
                            tnio_document **out, tnio_error **err) {
    static const char *const names[] = {"a dense tensor",
                                        "a complex U1 tensor",
                                        "a U1 MPS",
                                        "a U1 MPO",
                                        "several objects with attributes",
                                        "a U1 network"};
    static const int64_t charges[] = {-1, 0, 1};
    SCOPED(symmetry, symmetry);
    *out = NULL;
    if (index >= COUNT_OF(names)) {
        return TNIO_OK;
    }
    *name = names[index];
    tnio_symmetry_parse(ctx, index ? "U1" : "trivial", &symmetry, err);
    TRY(tnio_document_new(ctx, out, err));
    if (index < 2) {
        return add_sample_tensor(*out, "/", symmetry, index ? "c128" : "f64", index ? 3 : 1,
                                 charges, err);
    }
    if (index < 4) {
        return add_chain(*out, "/", symmetry, index == 2 ? TNIO_MPS : TNIO_MPO, err);
    }
    if (index == NETWORK_SAMPLE) {
        return add_ring(*out, symmetry, err);
    }
    put_text(tnio_document_attributes(*out), "$title", "\"\xce\xa8\"\n", err);
    put_float(tnio_document_attributes(*out), "bound", -__builtin_inf(), err);
    add_sample_tensor(*out, "/run/t", symmetry, "f32", 3, charges, err);
    if (is_native) {
        add_sample_tensor(*out, "/run/without_blocks", symmetry, "f64", 1, charges, err);
    }
    return add_chain(*out, "/psi", symmetry, TNIO_MPS, err);
}
