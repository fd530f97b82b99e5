/* Lending, reading and streaming a tensor's numbers. */
#include "tests/support/samples.h"

static tnio_tensor *dense_tensor(int64_t rank, const int64_t *shape, const char *scalar) {
    SCOPED(symmetry, trivial);
    SCOPED_LEGS(legs);
    trivial = sample_symmetry("trivial");
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t axis = 0; axis < rank; axis++) {
        OK(tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &shape[axis], &legs.items[axis],
                        &error));
    }
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(trivial, scalar, TNIO_ROW_MAJOR, rank, legs.items, NULL, &tensor, &error));
    return tensor;
}

static void blocks_are_read_in_the_order_asked_for(void **state) {
    (void)state;
    enum { A = 3, B = 37, C = 41 };
    static double rows[A][B][C];
    static double columns[C][B][A];
    for (int i = 0; i < A * B * C; i++) {
        rows[i / (B * C)][i / C % B][i % C] = i;
    }
    SCOPED(tensor, tensor);
    tensor = dense_tensor(3, (int64_t[]){A, B, C}, "f64");
    OK(tnio_tensor_set_data(tensor, rows, sizeof rows, &error));
    OK(tnio_tensor_read_block(tensor, 0, TNIO_COLUMN_MAJOR, columns, sizeof columns, &error));
    for (int i = 0; i < A * B * C; i++) {
        assert_true(columns[i % C][i / C % B][i / (B * C)] == i);
    }
    FAILS(tnio_tensor_read(tensor, TNIO_STORED_ORDER, columns, 8, &error), TNIO_ERR_ARGUMENT,
          "bytes, not 8");
    FAILS(tnio_tensor_read_block(tensor, 1, TNIO_STORED_ORDER, columns, 8, &error),
          TNIO_ERR_NOT_FOUND, "no block 1");
}

static void a_block_without_numbers_stops_the_save(void **state) {
    (void)state;
    SCOPED(tensor, full);
    SCOPED(tensor, partial);
    SCOPED(document, document);
    full = sample_tensor((sample){0});
    tnio_leg *legs[] = {tnio_tensor_leg(full, 0), tnio_tensor_leg(full, 1),
                        tnio_tensor_leg(full, 2)};
    OK(tnio_tensor_new(tnio_tensor_symmetry(full), "f64", TNIO_ROW_MAJOR, 3, legs, NULL, &partial,
                       &error));
    const void *data = NULL;
    int64_t size = 0;
    OK(tnio_tensor_block(full, 0, NULL, NULL, NULL, &size, &error));
    OK(tnio_tensor_view_block(full, 0, 0, &data, &error));
    FAILS(tnio_tensor_set_block(partial, 0, data, size + 8, &error), TNIO_ERR_ARGUMENT,
          "block 0: it has");
    OK(tnio_tensor_set_block(partial, 0, data, size, &error));
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_tensor(document, "T", partial, &error));
    FAILS(tnio_save(document, "t.tnio", NULL, &error), TNIO_ERR_ARGUMENT,
          "/T: block 1 has not been given its numbers");
    assert_int_equal(count_entries("."), 0);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void lent_memory_is_not_copied_and_its_owner_is_told(void **state) {
    (void)state;
    int releases = 0;
    float numbers[4] = {1, 2, 3, 4};
    const void *seen = NULL;
    tnio_tensor *tensor = dense_tensor(1, (int64_t[]){4}, "f32");
    tnio_document *document = NULL;
    OK(tnio_tensor_set_data(tensor, numbers, sizeof numbers, &error));
    OK(tnio_tensor_set_owner(tensor, count_release, &releases, &error));
    OK(tnio_tensor_view(tensor, 0, &seen, &error));
    assert_ptr_equal(seen, numbers);
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_tensor(document, "/", tensor, &error));
    tnio_tensor_free(tensor);
    assert_int_equal(releases, 0);
    tnio_document_free(document);
    assert_int_equal(releases, 1);
}

static tnio_status collect(void *out, int64_t count, const void *const *parts, const int64_t *sizes,
                           tnio_error **err) {
    (void)err;
    for (int64_t i = 0; i < count; i++) {
        assert_true(buffer_append(out, parts[i], sizes[i]));
    }
    return TNIO_OK;
}

static tnio_status copy_block(void *source, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    (void)tensor;
    return tnio_tensor_read_block(source, block, TNIO_STORED_ORDER, data, size, err);
}

static void every_source_streams_the_same_bytes(void **state) {
    (void)state;
    static const tnio_reader by_blocks = {.struct_size = sizeof by_blocks,
                                          .read_block = copy_block};
    for (int64_t max_dim = 3; max_dim < 500; max_dim *= 5) {
        sample spec = {.max_dim = max_dim, .raw_bits = true};
        SCOPED(tensor, packed);
        packed = sample_tensor(spec);
        SCOPED_BUFFER(expected);
        OK(tnio_tensor_stream(packed, collect, &expected, &error));
        assert_int_equal(expected.size, tnio_tensor_size(packed));
        for (int with_reader = 0; with_reader < 2; with_reader++) {
            SCOPED(tensor, other);
            SCOPED_BUFFER(streamed);
            other = sample_tensor((sample){.max_dim = max_dim});
            for (int64_t block = 0; block < tnio_tensor_num_blocks(packed); block++) {
                const void *data = NULL;
                int64_t size = 0;
                OK(tnio_tensor_block(packed, block, NULL, NULL, NULL, &size, &error));
                OK(tnio_tensor_view_block(packed, block, 0, &data, &error));
                OK(tnio_tensor_set_block(other, block, data, size, &error));
            }
            OK(with_reader ? tnio_tensor_set_reader(other, &by_blocks, packed, &error) : TNIO_OK);
            OK(tnio_tensor_stream(other, collect, &streamed, &error));
            assert_int_equal(streamed.size, expected.size);
            assert_true(memcmp(streamed.data, expected.data, (size_t)expected.size) == 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(blocks_are_read_in_the_order_asked_for),
                                       TEST(a_block_without_numbers_stops_the_save),
                                       TEST(lent_memory_is_not_copied_and_its_owner_is_told),
                                       TEST(every_source_streams_the_same_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
