/* mpi_large save|checkpoint|load|resume PATH SITES MIB: a chain of large sites, of which each rank
 * has a run. Each rank prints what the step cost it, as JSON. */
#include <stdio.h>
#include <sys/resource.h>

#include "support/fail.h"
#include "tests/modules/mpi/shares.h"

static uint64_t number_at(int64_t site, int64_t index) {
    return ((uint64_t)site << 40) + (uint64_t)index;
}

static int64_t peak_mib(void) {
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss >> 10;
}

static tnio_tensor *make_site(tnio_symmetry *dense, int64_t site, int64_t mib) {
    SCOPED(leg, bond);
    SCOPED(leg, physical);
    tnio_tensor *tensor = NULL;
    uint64_t *data = NULL;
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){256}, &bond, &error);
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){2 * mib}, &physical, &error);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){bond, physical, bond}, NULL,
                    &tensor, &error);
    OK(tnio_tensor_allocate(tensor, (void **)&data, &error));
    for (int64_t i = 0; data && i < mib << 17; i++) {
        data[i] = number_at(site, i);
    }
    return tensor;
}

static tnio_document *make_state(int64_t first, int64_t end, int64_t sites, int64_t mib) {
    SCOPED(symmetry, dense);
    SCOPED(chain, chain);
    tnio_document *document = NULL;
    tnio_symmetry_parse(context, "trivial", &dense, &error);
    tnio_chain_new(dense, TNIO_MPS, TNIO_FINITE, &chain, &error);
    OK(tnio_mpi_skip_sites(chain, first, &error));
    for (int64_t site = first; site < end; site++) {
        SCOPED(tensor, tensor);
        tensor = make_site(dense, site, mib);
        OK(tnio_chain_add_site(chain, tensor, NULL, &error));
    }
    tnio_mpi_skip_sites(chain, sites - end, &error);
    tnio_document_new(context, &document, &error);
    OK(tnio_document_add_chain(document, "/psi", chain, &error));
    return document;
}

static void check_site(const tnio_tensor *tensor, int64_t site, int64_t mib) {
    const uint64_t *data = NULL;
    int64_t wrong = 0;
    assert_int_equal(tnio_tensor_size(tensor), mib << 20);
    OK(tnio_tensor_view(tensor, 0, (const void **)&data, &error));
    for (int64_t i = 0; i < mib << 17; i++) {
        wrong += data[i] != number_at(site, i);
    }
    assert_int_equal(wrong, 0);
}

static void run_step(const char *step, const char *path, int64_t sites, int64_t mib) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &num_ranks);
    int64_t first = sites * rank / num_ranks;
    int64_t count = sites * (rank + 1) / num_ranks - first;
    int64_t idle = peak_mib();
    bool reads = strcmp(step, "load") == 0 || strcmp(step, "resume") == 0;
    SCOPED(document, state);
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED_ARRAY(tnio_tensor *, mine);
    config = sample_config(1);
    progress = at_step(1);
    mine = allocate_array(count, sizeof(tnio_tensor *));
    state = reads ? NULL : make_state(first, first + count, sites, mib);
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t read_before = bytes_read();
    double start = MPI_Wtime();
    if (strcmp(step, "load") == 0) {
        OK(tnio_mpi_open(MPI_COMM_WORLD, context, path, NULL, &state, &error));
    } else if (reads) {
        OK(tnio_mpi_checkpoint_open(MPI_COMM_WORLD, context, path, config, NULL, NULL, &state,
                                    &error));
    }
    for (int64_t i = 0; i < count; i++) {
        mine[i] = tnio_chain_site(tnio_document_chain_at(state, 0), first + i);
    }
    OK(reads ? tnio_mpi_load(MPI_COMM_WORLD, count, mine, NULL, &error)
       : strcmp(step, "save") == 0
           ? tnio_mpi_save(MPI_COMM_WORLD, state, count, mine, path, NULL, &error)
           : tnio_mpi_checkpoint_save(MPI_COMM_WORLD, state, count, mine, path, config, progress,
                                      NULL, &error));
    double seconds = MPI_Wtime() - start;
    for (int64_t i = 0; i < count; i++) {
        check_site(mine[i], first + i, mib);
    }
    printf("{\"rank\": %d, \"share\": %" PRId64 ", \"memory\": %" PRId64 ", \"read\": %" PRId64
           ", \"seconds\": %.2f}\n",
           rank, count * mib, peak_mib() - idle, (bytes_read() - read_before) >> 20, seconds);
}

int main(int argc, char **argv) {
    assert_int_equal(setenv("CMOCKA_TEST_ABORT", "1", 1), 0);
    assert_int_equal(argc, 5);
    MPI_Init(&argc, &argv);
    OK(tnio_context_new(NULL, &context, &error));
    run_step(argv[1], argv[2], strtoll(argv[3], NULL, 10), strtoll(argv[4], NULL, 10));
    tnio_context_free(context);
    MPI_Finalize();
    return 0;
}
