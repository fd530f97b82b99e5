/* mpi_finalize MILLISECONDS: ends MPI that long into a background save. A parallel libhdf5 shuts
 * down with MPI, and closes all ids. */
#include <mpi.h>
#include <unistd.h>

#include "tests/support/runs.h"

int main(int argc, char **argv) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    SCOPED(document, opened);
    tnio_run *run = NULL;
    assert_int_equal(setenv("CMOCKA_TEST_ABORT", "1", 1), 0);
    MPI_Init(&argc, &argv);
    OK(tnio_context_new(NULL, &context, &error));
    config = sample_config(1);
    OK(tnio_run_open(context, "run", config, NULL, &run, &progress, &state, &error));
    progress = at_step(1);
    state = sample_vectors(3000, 64, 1);
    OK(tnio_run_save_in_background(run, state, progress, OPTIONS("format=hdf5"), &error));
    usleep(1000 * (useconds_t)strtol(argv[1], NULL, 10));
    MPI_Finalize();
    OK(tnio_run_close(run, &error));

    OK(tnio_save(state, "after.h5", NULL, &error));
    OK(tnio_open(context, "after.h5", OPTIONS("isolate=false"), &opened, &error));
    assert_same_documents(opened, state);
    tnio_context_free(context);
    return 0;
}
