#include "bench/workloads/workloads.h"

#include <math.h>

#include "support/support.h"

const char *const workload_names[] = {"large", "mps", "tiny", NULL};

enum {
    SITES = 100,
    REACH = 3, /* how far a bond's count of either spin strays from half filling */
    MAX_BOND_SECTORS = (2 * REACH + 1) * (2 * REACH + 1)
};
static const double PEAK_DIM = 118;
static const double CHARGE_VARIANCE = 1.7;

static void free_blocks(void *state) {
    for (void **block = state; block && *block; block++) {
        free(*block);
    }
    free(state);
}

/* Its norm is near 1, so that a chain's norm stays in the range of a double. */
static void fill_block(double *numbers, int64_t count, int64_t columns, unsigned short seed[3]) {
    double scale = sqrt(3 / (double)columns);
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = scale * (erand48(seed) - 0.5);
    }
}

/* Copies the tensor's own numbers if `seed` is NULL. */
static tnio_status allocate_blocks(tnio_tensor *tensor, unsigned short seed[3], tnio_error **err) {
    SCOPED(tensor, old);
    SCOPED_ARRAY(int64_t, shape);
    if (!seed) {
        TRY(tnio_tensor_fetch(tensor, &old, err));
    }
    int64_t count = tnio_tensor_num_blocks(tensor);
    int64_t size = 0;
    shape = allocate_array(tnio_tensor_rank(tensor), sizeof *shape);
    void **blocks = shape ? allocate_array(count + 1, sizeof *blocks) : NULL;
    TRY_MEMORY(blocks, err);
    for (int64_t i = 0; i < count && !tnio_tensor_block(tensor, i, NULL, shape, NULL, &size, err);
         i++) {
        blocks[i] = malloc((size_t)size);
        if (!blocks[i]) {
            (void)FAIL_MEMORY(err);
        } else if (seed) {
            fill_block(blocks[i], size / (int64_t)sizeof(double),
                       shape[tnio_tensor_rank(tensor) - 1], seed);
        } else {
            tnio_tensor_read_block(old, i, TNIO_STORED_ORDER, blocks[i], size, err);
        }
    }
    for (int64_t i = 0; i < count && !tnio_tensor_block(tensor, i, NULL, NULL, NULL, &size, err);
         i++) {
        tnio_tensor_set_block(tensor, i, blocks[i], size, err);
    }
    if (count == 0 || tnio_tensor_set_owner(tensor, free_blocks, blocks, err) != TNIO_OK) {
        free_blocks(blocks);
    }
    return tnio_error_status(*err);
}

static tnio_status take_document(workload *self, const char *name, tnio_document *document,
                                 unsigned short seed[3], tnio_error **err) {
    *self = (workload){.name = name, .document = tnio_document_retain(document)};
    TRY(tnio_document_list_tensors(document, &self->tensors, &self->num_tensors, err));
    for (int64_t i = 0; i < self->num_tensors; i++) {
        TRY(allocate_blocks(self->tensors[i], seed, err));
        self->num_blocks += tnio_tensor_num_blocks(self->tensors[i]);
        self->size += tnio_tensor_size(self->tensors[i]);
    }
    return TNIO_OK;
}

tnio_status workload_adopt(workload *self, const char *name, tnio_document *document,
                           tnio_error **err) {
    return take_document(self, name, document, NULL, err);
}

/* A U(1) tensor of rank 3 with `side` squared blocks, whose sectors take their dims in turn. */
static tnio_status add_fusion_tensor(tnio_document *document, double side, int64_t num_choices,
                                     const int64_t *choices, tnio_error **err) {
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, tensor);
    SCOPED_LEGS(legs);
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    int64_t count = max_i64(llround(side), 1);
    labels = allocate_array(2 * count, sizeof *labels);
    dims = allocate_array(2 * count, sizeof *dims);
    TRY_MEMORY(labels && dims && leg_list_allocate(&legs, 3), err);
    for (int64_t i = 0; i < 2 * count; i++) {
        labels[i] = i;
        dims[i] = choices[i % num_choices];
    }
    tnio_symmetry_parse(tnio_document_context(document), "U1", &symmetry, err);
    tnio_leg_new(symmetry, TNIO_OUT, count, labels, dims, &legs.items[0], err);
    tnio_leg_new(symmetry, TNIO_OUT, count, labels, dims, &legs.items[1], err);
    tnio_leg_new(symmetry, TNIO_IN, 2 * count - 1, labels, dims, &legs.items[2], err);
    tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL, &tensor, err);
    return tnio_document_add_tensor(document, "/", tensor, err);
}

static double binomial(int64_t n, int64_t k) {
    double result = k >= 0 && k <= n;
    for (int64_t i = 1; i <= k && result > 0; i++) {
        result = result * (double)(n - k + i) / (double)i;
    }
    return result;
}

/* As in a half-filled Hubbard chain: labels are (N, 2 Sz), and dims fall off as a Gaussian. No
 * sector is larger than the states on either side of the bond allow. */
static tnio_status new_bond(tnio_symmetry *symmetry, int64_t bond, double peak, int32_t direction,
                            tnio_leg **out, tnio_error **err) {
    int64_t labels[2 * MAX_BOND_SECTORS];
    int64_t dims[MAX_BOND_SECTORS];
    int64_t count = 0;
    int64_t low = bond / 2 - REACH;
    int64_t high = bond / 2 + REACH;
    for (int64_t total = 2 * low; total <= 2 * high; total++) {
        for (int64_t up = max_i64(low, total - high); up <= min_i64(high, total - low); up++) {
            int64_t down = total - up;
            double most = fmin(binomial(bond, up) * binomial(bond, down),
                               binomial(SITES - bond, SITES / 2 - up) *
                                   binomial(SITES - bond, SITES / 2 - down));
            double stray = hypot((double)(2 * up - bond), (double)(2 * down - bond)) / 2;
            if (most > 0) {
                labels[2 * count] = total;
                labels[2 * count + 1] = up - down;
                dims[count++] =
                    llround(fmin(most, ceil(peak * exp(-stray * stray / (2 * CHARGE_VARIANCE)))));
            }
        }
    }
    return tnio_leg_new(symmetry, direction, count, labels, dims, out, err);
}

static tnio_status add_hubbard_chain(tnio_document *document, double peak, tnio_error **err) {
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    tnio_symmetry_parse(tnio_document_context(document), "U1 x U1", &symmetry, err);
    TRY(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < SITES; i++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, site);
        TRY_MEMORY(leg_list_allocate(&legs, 3), err);
        new_bond(symmetry, i, peak, TNIO_OUT, &legs.items[0], err);
        tnio_leg_new(symmetry, TNIO_OUT, 4, (int64_t[]){0, 0, 1, -1, 1, 1, 2, 0},
                     (int64_t[]){1, 1, 1, 1}, &legs.items[1], err);
        new_bond(symmetry, i + 1, peak, TNIO_IN, &legs.items[2], err);
        tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL, &site, err);
        TRY(tnio_chain_add_site(chain, site, NULL, err));
    }
    return tnio_document_add_chain(document, "/", chain, err);
}

tnio_status workload_build(workload *self, tnio_context *ctx, const char *name, double scale,
                           tnio_error **err) {
    static const int64_t large_dims[] = {36, 41, 45, 38, 43, 40};
    static const int64_t tiny_dims[] = {2, 4, 3, 4, 3};
    SCOPED(document, document);
    TRY(tnio_document_new(ctx, &document, err));
    if (same_text(name, "large")) {
        TRY(add_fusion_tensor(document, 45 * sqrt(scale), COUNT_OF(large_dims), large_dims, err));
    } else if (same_text(name, "tiny")) {
        TRY(add_fusion_tensor(document, 317 * sqrt(scale), COUNT_OF(tiny_dims), tiny_dims, err));
    } else {
        TRY(add_hubbard_chain(document, PEAK_DIM * sqrt(scale), err));
    }
    return take_document(self, name, document, (unsigned short[]){1, 2, 3}, err);
}

void workload_clear(workload *self) {
    tnio_document_free(self->document);
    tnio_free(self->tensors);
    *self = (workload){0};
}

tnio_tensor *middle_site(const tnio_document *document) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const tnio_chain *chain = tnio_document_chain_at(document, i);
        if (chain) {
            return tnio_chain_site(chain, tnio_chain_num_sites(chain) / 2);
        }
        const tnio_network *network = tnio_document_network_at(document, i);
        if (network) {
            return tnio_network_node(network, tnio_network_num_nodes(network) / 2);
        }
    }
    return NULL;
}
