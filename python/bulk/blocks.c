/* All nodes of an Abelian network in one call, for libraries that keep blocks by their charges.
 * python/tnio/_bulk_blocks.py has the other side. */
#include "support/support.h"

enum { MOST_AXES = 64 }; /* of a NumPy array */

typedef struct block_table {
    const int64_t *ranks, *counts, *fluxes; /* of each node */
    tnio_leg *const *legs;                  /* these three of each leg of each node */
    const int64_t *edges, *offsets;
    const int64_t *charges, *shapes; /* of each leg of each block */
    const void *const *data;         /* of each block, by rows */
} block_table;

/* Each has so many integers: for a node its rank, order, number of blocks and flux; for a leg its
 * edge, direction and number of sectors; for a sector its dimension and label; for each leg of a
 * block the number of its sector among all. */
enum { NODES, LEGS, SECTORS, KEYS, NUM_COLUMNS };

/* A charge in the table is the first `width` integers of a label. `names` and `scalars` have a NUL
 * after each text. */
TNIO_API tnio_status tnio_python_add_blocks(tnio_network *network, int64_t num_nodes,
                                            const char *names, const char *scalars, int64_t width,
                                            const block_table *table, tnio_error **err);
/* The columns are to be freed, also after a failure. */
TNIO_API tnio_status tnio_python_list_blocks(const tnio_network *network, void **columns,
                                             int64_t *sizes, tnio_error **err);

static int64_t find_sector(const tnio_leg *leg, const int64_t *charge, int64_t width) {
    int64_t stride = tnio_symmetry_width(tnio_leg_symmetry(leg));
    const int64_t *labels = tnio_leg_labels(leg);
    for (int64_t sector = 0, count = tnio_leg_num_sectors(leg); sector < count; sector++) {
        const int64_t *label = labels + sector * stride;
        if (*label == *charge && memcmp(label, charge, (size_t)width * sizeof *charge) == 0) {
            return sector;
        }
    }
    return -1;
}

static tnio_status find_keys(const block_table *at, int64_t width, int64_t *keys,
                             tnio_error **err) {
    for (int64_t i = 0; i < *at->counts * *at->ranks; i++) {
        const tnio_leg *leg = at->legs[i % *at->ranks];
        keys[i] = find_sector(leg, at->charges + i * width, width);
        REQUIRE(keys[i] >= 0 && tnio_leg_dims(leg)[keys[i]] == at->shapes[i], err,
                "a block has a charge or an extent on axis %" PRId64 " that its leg lacks",
                i % *at->ranks);
    }
    return TNIO_OK;
}

static tnio_status new_node(tnio_symmetry *symmetry, const char *scalar, int64_t width,
                            const block_table *at, tnio_tensor **out, tnio_error **err) {
    int64_t count = *at->counts;
    SCOPED_ARRAY(int64_t, keys);
    SCOPED_ARRAY(const void *, data);
    TRY_ALLOCATE(keys, count * *at->ranks, err);
    TRY_ALLOCATE(data, count, err);
    TRY(find_keys(at, width, keys, err));
    TRY(tnio_tensor_new_sparse(symmetry, scalar, TNIO_ROW_MAJOR, *at->ranks, at->legs, at->fluxes,
                               count, keys, out, err));
    for (int64_t i = 0; i < count; i++) {
        int64_t block = 0;
        TRY(tnio_tensor_find_block(*out, keys + i * *at->ranks, &block, err));
        data[block] = at->data[i];
    }
    return tnio_tensor_set_blocks(*out, count, data, err);
}

tnio_status tnio_python_add_blocks(tnio_network *network, int64_t num_nodes, const char *names,
                                   const char *scalars, int64_t width, const block_table *table,
                                   tnio_error **err) {
    tnio_symmetry *symmetry = tnio_network_symmetry(network);
    int64_t translations = tnio_network_num_translations(network);
    block_table at = *table;
    for (int64_t i = 0; i < num_nodes; i++) {
        SCOPED(tensor, tensor);
        TRY_AT(new_node(symmetry, scalars, width, &at, &tensor, err), err, "node \"%.100s\"",
               names);
        TRY(tnio_network_add_node(network, names, tensor, at.edges,
                                  translations ? at.offsets : NULL, err));
        int64_t rank = *at.ranks++;
        int64_t count = *at.counts++;
        names += strlen(names) + 1;
        scalars += strlen(scalars) + 1;
        at.fluxes += tnio_symmetry_width(symmetry);
        at.legs += rank;
        at.edges += rank;
        at.offsets += rank * translations;
        at.charges += count * rank * width;
        at.shapes += count * rank;
        at.data += count;
    }
    return TNIO_OK;
}

static void append(buffer *column, const int64_t *integers, int64_t count) {
    buffer_append(column, integers, count * (int64_t)sizeof *integers);
}

static void list_node(const tnio_network *network, int64_t index, buffer *columns) {
    const tnio_tensor *node = tnio_network_node(network, index);
    int64_t width = tnio_symmetry_width(tnio_network_symmetry(network));
    int64_t rank = tnio_tensor_rank(node);
    int64_t count = tnio_tensor_num_blocks(node);
    int64_t firsts[MOST_AXES];
    append(&columns[NODES], (int64_t[]){rank, tnio_tensor_order(node), count}, 3);
    append(&columns[NODES], tnio_tensor_flux(node), width);
    for (int64_t axis = 0; axis < rank; axis++) {
        const tnio_leg *leg = tnio_tensor_leg(node, axis);
        int64_t direction = tnio_leg_direction(leg) | (tnio_leg_is_dual(leg) ? TNIO_DUAL : 0);
        int64_t edge = tnio_network_node_edges(network, index)[axis];
        firsts[axis] = BUFFER_COUNT(&columns[SECTORS], int64_t) / (1 + width);
        append(&columns[LEGS], (int64_t[]){edge, direction, tnio_leg_num_sectors(leg)}, 3);
        for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
            append(&columns[SECTORS], tnio_leg_dims(leg) + sector, 1);
            append(&columns[SECTORS], tnio_leg_labels(leg) + sector * width, width);
        }
    }
    const int64_t *keys = tnio_tensor_keys(node);
    for (int64_t block = 0; block < count; block++) {
        int64_t key[MOST_AXES];
        for (int64_t axis = 0; axis < rank; axis++) {
            key[axis] = firsts[axis] + keys[block * rank + axis];
        }
        append(&columns[KEYS], key, rank);
    }
}

tnio_status tnio_python_list_blocks(const tnio_network *network, void **columns, int64_t *sizes,
                                    tnio_error **err) {
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        const tnio_tensor *node = tnio_network_node(network, i);
        TRY(tnio_tensor_check_plugins(node, err));
        REQUIRE(tnio_tensor_rank(node) <= MOST_AXES, err, "a node has more than %d axes",
                MOST_AXES);
    }
    buffer lists[NUM_COLUMNS] = {0};
    bool has_failed = false;
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        list_node(network, i, lists);
    }
    for (int i = 0; i < NUM_COLUMNS; i++) {
        has_failed |= lists[i].failed;
        sizes[i] = BUFFER_COUNT(&lists[i], int64_t);
        columns[i] = lists[i].data;
    }
    return has_failed ? FAIL_MEMORY(err) : TNIO_OK;
}
