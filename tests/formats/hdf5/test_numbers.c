/* Mapping, and shapes that HDF5 does not have. */
#include "tests/support/samples.h"

static void views_are_aligned_and_verified(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    const void *original = NULL;
    const void *mapped = NULL;
    document = sample_document((sample){.max_dim = 60, .scalar = "bf16", .raw_bits = true});
    size_t size = (size_t)tnio_tensor_size(tnio_document_tensor_at(document, 0));
    OK(tnio_tensor_view(tnio_document_tensor_at(document, 0), 0, &original, &error));
    OK(tnio_save(document, "a.h5", NULL, &error));
    OK(tnio_open(context, "a.h5", NULL, &opened, &error));
    OK(tnio_tensor_view(tnio_document_tensor_at(opened, 0), 0, &mapped, &error));
    assert_true((uintptr_t)mapped % 64 == 0 && memcmp(mapped, original, size) == 0);
    tnio_document_free(TAKE(opened));

    read_file("a.h5", &bytes);
    ((char *)memmem(bytes.data, (size_t)bytes.size, original, size))[size - 1] ^= 1;
    write_file("a.h5", bytes.data, bytes.size);
    OK(tnio_open(context, "a.h5", NULL, &opened, &error));
    const tnio_tensor *damaged = tnio_document_tensor_at(opened, 0);
    OK(tnio_tensor_view(damaged, TNIO_VIEW_UNVERIFIED, &mapped, &error));
    FAILS(tnio_tensor_view(damaged, 0, &mapped, &error), TNIO_ERR_CHECKSUM, "/objects/data");
}

static void a_block_may_have_more_axes_than_a_dataset(void **state) {
    (void)state;
    SCOPED(symmetry, trivial);
    SCOPED(tensor, tensor);
    SCOPED(document, document);
    SCOPED(document, loaded);
    SCOPED_LEGS(legs);
    trivial = sample_symmetry("trivial");
    assert_non_null(leg_list_allocate(&legs, 40));
    for (int64_t axis = 0; axis < legs.count; axis++) {
        int64_t dim = axis % 13 == 0 ? 3 : 1;
        OK(tnio_leg_new(trivial, TNIO_OUT, 1, NULL, &dim, &legs.items[axis], &error));
    }
    OK(tnio_tensor_new(trivial, "f32", TNIO_COLUMN_MAJOR, 40, legs.items, NULL, &tensor, &error));
    fill_tensor(tensor, &(uint64_t){1}, true);
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_tensor(document, "/", tensor, &error));
    OK(tnio_save(document, "a.h5", OPTIONS("layout=blocks"), &error));
    OK(tnio_load(context, "a.h5", NULL, &loaded, &error));
    assert_same_documents(document, loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(views_are_aligned_and_verified),
                                       TEST(a_block_may_have_more_axes_than_a_dataset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
