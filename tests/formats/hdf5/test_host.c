/* A program that uses libhdf5 itself does not notice that tnio does too. */
#include <fcntl.h>
#include <hdf5.h>
#include <unistd.h>

#include "tests/support/samples.h"

#define HERE "isolate=false"

/* Saves and loads, and makes libhdf5 fail in both. Nothing may be printed meanwhile. */
static void use_tnio(void) {
    SCOPED(document, document);
    SCOPED(document, loaded);
    SCOPED(document, none);
    SCOPED(error, unread);
    SCOPED(error, unwritten);
    SCOPED_BUFFER(printed);
    document = sample_document((sample){.kind = TNIO_MPS});
    write_file("broken.h5", "\x89HDF\r\n\x1a\nand no more", 19);
    int kept = dup(STDERR_FILENO);
    int log = creat("printed", 0600);
    dup2(log, STDERR_FILENO);
    tnio_save(document, "state.h5", OPTIONS(HERE, "layout=blocks", "group=/psi"), &error);
    tnio_load(context, "state.h5", OPTIONS(HERE), &loaded, &error);
    tnio_load(context, "broken.h5", OPTIONS(HERE), &none, &unread);
    tnio_save(document, "broken.h5", OPTIONS(HERE, "group=/psi"), &unwritten);
    dup2(kept, STDERR_FILENO);
    close(kept);
    close(log);
    OK(tnio_error_status(error));
    assert_true(unread && unwritten);
    assert_same_documents(document, loaded);
    read_file("printed", &printed);
    assert_string_equal(buffer_text(&printed), "");
}

static herr_t count_call(hid_t stack, void *calls) {
    (void)stack;
    ++*(int *)calls;
    return 0;
}

static void its_error_handler_stays(void **state) {
    (void)state;
    static int calls;
    assert_true(H5Eset_auto2(H5E_DEFAULT, count_call, &calls) >= 0);
    use_tnio();
    assert_int_equal(calls, 0);
    assert_true(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
    assert_int_equal(calls, 1);
    assert_true(H5close() >= 0);
}

static void it_may_have_the_same_file_open(void **state) {
    (void)state;
    SCOPED(document, loaded);
    use_tnio();
    hid_t file = H5Fopen("state.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t group = H5Gopen2(file, "psi", H5P_DEFAULT);
    OK(tnio_load(context, "state.h5", OPTIONS(HERE), &loaded, &error));
    FAILS(tnio_save(loaded, "state.h5", OPTIONS(HERE, "group=/psi"), &error), TNIO_ERR_BUSY,
          "open for writing");
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 2);
    assert_true(H5Lexists(group, "description", H5P_DEFAULT) > 0);
    assert_true(H5Gclose(group) >= 0 && H5Fclose(file) >= 0);
}

static void it_may_shut_libhdf5_down(void **state) {
    (void)state;
    use_tnio();
    assert_true(H5close() >= 0);
    use_tnio();
}

/* libhdf5 then hands out the same ids again, and those are no longer tnio's to use or close. */
static void it_may_shut_libhdf5_down_under_an_open_document(void **state) {
    (void)state;
    SCOPED(document, opened);
    use_tnio();
    assert_true(H5close() >= 0);
    OK(tnio_open(context, "state.h5", OPTIONS(HERE, "format=hdf5"), &opened, &error));
    assert_true(H5close() >= 0);
    hid_t file = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    OK(tnio_document_verify(opened, NULL, &error));
    tnio_document_free(TAKE(opened));
    assert_true(H5Fclose(file) >= 0);
}

static void *load_and_linger(void *barrier) {
    tnio_context *own = NULL;
    tnio_document *loaded = NULL;
    tnio_error *failure = NULL;
    tnio_context_new(NULL, &own, &failure);
    tnio_load(own, "state.h5", OPTIONS(HERE), &loaded, &failure);
    tnio_document_free(loaded);
    tnio_context_free(own);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return failure;
}

static void a_thread_may_exit_after_every_context(void **state) {
    (void)state;
    pthread_t thread;
    pthread_barrier_t barrier;
    void *failure = NULL;
    use_tnio();
    pthread_barrier_init(&barrier, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, load_and_linger, &barrier), 0);
    pthread_barrier_wait(&barrier);
    tnio_context_free(TAKE(context));
    pthread_barrier_wait(&barrier);
    pthread_join(thread, &failure);
    pthread_barrier_destroy(&barrier);
    assert_null(failure);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(its_error_handler_stays),
        TEST(it_may_have_the_same_file_open),
        TEST(it_may_shut_libhdf5_down),
        TEST(it_may_shut_libhdf5_down_under_an_open_document),
        TEST(a_thread_may_exit_after_every_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
