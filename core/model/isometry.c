/* Testing A^H A v = v for one generic vector v costs two passes over the numbers, and no matrix
 * product. */
#include <complex.h>
#include <math.h>

#include "core/model/chain.h"

enum { STEP = 512, DOUBLE_PRECISION = 53 };

/* The image A v may always have this many elements, and otherwise as many as A. */
enum { SMALL_IMAGE = 1 << 22 };

typedef struct probe {
    const tnio_tensor *tensor;
    int64_t bond;
    int64_t strides[MAX_RANK]; /* of each axis in the image; 0 for the bond */
    double complex *vector, *image, *result;
} probe;

static void probe_clear(probe *self) {
    free(self->vector);
    free(self->image);
    free(self->result);
}

/* Adds a block's share to A v or, going back, to A^H (A v). */
static void apply_block(probe *self, int64_t block, bool goes_back) {
    const pattern *structure = self->tensor->pattern;
    int64_t rank = structure->rank;
    const tnio_scalar_type *type = self->tensor->scalar;
    bool is_row_major = self->tensor->order == TNIO_ROW_MAJOR;
    const char *data = block_data(self->tensor, block);
    int64_t size = block_size(self->tensor, block);
    int64_t shape[MAX_RANK];
    int64_t counter[MAX_RANK];
    pattern_shape(structure, block, shape);
    int64_t row = 0;
    int64_t column = 0;
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t first = structure->legs[axis]->offsets[pattern_key(structure, block)[axis]];
        row += self->strides[axis] * first;
        column += axis == self->bond ? first : 0;
        counter[axis] = 0;
    }
    double complex values[STEP];
    for (int64_t i = 0, count = size / type->size; i < count; i++) {
        if (i % STEP == 0) {
            type->to_pairs(data + i * type->size, min_i64(count - i, STEP), (double *)values);
        }
        double complex element = values[i % STEP];
        if (goes_back) {
            self->result[column] += conj(element) * self->image[row];
        } else {
            self->image[row] += element * self->vector[column];
        }
        for (int64_t k = 0; k < rank; k++) {
            int64_t axis = is_row_major ? rank - 1 - k : k;
            bool wraps = ++counter[axis] == shape[axis];
            int64_t step = wraps ? 1 - shape[axis] : 1;
            row += step * self->strides[axis];
            column += axis == self->bond ? step : 0;
            if (!wraps) {
                break;
            }
            counter[axis] = 0;
        }
    }
}

static double squared(double complex value) {
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

tnio_status tnio_tensor_test_isometry(const tnio_tensor *tensor, int64_t bond, int32_t *out,
                                      tnio_error **err) {
    ENTER(err, tensor, out);
    *out = false;
    REQUIRE(bond >= -1 && bond < tensor->pattern->rank, err,
            "there is no axis %" PRId64 " in a tensor of rank %" PRId64, bond,
            tensor->pattern->rank);
    if (!has_plain_charges(tensor->pattern->symmetry)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the isometries of %s cannot be tested",
                    tensor->pattern->symmetry->name);
    }
    SCOPED(tensor, loaded);
    TRY(tnio_tensor_fetch(tensor, &loaded, err));
    __attribute__((cleanup(probe_clear))) probe self = {.tensor = loaded, .bond = bond};
    int64_t elements = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor);
    int64_t columns = bond < 0 ? 1 : tnio_leg_dim(tnio_tensor_leg(tensor, bond));
    int64_t rows = 1;
    bool fits = columns <= elements;
    for (int64_t axis = 0; fits && axis < tnio_tensor_rank(tensor); axis++) {
        self.strides[axis] = axis == bond ? 0 : rows;
        fits =
            axis == bond || checked_mul(rows, tnio_leg_dim(tnio_tensor_leg(tensor, axis)), &rows);
    }
    if (!fits || rows > max_i64(elements, SMALL_IMAGE)) {
        return TNIO_OK;
    }
    TRY_ALLOCATE(self.vector, columns, err);
    TRY_ALLOCATE(self.result, columns, err);
    TRY_ALLOCATE(self.image, rows, err);
    for (int64_t i = 0; i < columns; i++) {
        self.vector[i] = cexp((double)i * (double)i * I);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
            apply_block(&self, block, pass == 1);
        }
    }
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    /* Integers have no rounding to allow for, however few their bits. */
    int64_t precision = type->number_class < TNIO_REAL ? DOUBLE_PRECISION : type->precision;
    double tolerance = precision >= DOUBLE_PRECISION ? 1e-9 : exp2(-(double)precision / 2);
    *out = true;
    for (int64_t i = 0; i < columns; i++) {
        *out &= squared(self.result[i] - self.vector[i]) < tolerance * tolerance;
    }
    return TNIO_OK;
}
