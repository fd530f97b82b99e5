/* Saves, loads and conversions give the same on any number of the library's own threads. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <tnio/module.h>
#include <unistd.h>

#include "support/fail.h"
#include "tests/support/bulky.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static const char *const variants[][3] = {
    {"format=cbor"},
    {"format=cbor", "chunk_size=1001"},
    {"format=npz"},
    {"format=npz", "layout=packed"},
    {"format=npz", "compress=true"},
    {"format=hdf5"},
    {"format=hdf5", "compress=true"},
};

static tnio_options *saving(int64_t variant, const char *threads) {
    return OPTIONS("sync=false", "overwrite=true", threads, variants[variant][0],
                   variants[variant][1]);
}

/* A tensor of long blocks, one of a single block, one of tiny blocks, and several small ones. */
static tnio_document *mixed_document(void) {
    static const struct {
        const char *path;
        int64_t num_blocks, block_size;
    } large[] = {{"/a", 9, 600 * KIB}, {"/b", 1, 4 * MIB + KIB}, {"/c", 1500, 200}};
    tnio_document *document = bulky_document(4, 20, 13 * KIB);
    for (int64_t i = 0; i < COUNT_OF(large); i++) {
        SCOPED(tensor, tensor);
        tensor = bulky_vector(large[i].num_blocks, large[i].block_size);
        OK(tnio_document_add_tensor(document, large[i].path, tensor, &error));
    }
    return document;
}

/* Memory takes its bytes in order, and so by another way than a file. */
static void save_through_memory(const tnio_document *document, const tnio_options *options) {
    SCOPED(output, output);
    int64_t size = 0;
    OK(tnio_output_to_memory(&output, &error));
    OK(tnio_save_to(document, output, options, &error));
    const void *data = tnio_output_data(output, &size);
    write_file("in order", data, size);
}

static void equal_bytes_and_numbers(void **state) {
    (void)state;
    SCOPED(document, document);
    document = mixed_document();
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED(document, loaded);
        save_through_memory(document, saving(i, "threads=1"));
        OK(tnio_save(document, "many", saving(i, "threads=4"), &error));
        assert_same_files("in order", "many");
        OK(tnio_load(context, "many", OPTIONS("threads=4"), &loaded, &error));
        assert_same_documents(document, loaded);
    }
}

static void conversions_between_all(void **state) {
    (void)state;
    SCOPED(document, document);
    document = mixed_document();
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED(document, opened);
        int64_t next = (i + 2) % COUNT_OF(variants);
        OK(tnio_save(document, "source", saving(i, "threads=2"), &error));
        OK(tnio_open(context, "source", OPTIONS("threads=3"), &opened, &error));
        OK(tnio_document_verify(opened, NULL, &error));
        OK(tnio_save(opened, "converted", saving(next, "threads=3"), &error));
        OK(tnio_save(document, "direct", saving(next, "threads=1"), &error));
        assert_same_files("direct", "converted");
    }
}

static void casts(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    document = mixed_document();
    OK(tnio_save(document, "source", saving(0, "threads=1"), &error));
    OK(tnio_open(context, "source", NULL, &opened, &error));
    save_through_memory(document, OPTIONS("scalar=f32", "lossy=true", "threads=1"));
    OK(tnio_save(opened, "many", OPTIONS("scalar=f32", "lossy=true", "threads=4"), &error));
    assert_same_files("in order", "many");
}

static void the_first_damage_is_named(void **state) {
    (void)state;
    SCOPED(document, document);
    document = bulky_document(2, 9, 600 * KIB);
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED_BUFFER(bytes);
        SCOPED(document, opened);
        SCOPED(document, loaded);
        SCOPED(error, alone);
        OK(tnio_save(document, "damaged", saving(i, "threads=2"), &error));
        read_file("damaged", &bytes);
        for (int64_t fifth = 1; fifth < 5; fifth++) {
            ((char *)bytes.data)[bytes.size / 5 * fifth] ^= 4;
        }
        write_file("damaged", bytes.data, bytes.size);
        tnio_status status = tnio_load(context, "damaged", OPTIONS("threads=1"), &loaded, &alone);
        const char *message = tnio_error_message(alone);
        assert_contains(message, "/t0");
        FAILS(tnio_load(context, "damaged", OPTIONS("threads=4"), &loaded, &error), status,
              message);
        OK(tnio_open(context, "damaged", NULL, &opened, &error));
        FAILS(tnio_document_verify(opened, OPTIONS("threads=4"), &error), status, message);
        FAILS(tnio_save(opened, "copy", OPTIONS("threads=4"), &error), status, message);
        assert_int_equal(count_entries("."), 1);
    }
}

/* ---- The calling thread ---------------------------------------------------------------------- */

static pthread_t caller;
static atomic_int calls_elsewhere;

static void note_thread(void) {
    calls_elsewhere += !pthread_equal(pthread_self(), caller);
}

typedef struct watch {
    int64_t done, total, cancel_from, calls_after;
} watch;

static int32_t watch_progress(void *user, int64_t done, int64_t total) {
    watch *self = user;
    note_thread();
    self->calls_after += self->done >= self->cancel_from;
    assert_true(done >= self->done && done <= total);
    self->done = done;
    self->total = total;
    return done >= self->cancel_from;
}

static tnio_options *watched(tnio_options *options, watch *by, int64_t cancel_from) {
    caller = pthread_self();
    *by = (watch){.cancel_from = cancel_from};
    tnio_options_on_progress(options, watch_progress, by);
    return options;
}

static void progress_and_cancelling(void **state) {
    (void)state;
    SCOPED(document, document);
    watch seen;
    document = bulky_document(3, 6, 600 * KIB);
    for (int64_t i = 0; i < COUNT_OF(variants); i++) {
        SCOPED(document, loaded);
        FAILS(tnio_save(document, "file", watched(saving(i, "threads=4"), &seen, 1), &error),
              TNIO_ERR_CANCELLED, "cancelled");
        assert_true(seen.done < seen.total && seen.calls_after == 0);
        assert_int_equal(count_entries("."), 0);
        OK(tnio_save(document, "file", watched(saving(i, "threads=4"), &seen, INT64_MAX), &error));
        FAILS(tnio_load(context, "file", watched(OPTIONS("threads=4"), &seen, 1), &loaded, &error),
              TNIO_ERR_CANCELLED, "cancelled");
        assert_true(seen.done < seen.total && seen.calls_after == 0);
        OK(tnio_load(context, "file", watched(OPTIONS("threads=4"), &seen, INT64_MAX), &loaded,
                     &error));
        assert_int_equal(seen.done, seen.total);
        assert_int_equal(unlink("file"), 0);
    }
    assert_int_equal(calls_elsewhere, 0);
}

static int64_t bytes_read;

static tnio_status read_range(void *source, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    (void)tensor;
    const void *packed = NULL;
    note_thread();
    bytes_read += size;
    TRY(tnio_tensor_view(source, 0, &packed, err));
    memcpy(data, (const char *)packed + offset, (size_t)size);
    return TNIO_OK;
}

static tnio_status read_block(void *source, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    int64_t offset = 0;
    TRY(tnio_tensor_block(tensor, block, NULL, NULL, &offset, NULL, err));
    return read_range(source, tensor, offset, size, data, err);
}

static void other_readers_stay_on_it_and_are_read_once(void **state) {
    (void)state;
    static const tnio_reader readers[] = {{sizeof *readers, .read = read_range},
                                          {sizeof *readers, TNIO_READER_WHOLE, .read = read_range},
                                          {sizeof *readers, .read_block = read_block}};
    SCOPED(document, source);
    SCOPED(document, document);
    source = bulky_document(1, 3, 3 * MIB);
    OK(tnio_save(source, "source", saving(0, "threads=1"), &error));
    tnio_document_free(TAKE(source));
    OK(tnio_load(context, "source", NULL, &source, &error));
    OK(tnio_open(context, "source", NULL, &document, &error));
    tnio_tensor *tensor = tnio_document_tensor_at(document, 0);
    caller = pthread_self();
    for (int64_t i = 0; i < COUNT_OF(readers); i++) {
        OK(tnio_tensor_set_reader(tensor, &readers[i], tnio_document_tensor_at(source, 0), &error));
        for (int64_t variant = 0; variant < 3; variant += 2) {
            bytes_read = 0;
            OK(tnio_save(document, "many", saving(variant, "threads=4"), &error));
            assert_int_equal(bytes_read, tnio_tensor_size(tensor));
            save_through_memory(source, saving(variant, "threads=1"));
            assert_same_files("in order", "many");
        }
        OK(tnio_document_load(document, OPTIONS("threads=4"), &error));
        assert_same_documents(source, document);
    }
    assert_int_equal(calls_elsewhere, 0);
}

static tnio_status read_redirected(void *bytes, int64_t offset, void *data, int64_t size,
                                   tnio_error **err) {
    (void)err;
    note_thread();
    memcpy(data, (const char *)bytes + offset, (size_t)size);
    return TNIO_OK;
}

/* MPI reads that way, and may only be called by the program's own threads. */
static void a_redirected_input_stays_on_it(void **state) {
    (void)state;
    SCOPED(document, document);
    document = bulky_document(1, 2, 9 * MIB);
    caller = pthread_self();
    for (int64_t variant = 0; variant < 3; variant += 2) {
        SCOPED_BUFFER(bytes);
        SCOPED(input, input);
        SCOPED(document, opened);
        OK(tnio_save(document, "source", saving(variant, "threads=1"), &error));
        read_file("source", &bytes);
        OK(tnio_input_from_path("source", &input, &error));
        OK(tnio_input_redirect(input, read_redirected, NULL, bytes.data, &error));
        OK(tnio_open_from(context, input, OPTIONS("threads=4"), &opened, &error));
        OK(tnio_save(opened, "copy", OPTIONS("threads=4", "scalar=c128", "sync=false"), &error));
        OK(tnio_document_load(opened, OPTIONS("threads=4"), &error));
        assert_same_documents(document, opened);
    }
    assert_int_equal(calls_elsewhere, 0);
}

static void one_tensor_under_two_paths(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    document = bulky_document(1, 2, 3 * MIB);
    OK(tnio_save(document, "source", saving(0, "threads=1"), &error));
    OK(tnio_open(context, "source", NULL, &opened, &error));
    OK(tnio_document_add_from(opened, "/u", opened, 0, &error));
    OK(tnio_document_add_from(document, "/u", document, 0, &error));
    OK(tnio_document_load(opened, OPTIONS("threads=4"), &error));
    assert_same_documents(document, opened);
}

/* ThreadSanitizer refuses threads in the child of a process that had some. */
#ifndef __SANITIZE_THREAD__
static pid_t child = -1;

static int32_t fork_once(void *user, int64_t done, int64_t total) {
    (void)user, (void)total;
    if (child < 0 && done > 0) {
        SCOPED(document, loaded);
        child = fork();
        if (child == 0 && tnio_load(context, "file", OPTIONS("threads=4"), &loaded, NULL)) {
            _exit(2);
        }
    }
    return 0;
}

static void a_fork_in_the_middle(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, loaded);
    document = bulky_document(1, 2, 9 * MIB);
    OK(tnio_save(document, "file", saving(0, "threads=4"), &error));
    tnio_options *options = OPTIONS("threads=4");
    tnio_options_on_progress(options, fork_once, NULL);
    tnio_status status = tnio_load(context, "file", options, &loaded, &error);
    if (child == 0) {
        _exit(status != TNIO_ERR_UNSUPPORTED);
    }
    int ending = -1;
    OK(status);
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_same_documents(document, loaded);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(equal_bytes_and_numbers),
        TEST(conversions_between_all),
        TEST(casts),
        TEST(the_first_damage_is_named),
        TEST(progress_and_cancelling),
        TEST(other_readers_stay_on_it_and_are_read_once),
        TEST(a_redirected_input_stays_on_it),
        TEST(one_tensor_under_two_paths),
#ifndef __SANITIZE_THREAD__
        TEST(a_fork_in_the_middle),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
