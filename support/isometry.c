/* Testing A^H A v = v for one generic vector v costs two passes over the numbers, and no matrix
 * product. */
#include "support/isometry.h"

#include <complex.h>
#include <math.h>
#include <tnio/plugin.h>

#include "support/buffer.h"
#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"

enum { STEP = 512, DOUBLE_PRECISION = 53 };

/* The image A v may always have this many elements, and otherwise as many as A. */
enum { SMALL_IMAGE = 1 << 22 };

typedef struct probe {
    const tnio_tensor *tensor;
    int64_t bond;
    int64_t *strides;         /* of each axis in the image; 0 for the bond */
    int64_t **starts;         /* of each sector on each axis */
    int64_t *shape, *counter; /* of the current block */
    double complex *vector, *image, *result;
} probe;

static void probe_clear(probe *self) {
    for (int64_t axis = 0; self->starts && axis < tnio_tensor_rank(self->tensor); axis++) {
        free(self->starts[axis]);
    }
    free((void *)self->starts);
    free(self->strides);
    free(self->shape);
    free(self->counter);
    free(self->vector);
    free(self->image);
    free(self->result);
}

/* Adds a block's share to A v or, going back, to A^H (A v). */
static tnio_status apply_block(probe *self, int64_t block, bool goes_back, tnio_error **err) {
    int64_t rank = tnio_tensor_rank(self->tensor);
    const tnio_scalar_type *type = tnio_tensor_scalar_type(self->tensor);
    bool is_row_major = tnio_tensor_order(self->tensor) == TNIO_ROW_MAJOR;
    const int64_t *key = NULL;
    const void *data = NULL;
    int64_t size = 0;
    TRY(tnio_tensor_block(self->tensor, block, &key, self->shape, NULL, &size, err));
    TRY(tnio_tensor_view_block(self->tensor, block, 0, &data, err));
    int64_t row = 0;
    int64_t column = self->bond < 0 ? 0 : self->starts[self->bond][key[self->bond]];
    for (int64_t axis = 0; axis < rank; axis++) {
        row += self->strides[axis] * self->starts[axis][key[axis]];
    }
    double complex numbers[STEP];
    for (int64_t i = 0, count = size / type->size; i < count; i++) {
        if (i % STEP == 0) {
            type->to_pairs((const char *)data + i * type->size, min_i64(count - i, STEP),
                           (double *)numbers);
        }
        double complex element = numbers[i % STEP];
        if (goes_back) {
            self->result[column] += conj(element) * self->image[row];
        } else {
            self->image[row] += element * self->vector[column];
        }
        for (int64_t k = 0; k < rank; k++) {
            int64_t axis = is_row_major ? rank - 1 - k : k;
            bool wraps = ++self->counter[axis] == self->shape[axis];
            int64_t step = wraps ? 1 - self->shape[axis] : 1;
            row += step * self->strides[axis];
            column += axis == self->bond ? step : 0;
            if (!wraps) {
                break;
            }
            self->counter[axis] = 0;
        }
    }
    return TNIO_OK;
}

static tnio_status lay_out(probe *self, tnio_error **err) {
    int64_t rank = tnio_tensor_rank(self->tensor);
    self->strides = allocate_array(rank, sizeof *self->strides);
    self->shape = allocate_array(rank, sizeof *self->shape);
    self->counter = allocate_array(rank, sizeof *self->counter);
    self->starts = (int64_t **)allocate_array(rank, sizeof *self->starts);
    TRY_MEMORY(self->strides && self->shape && self->counter && self->starts, err);
    for (int64_t axis = 0, stride = 1; axis < rank; axis++) {
        const tnio_leg *leg = tnio_tensor_leg(self->tensor, axis);
        int64_t *starts = allocate_array(tnio_leg_num_sectors(leg), sizeof *starts);
        self->starts[axis] = starts;
        TRY_MEMORY(starts, err);
        for (int64_t sector = 1; sector < tnio_leg_num_sectors(leg); sector++) {
            starts[sector] = starts[sector - 1] + tnio_leg_dims(leg)[sector - 1];
        }
        self->strides[axis] = axis == self->bond ? 0 : stride;
        stride *= axis == self->bond ? 1 : tnio_leg_dim(leg);
    }
    return TNIO_OK;
}

static double squared(double complex value) {
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

tnio_status test_isometry(const tnio_tensor *tensor, int64_t bond, bool *out, tnio_error **err) {
    __attribute__((cleanup(probe_clear))) probe self = {.tensor = tensor, .bond = bond};
    int64_t elements = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor);
    int64_t columns = bond < 0 ? 1 : tnio_leg_dim(tnio_tensor_leg(tensor, bond));
    int64_t rows = 1;
    bool fits = columns <= elements;
    for (int64_t axis = 0; fits && axis < tnio_tensor_rank(tensor); axis++) {
        fits =
            axis == bond || checked_mul(rows, tnio_leg_dim(tnio_tensor_leg(tensor, axis)), &rows);
    }
    *out = false;
    if (!fits || rows > max_i64(elements, SMALL_IMAGE)) {
        return TNIO_OK;
    }
    TRY(lay_out(&self, err));
    self.vector = allocate_array(columns, sizeof *self.vector);
    self.result = allocate_array(columns, sizeof *self.result);
    self.image = allocate_array(rows, sizeof *self.image);
    TRY_MEMORY(self.vector && self.result && self.image, err);
    for (int64_t i = 0; i < columns; i++) {
        self.vector[i] = cexp((double)i * (double)i * I);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
            TRY(apply_block(&self, block, pass == 1, err));
        }
    }
    int64_t precision = tnio_tensor_scalar_type(tensor)->precision;
    double tolerance = precision >= DOUBLE_PRECISION ? 1e-9 : exp2(-(double)precision / 2);
    *out = true;
    for (int64_t i = 0; i < columns; i++) {
        *out &= squared(self.result[i] - self.vector[i]) < tolerance * tolerance;
    }
    return TNIO_OK;
}
