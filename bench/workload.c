/* Saves a workload for bench/targets: a built-in one at a scale, or `sectors` or `sites` of them.
 */
#include "bench/workloads/workloads.h"
#include "support/support.h"

enum { DIM = 4, SECTORS_PER_BOND = 8 };

/* A U(1) tensor with two bonds and, if `physical` is given, that leg between them. */
static tnio_status new_tensor(tnio_symmetry *symmetry, int64_t sectors, tnio_leg *physical,
                              tnio_tensor **out, tnio_error **err) {
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    SCOPED(leg, left);
    SCOPED(leg, right);
    void *numbers = NULL;
    TRY_ALLOCATE(labels, sectors, err);
    TRY_ALLOCATE(dims, sectors, err);
    for (int64_t i = 0; i < sectors; i++) {
        labels[i] = i;
        dims[i] = DIM;
    }
    tnio_leg_new(symmetry, TNIO_OUT, sectors, labels, dims, &left, err);
    tnio_leg_new(symmetry, TNIO_IN, sectors, labels, dims, &right, err);
    tnio_leg *legs[] = {left, physical ? physical : right, right};
    tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, physical ? 3 : 2, legs, NULL, out, err);
    return tnio_tensor_allocate(*out, &numbers, err);
}

static tnio_status add_sites(tnio_document *document, tnio_symmetry *symmetry, int64_t count,
                             tnio_error **err) {
    SCOPED(chain, chain);
    SCOPED(leg, physical);
    tnio_leg_new(symmetry, TNIO_OUT, 2, (int64_t[]){0, 1}, (int64_t[]){1, 1}, &physical, err);
    TRY(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < count; i++) {
        SCOPED(tensor, site);
        new_tensor(symmetry, SECTORS_PER_BOND, physical, &site, err);
        TRY(tnio_chain_add_site(chain, site, NULL, err));
    }
    return tnio_document_add_chain(document, "/", chain, err);
}

static tnio_status save(const char *name, double size, const char *path, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(document, document);
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, tensor);
    SCOPED_WORKLOAD(work);
    tnio_context_new(NULL, &ctx, err);
    tnio_document_new(ctx, &document, err);
    TRY(tnio_symmetry_parse(ctx, "U1", &symmetry, err));
    if (same_text(name, "sectors")) {
        new_tensor(symmetry, (int64_t)size, NULL, &tensor, err);
        tnio_document_add_tensor(document, "/", tensor, err);
    } else if (same_text(name, "sites")) {
        add_sites(document, symmetry, (int64_t)size, err);
    } else {
        workload_build(&work, ctx, name, size, err);
    }
    return tnio_save(work.document ? work.document : document, path, NULL, err);
}

int main(int argc, char **argv) {
    SCOPED(error, error);
    if (argc != 4) {
        (void)fputs("usage: bench-workload large|mps|tiny|sectors|sites SIZE OUT\n", stderr);
        return 2;
    }
    if (save(argv[1], strtod(argv[2], NULL), argv[3], &error) != TNIO_OK) {
        (void)fprintf(stderr, "bench-workload: %s\n", tnio_error_message(error));
    }
    return error != NULL;
}
