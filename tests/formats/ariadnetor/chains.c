#include "tests/formats/ariadnetor/chains.h"

int64_t count_sectors(const space *sectors) {
    int64_t count = 0;
    while (count < MAX_SECTORS && sectors->dims[count] > 0) {
        count++;
    }
    return count;
}

tnio_tensor *make_site(tnio_symmetry *symmetry, const site_plan *plan) {
    SCOPED_LEGS(legs);
    assert_non_null(leg_list_allocate(&legs, 3));
    for (int64_t axis = 0; axis < 3; axis++) {
        const space *sectors = plan->legs[axis];
        int32_t usual = axis < 2 ? TNIO_OUT : TNIO_IN;
        OK(tnio_leg_new(symmetry, plan->directions[axis] ? plan->directions[axis] : usual,
                        count_sectors(sectors), sectors->labels, sectors->dims, &legs.items[axis],
                        &error));
    }
    const char *scalar = plan->scalar ? plan->scalar : "f64";
    int32_t order = plan->order ? plan->order : TNIO_COLUMN_MAJOR;
    tnio_tensor *site = NULL;
    OK(plan->keys
           ? tnio_tensor_new_sparse(symmetry, scalar, order, 3, legs.items, plan->flux,
                                    plan->num_blocks, plan->keys, &site, &error)
           : tnio_tensor_new(symmetry, scalar, order, 3, legs.items, plan->flux, &site, &error));
    return site;
}

tnio_document *wrap_chain(tnio_chain *chain) {
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_chain(document, "/", chain, &error));
    return document;
}

tnio_document *make_state(const char *symmetry, int64_t num_sites, const site_plan *plans) {
    SCOPED(symmetry, parsed);
    SCOPED(chain, chain);
    parsed = sample_symmetry(symmetry);
    OK(tnio_chain_new(parsed, TNIO_MPS, TNIO_FINITE, &chain, &error));
    uint64_t seed = 1;
    for (int64_t i = 0; i < num_sites; i++) {
        SCOPED(tensor, site);
        site = make_site(parsed, &plans[i]);
        fill_tensor(site, &seed, false);
        OK(tnio_chain_add_site(chain, site, NULL, &error));
    }
    return wrap_chain(chain);
}

tnio_chain *chain_of(const tnio_document *document) {
    tnio_chain *chain = tnio_document_chain(document, "/", &error);
    assert_non_null(chain);
    return chain;
}
