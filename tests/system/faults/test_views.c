/* Views of a file, under each fault, also where the system maps no files. */
#include <errno.h>
#include <stdio.h>

#include "tests/support/samples.h"
#include "tests/system/faults/allocations.h"
#include "tests/system/faults/sweep.h"

static tnio_document *saved;
static tnio_document *opened;

static tnio_tensor *site_of(const tnio_document *document, int64_t index) {
    return tnio_chain_site(tnio_document_chain_at(document, 0), index);
}

static void open_afresh(void) {
    OK(tnio_open(context, "viewed", NULL, &opened, &error));
}

static tnio_status view_sites(void) {
    const void *data = NULL;
    for (int64_t i = 0; site_of(opened, i); i++) {
        tnio_tensor_view_block(site_of(opened, i), 0, 0, &data, &error);
    }
    return tnio_error_status(error);
}

/* A failure leaves nothing behind that spoils the next view. */
static void check_views(const tnio_error *failure) {
    (void)failure;
    for (int64_t i = 0; site_of(saved, i); i++) {
        const void *expected = NULL;
        const void *found = NULL;
        int64_t size = 0;
        OK(tnio_tensor_block(site_of(saved, i), 0, NULL, NULL, NULL, &size, &error));
        OK(tnio_tensor_view_block(site_of(saved, i), 0, 0, &expected, &error));
        OK(tnio_tensor_view_block(site_of(opened, i), 0, 0, &found, &error));
        assert_int_equal(memcmp(found, expected, (size_t)size), 0);
    }
    tnio_document_free(TAKE(opened));
}

static void sweep_views(const char *name, int refusal) {
    static const char *const formats[] = {"format=cbor", "format=npz"};
    saved = sample_document(
        (sample){.symmetry = "trivial", .kind = TNIO_MPS, .sites = 6, .max_dim = 100});
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        (void)remove("viewed");
        OK(tnio_save(saved, "viewed", OPTIONS(formats[i]), &error));
        refuse_file_mappings(refusal);
        sweep(&(operation){name, "viewed", open_afresh, view_sites, check_views},
              ALLOCATIONS | READS);
        assert_int_equal(refuse_file_mappings(0) > 0, refusal != 0);
    }
    tnio_document_free(saved);
}

static void mapped_views(void **state) {
    (void)state;
    sweep_views("view", 0);
}

static void views_that_are_read(void **state) {
    (void)state;
    sweep_views("view without mmap", ENODEV);
    sweep_views("view without address space", ENOMEM);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(mapped_views), TEST(views_that_are_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
