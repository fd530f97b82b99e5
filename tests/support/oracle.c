#include "tests/support/oracle.h"

#include <math.h>

void array_clear(array *self) {
    free(TAKE(self->data));
}

static array zeros(int64_t rank, const int64_t *shape) {
    array result = {.rank = rank, .size = 1};
    assert_true(rank <= MAX_AXES);
    for (int64_t axis = 0; axis < rank; axis++) {
        result.size *= result.shape[axis] = shape[axis];
    }
    result.data = allocate_array(result.size, sizeof *result.data);
    assert_non_null(result.data);
    return result;
}

static int64_t stride_of(const array *self, int64_t axis) {
    int64_t stride = 1;
    while (++axis < self->rank) {
        stride *= self->shape[axis];
    }
    return stride;
}

static void place_block(const tnio_tensor *tensor, int64_t block, const char *packed, array *full) {
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    const int64_t *key = NULL;
    int64_t shape[MAX_AXES];
    int64_t offset = 0;
    int64_t size = 0;
    OK(tnio_tensor_block(tensor, block, &key, shape, &offset, &size, &error));
    for (int64_t i = 0; i < size / type->size; i++) {
        int64_t at = 0;
        for (int64_t k = 0, rest = i; k < full->rank; k++) {
            int64_t axis = tnio_tensor_order(tensor) == TNIO_ROW_MAJOR ? full->rank - 1 - k : k;
            int64_t index = rest % shape[axis];
            rest /= shape[axis];
            for (int64_t sector = 0; sector < key[axis]; sector++) {
                index += tnio_leg_dims(tnio_tensor_leg(tensor, axis))[sector];
            }
            at += index * stride_of(full, axis);
        }
        type->to_pairs(packed + offset + i * type->size, 1, (double *)&full->data[at]);
    }
}

array expand_tensor(const tnio_tensor *tensor) {
    int64_t shape[MAX_AXES] = {0};
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        shape[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    array full = zeros(tnio_tensor_rank(tensor), shape);
    SCOPED_ARRAY(char, packed);
    packed = allocate_array(tnio_tensor_size(tensor), 1);
    OK(tnio_tensor_read(tensor, TNIO_STORED_ORDER, packed, tnio_tensor_size(tensor), &error));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        place_block(tensor, block, packed, &full);
    }
    return full;
}

tnio_leg *site_leg(const tnio_chain *chain, int64_t site, int32_t role) {
    return tnio_tensor_leg(tnio_chain_site(chain, site), tnio_chain_axis(chain, site, role));
}

/* Axes (left, physical, physical in, right), of dimension 1 where the site has none. */
static array expand_site(const tnio_chain *chain, int64_t site) {
    SCOPED_FULL(stored) = expand_tensor(tnio_chain_site(chain, site));
    int64_t shape[4];
    int64_t strides[4];
    for (int32_t role = TNIO_LEFT; role <= TNIO_RIGHT; role++) {
        int64_t axis = tnio_chain_axis(chain, site, role);
        shape[role] = axis < 0 ? 1 : stored.shape[axis];
        strides[role] = stride_of(&stored, axis);
    }
    array result = zeros(4, shape);
    for (int64_t i = 0; i < result.size; i++) {
        int64_t at = 0;
        for (int64_t role = 3, rest = i; role >= 0; rest /= shape[role--]) {
            at += rest % shape[role] * strides[role];
        }
        result.data[i] = stored.data[at];
    }
    return result;
}

/* `product` is (everything so far, bond). This contracts the bond with `factor`'s first axis. */
static void multiply(array *product, const array *factor) {
    int64_t inner = product->shape[1];
    int64_t columns = factor->size / factor->shape[0];
    int64_t bond = factor->shape[factor->rank - 1];
    assert_int_equal(inner, factor->shape[0]);
    array result = zeros(2, (int64_t[]){product->shape[0] * columns / bond, bond});
    for (int64_t i = 0; i < product->size; i++) {
        for (int64_t k = 0; product->data[i] != 0 && k < columns; k++) {
            result.data[i / inner * columns + k] +=
                product->data[i] * factor->data[i % inner * columns + k];
        }
    }
    array_clear(product);
    *product = result;
}

static void apply_weights(array *product, const tnio_chain *chain, int64_t bond) {
    double before = 0;
    double after = 0;
    tnio_chain_exponents(chain, (bond ? bond : tnio_chain_num_sites(chain)) - 1, NULL, &before);
    tnio_chain_exponents(chain, bond, &after, NULL);
    if (!tnio_chain_weights(chain, bond) || before + after == 1) {
        return;
    }
    SCOPED_FULL(weights) = expand_tensor(tnio_chain_weights(chain, bond));
    if (weights.rank == 2) {
        assert_true(before + after == 0);
        multiply(product, &weights);
        return;
    }
    assert_int_equal(weights.size, product->shape[1]);
    for (int64_t i = 0; i < weights.size; i++) {
        weights.data[i] = cpow(weights.data[i], 1 - before - after);
    }
    for (int64_t i = 0; i < product->size; i++) {
        product->data[i] *= weights.data[i % weights.size];
    }
}

/* Adds the element [left, right] of the product of the sites. */
static void add_element(array *sum, const tnio_chain *chain, int64_t edge, int64_t left,
                        int64_t right) {
    int64_t length = tnio_chain_num_sites(chain);
    SCOPED_FULL(product) = zeros(2, (int64_t[]){1, edge});
    tnio_chain_prefactor(chain, (double *)&product.data[max_i64(left, 0)],
                         (double *)&product.data[max_i64(left, 0)] + 1);
    for (int64_t site = 0; site < length; site++) {
        SCOPED_FULL(factor) = expand_site(chain, site);
        apply_weights(&product, chain, site);
        multiply(&product, &factor);
    }
    assert_true((left >= 0 || edge == 1) && (right >= 0 || product.shape[1] == 1));
    /* The product has each site's output and input side by side. */
    int64_t legs = sum->rank / length;
    for (int64_t i = 0; i < sum->size; i++) {
        int64_t at = 0;
        for (int64_t k = sum->rank - 1, rest = i; k >= 0; k--) {
            int64_t axis = k % legs * length + k / legs;
            at += rest % sum->shape[axis] * stride_of(sum, axis);
            rest /= sum->shape[axis];
        }
        sum->data[at] += product.data[i * product.shape[1] + max_i64(right, 0)];
    }
}

static void add_adjoint(array *self) {
    int64_t dim = stride_of(self, self->rank / 2 - 1);
    for (int64_t row = 0; row < dim; row++) {
        for (int64_t column = 0; column <= row; column++) {
            double complex sum =
                self->data[row * dim + column] + conj(self->data[column * dim + row]);
            self->data[row * dim + column] = sum;
            self->data[column * dim + row] = conj(sum);
        }
    }
}

array contract_chain(const tnio_chain *chain) {
    int64_t length = tnio_chain_num_sites(chain);
    int64_t rank = tnio_chain_kind(chain) == TNIO_MPO ? 2 * length : length;
    int64_t shape[MAX_AXES] = {0};
    for (int64_t axis = 0; axis < rank; axis++) {
        shape[axis] = tnio_leg_dim(
            site_leg(chain, axis % length, axis < length ? TNIO_PHYSICAL : TNIO_PHYSICAL_IN));
    }
    array sum = zeros(rank, shape);
    if (tnio_chain_boundary(chain) == TNIO_INFINITE) {
        int64_t edge = max_i64(tnio_leg_dim(site_leg(chain, length - 1, TNIO_RIGHT)), 1);
        for (int64_t index = 0; index < edge; index++) {
            add_element(&sum, chain, edge, index, index);
        }
    } else {
        int64_t left = 0;
        int64_t right = 0;
        tnio_chain_channels(chain, 0, &left, NULL);
        tnio_chain_channels(chain, length, NULL, &right);
        add_element(&sum, chain, max_i64(tnio_leg_dim(site_leg(chain, 0, TNIO_LEFT)), 1), left,
                    right);
    }
    if (tnio_chain_plus_hc(chain)) {
        add_adjoint(&sum);
    }
    return sum;
}

enum { MAX_NODES = 16, MAX_EDGES = 16 };

/* A sum over the indices of all edges. */
typedef struct summation {
    const tnio_network *network;
    int64_t num_nodes;
    array nodes[MAX_NODES], weights[MAX_EDGES], result;
    int64_t indices[MAX_NODES][MAX_AXES];
} summation;

static const tnio_leg *leg_at(const tnio_network *network, tnio_end end) {
    return tnio_tensor_leg(tnio_network_node(network, end.node), end.axis);
}

/* The nth index of `first` with some charge meets the nth of `other` that cancels it, or none: -1.
 */
static int64_t partner_of(const tnio_leg *first, int64_t index, const tnio_leg *other) {
    int64_t wanted[MAX_LABEL] = {0};
    int64_t found[MAX_LABEL] = {0};
    int64_t before = 0;
    if (tnio_symmetry_width(tnio_leg_symmetry(first)) == 0) {
        return index;
    }
    index_charge(first, index, wanted);
    for (int64_t i = 0; i < index; i++) {
        index_charge(first, i, found);
        before += memcmp(wanted, found, sizeof found) == 0;
    }
    OK(tnio_sector_dual(tnio_leg_symmetry(first), wanted, wanted, &error));
    for (int64_t i = 0; i < tnio_leg_dim(other); i++) {
        index_charge(other, i, found);
        if (memcmp(wanted, found, sizeof found) == 0 && before-- == 0) {
            return i;
        }
    }
    return -1;
}

static void add_term(summation *self, double complex factor) {
    for (int64_t node = 0; node < self->num_nodes; node++) {
        int64_t at = 0;
        for (int64_t axis = 0; axis < self->nodes[node].rank; axis++) {
            at = at * self->nodes[node].shape[axis] + self->indices[node][axis];
        }
        factor *= self->nodes[node].data[at];
    }
    int64_t at = 0;
    for (int64_t axis = 0; axis < self->result.rank; axis++) {
        int64_t edge = tnio_network_outputs(self->network)[axis];
        tnio_end end = tnio_network_ends(self->network, edge, NULL)[0];
        at = at * self->result.shape[axis] + self->indices[end.node][end.axis];
    }
    self->result.data[at] += factor;
}

static void sum_from(summation *self, int64_t edge, double complex factor) {
    if (edge == tnio_network_num_edges(self->network)) {
        add_term(self, factor);
        return;
    }
    int64_t count = 0;
    double held[2];
    const tnio_end *ends = tnio_network_ends(self->network, edge, &count);
    const array *weights = &self->weights[edge];
    const tnio_leg *first = leg_at(self->network, ends[0]);
    tnio_network_weights(self->network, edge, &held[0], &held[1]);
    for (int64_t i = 0; i < tnio_leg_dim(first); i++) {
        self->indices[ends[0].node][ends[0].axis] = i;
        if (weights->rank == 2 && held[0] + held[1] != 1) {
            assert_true(held[0] + held[1] == 0);
            for (int64_t k = 0; k < weights->shape[1]; k++) {
                self->indices[ends[1].node][ends[1].axis] = k;
                sum_from(self, edge + 1, factor * weights->data[i * weights->shape[1] + k]);
            }
            continue;
        }
        int64_t met = i;
        for (int64_t k = 1; k < count; k++) {
            met = partner_of(first, i, leg_at(self->network, ends[k]));
            self->indices[ends[k].node][ends[k].axis] = met;
        }
        if (met >= 0) {
            sum_from(self, edge + 1,
                     weights->rank == 1 ? factor * cpow(weights->data[i], 1 - held[0] - held[1])
                                        : factor);
        }
    }
}

array contract_network(const tnio_network *network) {
    summation self = {.network = network, .num_nodes = tnio_network_num_nodes(network)};
    int64_t shape[MAX_AXES] = {0};
    assert_true(self.num_nodes <= MAX_NODES && tnio_network_num_edges(network) <= MAX_EDGES &&
                tnio_network_num_outputs(network) <= MAX_AXES);
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        tnio_end end = tnio_network_ends(network, tnio_network_outputs(network)[i], NULL)[0];
        shape[i] = tnio_leg_dim(leg_at(network, end));
    }
    self.result = zeros(tnio_network_num_outputs(network), shape);
    for (int64_t i = 0; i < self.num_nodes; i++) {
        self.nodes[i] = expand_tensor(tnio_network_node(network, i));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        const tnio_tensor *weights = tnio_network_weights(network, i, NULL, NULL);
        self.weights[i] = weights ? expand_tensor(weights) : (array){0};
    }
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    tnio_network_scaled_prefactor(network, &real, &imaginary, &exponent);
    sum_from(&self, 0, (real + imaginary * I) * ldexp(1, (int)exponent));
    for (int64_t i = 0; i < MAX_NODES; i++) {
        array_clear(&self.nodes[i]);
    }
    for (int64_t i = 0; i < MAX_EDGES; i++) {
        array_clear(&self.weights[i]);
    }
    return self.result;
}

void permute_axis(array *self, int64_t axis, const int64_t *old) {
    array result = zeros(self->rank, self->shape);
    int64_t stride = stride_of(self, axis);
    for (int64_t i = 0; i < self->size; i++) {
        int64_t index = i / stride % self->shape[axis];
        result.data[i] = self->data[i + (old[index] - index) * stride];
    }
    array_clear(self);
    *self = result;
}

static double largest(const array *self) {
    double found = 0;
    for (int64_t i = 0; i < self->size; i++) {
        found = fmax(found, cabs(self->data[i]));
    }
    return found;
}

bool is_zero(const array *self) {
    return largest(self) == 0;
}

bool same_numbers(const array *a, const array *b, double tolerance) {
    double bound = tolerance * largest(a);
    bool same = a->size == b->size;
    for (int64_t i = 0; same && i < a->size; i++) {
        same = cabs(a->data[i] - b->data[i]) <= bound;
    }
    return same;
}

void index_charge(const tnio_leg *leg, int64_t index, int64_t *out) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t sector = 0;
    for (; index >= tnio_leg_dims(leg)[sector]; sector++) {
        index -= tnio_leg_dims(leg)[sector];
    }
    for (int64_t k = 0; k < width; k++) {
        out[k] = tnio_leg_labels(leg)[sector * width + k];
    }
    if ((tnio_leg_direction(leg) == TNIO_IN) != (tnio_leg_is_dual(leg) != 0)) {
        OK(tnio_sector_dual(symmetry, out, out, &error));
    }
}
