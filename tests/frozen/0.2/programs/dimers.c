/* Builds the dimer state of a spin chain as an MPS with U(1), saves it with its energy, and reads
 * both back. docs/guides/c-tutorial.md explains each step. */
#include <stdio.h>
#include <tnio/mps.h>

enum { NUM_SITES = 8 };

/* Adds the singlet (|up down> - |down up>) / sqrt(2) as two sites. */
static void add_singlet(tnio_chain *psi, tnio_leg *spin, tnio_error **err) {
    static const double first[] = {0.70710678118654752, -0.70710678118654752};
    static const double second[] = {1, 1};
    const int64_t zero[] = {0};
    const int64_t up_down[] = {1, -1};
    const int64_t ones[] = {1, 1};
    tnio_symmetry *u1 = tnio_chain_symmetry(psi);
    tnio_leg *legs[2][3] = {{NULL, spin, NULL}, {NULL, spin, NULL}};

    tnio_leg_new(u1, TNIO_OUT, 1, zero, ones, &legs[0][0], err);
    tnio_leg_new(u1, TNIO_IN, 2, up_down, ones, &legs[0][2], err);
    tnio_leg_new(u1, TNIO_OUT, 2, up_down, ones, &legs[1][0], err);
    tnio_leg_new(u1, TNIO_IN, 1, zero, ones, &legs[1][2], err);

    for (int i = 0; i < 2; i++) {
        tnio_tensor *site;
        tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 3, legs[i], NULL, &site, err);
        tnio_tensor_set_data(site, i == 0 ? first : second, sizeof first, err);
        tnio_chain_add_site(psi, site, NULL, err);
        tnio_tensor_free(site);
        tnio_leg_free(legs[i][0]);
        tnio_leg_free(legs[i][2]);
    }
}

static void save(tnio_context *ctx, const char *path, tnio_error **err) {
    tnio_symmetry *u1;
    tnio_leg *spin;
    tnio_basis *basis;
    tnio_chain *psi;
    tnio_document *document;

    tnio_symmetry_parse(ctx, "U1", &u1, err);
    tnio_leg_new(u1, TNIO_OUT, 2, (const int64_t[]){1, -1}, (const int64_t[]){1, 1}, &spin, err);
    tnio_basis_new("spin", 2, (const char *[]){"up", "down"}, &basis, err);
    tnio_leg_set_basis(spin, basis, err);

    tnio_chain_new(u1, TNIO_MPS, TNIO_FINITE, &psi, err);
    for (int i = 0; i < NUM_SITES / 2; i++) {
        add_singlet(psi, spin, err);
    }

    tnio_document_new(ctx, &document, err);
    tnio_document_add_chain(document, "/psi", psi, err);
    tnio_value *energy = tnio_value_put(tnio_document_attributes(document), "E", err);
    tnio_value_set_float(energy, -0.375 * NUM_SITES, err);
    tnio_save(document, path, NULL, err);

    tnio_document_free(document);
    tnio_chain_free(psi);
    tnio_basis_free(basis);
    tnio_leg_free(spin);
    tnio_symmetry_free(u1);
}

static void load(tnio_context *ctx, const char *path, tnio_error **err) {
    tnio_document *document;
    double norm = 0;
    double numbers[2] = {0};

    tnio_open(ctx, path, NULL, &document, err);
    double energy = tnio_value_float(tnio_value_get(tnio_document_attributes(document), "E"));
    tnio_chain *psi = tnio_document_chain(document, "/psi", err);
    tnio_tensor_read(tnio_chain_site(psi, 4), TNIO_ROW_MAJOR, numbers, sizeof numbers, err);
    tnio_mps_norm(psi, NULL, &norm, err);
    if (!*err) {
        printf("E = %g, norm = %g, site 4 holds %g and %g\n", energy, norm, numbers[0], numbers[1]);
    }
    tnio_document_free(document);
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "dimers.tnio";
    tnio_error *error = NULL;
    tnio_context *ctx;

    tnio_context_new(NULL, &ctx, &error);
    save(ctx, path, &error);
    load(ctx, path, &error);
    tnio_context_free(ctx);
    if (error) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(error));
        tnio_error_free(error);
        return 1;
    }
    return 0;
}
