/* All nodes of a dense network in one call, since a call through ctypes costs more than a small
 * node does. python/tnio/_bulk.py has the other side. A list of texts has a NUL after each. */
#include "support/support.h"

enum { MOST_AXES = 64 }; /* of a NumPy array */

/* Each has an entry for every node, or for every leg of every node. */
typedef struct node_table {
    int64_t *ranks, *orders, *shapes, *edges;
    const void **data;
} node_table;

TNIO_API tnio_status tnio_python_add_arrays(tnio_network *network, int64_t num_edges,
                                            const char *edge_names, int64_t num_nodes,
                                            const char *names, const char *scalars,
                                            const node_table *table, tnio_error **err);
/* Gives three lists of texts in one, to be freed: the edges, the nodes and their scalar types. The
 * nodes must be loaded. `data` is NULL for one that is not a single block. */
TNIO_API tnio_status tnio_python_view_arrays(const tnio_network *network, const node_table *table,
                                             char **texts, int64_t *size, tnio_error **err);
TNIO_API int64_t tnio_python_count_legs(const tnio_network *network);
TNIO_API int32_t tnio_python_has_weights(const tnio_network *network);

static const char *next_text(const char **list) {
    const char *text = *list;
    *list += strlen(text) + 1;
    return text;
}

static tnio_status new_array(tnio_symmetry *dense, const char *scalar, int32_t order, int64_t rank,
                             const int64_t *shape, tnio_tensor **out, tnio_error **err) {
    tnio_leg *legs[MOST_AXES] = {0};
    REQUIRE(rank <= MOST_AXES, err, "an array has more than %d axes", MOST_AXES);
    for (int64_t axis = 0; axis < rank; axis++) {
        tnio_leg_new(dense, TNIO_NO_DIRECTION, shape[axis] > 0, NULL, &shape[axis], &legs[axis],
                     err);
    }
    tnio_status status = tnio_tensor_new(dense, scalar, order, rank, legs, NULL, out, err);
    for (int64_t axis = 0; axis < rank; axis++) {
        tnio_leg_free(legs[axis]);
    }
    return status;
}

tnio_status tnio_python_add_arrays(tnio_network *network, int64_t num_edges, const char *edge_names,
                                   int64_t num_nodes, const char *names, const char *scalars,
                                   const node_table *table, tnio_error **err) {
    for (int64_t i = 0; i < num_edges; i++) {
        TRY(tnio_network_add_edge(network, next_text(&edge_names), err));
    }
    for (int64_t i = 0, leg = 0; i < num_nodes; leg += table->ranks[i++]) {
        SCOPED(tensor, tensor);
        TRY(new_array(tnio_network_symmetry(network), next_text(&scalars),
                      (int32_t)table->orders[i], table->ranks[i], table->shapes + leg, &tensor,
                      err));
        TRY(tnio_tensor_set_data(tensor, table->data[i], tnio_tensor_size(tensor), err));
        TRY(tnio_network_add_node(network, next_text(&names), tensor, table->edges + leg, NULL,
                                  err));
    }
    return TNIO_OK;
}

int64_t tnio_python_count_legs(const tnio_network *network) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        count += tnio_tensor_rank(tnio_network_node(network, i));
    }
    return count;
}

static void append_text(buffer *list, const char *text) {
    buffer_append(list, text, (int64_t)strlen(text) + 1);
}

tnio_status tnio_python_view_arrays(const tnio_network *network, const node_table *table,
                                    char **texts, int64_t *size, tnio_error **err) {
    SCOPED_BUFFER(list);
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        append_text(&list, tnio_network_edge_name(network, i));
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        append_text(&list, tnio_network_node_name(network, i));
    }
    for (int64_t i = 0, leg = 0; i < tnio_network_num_nodes(network); i++) {
        const tnio_tensor *tensor = tnio_network_node(network, i);
        bool is_whole = tnio_tensor_num_blocks(tensor) == 1;
        append_text(&list, tnio_tensor_scalar(tensor));
        table->ranks[i] = tnio_tensor_rank(tensor);
        table->orders[i] = tnio_tensor_order(tensor);
        for (int64_t axis = 0; axis < table->ranks[i]; axis++, leg++) {
            table->shapes[leg] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
            table->edges[leg] = tnio_network_node_edges(network, i)[axis];
            is_whole &= tnio_leg_num_sectors(tnio_tensor_leg(tensor, axis)) == 1;
        }
        if (is_whole) {
            TRY(tnio_tensor_view(tensor, 0, &table->data[i], err));
        }
    }
    *size = list.size;
    *texts = buffer_take(&list);
    return *texts ? TNIO_OK : FAIL_MEMORY(err);
}

int32_t tnio_python_has_weights(const tnio_network *network) {
    bool found = false;
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        found |= tnio_network_weights(network, i, NULL, NULL) != NULL;
    }
    return found;
}
