/* Views of files that shrink, of huge files and of many small ranges. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "support/bytes.h"
#include "tests/support/samples.h"

enum { MIB = 1 << 20 };

static int64_t count_mappings(const char *name, int64_t *bytes) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int64_t count = 0;
    *bytes = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16);
        if (strstr(line, name)) {
            count++;
            *bytes += (int64_t)(strtoull(rest + 1, NULL, 16) - start);
        }
    }
    assert_int_equal(fclose(maps), 0);
    return count;
}

/* A file of holes, with a 7 at its end. */
static tnio_input *sparse_input(int64_t size) {
    int fd = creat("sparse.bin", 0600);
    assert_int_equal(pwrite(fd, "\7", 1, size - 1), 1);
    close(fd);
    tnio_input *input = NULL;
    OK(tnio_input_from_path("sparse.bin", &input, &error));
    return input;
}

static void a_file_that_shrank_gives_an_error(void **state) {
    (void)state;
    static const char *const formats[] = {"format=cbor", "format=npz"};
    SCOPED(document, saved);
    saved = sample_document((sample){.symmetry = "trivial", .max_dim = 60, .seed = 2});
    for (int i = 0; i < 2 * COUNT_OF(formats); i++) {
        SCOPED(document, opened);
        SCOPED_BUFFER(copy);
        const void *data = NULL;
        if (!HOST_IS_LITTLE_ENDIAN) {
            skip();
        }
        OK(tnio_save(saved, "shrinks", OPTIONS(formats[i / 2], "sync=false"), &error));
        OK(tnio_open(context, "shrinks", NULL, &opened, &error));
        tnio_tensor *tensor = tnio_document_tensor_at(opened, 0);
        int64_t size = tnio_tensor_size(tensor);
        assert_true(size > 4096);
        if (i % 2) {
            OK(tnio_tensor_view_block(tensor, 0, 0, &data, &error));
        }
        assert_int_equal(truncate("shrinks", 100), 0);
        FAILS(tnio_tensor_view_block(tensor, 0, 0, &data, &error), TNIO_ERR_TRUNCATED, "shrinks");
        FAILS(tnio_tensor_view_block(tensor, 0, TNIO_VIEW_UNVERIFIED, &data, &error),
              TNIO_ERR_TRUNCATED, "truncated after it was opened");
        FAILS(tnio_tensor_read(tensor, 0, buffer_extend(&copy, size), size, &error),
              TNIO_ERR_TRUNCATED, "shrinks");
        assert_int_equal(unlink("shrinks"), 0);
    }
}

static void any_ranges_keep_their_bytes(void **state) {
    (void)state;
    enum { SIZE = 8 * MIB, SKIPPED = 1003, VIEWS = 300 };
    SCOPED_ARRAY(uint64_t, words);
    words = allocate_array(SIZE, 1);
    uint64_t seed = 5;
    for (int64_t i = 0; i < SIZE / 8; i++) {
        words[i] = next_random(&seed);
    }
    write_file("random.bin", words, SIZE);
    SCOPED(input, input);
    int fd = open("random.bin", O_RDONLY);
    assert_int_equal(lseek(fd, SKIPPED, SEEK_SET), SKIPPED);
    OK(tnio_input_from_fd(fd, NULL, &input, &error));
    close(fd);
    const void *views[VIEWS];
    int64_t offsets[VIEWS];
    int64_t sizes[VIEWS];
    for (int64_t i = 0; i < VIEWS; i++) {
        offsets[i] = (int64_t)(next_random(&seed) % (SIZE - SKIPPED));
        sizes[i] = min_i64((int64_t)1 << next_random(&seed) % 22, SIZE - SKIPPED - offsets[i]);
        OK(tnio_input_map(input, offsets[i], sizes[i], &views[i], &error));
    }
    int64_t bytes = 0;
    int64_t count = count_mappings("random.bin", &bytes);
    for (int64_t i = 0; i < VIEWS; i++) {
        const void *again = NULL;
        OK(tnio_input_map(input, offsets[i], sizes[i], &again, &error));
        assert_int_equal(memcmp(views[i], (char *)words + SKIPPED + offsets[i], (size_t)sizes[i]),
                         0);
        assert_int_equal(memcmp(views[i], again, (size_t)sizes[i]), 0);
    }
    assert_int_equal(count_mappings("random.bin", &bytes), count);
    tnio_input_free(TAKE(input));
    assert_int_equal(count_mappings("random.bin", &bytes), 0);
}

static void a_view_maps_little_more_than_its_range(void **state) {
    (void)state;
    const int64_t size = (int64_t)64 << 30;
    SCOPED(input, input);
    input = sparse_input(size);
    const void *data = NULL;
    OK(tnio_input_map(input, size - MIB, MIB, &data, &error));
    assert_int_equal(((const char *)data)[MIB - 1], 7);
    int64_t bytes = 0;
    assert_int_equal(count_mappings("sparse.bin", &bytes), 1);
    assert_in_range(bytes, MIB, 2 * MIB);
}

static void many_small_views_share_few_mappings(void **state) {
    (void)state;
    enum { VIEWS = 100000, STEP = 40000 };
    /* Forwards, backwards and scattered. */
    static const int64_t strides[] = {1, VIEWS - 1, 38197};
    for (int64_t k = 0; k < COUNT_OF(strides); k++) {
        SCOPED(input, input);
        input = sparse_input((int64_t)VIEWS * STEP);
        for (int64_t i = 0; i < VIEWS; i++) {
            const void *data = NULL;
            OK(tnio_input_map(input, i * strides[k] % VIEWS * STEP, STEP, &data, &error));
        }
        int64_t bytes = 0;
        assert_in_range(count_mappings("sparse.bin", &bytes), 1, 2000);
        assert_in_range(bytes, (int64_t)VIEWS * STEP, (int64_t)VIEWS * STEP * 11 / 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_that_shrank_gives_an_error),
        TEST(any_ranges_keep_their_bytes),
        TEST(a_view_maps_little_more_than_its_range),
        TEST(many_small_views_share_few_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
