/* Every format's saves and loads, under each fault. */
#include <sys/stat.h>

#include "support/system/files.h"
#include "tests/support/bulky.h"
#include "tests/support/installed.h"
#include "tests/support/networks.h"
#include "tests/support/rich.h"
#include "tests/support/samples.h"
#include "tests/system/faults/sweep.h"

#define TARGET "saved/target"

static struct {
    tnio_document *document;
    tnio_options *options, *load_options;
    tnio_document *expected; /* what a clean save gives back */
    tnio_document *loaded;
    bool is_directory;
    buffer old;
} subject;

static void restore_target(void) {
    remove_tree(TARGET);
    if (!subject.is_directory) {
        write_file(TARGET, subject.old.data, subject.old.size);
    }
}

static tnio_status save(void) {
    return tnio_save(subject.document, TARGET, subject.options, &error);
}

static void check_target(const tnio_error *failure) {
    if (!failure || strstr(tnio_error_message(failure), "saved whole")) {
        SCOPED(document, found);
        OK(tnio_load(context, TARGET, NULL, &found, &error));
        assert_same_documents(subject.expected, found);
        assert_int_equal(count_entries("saved"), 1);
    } else if (subject.is_directory) {
        assert_int_equal(count_entries("saved"), 0);
    } else {
        SCOPED_BUFFER(found);
        read_file(TARGET, &found);
        assert_int_equal(found.size, subject.old.size);
        assert_memory_equal(found.data, subject.old.data, (size_t)found.size);
        assert_int_equal(count_entries("saved"), 1);
    }
}

static tnio_status load(void) {
    return tnio_load(context, TARGET, subject.load_options, &subject.loaded, &error);
}

static void check_loaded(const tnio_error *failure) {
    if (failure) {
        assert_null(subject.loaded);
    } else {
        assert_same_documents(subject.expected, subject.loaded);
    }
    tnio_document_free(TAKE(subject.loaded));
}

/* Takes the document. Returns false if the format cannot hold it. */
static bool sweep_document(const char *name, tnio_document *document, tnio_options *options) {
    SCOPED(document, owned);
    SCOPED(document, expected);
    SCOPED_BUFFER(saving);
    SCOPED_BUFFER(loading);
    subject.document = owned = document;
    subject.options = options;
    tnio_options_on_note(options, NULL, NULL);
    mkdir("saved", 0777);
    subject.is_directory = subject.old.size == 0;
    restore_target();
    if (save() == TNIO_ERR_UNSUPPORTED) {
        tnio_error_free(TAKE(error));
        return false;
    }
    OK(tnio_load(context, TARGET, NULL, &expected, &error));
    subject.expected = expected;
    struct stat status;
    assert_int_equal(stat(TARGET, &status), 0);
    subject.is_directory = S_ISDIR(status.st_mode);
    buffer_append(&subject.old, "old", subject.old.size ? 0 : 3);

    buffer_printf(&saving, "save %s", name);
    buffer_printf(&loading, "load %s", name);
    sweep(&(operation){saving.data, TARGET, restore_target, save, check_target},
          ALLOCATIONS | WRITES);
    sweep(&(operation){loading.data, TARGET, NULL, load, check_loaded}, ALLOCATIONS | READS);
    const void *format = NULL;
    OK(tnio_context_find(context, TNIO_FORMAT_INTERFACE, tnio_document_format(expected), &format,
                         &error));
    if (((const tnio_format *)format)->flags & TNIO_FORMAT_MAY_CRASH) {
        /* Faults reach only this process. */
        subject.load_options = OPTIONS("isolate=false");
        sweep(&(operation){loading.data, TARGET, NULL, load, check_loaded}, ALLOCATIONS | READS);
        subject.load_options = NULL;
    }
    buffer_clear(&subject.old);
    return true;
}

static void every_format(void **state) {
    (void)state;
    static const struct {
        const char *name;
        sample spec;
    } samples[] = {
        {"dense tensor", {.symmetry = "trivial", .scalar = "c128"}},
        {"SU2 tensor", {.symmetry = "SU2", .max_dim = 1}},
        {"U1 state", {.kind = TNIO_MPS, .sites = 2, .max_dim = 1}},
    };
    SCOPED_ARRAY(const tnio_format *, formats);
    formats = installed_vtables(TNIO_FORMAT_INTERFACE, can_save);
    for (const tnio_format **format = formats; *format; format++) {
        int held = 0;
        for (int64_t i = 0; i < COUNT_OF(samples); i++) {
            SCOPED_BUFFER(name);
            tnio_options *options = make_options((const char *[]){NULL});
            OK(tnio_options_set(options, "format", (*format)->id, &error));
            buffer_printf(&name, "%s, %s", (*format)->id, samples[i].name);
            held += sweep_document(name.data, sample_document(samples[i].spec), options);
        }
        assert_true(held > 0);
    }
}

static void every_field(void **state) {
    (void)state;
    assert_true(sweep_document("cbor, every field", rich_document(), OPTIONS("format=cbor")));
}

static void networks(void **state) {
    (void)state;
    static const char *const settings[][2] = {{"npz, network", "format=npz"},
                                              {"hdf5, network", "format=hdf5"},
                                              {"dense, network", "format=dense"}};
    static const sample ring = {.kind = TNIO_NETWORK, .symmetry = "fZ2", .sites = 2, .max_dim = 1};
    assert_true(sweep_document("cbor, networks", rich_networks(), OPTIONS("format=cbor")));
    for (int64_t i = 0; i < COUNT_OF(settings); i++) {
        assert_true(sweep_document(settings[i][0], sample_document(ring), OPTIONS(settings[i][1])));
    }
}

static void a_tree_of_results(void **state) {
    (void)state;
    assert_true(sweep_document("tenpy, results", sample_results(), OPTIONS("format=tenpy")));
    assert_true(sweep_document("itensor, results", sample_results(), OPTIONS("format=itensor")));
}

static tnio_document *matrix(int64_t dim) {
    SCOPED(symmetry, symmetry);
    SCOPED(leg, leg);
    SCOPED(tensor, tensor);
    tnio_document *document = NULL;
    symmetry = sample_symmetry("trivial");
    OK(tnio_leg_new(symmetry, TNIO_OUT, 1, NULL, &dim, &leg, &error));
    OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 2, (tnio_leg *[]){leg, leg}, NULL, &tensor,
                       &error));
    fill_tensor(tensor, &(uint64_t){1}, false);
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_tensor(document, "/", tensor, &error));
    return document;
}

/* These reserve space, map memory and take several writes. */
static void large_files(void **state) {
    (void)state;
    assert_true(sweep_document("cbor, large", matrix(730), OPTIONS("format=cbor")));
    assert_true(sweep_document("npz, large", matrix(400), OPTIONS("format=npz")));
    assert_true(sweep_document("hdf5, large", matrix(400), OPTIONS("format=hdf5")));
}

/* The fault meets whichever thread gets there, in the middle of one tensor. */
static void on_several_threads(void **state) {
    (void)state;
    static const char *const settings[][3] = {
        {"cbor, threads", "format=cbor"},
        {"npz, threads", "format=npz"},
        {"hdf5, threads", "format=hdf5"},
        {"npz, deflated, threads", "format=npz", "compress=on"},
        {"hdf5, deflated, threads", "format=hdf5", "compress=on"}};
    for (int64_t i = 0; i < COUNT_OF(settings); i++) {
        tnio_document *document = bulky_document(1, 3, settings[i][2] ? 400 << 10 : 1500 << 10);
        subject.load_options = OPTIONS("threads=3");
        assert_true(sweep_document(settings[i][0], document,
                                   OPTIONS("threads=3", settings[i][1], settings[i][2])));
    }
    subject.load_options = NULL;
}

static void compression_and_casts(void **state) {
    (void)state;
    assert_true(sweep_document("npz, deflated", matrix(30), OPTIONS("format=npz", "compress=on")));
    assert_true(
        sweep_document("hdf5, deflated", matrix(30), OPTIONS("format=hdf5", "compress=on")));
    assert_true(sweep_document("cbor, cast", sample_document((sample){.max_dim = 2}),
                               OPTIONS("scalar=f32", "lossy=on", "order=column")));
}

static void a_group_in_an_existing_file(void **state) {
    (void)state;
    SCOPED(document, first);
    first = matrix(2);
    OK(tnio_save(first, "first.h5", OPTIONS("group=/first"), &error));
    read_file("first.h5", &subject.old);
    assert_true(sweep_document("hdf5, group", matrix(3), OPTIONS("format=hdf5", "group=/second")));
    read_file("first.h5", &subject.old);
    assert_true(sweep_document("hdf5, group, not isolated", matrix(3),
                               OPTIONS("format=hdf5", "group=/second", "isolate=false")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_format),
        TEST(every_field),
        TEST(networks),
        TEST(a_tree_of_results),
        TEST(large_files),
        TEST(on_several_threads),
        TEST(compression_and_casts),
        TEST(a_group_in_an_existing_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
