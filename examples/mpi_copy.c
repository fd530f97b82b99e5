/* Spreads a file's chains and networks over the ranks, and writes them back as one cbor file:
 *     mpiexec -n 4 tnio-mpi-copy IN OUT
 * Each rank holds the numbers of its own sites and nodes only. */
#include <stdio.h>
#include <stdlib.h>
#include <tnio/mpi.h>

/* Room for all tensors, and the NULL after them. */
static size_t count_places(const tnio_document *document) {
    int64_t count = 1;
    for (int64_t object = 0; object < tnio_document_num_objects(document); object++) {
        for (int64_t cursor = 0; tnio_document_next_tensor(document, object, &cursor);) {
            count++;
        }
    }
    return (size_t)count;
}

/* A stretch of the sites, with the weights on their left. */
static int64_t share_chain(const tnio_chain *chain, int rank, int size, tnio_tensor **out) {
    int64_t count = 0;
    int64_t sites = tnio_chain_num_sites(chain);
    for (int64_t site = sites * rank / size; site < sites * (rank + 1) / size; site++) {
        out[count++] = tnio_chain_site(chain, site);
        if (tnio_chain_weights(chain, site)) {
            out[count++] = tnio_chain_weights(chain, site);
        }
    }
    return count;
}

/* A stretch of the nodes, with the weights of the edges that start at them. */
static int64_t share_network(const tnio_network *network, int rank, int size, tnio_tensor **out) {
    int64_t count = 0;
    int64_t first = tnio_network_num_nodes(network) * rank / size;
    int64_t end = tnio_network_num_nodes(network) * (rank + 1) / size;
    for (int64_t node = first; node < end; node++) {
        out[count++] = tnio_network_node(network, node);
    }
    for (int64_t edge = 0; edge < tnio_network_num_edges(network); edge++) {
        tnio_tensor *weights = tnio_network_weights(network, edge, NULL, NULL);
        int64_t node = weights ? tnio_network_ends(network, edge, NULL)[0].node : -1;
        if (node >= first && node < end) {
            out[count++] = weights;
        }
    }
    return count;
}

/* Other objects go to the ranks in turn, whole. */
static int64_t choose_share(const tnio_document *document, int rank, int size, tnio_tensor **out) {
    int64_t count = 0;
    for (int64_t object = 0; object < tnio_document_num_objects(document); object++) {
        const tnio_chain *chain = tnio_document_chain_at(document, object);
        const tnio_network *network = tnio_document_network_at(document, object);
        if (chain) {
            count += share_chain(chain, rank, size, out + count);
        } else if (network) {
            count += share_network(network, rank, size, out + count);
        } else if (object % size == rank) {
            for (int64_t cursor = 0;
                 (out[count] = tnio_document_next_tensor(document, object, &cursor));) {
                count++;
            }
        }
    }
    return count;
}

/* A rank that fails goes on through the collective calls, which give its error to all. */
static void copy(const char *source, const char *target, int rank, int size, tnio_error **err) {
    tnio_context *ctx = NULL;
    tnio_options *options = NULL;
    tnio_document *document = NULL;
    tnio_context_new(NULL, &ctx, err);
    tnio_options_new(&options, err);
    /* A copy computes nothing, so it can carry any gauge. */
    tnio_options_set(options, "any_gauge", "true", err);
    tnio_mpi_open(MPI_COMM_WORLD, ctx, source, options, &document, err);

    tnio_tensor **mine = calloc(count_places(document), sizeof(tnio_tensor *));
    int64_t count = mine ? choose_share(document, rank, size, mine) : 0;
    tnio_error_set(err, mine ? TNIO_OK : TNIO_ERR_MEMORY, "out of memory");
    tnio_mpi_load(MPI_COMM_WORLD, count, mine, NULL, err);
    /* A solver would work on its sites here. */
    tnio_mpi_save(MPI_COMM_WORLD, document, count, mine, target, NULL, err);

    free(mine);
    tnio_document_free(document);
    tnio_options_free(options);
    tnio_context_free(ctx);
}

int main(int argc, char **argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    tnio_error *err = NULL;
    if (argc == 3) {
        copy(argv[1], argv[2], rank, size, &err);
    }
    int status = argc != 3 ? 2 : err != NULL;
    if (status && rank == 0) {
        (void)fprintf(stderr, "tnio-mpi-copy: %s\n",
                      err ? tnio_error_message(err)
                          : "usage: mpiexec -n RANKS tnio-mpi-copy IN OUT");
    }
    tnio_error_free(err);
    MPI_Finalize();
    return status;
}
