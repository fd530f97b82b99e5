#include "cli/compare.h"

#include "cli/cli.h"

tnio_status check_same_blocks(const tnio_tensor *saved, const tnio_tensor *loaded,
                              tnio_error **err) {
    SCOPED(tensor, expected);
    TRY(tnio_tensor_fetch(saved, &expected, err));
    bool is_same = tnio_tensor_num_blocks(saved) == tnio_tensor_num_blocks(loaded);
    for (int64_t i = 0; is_same && i < tnio_tensor_num_blocks(saved); i++) {
        const void *data[2] = {NULL};
        int64_t sizes[2] = {0};
        tnio_tensor_block(saved, i, NULL, NULL, NULL, &sizes[0], err);
        tnio_tensor_block(loaded, i, NULL, NULL, NULL, &sizes[1], err);
        tnio_tensor_view_block(expected, i, 0, &data[0], err);
        TRY(tnio_tensor_view_block(loaded, i, TNIO_VIEW_UNVERIFIED, &data[1], err));
        is_same = sizes[0] == sizes[1] && memcmp(data[0], data[1], (size_t)sizes[0]) == 0;
    }
    return is_same ? TNIO_OK
                   : FAIL(err, TNIO_ERR_MISMATCH, "it gave other numbers than were saved");
}

/* Sums a hash of every element, so that their order does not count. */
typedef struct tally {
    int64_t scalar_size, filled;
    uint64_t element, sum;
} tally;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return bits ^ bits >> 29;
}

/* Zero mixes to zero, so the zeros that a format adds or drops do not count either. */
static tnio_status add_parts(void *user, int64_t count, const void *const *parts,
                             const int64_t *sizes, tnio_error **err) {
    tally *self = user;
    (void)err;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t at = 0; at < sizes[i];) {
            uint64_t word = 0;
            int64_t size = min_i64(min_i64(sizes[i] - at, self->scalar_size - self->filled),
                                   (int64_t)sizeof word);
            memcpy(&word, (const char *)parts[i] + at, (size_t)size);
            self->element = mix(self->element + word);
            at += size;
            self->filled = (self->filled + size) % self->scalar_size;
            if (self->filled == 0) {
                self->sum += mix(self->element);
                self->element = 0;
            }
        }
    }
    return TNIO_OK;
}

static tnio_status sum_numbers(const tnio_document *document, bool with_integers, tally *out,
                               tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        out->scalar_size = tnio_tensor_scalar_size(tensors[i]);
        const tnio_scalar_type *type = tnio_tensor_scalar_type(tensors[i]);
        if (with_integers || !type || type->number_class >= TNIO_REAL) {
            TRY(tnio_tensor_stream(tensors[i], add_parts, out, err));
        }
    }
    return TNIO_OK;
}

static bool has_network(const tnio_document *document) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        if (tnio_document_kind(document, i) == TNIO_NETWORK) {
            return true;
        }
    }
    return false;
}

tnio_status check_same_numbers(const tnio_document *saved, const tnio_document *loaded,
                               tnio_error **err) {
    tally tallies[2] = {0};
    /* A network that comes back as arrays has its wiring among them. */
    bool with_integers = !has_network(saved) || has_network(loaded);
    TRY(sum_numbers(saved, with_integers, &tallies[0], err));
    TRY(sum_numbers(loaded, with_integers, &tallies[1], err));
    return tallies[0].sum == tallies[1].sum
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "it gave other numbers than were saved");
}
