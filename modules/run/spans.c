#include "modules/run/spans.h"

#include <math.h>

/* Adding 1 to an exponent of all ones carries into the sign. The masks serve every float in a word.
 * A loop of fixed length is one that compilers turn into vector instructions. */
static bool has_full_exponent(const char *data, int64_t size, uint64_t exponents, uint64_t signs) {
    enum { WORDS = 64, RUN = WORDS * sizeof(uint64_t) };
    uint64_t ones = exponents & ~(exponents << 1);
    uint64_t carries = 0;
    for (int64_t at = 0; at < size && !(carries & signs); at += RUN) {
        char padded[RUN];
        const char *run = data + at;
        if (size - at < RUN) {
            run = memcpy(memset(padded, 0, RUN), run, (size_t)(size - at));
        }
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t word = 0;
            memcpy(&word, run + i * sizeof word, sizeof word);
            carries |= (word & exponents) + ones;
        }
    }
    return carries & signs;
}

static void count_span(const span *self, census *out) {
    enum { BATCH = 256 };
    const tnio_scalar_type *type = self->type;
    for (int64_t at = 0; at < self->size; at += (int64_t)BATCH * type->size) {
        double pairs[BATCH][2];
        int64_t count = min_i64(BATCH, (self->size - at) / type->size);
        type->to_pairs((const char *)self->data + at, count, pairs[0]);
        for (int64_t i = 0; i < count; i++) {
            out->num_spoiled += !isfinite(pairs[i][0]) || !isfinite(pairs[i][1]);
            out->has_nan |= isnan(pairs[i][0]) || isnan(pairs[i][1]);
        }
    }
}

bool is_spoiled(const span *self) {
    if (is_one_of(self->type->alias, NAMES("f8", "c16"))) {
        return has_full_exponent(self->data, self->size, 0x7ff0000000000000, 0x8000000000000000);
    }
    if (is_one_of(self->type->alias, NAMES("f4", "c8"))) {
        return has_full_exponent(self->data, self->size, 0x7f8000007f800000, 0x8000000080000000);
    }
    census found = {0};
    count_span(self, &found);
    return found.num_spoiled > 0;
}

static bool has_floats(const tnio_tensor *tensor) {
    return tnio_tensor_has_plugins(tensor) &&
           tnio_tensor_scalar_type(tensor)->number_class >= TNIO_REAL;
}

bool add_spans(buffer *spans, const tnio_tensor *tensor, int64_t owner) {
    if (!has_floats(tensor)) {
        return true;
    }
    span one = {NULL, tnio_tensor_size(tensor), tnio_tensor_scalar_type(tensor), owner};
    if (tnio_tensor_view(tensor, TNIO_VIEW_UNVERIFIED, &one.data, NULL) == TNIO_OK) {
        return buffer_append(spans, &one, sizeof one);
    }
    bool is_viewed = true;
    for (int64_t block = 0; is_viewed && block < tnio_tensor_num_blocks(tensor); block++) {
        is_viewed =
            tnio_tensor_block(tensor, block, NULL, NULL, NULL, &one.size, NULL) == TNIO_OK &&
            tnio_tensor_view_block(tensor, block, TNIO_VIEW_UNVERIFIED, &one.data, NULL) ==
                TNIO_OK &&
            buffer_append(spans, &one, sizeof one);
    }
    return is_viewed;
}

tnio_status search_tensor(const tnio_tensor *tensor, census *out, tnio_error **err) {
    SCOPED(tensor, fetched);
    SCOPED_BUFFER(spans);
    if (!has_floats(tensor)) {
        return TNIO_OK;
    }
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    TRY_MEMORY(add_spans(&spans, fetched, 0), err);
    for (int64_t i = 0; i < BUFFER_COUNT(&spans, span); i++) {
        if (is_spoiled((const span *)spans.data + i)) {
            count_span((const span *)spans.data + i, out);
        }
    }
    return TNIO_OK;
}
