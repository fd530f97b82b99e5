/* Damaged files, partial reads, mappings and limits. */
#include "support/bytes.h"
#include "tests/support/pipes.h"
#include "tests/support/samples.h"

static void save_bytes(const tnio_document *document, const char *chunk_size, buffer *out) {
    OK(tnio_save(document, "file.tnio", OPTIONS("sync=false", chunk_size), &error));
    read_file("file.tnio", out);
}

/* A diagonal f64 matrix with `count` blocks of `dim` x `dim`. */
static void add_diagonal(tnio_document *document, const char *path, int64_t count, int64_t dim) {
    SCOPED(symmetry, u1);
    SCOPED(tensor, tensor);
    SCOPED_LEGS(legs);
    SCOPED_BUFFER(labels);
    SCOPED_BUFFER(dims);
    u1 = sample_symmetry("U1");
    for (int64_t i = 0; i < count; i++) {
        buffer_append(&labels, &i, sizeof i);
        buffer_append(&dims, &dim, sizeof dim);
    }
    assert_non_null(leg_list_allocate(&legs, 2));
    OK(tnio_leg_new(u1, TNIO_OUT, count, labels.data, dims.data, &legs.items[0], &error));
    OK(tnio_leg_new(u1, TNIO_IN, count, labels.data, dims.data, &legs.items[1], &error));
    OK(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 2, legs.items, NULL, &tensor, &error));
    fill_tensor(tensor, &(uint64_t){(uint64_t)tnio_document_num_objects(document)}, true);
    OK(tnio_document_add_tensor(document, path, tensor, &error));
}

/* ---- No byte changes unnoticed --------------------------------------------------------------- */

typedef tnio_status (*use_fn)(tnio_document *document, tnio_error **err);

static tnio_status load(tnio_document *document, tnio_error **err) {
    return tnio_document_load(document, NULL, err);
}

static tnio_status verify(tnio_document *document, tnio_error **err) {
    return tnio_document_verify(document, NULL, err);
}

static tnio_status view(tnio_document *document, tnio_error **err) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const void *data = NULL;
        tnio_tensor_view(tnio_document_tensor_at(document, i), 0, &data, err);
    }
    return tnio_error_status(*err);
}

static tnio_status open_and_use(buffer *bytes, bool piped, use_fn use) {
    test_pipe pipe;
    tnio_input *input = NULL;
    tnio_document *document = NULL;
    if (piped) {
        pipe_from(&pipe, bytes);
    }
    OK(piped ? tnio_input_from_fd(pipe.fd, "pipe", &input, &error)
             : tnio_input_from_memory(bytes->data, bytes->size, "memory", &input, &error));
    tnio_status status = tnio_open_from(context, input, NULL, &document, &error);
    status = status == TNIO_OK ? use(document, &error) : status;
    tnio_document_free(document);
    tnio_input_free(input);
    if (piped) {
        pipe_finish(&pipe);
    }
    return status;
}

/* A big-endian host cannot use the bytes where they lie, so it has no views of files. */
enum { NUM_WAYS = HOST_IS_LITTLE_ENDIAN ? 5 : 4 };

static int count_acceptances(buffer *bytes) {
    static const use_fn uses[] = {load, load, verify, verify, view};
    int accepted = 0;
    for (int way = 0; way < NUM_WAYS; way++) {
        accepted += open_and_use(bytes, way % 2 == 1, uses[way]) == TNIO_OK;
        tnio_error_free(TAKE(error));
    }
    return accepted;
}

static void check_every_change_is_refused(const tnio_document *document) {
    SCOPED_BUFFER(bytes);
    save_bytes(document, "chunk_size=64", &bytes);
    assert_int_equal(count_acceptances(&bytes), NUM_WAYS);
    for (int64_t bit = 0; bit < 8 * bytes.size; bit++) {
        unsigned char *byte = (unsigned char *)bytes.data + bit / 8;
        *byte ^= (unsigned char)(1 << bit % 8);
        if (count_acceptances(&bytes) != 0) {
            fail_msg("a flip in byte %d of %d passed", (int)(bit / 8), (int)bytes.size);
        }
        *byte ^= (unsigned char)(1 << bit % 8);
    }
    buffer_append(&bytes, "", 1);
    assert_int_equal(count_acceptances(&bytes), 0);
    for (int64_t size = bytes.size - 2; size >= 0; size--) {
        buffer_truncate(&bytes, size);
        assert_int_equal(count_acceptances(&bytes), 0);
    }
}

static void no_change_goes_unnoticed(void **state) {
    (void)state;
    SCOPED(document, document);
    OK(tnio_document_new(context, &document, &error));
    check_every_change_is_refused(document);
    add_diagonal(document, "z empty", 0, 1);
    check_every_change_is_refused(document);
    add_diagonal(document, "a", 5, 2);
    add_diagonal(document, "b", 1, 1);
    check_every_change_is_refused(document);
}

static char *first_data(const buffer *bytes) {
    int64_t header = 24 + (int64_t)load_le((char *)bytes->data + 8, 8);
    return (char *)bytes->data + (header + 63) / 64 * 64;
}

static void exchange(char *a, char *b, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

static void moved_chunks_are_refused(void **state) {
    (void)state;
    /* Each tensor has two chunks and their checksums, and the second starts 192 bytes on. */
    enum { DATA = 128, PART = 144, STRIDE = 192 };
    SCOPED(document, document);
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(other);
    OK(tnio_document_new(context, &document, &error));
    add_diagonal(document, "a", 1, 4);
    add_diagonal(document, "b", 1, 4);
    tnio_value *step = tnio_value_put(tnio_document_attributes(document), "step", &error);
    save_bytes(document, "chunk_size=64", &bytes);
    OK(tnio_value_set_int(step, 1, &error));
    save_bytes(document, "chunk_size=64", &other);
    char *data = first_data(&bytes);
    assert_ptr_equal(data + STRIDE + PART, (char *)bytes.data + bytes.size);
    assert_int_equal(other.size, bytes.size);

    char *const swaps[][4] = {
        {data, data + 64, data + DATA, data + DATA + 8},
        {data, data + STRIDE, data + DATA, data + STRIDE + DATA},
        {data, first_data(&other), data + DATA, first_data(&other) + DATA},
    };
    for (int64_t i = 0; i < 2 * COUNT_OF(swaps); i++) {
        exchange(swaps[i / 2][0], swaps[i / 2][1], 64);
        exchange(swaps[i / 2][2], swaps[i / 2][3], 8);
        bool swapped_back = i % 2 == 1;
        assert_int_equal(count_acceptances(&bytes), swapped_back ? NUM_WAYS : 0);
    }
}

/* ---- Parts of a tensor ----------------------------------------------------------------------- */

enum { NUM_BLOCKS = 200, BLOCK_DIM = 3, BLOCK_SIZE = 72 };

/* A file of one tensor, opened from memory. The test frees nothing of it. */
static struct {
    buffer bytes;
    tnio_document *document;
    const tnio_tensor *tensor;
    char numbers[NUM_BLOCKS][BLOCK_SIZE];
} file;

static void open_diagonal(const char *chunk_size) {
    SCOPED(document, original);
    SCOPED(input, input);
    tnio_document_free(TAKE(file.document));
    buffer_clear(&file.bytes);
    OK(tnio_document_new(context, &original, &error));
    add_diagonal(original, "/", NUM_BLOCKS, BLOCK_DIM);
    OK(tnio_tensor_read(tnio_document_tensor_at(original, 0), TNIO_STORED_ORDER, file.numbers,
                        sizeof file.numbers, &error));
    save_bytes(original, chunk_size, &file.bytes);
    OK(tnio_input_from_memory(file.bytes.data, file.bytes.size, "memory", &input, &error));
    OK(tnio_open_from(context, input, NULL, &file.document, &error));
    file.tensor = tnio_document_tensor_at(file.document, 0);
}

static int tear_down(void **state) {
    tnio_document_free(TAKE(file.document));
    buffer_clear(&file.bytes);
    return harness_tear_down(state);
}

/* Both give TNIO_ERR_MISMATCH for wrong numbers that no checksum caught. */
static tnio_status read_block(int64_t block, tnio_error **err) {
    char got[BLOCK_SIZE];
    tnio_status status =
        tnio_tensor_read_block(file.tensor, block, TNIO_STORED_ORDER, got, BLOCK_SIZE, err);
    return status == TNIO_OK && memcmp(got, file.numbers[block], BLOCK_SIZE) != 0
               ? TNIO_ERR_MISMATCH
               : status;
}

static tnio_status view_block(int64_t block, int32_t flags, tnio_error **err) {
    const void *got = NULL;
    if (!HOST_IS_LITTLE_ENDIAN) {
        return read_block(block, err);
    }
    tnio_status status = tnio_tensor_view_block(file.tensor, block, flags, &got, err);
    return status == TNIO_OK && memcmp(got, file.numbers[block], BLOCK_SIZE) != 0
               ? TNIO_ERR_MISMATCH
               : status;
}

static void damage_costs_only_the_blocks_in_its_chunk(void **state) {
    (void)state;
    open_diagonal("chunk_size=1000");
    first_data(&file.bytes)[2500] ^= 1;
    for (int64_t i = 0; i < 2 * (int64_t)NUM_BLOCKS; i++) {
        int64_t block = i % NUM_BLOCKS;
        if ((block + 1) * BLOCK_SIZE > 2000 && block * BLOCK_SIZE < 3000) {
            FAILS(read_block(block, &error), TNIO_ERR_CHECKSUM, "do not match their checksum");
            FAILS(view_block(block, 0, &error), TNIO_ERR_CHECKSUM, "do not match their checksum");
        } else {
            OK(read_block(block, &error));
            OK(view_block(block, 0, &error));
        }
        if (HOST_IS_LITTLE_ENDIAN) {
            assert_int_equal(view_block(block, TNIO_VIEW_UNVERIFIED, &error),
                             block == 2500 / BLOCK_SIZE ? TNIO_ERR_MISMATCH : TNIO_OK);
        }
    }
}

/* Damage to a chunk's checksum after its first use shows whether the chunk is hashed again. */
static void small_blocks_share_one_verification(void **state) {
    (void)state;
    open_diagonal("chunk_size=360");
    OK(read_block(0, &error));
    OK(view_block(0, 0, &error));
    first_data(&file.bytes)[sizeof file.numbers] ^= 1;
    for (int64_t block = 1; block < NUM_BLOCKS; block++) {
        OK(read_block(block, &error));
        OK(view_block(block, 0, &error));
    }
    /* The cache is bounded, so by now it has let the first chunk go. */
    FAILS(read_block(0, &error), TNIO_ERR_CHECKSUM, "checksum");
}

/* Returns non-NULL after a failure. */
static void *use_random_blocks(void *seed) {
    for (int i = 0; i < 5000; i++) {
        int64_t block = (int64_t)(next_random(seed) % NUM_BLOCKS);
        if (read_block(block, NULL) != TNIO_OK || view_block(block, 0, NULL) != TNIO_OK) {
            return seed;
        }
    }
    return NULL;
}

static void threads_read_blocks_of_any_chunk_size(void **state) {
    (void)state;
    static const char *const sizes[] = {"chunk_size=64", "chunk_size=72", "chunk_size=333",
                                        "chunk_size=14400", "chunk_size=1048576"};
    for (int64_t i = 0; i < COUNT_OF(sizes); i++) {
        open_diagonal(sizes[i]);
        uint64_t seeds[] = {1, 2, 3, 4};
        pthread_t threads[COUNT_OF(seeds)];
        for (int64_t k = 0; k < COUNT_OF(seeds); k++) {
            assert_int_equal(pthread_create(&threads[k], NULL, use_random_blocks, &seeds[k]), 0);
        }
        int failures = 0;
        for (int64_t k = 0; k < COUNT_OF(seeds); k++) {
            void *failed = NULL;
            failures += pthread_join(threads[k], &failed) != 0 || failed;
        }
        assert_int_equal(failures, 0);
    }
}

static void a_mapping_is_aligned_and_outlives_a_save(void **state) {
    (void)state;
    open_diagonal("chunk_size=1000");
    SCOPED(document, opened);
    SCOPED(document, empty);
    const void *data = NULL;
    OK(tnio_open(context, "file.tnio", NULL, &opened, &error));
    tnio_status status = tnio_tensor_view(tnio_document_tensor_at(opened, 0), 0, &data, &error);
    if (!HOST_IS_LITTLE_ENDIAN) {
        FAILS(status, TNIO_ERR_UNSUPPORTED, "cannot be mapped");
        return;
    }
    OK(status);
    OK(tnio_document_new(context, &empty, &error));
    OK(tnio_save(empty, "file.tnio", OPTIONS("sync=false"), &error));
    assert_int_equal((uintptr_t)data % 64, 0);
    assert_memory_equal(data, file.numbers, sizeof file.numbers);
}

/* ---- Limits ---------------------------------------------------------------------------------- */

/* Saving and opening both work at the limit, and both fail just below it. */
static void check_limit(const tnio_document *document, const char *name, int64_t needed) {
    SCOPED(document, opened);
    OK(tnio_context_set_limit(context, name, needed, &error));
    OK(tnio_save(document, "file.tnio", OPTIONS("sync=false"), &error));
    OK(tnio_open(context, "file.tnio", NULL, &opened, &error));
    tnio_document_free(TAKE(opened));
    OK(tnio_context_set_limit(context, name, needed - 1, &error));
    FAILS(tnio_open(context, "file.tnio", NULL, &opened, &error), TNIO_ERR_LIMIT, name);
    FAILS(tnio_save(document, "other.tnio", OPTIONS("sync=false"), &error), TNIO_ERR_LIMIT, name);
    assert_int_equal(count_entries("."), 1);
    OK(tnio_context_set_limit(context, name, needed, &error));
}

static void a_save_keeps_the_limits_of_an_open(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(bytes);
    OK(tnio_document_new(context, &document, &error));
    tnio_value *nested = tnio_value_put(tnio_document_attributes(document), "deep", &error);
    for (int i = 0; i < 20; i++) {
        nested = tnio_value_push(nested, &error);
    }
    char text[2000] = {0};
    OK(tnio_value_set_text(nested, memset(text, 'x', sizeof text - 1), &error));
    save_bytes(document, "chunk_size=65536", &bytes);
    check_limit(document, "max_manifest_bytes", bytes.size - 24);
    check_limit(document, "max_nesting", 22);
}

#define FILE_TEST(function) cmocka_unit_test_setup_teardown(function, harness_set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(no_change_goes_unnoticed),
        TEST(moved_chunks_are_refused),
        FILE_TEST(damage_costs_only_the_blocks_in_its_chunk),
        FILE_TEST(small_blocks_share_one_verification),
        FILE_TEST(threads_read_blocks_of_any_chunk_size),
        FILE_TEST(a_mapping_is_aligned_and_outlives_a_save),
        TEST(a_save_keeps_the_limits_of_an_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
