#include "tests/support/rich.h"

#include "tests/support/samples.h"

static double from_bits(uint64_t bits) {
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static void add_attributes(tnio_value *map) {
    static const char json[] =
        "{\"z\": null, \"yes\": true, \"no\": false, \"\": \"\", \"one\": 1, \"one.0\": 1.0,"
        " \"integers\": [0, 23, 24, 255, 256, 65536, 4294967296, -1, -24, -25, 9007199254740993,"
        "   9223372036854775807, -9223372036854775808, 9223372036854775808, 18446744073709551615],"
        " \"\\u03c8 \\ud83c\\udf00\": \"Schr\\u00f6dinger \\\"\\\\\\n\\t\\u0001\\u007f\\u2028\","
        " \"$\": 1, \"$$x\": 2, \"!required\": 3, \"a/b\": 4, \"texts\": [\"1\", \"null\", "
        "\"nan\"],"
        " \"not a float\": {\"$f64\": \"7ff0000000000000\"},"
        " \"nested\": [[], {}, [{\"b\": [1, [2.5]], \"a\": {\"version\": 9}}]]}";
    static const uint64_t floats[] = {0x8000000000000000, 0x7ff0000000000000, 0xfff0000000000000,
                                      0x7ff8000000000000, 0xfff8000000abcdef, 0x7ff0000000000001,
                                      0x0000000000000001, 0x7fefffffffffffff, 0x3fd3333333333334};
    SCOPED(value, parsed);
    OK(tnio_value_parse(context, json, sizeof json - 1, TNIO_JSON, &parsed, &error));
    tnio_value *list = tnio_value_put(parsed, "floats", &error);
    for (int64_t i = 0; i < COUNT_OF(floats); i++) {
        OK(tnio_value_set_float(tnio_value_push(list, &error), from_bits(floats[i]), &error));
    }
    OK(tnio_value_set_copy(map, parsed, &error));
}

/* Gives `tensor` numbers that depend on its size, and returns it. */
static tnio_tensor *filled(tnio_tensor *tensor) {
    uint64_t seed = (uint64_t)tnio_tensor_size(tensor);
    fill_tensor(tensor, &seed, true);
    return tensor;
}

/* These two take the object over. */
static void add_tensor(tnio_document *document, const char *path, tnio_tensor *tensor) {
    OK(tnio_document_add_tensor(document, path, tensor, &error));
    tnio_tensor_free(tensor);
}

static void add_chain(tnio_document *document, const char *path, tnio_chain *chain) {
    OK(tnio_document_add_chain(document, path, chain, &error));
    tnio_chain_free(chain);
}

/* Of rank 0 to 4, with legs of `dim` and no direction. */
static tnio_tensor *dense_tensor(const char *scalar, int64_t rank, int64_t dim) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    trivial = sample_symmetry("trivial");
    OK(tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &dim, &leg, &error));
    tnio_leg *legs[] = {leg, leg, leg, leg};
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(trivial, scalar, TNIO_ROW_MAJOR, rank, legs, NULL, &tensor, &error));
    return filled(tensor);
}

/* Matrices on named legs whose sectors are unsorted and repeated. */
static void add_irregular_tensors(tnio_document *document) {
    static const int64_t labels[] = {2, -1, 2, 0, INT64_C(1) << 60};
    static const int64_t dims[] = {2, 1, 3, 4, 1};
    static const int64_t keys[] = {3, 3, 0, 2};
    SCOPED(symmetry, u1);
    SCOPED_LEGS(legs);
    u1 = sample_symmetry("U1");
    OK(tnio_symmetry_set_property(u1, TNIO_PROPERTY_DISPLAY_NAME, "particles", &error));
    OK(tnio_symmetry_set_property(u1, TNIO_PROPERTY_CHARGE_NAME, "N\u2191", &error));
    OK(tnio_symmetry_set_counts_fermions(u1, 1, &error));
    assert_non_null(leg_list_allocate(&legs, 3));
    OK(tnio_leg_new(u1, TNIO_OUT, 5, labels, dims, &legs.items[0], &error));
    OK(tnio_leg_new(u1, TNIO_OUT | TNIO_DUAL, 5, labels, dims, &legs.items[1], &error));
    OK(tnio_leg_new(u1, TNIO_IN, 0, labels, dims, &legs.items[2], &error));
    OK(tnio_value_set_text(tnio_leg_name(legs.items[0]), "\u03c3", &error));
    OK(tnio_value_set_int(tnio_leg_name(legs.items[1]), -7, &error));
    add_attributes(tnio_leg_attributes(legs.items[1]));

    static const struct {
        const char *path;
        int64_t rank, flux, num_keys; /* -1 keys: all the allowed blocks */
    } cases[] = {{"irregular/all", 2, 0, -1},       {"irregular/flux", 2, -3, -1},
                 {"irregular/absent", 2, 0, 2},     {"irregular/all absent", 2, 0, 0},
                 {"irregular/forbidden", 2, 9, -1}, {"irregular/no sectors", 3, 0, -1},
                 {"irregular/rank 0", 0, 0, -1},    {"irregular/rank 0 absent", 0, 0, 0}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        tnio_tensor *tensor = NULL;
        OK(cases[i].num_keys < 0
               ? tnio_tensor_new(u1, "c64", TNIO_COLUMN_MAJOR, cases[i].rank, legs.items,
                                 &cases[i].flux, &tensor, &error)
               : tnio_tensor_new_sparse(u1, "f32", TNIO_ROW_MAJOR, cases[i].rank, legs.items,
                                        &cases[i].flux, cases[i].num_keys, keys, &tensor, &error));
        add_attributes(tnio_tensor_attributes(tensor));
        add_tensor(document, cases[i].path, filled(tensor));
    }
}

static tnio_leg *right_bond(const tnio_chain *chain, int64_t site) {
    return tnio_tensor_leg(tnio_chain_site(chain, site), tnio_chain_axis(chain, site, TNIO_RIGHT));
}

/* An MPS in mid-sweep: vectors of weights on two bonds, and a matrix between them. */
static tnio_chain *weighted_chain(void) {
    tnio_chain *chain = sample_chain((sample){.symmetry = "U1 x Z2", .scalar = "c128", .seed = 5});
    for (int64_t bond = 1; bond <= 3; bond += 2) {
        SCOPED(tensor, vector);
        vector = dense_tensor("f64", 1, tnio_leg_dim(right_bond(chain, bond - 1)));
        OK(tnio_chain_set_weights(chain, bond, vector, &error));
    }
    SCOPED(tensor, matrix);
    tnio_leg *legs[] = {tnio_tensor_leg(tnio_chain_site(chain, 2), 0), right_bond(chain, 1)};
    OK(tnio_tensor_new(tnio_chain_symmetry(chain), "c128", TNIO_COLUMN_MAJOR, 2, legs, NULL,
                       &matrix, &error));
    OK(tnio_chain_set_weights(chain, 2, filled(matrix), &error));
    OK(tnio_chain_set_exponents(chain, 1, 1.0, 0.0, &error));
    OK(tnio_chain_set_exponents(chain, 3, 0.5, -0.0, &error));
    OK(tnio_chain_set_prefactor(chain, 0.1 + 0.2, -1e-300, &error));
    add_attributes(tnio_chain_attributes(chain));
    add_attributes(tnio_tensor_attributes(tnio_chain_site(chain, 1)));
    return chain;
}

static tnio_chain *open_operator(void) {
    tnio_chain *chain = sample_chain((sample){.symmetry = "Z3", .kind = TNIO_MPO, .seed = 6});
    OK(tnio_chain_set_channels(chain, 0, 0, -1, &error));
    OK(tnio_chain_set_channels(chain, 2, 0, tnio_leg_dim(right_bond(chain, 1)) - 1, &error));
    OK(tnio_chain_set_channels(chain, 4, -1, 0, &error));
    OK(tnio_chain_set_plus_hc(chain, 1, &error));
    OK(tnio_chain_set_prefactor(chain, 1.0, -0.0, &error));
    return chain;
}

/* Its sites differ in scalar type and in the roles of their legs. */
static tnio_chain *infinite_chain(void) {
    SCOPED(tensor, first);
    SCOPED(tensor, second);
    SCOPED(tensor, weights);
    first = dense_tensor("f32", 3, 2);
    second = dense_tensor("c128", 4, 2);
    weights = dense_tensor("f64", 1, 2);
    tnio_chain *chain = NULL;
    OK(tnio_chain_new(tnio_tensor_symmetry(first), TNIO_MPS, TNIO_INFINITE, &chain, &error));
    OK(tnio_chain_add_site(chain, first, (int32_t[]){TNIO_PHYSICAL, TNIO_RIGHT, TNIO_LEFT},
                           &error));
    OK(tnio_chain_add_site(chain, second,
                           (int32_t[]){TNIO_RIGHT, TNIO_EXTRA, TNIO_LEFT, TNIO_PHYSICAL}, &error));
    OK(tnio_chain_set_weights(chain, 0, weights, &error));
    OK(tnio_chain_set_exponents(chain, 1, 0.0, 1.0, &error));
    return chain;
}

static tnio_chain *empty_chain(void) {
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry("Z2");
    tnio_chain *chain = NULL;
    OK(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, &error));
    return chain;
}

tnio_document *rich_document(void) {
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    add_attributes(tnio_document_attributes(document));
    add_irregular_tensors(document);
    add_chain(document, "chains/weighted", weighted_chain());
    add_chain(document, "chains/operator", open_operator());
    add_chain(document, "chains/infinite", infinite_chain());
    add_chain(document, "chains/empty", empty_chain());
    add_tensor(document, "\u03c8/number", dense_tensor("c128", 0, 1));
    /* Larger than a pipe's buffer. */
    add_tensor(document, "large", dense_tensor("f64", 2, 211));
    for (int i = 0; i < 30; i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "many/%d", i);
        add_tensor(document, buffer_text(&path), sample_tensor((sample){.seed = (uint64_t)i}));
    }
    return document;
}
