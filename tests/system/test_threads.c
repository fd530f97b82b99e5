/* Threads that share a context and its handles. `scripts/test --threads` runs this under
 * ThreadSanitizer. */
#include <pthread.h>
#include <stdio.h>

#include "support/fail.h"
#include "support/system/files.h"
#include "tests/support/runs.h"

enum { THREADS = 4, ROUNDS = 8, NAME_SIZE = 64 };

static const char *const formats[] = {"cbor",  "npz",   "hdf5",    "ariadnetor",
                                      "tenet", "tenpy", "itensor", "yastn"};

/* cmocka's checks are for the main thread, so a task reports through `err`. */
typedef tnio_status (*task)(int thread, tnio_error **err);

typedef struct worker {
    pthread_t thread;
    int index;
    task run;
    tnio_error *error;
} worker;

static pthread_barrier_t start;
static tnio_context *shared_context;
static tnio_document *shared;
static tnio_document *expected;
static tnio_options *shared_options;

static void *work(void *argument) {
    worker *self = argument;
    pthread_barrier_wait(&start);
    self->run(self->index, &self->error);
    return NULL;
}

static void run_together(task run) {
    worker workers[THREADS];
    assert_int_equal(pthread_barrier_init(&start, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.index = i, .run = run};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
        pass_error(&error, &workers[i].error);
    }
    pthread_barrier_destroy(&start);
    OK(tnio_error_status(error));
}

static tnio_status require_same(const tnio_document *a, const tnio_document *b, tnio_error **err) {
    int64_t count = 0;
    TRY(tnio_document_diff(a, b, NULL, &count, err));
    return count ? FAIL(err, TNIO_ERR_MISMATCH, "the documents differ") : TNIO_OK;
}

static tnio_status save_as(const tnio_document *document, const char *path, const char *format,
                           tnio_error **err) {
    SCOPED(options, options);
    tnio_options_new(&options, err);
    tnio_options_set(options, "format", format, err);
    tnio_options_set(options, "sync", "false", err);
    return tnio_save(document, path, options, err);
}

static tnio_status look_up(int thread, tnio_error **err) {
    static const char *const symmetries[] = {"SU2", "U1 x Z3", "SU3", "fZ2"};
    SCOPED(value, report);
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(document, document);
        SCOPED(symmetry, symmetry);
        tnio_symmetry_parse(shared_context, symmetries[(i + thread) % 4], &symmetry, err);
        tnio_load(shared_context, formats[(i + thread / 2) % COUNT_OF(formats)], NULL, &document,
                  err);
    }
    return tnio_context_list_plugins(shared_context, &report, err);
}

static void first_look_ups(void **state) {
    (void)state;
    SCOPED(document, document);
    document = state_of(1);
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        OK(save_as(document, formats[i], formats[i], &error));
    }
    for (int round = 0; round < ROUNDS; round++) {
        OK(tnio_context_new(NULL, &shared_context, &error));
        run_together(look_up);
        tnio_context_free(shared_context);
    }
}

static tnio_status save_and_load(int thread, tnio_error **err) {
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(document, loaded);
        char path[NAME_SIZE];
        (void)snprintf(path, sizeof path, "%s-%d", formats[i], thread);
        save_as(shared, path, formats[i], err);
        tnio_load(context, path, NULL, &loaded, err);
        TRY(i < 3 ? require_same(shared, loaded, err) : tnio_error_status(*err));
    }
    return TNIO_OK;
}

/* This runs first, so that the plugins' libraries are themselves loaded by several threads. */
static void saves_of_one_document(void **state) {
    (void)state;
    shared = state_of(1);
    run_together(save_and_load);
    tnio_document_free(shared);
}

static tnio_status replace_or_load(int thread, tnio_error **err) {
    for (int round = 0; round < ROUNDS; round++) {
        SCOPED(document, loaded);
        if (thread % 2) {
            TRY(save_as(shared, "target", formats[round % 3], err));
        } else {
            tnio_load(context, "target", NULL, &loaded, err);
            TRY(require_same(shared, loaded, err));
        }
    }
    return TNIO_OK;
}

static void saves_to_one_path(void **state) {
    (void)state;
    shared = state_of(1);
    OK(save_as(shared, "target", "cbor", &error));
    run_together(replace_or_load);
    assert_int_equal(count_entries("."), 1);
    tnio_document_free(shared);
}

static tnio_status read_numbers(int thread, tnio_error **err) {
    char path[NAME_SIZE];
    const void *view = NULL;
    (void)snprintf(path, sizeof path, "copy-%d", thread);
    tnio_tensor_view(tnio_chain_site(tnio_document_chain_at(shared, 0), 1), 0, &view, NULL);
    tnio_document_verify(shared, NULL, err);
    save_as(shared, path, "cbor", err);
    return require_same(shared, expected, err);
}

static void read_together(const tnio_document *document, const char *format, const char *isolate) {
    OK(save_as(document, "source", format, &error));
    OK(tnio_load(context, "source", NULL, &expected, &error));
    OK(tnio_open(context, "source", OPTIONS(isolate), &shared, &error));
    run_together(read_numbers);
    tnio_document_free(shared);
    tnio_document_free(expected);
    remove_tree("source");
}

static void reads_of_one_open_document(void **state) {
    (void)state;
    SCOPED(document, small);
    small = state_of(1);
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        read_together(small, formats[i], "isolate=false");
    }
    read_together(small, "hdf5", "isolate=true");
}

static tnio_status load_isolated(int thread, tnio_error **err) {
    for (int round = 0; round < 2; round++) {
        SCOPED(document, loaded);
        tnio_load(context, "source", thread % 2 ? shared_options : NULL, &loaded, err);
        TRY(require_same(shared, loaded, err));
    }
    return TNIO_OK;
}

static void forks_beside_other_loads(void **state) {
    (void)state;
    shared = state_of(1);
    shared_options = OPTIONS("isolate=true");
    OK(save_as(shared, "source", "hdf5", &error));
    run_together(load_isolated);
    tnio_document_free(shared);
}

static tnio_value *config;
static tnio_value *progress;

static tnio_status save_checkpoint(int thread, tnio_error **err) {
    SCOPED(document, opened);
    char path[NAME_SIZE];
    (void)snprintf(path, sizeof path, "checkpoint-%d", thread);
    tnio_checkpoint_save(shared, path, config, progress, NULL, err);
    tnio_checkpoint_open(context, path, config, NULL, NULL, &opened, err);
    return require_same(shared, opened, err);
}

/* Large enough for the library to hash it on threads of its own. */
static tnio_document *large_vector(void) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    SCOPED(tensor, tensor);
    tnio_document *document = NULL;
    void *zeros = NULL;
    trivial = sample_symmetry("trivial");
    tnio_leg_new(trivial, TNIO_OUT, 1, NULL, &(int64_t){5 << 19}, &leg, &error);
    tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &tensor, &error);
    tnio_tensor_allocate(tensor, &zeros, &error);
    tnio_document_new(context, &document, &error);
    OK(tnio_document_add_tensor(document, "/", tensor, &error));
    return document;
}

static void checkpoints(void **state) {
    (void)state;
    shared = large_vector();
    config = sample_config(1);
    progress = at_step(1);
    run_together(save_checkpoint);
    tnio_value_free(config);
    tnio_value_free(progress);
    tnio_document_free(shared);
}

static tnio_status read_checkpoint(int thread, tnio_error **err) {
    SCOPED(document, loaded);
    const void *view = NULL;
    if (thread == 0) {
        tnio_load(context, "checkpoint", shared_options, &loaded, err);
        return require_same(expected, loaded, err);
    }
    if (thread == 1) {
        return tnio_tensor_view(tnio_document_tensor_at(shared, 0), 0, &view, err);
    }
    return tnio_document_verify(shared, shared_options, err);
}

static void ranges_of_one_checkpoint(void **state) {
    (void)state;
    expected = large_vector();
    config = sample_config(1);
    progress = at_step(1);
    shared_options = OPTIONS("threads=3");
    OK(tnio_checkpoint_save(expected, "checkpoint", config, progress, shared_options, &error));
    OK(tnio_open(context, "checkpoint", shared_options, &shared, &error));
    run_together(read_checkpoint);
    tnio_value_free(config);
    tnio_value_free(progress);
    tnio_document_free(shared);
    tnio_document_free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(saves_of_one_document),      TEST(first_look_ups),           TEST(saves_to_one_path),
        TEST(reads_of_one_open_document), TEST(forks_beside_other_loads), TEST(checkpoints),
        TEST(ranges_of_one_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
