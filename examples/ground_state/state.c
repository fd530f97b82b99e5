#include "state.h"

#include <string.h>

static tnio_leg *bond_leg(tnio_symmetry *u1, const mps *psi, int bond, int32_t direction,
                          tnio_error **err) {
    int64_t charges[MAX_SITES + 1], dims[MAX_SITES + 1], count = 0;
    tnio_leg *leg;
    for (int ups = 0; ups <= bond; ups++) {
        if (psi->dims[bond][ups] > 0) {
            charges[count] = 2 * ups - bond;
            dims[count++] = psi->dims[bond][ups];
        }
    }
    tnio_leg_new(u1, direction, count, charges, dims, &leg, err);
    return leg;
}

tnio_document *state_to_document(tnio_context *ctx, const model *chain, const mps *psi,
                                 tnio_error **err) {
    tnio_symmetry *u1;
    tnio_leg *spin;
    tnio_chain *sites;
    tnio_document *document;

    tnio_symmetry_parse(ctx, "U1", &u1, err);
    tnio_leg_new(u1, TNIO_OUT, 2, (const int64_t[]){-1, 1}, (const int64_t[]){1, 1}, &spin, err);
    tnio_chain_new(u1, TNIO_MPS, TNIO_FINITE, &sites, err);
    for (int i = 0; i < chain->num_sites; i++) {
        tnio_leg *legs[3] = {bond_leg(u1, psi, i, TNIO_OUT, err), spin,
                             bond_leg(u1, psi, i + 1, TNIO_IN, err)};
        tnio_tensor *site;
        /* The solver keeps its blocks in tnio's order, so nothing is copied. */
        tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 3, legs, NULL, &site, err);
        tnio_tensor_set_data(site, psi->sites[i], tnio_tensor_size(site), err);
        tnio_chain_add_site(sites, site, NULL, err);
        tnio_tensor_free(site);
        tnio_leg_free(legs[0]);
        tnio_leg_free(legs[2]);
    }
    tnio_chain_set_form(sites, TNIO_FORM_MIXED, 0, 0, err);
    tnio_document_new(ctx, &document, err);
    tnio_document_add_chain(document, "/psi", sites, err);

    tnio_chain_free(sites);
    tnio_leg_free(spin);
    tnio_symmetry_free(u1);
    return document;
}

static tnio_status foreign(tnio_error **err) {
    return tnio_error_set(
        err, TNIO_ERR_MISMATCH,
        "the checkpoint's format did not keep the state as it was; resuming needs "
        "one that does, such as cbor, npz or hdf5");
}

static tnio_status read_bond(const tnio_leg *leg, int bond, mps *psi, tnio_error **err) {
    if (tnio_leg_dim(leg) > MAX_BOND || tnio_symmetry_width(tnio_leg_symmetry(leg)) != 1) {
        return foreign(err);
    }
    const int64_t *charges = tnio_leg_labels(leg);
    for (int64_t k = 0; k < tnio_leg_num_sectors(leg); k++) {
        if (charges[k] < -bond || charges[k] > bond || (charges[k] + bond) % 2 ||
            (k > 0 && charges[k] <= charges[k - 1])) {
            return foreign(err);
        }
        psi->dims[bond][(charges[k] + bond) / 2] = (int)tnio_leg_dims(leg)[k];
    }
    return TNIO_OK;
}

void state_from_document(const tnio_document *document, const model *chain, mps *psi,
                         tnio_error **err) {
    const tnio_chain *sites = tnio_document_chain(document, NULL, err);
    psi->dims[0][0] = 1;
    for (int i = 0; i < chain->num_sites && !*err; i++) {
        const tnio_tensor *site = tnio_chain_site(sites, i);
        if (!site || strcmp(tnio_tensor_scalar(site), "f64") != 0) {
            foreign(err);
            return;
        }
        if (read_bond(tnio_tensor_leg(site, 2), i + 1, psi, err)) {
            return;
        }
        /* tnio refuses a size that is not the tensor's. */
        int64_t size = 0;
        for (int q = 0; q <= i; q++) {
            size += (int64_t)psi->dims[i][q] * (psi->dims[i + 1][q] + psi->dims[i + 1][q + 1]);
        }
        tnio_tensor_read(site, TNIO_ROW_MAJOR, psi->sites[i], size * (int64_t)sizeof(double), err);
    }
}
