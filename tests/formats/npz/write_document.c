/* write_document PATH tensor|mps|mpo SCALAR C|F SITES EXTENT...
 *
 * Saves an object without symmetry for test_dense.py. Its numbers count up in stored order, on
 * through the sites: k, or k - ki if they are complex. An extent of 0 is a leg without sectors. */
#include <stdio.h>

#include "support/fail.h"
#include "support/scoped.h"

enum { PATH = 1, KIND, SCALAR, ORDER, SITES, EXTENTS };

static tnio_status count_up(tnio_tensor *tensor, tnio_error **err) {
    static double next;
    void *data = NULL;
    TRY(tnio_tensor_allocate(tensor, &data, err));
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    for (int64_t at = 0; at < tnio_tensor_size(tensor); at += type->size) {
        type->from_pairs((double[]){next, -next}, 1, (char *)data + at);
        next++;
    }
    return TNIO_OK;
}

static tnio_status write_document(int argc, char **argv, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(symmetry, trivial);
    SCOPED(document, document);
    SCOPED(chain, chain);
    SCOPED_LEGS(legs);
    TRY(tnio_context_new(NULL, &ctx, err));
    TRY(tnio_symmetry_new(ctx, NULL, 0, NULL, &trivial, err));
    TRY(tnio_document_new(ctx, &document, err));
    if (!leg_list_allocate(&legs, argc - EXTENTS)) {
        return FAIL_MEMORY(err);
    }
    for (int64_t axis = 0; axis < legs.count; axis++) {
        int64_t dim = strtoll(argv[EXTENTS + axis], NULL, 10);
        TRY(tnio_leg_new(trivial, TNIO_NO_DIRECTION, dim > 0, NULL, &dim, &legs.items[axis], err));
    }
    if (strcmp(argv[KIND], "tensor") != 0) {
        int32_t kind = strcmp(argv[KIND], "mps") == 0 ? TNIO_MPS : TNIO_MPO;
        int32_t boundary = tnio_leg_dim(legs.items[0]) > 1 ? TNIO_INFINITE : TNIO_FINITE;
        TRY(tnio_chain_new(trivial, kind, boundary, &chain, err));
    }
    int32_t order = *argv[ORDER] == 'F' ? TNIO_COLUMN_MAJOR : TNIO_ROW_MAJOR;
    for (int64_t left = strtoll(argv[SITES], NULL, 10); left > 0; left--) {
        SCOPED(tensor, site);
        TRY(tnio_tensor_new(trivial, argv[SCALAR], order, legs.count, legs.items, NULL, &site,
                            err));
        TRY(count_up(site, err));
        TRY(chain ? tnio_chain_add_site(chain, site, NULL, err)
                  : tnio_document_add_tensor(document, "/", site, err));
    }
    if (chain) {
        TRY(tnio_document_add_chain(document, "/", chain, err));
    }
    return tnio_save(document, argv[PATH], NULL, err);
}

int main(int argc, char **argv) {
    SCOPED(error, err);
    if (argc < EXTENTS) {
        return 2;
    }
    if (write_document(argc, argv, &err) != TNIO_OK) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(err));
    }
    return err != NULL;
}
