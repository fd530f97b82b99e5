/* The npz format through the API: damage, parts of members, mappings and threads. */
#include "support/bytes.h"
#include "tests/support/samples.h"

static const char *const variants[][2] = {{"layout=blocks", "compress=false"},
                                          {"layout=packed", "compress=false"},
                                          {"layout=blocks", "compress=true"},
                                          {"layout=packed", "compress=true"}};
enum { BLOCKS, PACKED, DEFLATED };

static void save_variant(const tnio_document *document, int64_t index, buffer *out) {
    OK(tnio_save(document, "file.npz",
                 OPTIONS("sync=false", variants[index][0], variants[index][1]), &error));
    read_file("file.npz", out);
}

static tnio_status open_bytes(const buffer *bytes, int64_t size, tnio_document **out,
                              tnio_error **err) {
    SCOPED(input, input);
    tnio_input_from_memory(bytes->data, size, "memory", &input, err);
    return tnio_open_from(context, input, OPTIONS("skip_damaged=false"), out, err);
}

static void flip_every_bit(buffer *bytes, const tnio_document *expected) {
    unsigned char *data = bytes->data;
    int64_t refused = 0;
    for (int64_t bit = 0; bit < 8 * bytes->size; bit++) {
        SCOPED(document, opened);
        SCOPED(error, fault);
        data[bit / 8] ^= (unsigned char)(1 << bit % 8);
        open_bytes(bytes, bytes->size, &opened, &fault);
        bool verified = !fault && tnio_document_verify(opened, NULL, NULL) == TNIO_OK;
        assert_int_equal(tnio_document_load(opened, NULL, &fault) == TNIO_OK, verified);
        if (verified) {
            assert_same_documents(expected, opened);
        }
        refused += !verified;
        data[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
    assert_true(refused > 4 * bytes->size);
}

static void every_flipped_bit_is_refused_or_harmless(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document((sample){.symmetry = "Z2", .max_dim = 2, .seed = 1});
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED_BUFFER(bytes);
        save_variant(document, i, &bytes);
        flip_every_bit(&bytes, document);
    }
}

static void flipped_bits_in_plain_arrays(void **state) {
    (void)state;
    SCOPED(document, chain);
    SCOPED(document, arrays);
    SCOPED_BUFFER(bytes);
    chain = sample_document((sample){.symmetry = "trivial", .kind = TNIO_MPS, .sites = 2});
    OK(tnio_save(chain, "plain", OPTIONS("format=dense", "sync=false"), &error));
    OK(tnio_load(context, "plain", NULL, &arrays, &error));
    read_file("plain", &bytes);
    flip_every_bit(&bytes, arrays);
}

static void every_prefix_is_truncated(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(bytes);
    document = sample_document((sample){.symmetry = "Z2", .max_dim = 2});
    save_variant(document, BLOCKS, &bytes);
    for (int64_t size = 4; size < bytes.size; size++) {
        SCOPED(document, opened);
        FAILS(open_bytes(&bytes, size, &opened, &error), TNIO_ERR_TRUNCATED, "truncated");
    }
}

static const sample large = {.symmetry = "U1", .max_dim = 60, .seed = 5, .raw_bits = true};

static void assert_block_equals(const tnio_tensor *original, int64_t block, const void *data) {
    const void *expected = NULL;
    int64_t size = 0;
    OK(tnio_tensor_block(original, block, NULL, NULL, NULL, &size, &error));
    OK(tnio_tensor_view_block(original, block, 0, &expected, &error));
    assert_true(memcmp(data, expected, (size_t)size) == 0);
}

static void stored_members_are_mapped(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document(large);
    const tnio_tensor *original = tnio_document_tensor_at(document, 0);
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED_BUFFER(bytes);
        SCOPED(document, opened);
        save_variant(document, i, &bytes);
        OK(tnio_open(context, "file.npz", NULL, &opened, &error));
        const tnio_tensor *tensor = tnio_document_tensor_at(opened, 0);
        const void *data = NULL;
        if (i >= DEFLATED || !HOST_IS_LITTLE_ENDIAN) {
            FAILS(tnio_tensor_view_block(tensor, 0, 0, &data, &error), TNIO_ERR_UNSUPPORTED,
                  HOST_IS_LITTLE_ENDIAN ? "compressed" : "cannot be mapped");
            continue;
        }
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
            OK(tnio_tensor_view_block(tensor, block, 0, &data, &error));
            assert_int_equal((uintptr_t)data % (i == BLOCKS || block == 0 ? 64 : 8), 0);
            assert_block_equals(original, block, data);
        }
        assert_int_equal(tnio_tensor_view(tensor, 0, &data, NULL),
                         i == PACKED ? TNIO_OK : TNIO_ERR_UNSUPPORTED);
    }
}

static void a_part_of_a_member_is_checked_by_the_whole(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(block);
    document = sample_document(large);
    save_variant(document, PACKED, &bytes);
    ((char *)bytes.data)[bytes.size - 200] ^= 1;
    OK(open_bytes(&bytes, bytes.size, &opened, &error));
    const tnio_tensor *tensor = tnio_document_tensor_at(opened, 0);
    const void *data = NULL;
    int64_t size = 0;
    OK(tnio_tensor_block(tensor, 0, NULL, NULL, NULL, &size, &error));
    if (HOST_IS_LITTLE_ENDIAN) {
        OK(tnio_tensor_view_block(tensor, 0, TNIO_VIEW_UNVERIFIED, &data, &error));
        FAILS(tnio_tensor_view_block(tensor, 0, 0, &data, &error), TNIO_ERR_CHECKSUM,
              "t0/packed.npy");
    }
    FAILS(tnio_tensor_read_block(tensor, 0, TNIO_STORED_ORDER, buffer_extend(&block, size), size,
                                 &error),
          TNIO_ERR_CHECKSUM, "t0/packed.npy");
}

typedef struct reading {
    const tnio_tensor *tensor;
    buffer bytes;
    tnio_error *fault;
} reading;

static void *read_blocks(void *user) {
    reading *self = user;
    for (int64_t block = 0, size = 0; block < tnio_tensor_num_blocks(self->tensor); block++) {
        tnio_tensor_block(self->tensor, block, NULL, NULL, NULL, &size, &self->fault);
        tnio_tensor_read_block(self->tensor, block, TNIO_STORED_ORDER,
                               buffer_extend(&self->bytes, size), size, &self->fault);
    }
    return NULL;
}

static void threads_share_a_tensor(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document(large);
    const void *expected = NULL;
    OK(tnio_tensor_view(tnio_document_tensor_at(document, 0), 0, &expected, &error));
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED_BUFFER(bytes);
        SCOPED(document, opened);
        save_variant(document, i, &bytes);
        OK(tnio_open(context, "file.npz", NULL, &opened, &error));
        pthread_t threads[4];
        reading readings[COUNT_OF(threads)] = {0};
        for (int64_t k = 0; k < COUNT_OF(threads); k++) {
            readings[k].tensor = tnio_document_tensor_at(opened, 0);
            assert_int_equal(pthread_create(&threads[k], NULL, read_blocks, &readings[k]), 0);
        }
        for (int64_t k = 0; k < COUNT_OF(threads); k++) {
            assert_int_equal(pthread_join(threads[k], NULL), 0);
            assert_null(readings[k].fault);
            assert_true(memcmp(readings[k].bytes.data, expected, (size_t)readings[k].bytes.size) ==
                        0);
            buffer_clear(&readings[k].bytes);
        }
    }
}

static void non_abelian_kinds_round_trip(void **state) {
    (void)state;
    static const char *const symmetries[] = {"SU2", "SU3", "fZ2", "fZ2 x SU2"};
    for (int64_t k = 0; k < COUNT_OF(symmetries); k++) {
        SCOPED(document, document);
        document = sample_document((sample){.symmetry = symmetries[k], .kind = TNIO_MPS});
        for (int64_t i = 0; i < COUNT_OF(variants); i++) {
            SCOPED_BUFFER(bytes);
            SCOPED(document, opened);
            save_variant(document, i, &bytes);
            OK(open_bytes(&bytes, bytes.size, &opened, &error));
            assert_same_documents(document, opened);
        }
    }
}

static void limits_apply(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    document = sample_document((sample){.kind = TNIO_MPS, .sites = 20});
    save_variant(document, DEFLATED, &bytes);
    OK(tnio_context_set_limit(context, "max_manifest_bytes", 1024, &error));
    FAILS(open_bytes(&bytes, bytes.size, &opened, &error), TNIO_ERR_LIMIT, "max_manifest_bytes");
    FAILS(tnio_save(document, "other.npz", NULL, &error), TNIO_ERR_LIMIT, "max_manifest_bytes");
}

static void what_was_compressed_reopens_whatever_its_size(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 1024, &error));
    document = sample_document((sample){.kind = TNIO_MPS, .sites = 20});
    save_variant(document, DEFLATED, &bytes);
    OK(open_bytes(&bytes, bytes.size, &opened, &error));
    assert_same_documents(document, opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_flipped_bit_is_refused_or_harmless),
        TEST(flipped_bits_in_plain_arrays),
        TEST(every_prefix_is_truncated),
        TEST(stored_members_are_mapped),
        TEST(a_part_of_a_member_is_checked_by_the_whole),
        TEST(threads_share_a_tensor),
        TEST(non_abelian_kinds_round_trip),
        TEST(limits_apply),
        TEST(what_was_compressed_reopens_whatever_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
