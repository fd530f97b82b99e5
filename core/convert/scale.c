/* Decides which sites take a prefactor or weights, so that no number leaves its type's range.
 * Factors near 1 go to their usual site unseen. For the others, sites are read at once. */
#include "core/convert/derived.h"
#include "core/convert/range.h"
#include "core/convert/steps.h"
#include "core/model/scalar.h"

static bool is_ordinary(int64_t exponent, const tnio_scalar_type *type) {
    return llabs(exponent) <= max_i64(type->max_exponent / 32, 4);
}

/* Whether the square of such a number is out of range. */
static bool is_extreme(int64_t exponent, const tnio_scalar_type *type) {
    return llabs(exponent) >= type->max_exponent / 2;
}

static int64_t clamp(int64_t value, span room) {
    return max_i64(room.low, min_i64(value, room.high));
}

/* The type of a site once it is multiplied by numbers of the type `other`. */
static tnio_status product_type(const tnio_tensor *site_tensor, const tnio_scalar_type *other,
                                const tnio_scalar_type **out, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(site_tensor, err));
    return scalar_common(site_tensor->pattern->symmetry->ctx, site_tensor->scalar,
                         other ? other : site_tensor->scalar, TNIO_REAL, out, err);
}

/* Makes `*type` one that also holds a double. */
static tnio_status widen(const shaping *self, const tnio_scalar_type **type, tnio_error **err) {
    const tnio_scalar_type *wide = NULL;
    TRY(scalar_find_real(self->job->ctx, true, &wide, err));
    return scalar_common(self->job->ctx, *type, wide, TNIO_REAL, type, err);
}

static tnio_status measure_whole(const tnio_tensor *tensor, span *out, tnio_error **err) {
    SCOPED_ARRAY(span, spans);
    TRY(measure_spans(tensor, (axis_powers){0}, -1, &spans, err));
    *out = spans[0];
    return TNIO_OK;
}

static tnio_status scale_site(shaping *self, tnio_chain *chain, int64_t index, int32_t role,
                              const scaled *factors, const tnio_scalar_type *least,
                              tnio_error **err) {
    scaling how = {.axis = role == TNIO_EXTRA ? -1 : tnio_chain_axis(chain, index, role),
                   .factors = factors,
                   .least = least,
                   .bonds = {tnio_chain_axis(chain, index, TNIO_LEFT),
                             tnio_chain_axis(chain, index, TNIO_RIGHT)}};
    tnio_tensor *product = NULL;
    TRY(scale_tensor(chain_site(chain, index)->tensor, how, &product, err));
    replace_scaled_site(self, chain, index, product);
    return TNIO_OK;
}

/* ---- The prefactor --------------------------------------------------------------------------- */

/* The type that a site ends up in: the one that the user asks for, if that has the lesser range. */
static tnio_status final_type(const shaping *self, const tnio_tensor *tensor,
                              const tnio_scalar_type *least, const tnio_scalar_type **out,
                              tnio_error **err) {
    TRY(product_type(tensor, least, out, err));
    if (self->scalar && self->scalar->number_class >= TNIO_REAL &&
        self->scalar->max_exponent < (*out)->max_exponent) {
        *out = self->scalar;
    }
    return TNIO_OK;
}

typedef struct share {
    span sizes, room;
    int64_t power;
} share;

static tnio_status find_room(const shaping *self, const tnio_tensor *tensor,
                             const tnio_scalar_type *least, share *own, tnio_error **err) {
    const tnio_scalar_type *type = NULL;
    TRY(final_type(self, tensor, least, &type, err));
    span kept = own->sizes;
    /* A lossy cast owes nothing to numbers that it would flush anyway. */
    if (self->scalar && type == self->scalar && !span_is_empty(kept) &&
        kept.low < span_of_type(type).low) {
        kept.low = max_i64(kept.low, kept.high - type->precision / 2);
    }
    own->room = span_room(kept, type);
    own->power = 0;
    return TNIO_OK;
}

/* Deals 2^power out evenly, as far as each site has room. Returns whether all of it fits. */
static bool deal(share *shares, int64_t count, int64_t power) {
    while (power != 0) {
        int64_t open = 0;
        for (int64_t i = 0; i < count; i++) {
            open += shares[i].power != (power < 0 ? shares[i].room.low : shares[i].room.high);
        }
        if (open == 0) {
            return false;
        }
        int64_t each = power / open != 0 ? power / open : power < 0 ? -1 : 1;
        for (int64_t i = 0; i < count && power != 0; i++) {
            int64_t grown = clamp(shares[i].power + each, shares[i].room);
            power -= grown - shares[i].power;
            shares[i].power = grown;
        }
    }
    return true;
}

/* If the sites' own types are too narrow, `*least` is a wider one that is not. */
static tnio_status spread(const shaping *self, const tnio_chain *chain, int64_t power,
                          share *shares, const tnio_scalar_type **least, tnio_error **err) {
    enum { OWN_TYPES, FLOATS, DOUBLES };
    int64_t length = chain_length(chain);
    for (int64_t i = 0; i < length; i++) {
        TRY_AT(measure_whole(chain_site(chain, i)->tensor, &shares[i].sizes, err), err,
               "site %" PRId64, i);
    }
    for (int attempt = OWN_TYPES; attempt <= DOUBLES; attempt++) {
        if (attempt != OWN_TYPES) {
            TRY(scalar_find_real(self->job->ctx, attempt == DOUBLES, least, err));
        }
        for (int64_t i = 0; i < length; i++) {
            TRY(find_room(self, chain_site(chain, i)->tensor, *least, &shares[i], err));
        }
        if (deal(shares, length, power)) {
            return TNIO_OK;
        }
    }
    return FAIL(err, TNIO_ERR_OVERFLOW,
                "%s cannot hold its prefactor of about 10^%.0f, and spread over its sites that "
                "leaves the range of their numbers",
                self->target, (double)power * log10(2));
}

static tnio_status fits_one_site(const shaping *self, const tnio_tensor *tensor, int64_t power,
                                 bool *out, tnio_error **err) {
    const tnio_scalar_type *type = NULL;
    TRY(final_type(self, tensor, NULL, &type, err));
    *out = is_ordinary(power, type);
    if (!*out) {
        share own;
        TRY(measure_whole(tensor, &own.sizes, err));
        TRY(find_room(self, tensor, NULL, &own, err));
        *out = clamp(power, own.room) == power;
    }
    return TNIO_OK;
}

tnio_status absorb_prefactor(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t length = chain_length(chain);
    if (!chain_has_prefactor(chain)) {
        return TNIO_OK;
    }
    if (length == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has a prefactor, and no site to put it in");
    }
    int64_t center = 0;
    tnio_chain_isometries(chain, &center, NULL);
    center = min_i64(center, length - 1);
    scaled factor = prefactor_of(chain);
    bool fits = false;
    TRY_AT(fits_one_site(self, chain_site(chain, center)->tensor, factor.exponent, &fits, err), err,
           "site %" PRId64, center);
    const tnio_scalar_type *least = NULL;
    if (!fits) {
        SCOPED_ARRAY(share, shares);
        TRY_ALLOCATE(shares, length, err);
        TRY(spread(self, chain, factor.exponent, shares, &least, err));
        factor.exponent = shares[center].power;
        for (int64_t i = 0; i < length; i++) {
            if (i != center && (shares[i].power != 0 || least)) {
                TRY(scale_site(self, chain, i, TNIO_EXTRA, &(scaled){1, shares[i].power}, least,
                               err));
            }
        }
    }
    TRY(scale_site(self, chain, center, TNIO_EXTRA, &factor, least, err));
    return tnio_chain_set_prefactor(chain, 1, 0, err);
}

/* ---- Weights --------------------------------------------------------------------------------- */

/* Exponents stay far from overflowing when those of many bonds add up. */
static const double MOST_EXPONENT = 0x1p40;

static tnio_status raise_weight(const double *pair, double power, int64_t index, scaled *out,
                                tnio_error **err) {
    if (power == 1) {
        *out = scaled_of(pair[0], pair[1], 0);
        return TNIO_OK;
    }
    if (pair[1] != 0 || (pair[0] < 0 && power != floor(power))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "weight %" PRId64 " is negative or complex, so it has no power %g", index,
                    power);
    }
    double plain = pair[0] == 0 ? 0 : pow(pair[0], power);
    if (isnormal(plain) || pair[0] == 0 || !isfinite(pair[0])) {
        *out = scaled_of(plain, 0, 0);
        return TNIO_OK;
    }
    /* The two logarithms stay apart, so that the fraction keeps its digits. */
    int exponent = 0;
    double of_mantissa = power * log2(2 * fabs(frexp(pair[0], &exponent)));
    double of_exponent = power * (exponent - 1);
    if (fmax(fabs(of_exponent), fabs(of_mantissa)) > MOST_EXPONENT) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the power %g of weight %" PRId64 " is out of range",
                    power, index);
    }
    double whole = floor(of_exponent + of_mantissa);
    *out = scaled_of(copysign(exp2(of_exponent - whole + of_mantissa), plain), 0, (int64_t)whole);
    return TNIO_OK;
}

/* A zero weight gives zero, as in a pseudo-inverse. */
static tnio_status read_powers(const tnio_tensor *weights, double power, scaled *out,
                               tnio_error **err) {
    const tnio_leg *leg = weights->pattern->legs[0];
    SCOPED(tensor, loaded);
    TRY(tnio_tensor_fetch(weights, &loaded, err));
    for (int64_t block = 0; block < weights->pattern->num_blocks; block++) {
        int64_t sector = pattern_key(weights->pattern, block)[0];
        for (int64_t i = 0; i < leg->dims[sector]; i++) {
            double pair[2];
            loaded->scalar->to_pairs(block_data(loaded, block) + i * loaded->scalar_size, 1, pair);
            int64_t index = leg->offsets[sector] + i;
            TRY(raise_weight(pair, power, index, &out[index], err));
        }
    }
    return TNIO_OK;
}

/* One bond's factors, and the numbers of the site after it by their index on the bond. */
typedef struct weighing {
    int64_t bond, dim;
    scaled *factors;
    const span *rows;
    const tnio_scalar_type *type;
} weighing;

static int64_t excess_of(const weighing *how, int64_t index) {
    int64_t power = how->factors[index].exponent;
    return power - clamp(power, span_room(how->rows[index], how->type));
}

static bool has_excess(const weighing *how) {
    bool found = false;
    for (int64_t i = 0; i < how->dim; i++) {
        found |= excess_of(how, i) > 0 || excess_of(how, i) < -ROUNDED_BITS;
    }
    return found;
}

/* If even the largest products are out of range, the prefactor takes what all have in common. */
static tnio_status move_to_prefactor(tnio_chain *chain, const weighing *how, tnio_error **err) {
    int64_t peak = NO_EXPONENT;
    for (int64_t i = 0; i < how->dim; i++) {
        if (!span_is_empty(how->rows[i]) && how->factors[i].value != 0) {
            peak = max_i64(peak, how->rows[i].high + how->factors[i].exponent);
        }
    }
    if (peak == NO_EXPONENT || !is_extreme(peak, how->type)) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < how->dim; i++) {
        how->factors[i].exponent -= how->factors[i].value != 0 ? peak : 0;
    }
    return shift_prefactor(chain, peak, err);
}

/* The site before the bond takes what an index has no room for, as far as it has room itself. */
static tnio_status move_to_left(shaping *self, tnio_chain *chain, const weighing *how,
                                tnio_error **err) {
    int64_t before = site_before(chain, how->bond);
    int64_t axis = tnio_chain_axis(chain, before, TNIO_RIGHT);
    const tnio_tensor *tensor = chain_site(chain, before)->tensor;
    if (axis < 0 || tensor->pattern->legs[axis]->dim != how->dim) {
        return TNIO_OK;
    }
    const tnio_scalar_type *type = NULL;
    SCOPED_ARRAY(span, columns);
    SCOPED_ARRAY(scaled, moved);
    TRY(product_type(tensor, how->type, &type, err));
    TRY(measure_spans(tensor, (axis_powers){0}, axis, &columns, err));
    TRY_ALLOCATE(moved, how->dim, err);
    for (int64_t i = 0; i < how->dim; i++) {
        moved[i] = (scaled){1, clamp(excess_of(how, i), span_room(columns[i], type))};
        how->factors[i].exponent -= moved[i].exponent;
    }
    return scale_site(self, chain, before, TNIO_RIGHT, moved, how->type, err);
}

tnio_status absorb_vector(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err) {
    const site *right = chain_site(chain, bond);
    SCOPED_ARRAY(scaled, factors);
    SCOPED_ARRAY(span, rows);
    weighing how = {.bond = bond, .dim = right->weights->pattern->legs[0]->dim};
    TRY(tnio_tensor_check_plugins(right->weights, err));
    TRY(product_type(right->tensor, right->weights->scalar, &how.type, err));
    TRY(admit_indices(right->weights, how.dim, err));
    how.factors = factors = allocate_array(how.dim, sizeof *factors);
    TRY_MEMORY(factors, err);
    TRY(read_powers(right->weights, tnio_chain_missing_exponent(chain, bond), factors, err));
    bool are_ordinary = true;
    for (int64_t i = 0; i < how.dim; i++) {
        are_ordinary &= is_ordinary(factors[i].exponent, how.type);
    }
    if (!are_ordinary) {
        TRY(measure_spans(right->tensor, (axis_powers){0}, tnio_chain_axis(chain, bond, TNIO_LEFT),
                          &rows, err));
        how.rows = rows;
    }
    if (rows && has_excess(&how)) {
        TRY(move_to_prefactor(chain, &how, err));
    }
    if (rows && has_excess(&how)) {
        TRY(move_to_left(self, chain, &how, err));
    }
    if (rows && has_excess(&how)) {
        TRY(widen(self, &how.type, err));
    }
    return scale_site(self, chain, bond, TNIO_LEFT, factors, how.type, err);
}

/* The span of the largest terms of the rows of a matrix times a site. */
static tnio_status measure_terms(const tnio_tensor *matrix, const tnio_tensor *tensor, int64_t axis,
                                 span *largest, tnio_error **err) {
    SCOPED_ARRAY(int64_t, peaks);
    SCOPED_ARRAY(span, rows);
    TRY(measure_peaks(tensor, axis, &peaks, err));
    TRY(measure_spans(matrix, (axis_powers){1, peaks}, 0, &rows, err));
    *largest = EMPTY_SPAN;
    for (int64_t i = 0; i < matrix->pattern->legs[0]->dim; i++) {
        if (!span_is_empty(rows[i])) {
            *largest = span_join(*largest, (span){rows[i].high, rows[i].high});
        }
    }
    return TNIO_OK;
}

tnio_status level_matrix(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err) {
    site *right = chain_site(chain, bond);
    const tnio_scalar_type *type = NULL;
    SCOPED(tensor, loaded);
    span of_matrix;
    span of_site;
    span terms;
    TRY(tnio_tensor_fetch(right->tensor, &loaded, err));
    TRY(measure_whole(right->weights, &of_matrix, err));
    TRY(measure_whole(loaded, &of_site, err));
    TRY(measure_terms(right->weights, loaded, tnio_chain_axis(chain, bond, TNIO_LEFT), &terms,
                      err));
    TRY(product_type(loaded, right->weights->scalar, &type, err));
    if (span_is_empty(terms)) {
        return TNIO_OK;
    }
    int64_t power = is_extreme(terms.low, type) || is_extreme(terms.high, type)
                        ? clamp(-(terms.low + terms.high) / 2, span_room(of_matrix, type))
                        : 0;
    if (of_matrix.low + of_site.low + power < span_of_type(type).low - ROUNDED_BITS ||
        is_extreme(terms.high + power, type)) {
        TRY(widen(self, &type, err));
    }
    scaling how = {.axis = -1, .factors = &(scaled){1, power}, .least = type, .bonds = {0, 1}};
    tnio_tensor *level = NULL;
    TRY(scale_tensor(right->weights, how, &level, err));
    shaping_replace(self, &right->weights, level);
    return shift_prefactor(chain, -power, err);
}
