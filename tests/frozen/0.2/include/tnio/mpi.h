/* The module `mpi`: one file, saved and loaded by all the ranks of a communicator
 * (docs/guides/mpi.md). Link libtnio_mpi and MPI.
 *
 * The rules of tnio.h apply. A call that takes `comm` is collective: every rank makes it, with the
 * same path and settings, and all get the same status and message. A rank whose `*err` is already
 * set still takes part, and that error becomes everybody's. Callbacks concern one rank's own work.
 *
 * Threads. These calls, and reading or freeing what they opened, call MPI, so they belong on a
 * thread that may. Load what you need before MPI_Finalize. */
#ifndef TNIO_MPI_H
#define TNIO_MPI_H

#include <mpi.h>
#include <tnio/run.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives every rank the error of the lowest one that has any. For failures of your own. */
TNIO_API tnio_status tnio_mpi_agree(MPI_Comm comm, tnio_error **err);

/* Appends `count` stand-ins for sites of which this rank knows nothing. Not collective. */
TNIO_API tnio_status tnio_mpi_skip_sites(tnio_chain *chain, int64_t count, tnio_error **err);
/* Appends a stand-in for a node of another rank. It lies on these `count` edges, of which it needs
 * only those that this rank gives weights. Not collective. */
TNIO_API tnio_status tnio_mpi_skip_node(tnio_network *network, int64_t count, const int64_t *edges,
                                        tnio_error **err);

/* As tnio_save of all the ranks' documents together, with the same bytes. `owned` lists the tensors
 * of `document` (sites, nodes, weights or objects) whose numbers this rank writes. Each has one
 * owner, and a handle that stands in several places of `document` is owned in all of them. Whatever
 * else a rank's document holds must agree with the owner's, and needs no numbers. */
TNIO_API tnio_status tnio_mpi_save(MPI_Comm comm, const tnio_document *document, int64_t num_owned,
                                   tnio_tensor *const *owned, const char *path,
                                   const tnio_options *options, tnio_error **err);

/* As tnio_open: every rank gets the whole structure, which only rank 0 reads from the file. */
TNIO_API tnio_status tnio_mpi_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                                   const tnio_options *options, tnio_document **out,
                                   tnio_error **err);
/* Brings these tensors into memory, verified. Each rank lists any that it wants. */
TNIO_API tnio_status tnio_mpi_load(MPI_Comm comm, int64_t count, tnio_tensor *const *tensors,
                                   const tnio_options *options, tnio_error **err);

/* As their namesakes in run.h. Only rank 0 needs `config`, the `progress` to save, and `run`, which
 * is NULL on the others. Every rank gets the progress, and a state as from tnio_mpi_open. */
TNIO_API tnio_status tnio_mpi_checkpoint_save(MPI_Comm comm, const tnio_document *state,
                                              int64_t num_owned, tnio_tensor *const *owned,
                                              const char *path, const tnio_value *config,
                                              const tnio_value *progress,
                                              const tnio_options *options, tnio_error **err);
TNIO_API tnio_status tnio_mpi_checkpoint_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                                              const tnio_value *config, const tnio_options *options,
                                              tnio_value **progress, tnio_document **state,
                                              tnio_error **err);
TNIO_API tnio_status tnio_mpi_run_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                                       const tnio_value *config, const tnio_options *options,
                                       tnio_run **out, tnio_value **progress, tnio_document **state,
                                       tnio_error **err);
TNIO_API tnio_status tnio_mpi_run_save(MPI_Comm comm, tnio_run *run, const tnio_document *state,
                                       int64_t num_owned, tnio_tensor *const *owned,
                                       const tnio_value *progress, const tnio_options *options,
                                       tnio_error **err);
/* Gives every rank the same answers of tnio_run_is_due and tnio_run_signal. A signal to any rank
 * counts, and makes a save due. Each rank must have called tnio_run_listen to survive it. */
TNIO_API tnio_status tnio_mpi_run_ask(MPI_Comm comm, const tnio_run *run, int32_t *is_due,
                                      int32_t *signal, tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
