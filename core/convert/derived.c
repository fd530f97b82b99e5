#include "core/convert/derived.h"

#include "core/model/chain.h"
#include "core/model/spread.h"

/* The second is for sources that our threads may read. */
#define WHOLE_READERS(reads, releases)                                                             \
    {sizeof(tnio_reader), TNIO_READER_WHOLE, .read = (reads), .release = (releases)}, {            \
        sizeof(tnio_reader), TNIO_READER_WHOLE | TNIO_READER_THREADED, .read = (reads),            \
                                                                       .release = (releases)       \
    }

static tnio_status read_derived(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)offset;
    const derivation *how = state;
    SCOPED(tensor, first);
    SCOPED(tensor, second);
    TRY(tnio_tensor_fetch(how->first, &first, err));
    if (how->second) {
        TRY(tnio_tensor_fetch(how->second, &second, err));
    }
    memset(data, 0, (size_t)size);
    how->compute(how->settings, first, second, tensor, data, err);
    return tnio_error_prefix(err, how->first->numbers.origin);
}

static void release_derived(void *state) {
    derivation *how = state;
    tnio_tensor_free((tnio_tensor *)how->first);
    tnio_tensor_free((tnio_tensor *)how->second);
    how->release(how->settings);
    free(how);
}

tnio_status derive_tensor(pattern *structure, const tnio_scalar_type *scalar, int32_t order,
                          derivation how, tnio_tensor **out, tnio_error **err) {
    static const tnio_reader readers[] = {WHOLE_READERS(read_derived, release_derived)};
    bool is_threaded =
        tensor_is_threaded(how.first) && (!how.second || tensor_is_threaded(how.second));
    derivation *state = copy_array(&how, 1, sizeof how);
    if (!state) {
        how.release(how.settings);
        return FAIL_MEMORY(err);
    }
    tnio_tensor_retain((tnio_tensor *)how.first);
    tnio_tensor_retain((tnio_tensor *)how.second);
    SCOPED(tensor, result);
    tensor_new(structure, scalar, order, &result, err);
    TRY(tnio_tensor_set_reader(result, &readers[is_threaded], state, err));
    TRY(tensor_build_table(how.first, err));
    int64_t limit = structure->symmetry->ctx->limits.max_expanded_bytes;
    if (structure->num_elements > how.first->pattern->num_elements && result->size > limit) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "with its zeros written out it has %" PRId64
                    " bytes, past the limit max_expanded_bytes = %" PRId64,
                    result->size, limit);
    }
    TRY(tnio_value_set_copy(&result->attributes, &how.first->attributes, err));
    *out = TAKE(result);
    return TNIO_OK;
}

static tnio_status read_source(void *source, const tnio_tensor *tensor, int64_t offset,
                               int64_t size, void *data, tnio_error **err) {
    (void)tensor, (void)offset, (void)size;
    TRY(tensor_check_numbers(source, err));
    return tensor_read_all(source, data, err);
}

static void release_source(void *source) {
    tnio_tensor_free(source);
}

static tnio_status check_replaces(const tnio_leg *old, const tnio_leg *leg, tnio_error **err) {
    REQUIRE(leg_same_dims(old, leg), err, "it has other dims than the old one");
    REQUIRE(has_plain_charges(old->symmetry) || leg_full_direction(old) == leg_full_direction(leg),
            err, "turning it would change the coefficients or signs of a %s tensor",
            old->symmetry->name);
    REQUIRE(leg->basis || !old->basis, err, "it lacks the old one's basis; see tnio_leg_set_basis");
    return TNIO_OK;
}

tnio_status tnio_tensor_relabel(const tnio_tensor *self, tnio_leg *const *legs, const int64_t *flux,
                                tnio_tensor **out, tnio_error **err) {
    static const tnio_reader readers[] = {WHOLE_READERS(read_source, release_source)};
    ENTER_OUT(err, out, self);
    TRY(tnio_tensor_check_plugins(self, err));
    const pattern *old = self->pattern;
    SCOPED_PATTERN(structure);
    SCOPED(tensor, result);
    TRY(pattern_new(old->symmetry, old->rank, legs ? legs : old->legs, flux, &structure, err));
    for (int64_t axis = 0; axis < old->rank; axis++) {
        TRY_AT(check_replaces(old->legs[axis], structure->legs[axis], err), err, "leg %" PRId64,
               axis);
    }
    TRY(pattern_set_blocks(structure, old->num_blocks, old->keys, err));
    TRY(tensor_new(structure, self->scalar, self->order, &result, err));
    TRY(tnio_value_set_copy(&result->attributes, &self->attributes, err));
    TRY(tnio_tensor_set_reader(result, &readers[tensor_is_threaded(self)],
                               tnio_tensor_retain((tnio_tensor *)self), err));
    *out = TAKE(result);
    return TNIO_OK;
}
