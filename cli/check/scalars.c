/* A scalar type's casts, against what it claims of its precision and range. */
#include <math.h>

#include "cli/check/check.h"

enum { MAX_SIZE = 1024, PATTERNS = 4096, GUARD = 0xa5, DOUBLE_PRECISION = 53 };

/* One element at an odd address, between bytes that must stay as they are. */
typedef struct cell {
    _Alignas(16) unsigned char bytes[1 + MAX_SIZE + 16];
} cell;

static bool is_guarded(const tnio_scalar_type *type, const cell *self) {
    bool is_intact = self->bytes[0] == GUARD;
    for (int i = 1; i <= 16; i++) {
        is_intact &= self->bytes[type->size + i] == GUARD;
    }
    return is_intact;
}

static tnio_status decode(const tnio_scalar_type *type, const cell *self, double out[2],
                          tnio_error **err) {
    static const double unset = 0.1234567;
    double pair[3] = {unset, unset, unset};
    set_activity("`to_pairs` for an element at an odd address");
    type->to_pairs(self->bytes + 1, 1, pair);
    memcpy(out, pair, 2 * sizeof *out);
    return pair[2] == unset &&
                   (type->number_class == TNIO_COMPLEX ? pair[1] != unset : pair[1] == 0)
               ? TNIO_OK
               : FAULT(err, "`to_pairs` must write two doubles for each element, of which the "
                            "second is 0 unless the type is complex");
}

/* Stores a number and reads it back. `*outside` is what `from_pairs` returned. */
static tnio_status pass_through(const tnio_scalar_type *type, const double in[2], double out[2],
                                int64_t *outside, tnio_error **err) {
    cell stored;
    memset(&stored, GUARD, sizeof stored);
    set_activity("`from_pairs` for %.17g, at an odd address", in[0]);
    *outside = type->from_pairs(in, 1, stored.bytes + 1);
    if (!is_guarded(type, &stored)) {
        return FAULT(err, "`from_pairs` writes more than the %d bytes of `size`", type->size);
    }
    return decode(type, &stored, out, err);
}

static tnio_status require_result(const tnio_scalar_type *type, double value, double expected,
                                  const char *why, tnio_error **err) {
    bool is_complex = type->number_class == TNIO_COMPLEX;
    double out[2] = {0};
    int64_t outside = 0;
    TRY(pass_through(type, (double[]){value, is_complex ? -value : 0}, out, &outside, err));
    if (outside) {
        return FAULT(err, "`from_pairs` counts %.17g as out of range, %s", value, why);
    }
    return out[0] == expected && out[1] == (is_complex ? -expected : 0)
               ? TNIO_OK
               : FAULT(err, "%.17g comes back as %.17g, and must be %.17g, %s", value,
                       out[0] == expected ? -out[1] : out[0], expected, why);
}

static tnio_status check_zero(const subject *self, tnio_error **err) {
    double pair[2] = {0};
    TRY(decode(self->vtable, &(cell){{0}}, pair, err));
    return pair[0] == 0 && pair[1] == 0
               ? require_result(self->vtable, 0, 0, "as every type holds it", err)
               : FAULT(err, "bytes that are all zero must mean 0, and give %g", pair[0]);
}

/* The type must hold all that it claims, or a cast to it would lose digits without `lossy`. */
static tnio_status check_holds_claims(const subject *self, tnio_error **err) {
    const tnio_scalar_type *type = self->vtable;
    int precision = (int)min_i64(type->precision, DOUBLE_PRECISION);
    int least = (int)max_i64(type->min_exponent, -1074);
    int most = (int)min_i64(type->max_exponent, 1024) - precision;
    for (int exponent = least; exponent <= most; exponent++) {
        double power = ldexp(1, exponent);
        double full = ldexp(ldexp(1, precision) - 1, exponent);
        const char *why = "by the claims of `precision`, `min_exponent` and `max_exponent`";
        TRY(require_result(type, power, power, why, err));
        TRY(require_result(type, full, full, why, err));
        if (type->number_class != TNIO_UNSIGNED) {
            TRY(require_result(type, -full, -full, why, err));
        }
    }
    return least <= most ? TNIO_OK
                         : FAULT(err, "`precision` is more than `max_exponent` - `min_exponent`");
}

/* The type must hold no more than it claims, or a cast from it would lose digits unnoticed. */
static tnio_status check_element(const tnio_scalar_type *type, double value, tnio_error **err) {
    int exponent = 0;
    double digits = ldexp(frexp(value, &exponent), (int)min_i64(type->precision, DOUBLE_PRECISION));
    bool is_least_integer = value == -ldexp(1, type->max_exponent);
    if (!isfinite(value) || value == 0) {
        return TNIO_OK;
    }
    const char *claim = digits != trunc(digits)                              ? "precision"
                        : fabs(value) < ldexp(1, type->min_exponent)         ? "min_exponent"
                        : exponent > type->max_exponent && !is_least_integer ? "max_exponent"
                                                                             : NULL;
    if (claim) {
        return FAULT(err, "an element can be %.17g, which is beyond what `%s` claims", value,
                     claim);
    }
    return value < 0 && type->number_class == TNIO_UNSIGNED
               ? FAULT(err, "an element can be %.17g, and `number_class` is unsigned", value)
               : TNIO_OK;
}

static tnio_status check_elements(const subject *self, tnio_error **err) {
    const tnio_scalar_type *type = self->vtable;
    unsigned short seed[3] = {0};
    for (int i = 0; i < PATTERNS; i++) {
        cell random;
        double pair[2] = {0};
        double again[2] = {0};
        int64_t outside = 0;
        for (int k = 0; k <= type->size; k++) {
            random.bytes[k] = (unsigned char)(nrand48(seed) >> 8);
        }
        TRY(decode(type, &random, pair, err));
        TRY(check_element(type, pair[0], err));
        TRY(check_element(type, pair[1], err));
        TRY(pass_through(type, pair, again, &outside, err));
        if (isfinite(pair[0] + pair[1]) &&
            (outside || again[0] != pair[0] || again[1] != pair[1])) {
            return FAULT(err, "an element is %.17g, and `from_pairs` does not give it back",
                         pair[0]);
        }
    }
    return TNIO_OK;
}

static tnio_status check_rounding(const subject *self, tnio_error **err) {
    const tnio_scalar_type *type = self->vtable;
    if (type->precision <= DOUBLE_PRECISION - 2) {
        double step = ldexp(1, type->min_exponent);
        /* A type of one bit has nothing above its first step. */
        double low = type->precision > 1 ? ldexp(step, type->precision - 1) : 0;
        const char *why = "which is the nearest";
        TRY(require_result(type, low + step / 4, low, why, err));
        TRY(require_result(type, low + 3 * step / 4, low + step, why, err));
    }
    double pair[2] = {0};
    int64_t outside = 0;
    double huge = ldexp(1.5, type->max_exponent);
    TRY(pass_through(type, (double[]){huge, 0}, pair, &outside, err));
    return outside == 1 || isinf(huge)
               ? TNIO_OK
               : FAULT(err, "`from_pairs` must count %g as out of range, and returns %" PRId64,
                       huge, outside);
}

/* The two edges at which an unsigned type and int64_t could wrap into each other. */
static tnio_status check_unsigned(const tnio_scalar_type *type, tnio_error **err) {
    cell stored;
    set_activity("`from_integers` for -1");
    if (type->from_integers(&(int64_t){-1}, 1, stored.bytes + 1) != 1) {
        return FAULT(err, "`from_integers` must count -1 as out of range");
    }
    set_activity("`to_integers` for 2^63");
    bool holds_it = type->from_pairs((double[]){0x1p63, 0}, 1, stored.bytes + 1) == 0;
    return holds_it && type->to_integers(stored.bytes + 1, 1, &(int64_t){0}) != 1
               ? FAULT(err, "`to_integers` must count 2^63 as out of range")
               : TNIO_OK;
}

static tnio_status check_integers(const subject *self, tnio_error **err) {
    const tnio_scalar_type *type = self->vtable;
    if (!type->to_integers || !type->from_integers) {
        return type->number_class < TNIO_REAL && type->precision > DOUBLE_PRECISION
                   ? FAULT(err, "integers of over 53 bits need `to_integers` and `from_integers`")
                   : skip_check(self, "it has no such casts");
    }
    int64_t most = INT64_MAX >> max_i64(63 - type->precision, 0);
    const int64_t values[] = {1, most, type->number_class == TNIO_SIGNED ? -most : 0};
    for (int64_t i = 0; i < COUNT_OF(values); i++) {
        cell stored;
        int64_t back = 0;
        memset(&stored, GUARD, sizeof stored);
        set_activity("`from_integers` and `to_integers` for %" PRId64, values[i]);
        if (type->from_integers(&values[i], 1, stored.bytes + 1) || !is_guarded(type, &stored) ||
            type->to_integers(stored.bytes + 1, 1, &back) || back != values[i]) {
            return FAULT(err, "%" PRId64 " does not pass through `from_integers` and `to_integers`",
                         values[i]);
        }
    }
    return type->number_class == TNIO_UNSIGNED ? check_unsigned(type, err) : TNIO_OK;
}

static tnio_status check_files(const subject *self, tnio_error **err) {
    const tnio_scalar_type *type = self->vtable;
    SCOPED(symmetry, trivial);
    SCOPED(document, document);
    int64_t size = 0;
    bool is_boolean = type->number_class == TNIO_UNSIGNED && type->precision == 1;
    if (type->alias && !(parse_integer(type->alias + !!*type->alias, &size) && size == type->size &&
                         type->alias[0] == (is_boolean ? 'b' : " iufc"[type->number_class]))) {
        return FAULT(err,
                     "`alias` must be NumPy's code for its class and size, or NULL, not \"%s\"",
                     type->alias);
    }
    set_activity("filling a tensor");
    tnio_symmetry_new(self->ctx, NULL, 0, NULL, &trivial, err);
    TRY(tnio_document_new(self->ctx, &document, err));
    TRY(add_sample_tensor(document, "/", trivial, self->id, 1, NULL, err));
    return check_round_trips(self, document, err);
}

const check scalar_checks[] = {{"zero", check_zero, NULL},
                               {"holds what it claims", check_holds_claims, NULL},
                               {"claims what it holds", check_elements, NULL},
                               {"rounding and range", check_rounding, NULL},
                               {"casts through integers", check_integers, NULL},
                               {"round trips", check_files, NULL},
                               {0}};
