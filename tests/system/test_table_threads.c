/* Threads that all make the first use of a tensor's table of blocks. */
#include <pthread.h>

#include "tests/support/samples.h"

enum { THREADS = 4, SITES = 300 };

typedef struct worker {
    pthread_t thread;
    const tnio_chain *chain;
    const int64_t *keys[SITES];
    int64_t ends[SITES];
} worker;

static pthread_barrier_t start;

static void *look_at_blocks(void *argument) {
    worker *self = argument;
    for (int64_t i = 0; i < SITES; i++) {
        const tnio_tensor *site = tnio_chain_site(self->chain, i);
        int64_t size = 0;
        pthread_barrier_wait(&start);
        self->keys[i] = tnio_tensor_keys(site);
        tnio_tensor_block(site, tnio_tensor_num_blocks(site) - 1, NULL, NULL, &self->ends[i], &size,
                          NULL);
        self->ends[i] += size;
    }
    return NULL;
}

static void all_get_the_same_table(void **state) {
    (void)state;
    SCOPED(document, saved);
    SCOPED(document, opened);
    saved = sample_document((sample){.kind = TNIO_MPO, .symmetry = "U1 x Z3", .sites = SITES});
    OK(tnio_save(saved, "a.tnio", OPTIONS("sync=false"), &error));
    OK(tnio_open(context, "a.tnio", NULL, &opened, &error));
    static worker workers[THREADS];
    assert_int_equal(pthread_barrier_init(&start, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++) {
        workers[i].chain = tnio_document_chain_at(opened, 0);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, look_at_blocks, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    }
    pthread_barrier_destroy(&start);
    for (int64_t i = 0; i < (int64_t)THREADS * SITES; i++) {
        const worker *own = &workers[i / SITES];
        const tnio_tensor *site = tnio_chain_site(own->chain, i % SITES);
        assert_non_null(own->keys[i % SITES]);
        assert_ptr_equal(own->keys[i % SITES], tnio_tensor_keys(site));
        assert_int_equal(own->ends[i % SITES], tnio_tensor_size(site));
    }
    assert_same_documents(saved, opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(all_get_the_same_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
