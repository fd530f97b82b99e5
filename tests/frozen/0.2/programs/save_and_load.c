/* Saves a U(1) tensor from its blocks, and loads it back. The file's format follows its suffix,
 * else the configuration in TNIO_CONFIG. */
#include <stdio.h>
#include <tnio/tnio.h>

static void save(tnio_context *ctx, const char *path, tnio_error **err) {
    const int64_t charges[] = {-1, 1};
    const int64_t dims[] = {1, 2};
    const double down[1] = {0.5};
    const double up[2 * 2] = {1, 2, 3, 4};
    tnio_symmetry *u1;
    tnio_leg *legs[2];
    tnio_tensor *tensor;
    tnio_document *document;

    tnio_symmetry_parse(ctx, "U1", &u1, err);
    tnio_leg_new(u1, TNIO_OUT, 2, charges, dims, &legs[0], err);
    tnio_leg_new(u1, TNIO_IN, 2, charges, dims, &legs[1], err);
    tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 2, legs, NULL, &tensor, err);
    tnio_tensor_set_block(tensor, 0, down, sizeof down, err);
    tnio_tensor_set_block(tensor, 1, up, sizeof up, err);
    tnio_document_new(ctx, &document, err);
    tnio_document_add_tensor(document, "/rho", tensor, err);
    tnio_save(document, path, NULL, err);

    tnio_document_free(document);
    tnio_tensor_free(tensor);
    tnio_leg_free(legs[0]);
    tnio_leg_free(legs[1]);
    tnio_symmetry_free(u1);
}

static void load(tnio_context *ctx, const char *path, double up[2 * 2], tnio_error **err) {
    tnio_options *options;
    tnio_document *document;
    int64_t block = -1;

    tnio_options_new(&options, err);
    tnio_options_set(options, "expect_symmetry", "U1", err);
    tnio_options_set(options, "expect_scalar", "f64", err);
    tnio_open(ctx, path, options, &document, err);
    tnio_tensor *tensor = tnio_document_tensor(document, "/rho", err);
    tnio_tensor_find_block(tensor, (const int64_t[]){1, 1}, &block, err);
    tnio_tensor_read_block(tensor, block, TNIO_ROW_MAJOR, up, sizeof(double[2 * 2]), err);

    tnio_document_free(document);
    tnio_options_free(options);
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "rho.tnio";
    tnio_error *error = NULL;
    tnio_context *ctx;
    double up[2 * 2] = {0};

    /* After an error the later calls do nothing, so one check is enough. */
    tnio_context_new(NULL, &ctx, &error);
    save(ctx, path, &error);
    load(ctx, path, up, &error);
    tnio_context_free(ctx);
    if (error) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(error));
        tnio_error_free(error);
        return 1;
    }
    printf("%s has the block [[%g, %g], [%g, %g]]\n", path, up[0], up[1], up[2], up[3]);
    return 0;
}
