#include "core/model/scalar.h"

#include <float.h>

enum { CAST_STEP = 512 };

static bool casts_as_integers(const tnio_scalar_type *from, const tnio_scalar_type *to) {
    return from->to_integers && to->from_integers;
}

bool scalar_holds(const tnio_scalar_type *wide, const tnio_scalar_type *narrow) {
    if (strcmp(wide->id, narrow->id) == 0) {
        return true;
    }
    bool class_fits =
        narrow->number_class == TNIO_UNSIGNED ||
        (wide->number_class != TNIO_UNSIGNED && wide->number_class >= narrow->number_class);
    bool passes_through =
        casts_as_integers(narrow, wide) ||
        (narrow->precision <= DBL_MANT_DIG && narrow->max_exponent <= DBL_MAX_EXP &&
         narrow->min_exponent >= DBL_MIN_EXP - DBL_MANT_DIG);
    return class_fits && passes_through && wide->precision >= narrow->precision &&
           wide->min_exponent <= narrow->min_exponent && wide->max_exponent >= narrow->max_exponent;
}

static bool serves(const tnio_scalar_type *candidate, const tnio_scalar_type *a,
                   const tnio_scalar_type *b, int32_t least_class) {
    return candidate->number_class >= least_class && scalar_holds(candidate, a) &&
           scalar_holds(candidate, b);
}

static tnio_status search_installed(tnio_context *ctx, const tnio_scalar_type *a,
                                    const tnio_scalar_type *b, int32_t least_class,
                                    const tnio_scalar_type **out, tnio_error **err) {
    *out = NULL;
    SCOPED(value, installed);
    TRY(registry_list(ctx, TNIO_SCALAR_INTERFACE, &installed, err));
    for (int64_t i = 0; i < tnio_value_count(installed); i++) {
        const tnio_scalar_type *candidate = NULL;
        SCOPED(error, broken);
        if (registry_find_id(ctx, TNIO_SCALAR_INTERFACE, tnio_value_key(installed, i),
                             (const void **)&candidate, &broken) == TNIO_ERR_MEMORY) {
            return FAIL_MEMORY(err);
        }
        if (candidate && serves(candidate, a, b, least_class) &&
            (!*out || candidate->size < (*out)->size ||
             (candidate->size == (*out)->size && candidate->number_class < (*out)->number_class))) {
            *out = candidate;
        }
    }
    return *out ? TNIO_OK
                : FAIL(err, TNIO_ERR_LOSSY, "no scalar type holds both %s and %s numbers exactly",
                       a->id, b->id);
}

tnio_status scalar_common(tnio_context *ctx, const tnio_scalar_type *a, const tnio_scalar_type *b,
                          int32_t least_class, const tnio_scalar_type **out, tnio_error **err) {
    *out = serves(a, a, b, least_class) ? a : serves(b, a, b, least_class) ? b : NULL;
    tnio_scalar_type first = *a;
    /* Integers are exact, so their product with a real number must not round as an f16 would. */
    if (least_class >= TNIO_REAL && a->number_class < TNIO_REAL && b->number_class < TNIO_REAL) {
        first.precision = (int32_t)max_i64(a->precision, DBL_MANT_DIG);
    }
    return *out ? TNIO_OK : search_installed(ctx, &first, b, least_class, out, err);
}

tnio_status scalar_find_real(tnio_context *ctx, bool is_double, const tnio_scalar_type **out,
                             tnio_error **err) {
    int32_t precision = is_double ? DBL_MANT_DIG : FLT_MANT_DIG;
    tnio_scalar_type wanted = {.id = is_double ? "double" : "float",
                               .number_class = TNIO_REAL,
                               .precision = precision,
                               .min_exponent = (is_double ? DBL_MIN_EXP : FLT_MIN_EXP) - precision,
                               .max_exponent = is_double ? DBL_MAX_EXP : FLT_MAX_EXP};
    return search_installed(ctx, &wanted, &wanted, TNIO_REAL, out, err);
}

static tnio_status check_in_range(int64_t outside, const tnio_scalar_type *to, tnio_error **err) {
    return outside == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OVERFLOW, "a number lies outside the range of %s", to->id);
}

tnio_status scalar_from_pairs(const tnio_scalar_type *to, const double *pairs, int64_t count,
                              void *target, tnio_error **err) {
    return check_in_range(to->from_pairs(pairs, count, target), to, err);
}

tnio_status tnio_scalar_cast(const tnio_scalar_type *from, const void *source,
                             const tnio_scalar_type *to, void *target, int64_t count,
                             tnio_error **err) {
    ENTER(err, from, to);
    TRY(check_array("source", source, count, err));
    TRY(check_array("target", target, count, err));
    if (count > 0 && strcmp(from->id, to->id) == 0) {
        memmove(target, source, (size_t)(count * from->size));
        return TNIO_OK;
    }
    for (int64_t done = 0; done < count; done += CAST_STEP) {
        int64_t step = min_i64(count - done, CAST_STEP);
        const char *values = (const char *)source + done * from->size;
        char *results = (char *)target + done * to->size;
        if (casts_as_integers(from, to)) {
            int64_t integers[CAST_STEP];
            TRY(check_in_range(from->to_integers(values, step, integers), to, err));
            TRY(check_in_range(to->from_integers(integers, step, results), to, err));
        } else {
            double pairs[2 * CAST_STEP];
            from->to_pairs(values, step, pairs);
            TRY(scalar_from_pairs(to, pairs, step, results, err));
        }
    }
    return TNIO_OK;
}
