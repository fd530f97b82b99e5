#include "tests/modules/mps/states.h"

void check_near(double complex a, double complex b, double tolerance, const char *file, int line) {
    if (!(cabs(a - b) <= tolerance)) {
        print_error("%.17g%+.17gi is not %.17g%+.17gi\n", creal(a), cimag(a), creal(b), cimag(b));
        _fail(file, line);
    }
}

tnio_chain *random_state(uint64_t seed) {
    for (;;) {
        SCOPED(chain, chain);
        chain = random_chain(&seed);
        if (tnio_chain_kind(chain) == TNIO_MPS && tnio_chain_boundary(chain) == TNIO_FINITE) {
            return TAKE(chain);
        }
    }
}

tnio_tensor *dense_tensor(int64_t rank, const int64_t *shape, const double *numbers) {
    SCOPED(symmetry, trivial);
    SCOPED_LEGS(legs);
    tnio_tensor *tensor = NULL;
    void *data = NULL;
    trivial = sample_symmetry("trivial");
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t i = 0; i < rank; i++) {
        tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &shape[i], &legs.items[i], &error);
    }
    tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, rank, legs.items, NULL, &tensor, &error);
    OK(tnio_tensor_allocate(tensor, &data, &error));
    memcpy(data, numbers, (size_t)tnio_tensor_size(tensor));
    return tensor;
}

tnio_chain *product_state(int64_t length, double up, double down) {
    SCOPED(tensor, site);
    tnio_chain *chain = NULL;
    site = dense_tensor(1, (int64_t[]){2}, (double[]){up, down});
    OK(tnio_chain_new(tnio_tensor_symmetry(site), TNIO_MPS, TNIO_FINITE, &chain, &error));
    for (int64_t i = 0; i < length; i++) {
        OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_PHYSICAL}, &error));
    }
    return chain;
}

double complex inner_product(const array *a, const array *b) {
    double complex sum = 0;
    assert_int_equal(a->size, b->size);
    for (int64_t i = 0; i < a->size; i++) {
        sum += conj(a->data[i]) * b->data[i];
    }
    return sum;
}
