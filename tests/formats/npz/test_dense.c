/* What the `dense` export does with documents that only a program can build. */
#include "support/bytes.h"
#include "tests/support/samples.h"

#define DENSE OPTIONS("format=dense")

static tnio_document *document_of(tnio_tensor *tensor) {
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_tensor(document, "/a/b", tensor, &error));
    return document;
}

static void assert_holds(const char *path, const void *data, size_t size) {
    SCOPED_BUFFER(file);
    read_file(path, &file);
    assert_non_null(memmem(file.data, (size_t)file.size, data, size));
}

static void blocks_land_in_the_stored_order_of_their_sectors(void **state) {
    (void)state;
    SCOPED(symmetry, u1);
    SCOPED(tensor, tensor);
    SCOPED(document, document);
    SCOPED_LEGS(legs);
    u1 = sample_symmetry("U1");
    assert_non_null(leg_list_allocate(&legs, 2));
    OK(tnio_leg_new(u1, TNIO_OUT, 2, (int64_t[]){1, -1}, (int64_t[]){1, 2}, legs.items, &error));
    OK(tnio_leg_new(u1, TNIO_IN, 3, (int64_t[]){-1, 1, -1}, (int64_t[]){2, 1, 1}, legs.items + 1,
                    &error));
    OK(tnio_value_set_text(tnio_leg_name(legs.items[0]), "row", &error));
    OK(tnio_tensor_new(u1, "f64", TNIO_COLUMN_MAJOR, 2, legs.items, NULL, &tensor, &error));
    OK(tnio_value_set_int(tnio_value_put(tnio_tensor_attributes(tensor), "n", &error), 1, &error));
    const double packed[] = {1, 2, 3, 4, 5, 6, 7};
    OK(tnio_tensor_set_data(tensor, packed, sizeof packed, &error));
    document = document_of(tensor);
    OK(tnio_save(document, "out.npz", OPTIONS("format=dense", "strict=true"), &error));
    assert_string_equal(buffer_text(&notes), "");

    const char header[] = "{'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }";
    assert_holds("out.npz", header, strlen(header));
    double expected[3][4] = {{0, 0, 1, 0}, {2, 4, 0, 6}, {3, 5, 0, 7}};
    swap_bytes(expected, HOST_IS_LITTLE_ENDIAN ? 0 : sizeof expected, sizeof(double));
    assert_holds("out.npz", expected, sizeof expected);
}

/* A real type of one byte, for which NumPy has no code. */
static void quarters_to_pairs(const void *values, int64_t count, double *pairs) {
    for (int64_t i = 0; i < count; i++) {
        pairs[2 * i] = ((const int8_t *)values)[i] / 4.0;
        pairs[2 * i + 1] = 0;
    }
}

static int64_t quarters_from_pairs(const double *pairs, int64_t count, void *values) {
    for (int64_t i = 0; i < count; i++) {
        ((int8_t *)values)[i] = (int8_t)(pairs[2 * i] * 4);
    }
    return 0;
}

static const tnio_scalar_type quarters = {
    .struct_size = sizeof quarters,
    .interface = TNIO_SCALAR_INTERFACE,
    .id = "acme.quarters",
    .size = 1,
    .swap_unit = 1,
    .number_class = TNIO_REAL,
    .precision = 7,
    .min_exponent = -2,
    .max_exponent = 5,
    .to_pairs = quarters_to_pairs,
    .from_pairs = quarters_from_pairs,
};
TNIO_PLUGIN(quarters, "1", &quarters)

static void a_scalar_without_a_numpy_code_needs_a_cast(void **state) {
    (void)state;
    SCOPED(document, document);
    OK(tnio_context_add_plugin(context, tnio_plugin_v1(), &error));
    document = sample_document((sample){.scalar = "acme.quarters", .kind = TNIO_MPS});
    FAILS(tnio_save(document, "out.npz", DENSE, &error), TNIO_ERR_UNSUPPORTED,
          "acme.quarters; choose another with -o scalar=");
    assert_int_equal(count_entries("."), 0);
    OK(tnio_save(document, "out.npz", OPTIONS("format=dense", "scalar=f32"), &error));
    assert_holds("out.npz", "'<f4'", 5);
}

static void the_bytes_do_not_depend_on_where_the_numbers_are(void **state) {
    (void)state;
    SCOPED(document, built);
    SCOPED(document, opened);
    built = sample_document((sample){.kind = TNIO_MPO, .scalar = "c128", .max_dim = 40});
    OK(tnio_save(built, "in.tnio", NULL, &error));
    OK(tnio_open(context, "in.tnio", NULL, &opened, &error));
    for (int compress = 0; compress < 2; compress++) {
        tnio_options *options =
            OPTIONS("format=dense", compress ? "compress=true" : "compress=false");
        OK(tnio_save(built, "built.npz", options, &error));
        OK(tnio_save(opened, "opened.npz", options, &error));
        assert_same_files("built.npz", "opened.npz");
    }
}

static void a_document_must_have_exactly_one_object(void **state) {
    (void)state;
    SCOPED(tensor, tensor);
    SCOPED(document, document);
    tensor = sample_tensor((sample){0});
    OK(tnio_document_new(context, &document, &error));
    FAILS(tnio_save(document, "out.npz", DENSE, &error), TNIO_ERR_NOT_FOUND, "one object");
    OK(tnio_document_add_tensor(document, "a", tensor, &error));
    OK(tnio_document_add_tensor(document, "b", tensor, &error));
    FAILS(tnio_save(document, "out.npz", DENSE, &error), TNIO_ERR_NOT_FOUND, "one object");
    assert_int_equal(count_entries("."), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(blocks_land_in_the_stored_order_of_their_sectors),
        TEST(a_scalar_without_a_numpy_code_needs_a_cast),
        TEST(the_bytes_do_not_depend_on_where_the_numbers_are),
        TEST(a_document_must_have_exactly_one_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
