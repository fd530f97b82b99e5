/* What ariadnetor's files may hold: the names in a manifest, and the limits on charges and legs. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"

#include "support/support.h"

enum { MAX_COMBINATIONS = 1 << 24 };

const char *const ariadnetor_scalar_ids[] = {"f32", "f64", "c64", "c128", NULL};
const char *const ariadnetor_scalar_names[] = {"F32", "F64", "C32", "C64", NULL};
const char *const ariadnetor_order_names[] = {"RowMajor", "ColumnMajor", NULL};
const char *const ariadnetor_direction_names[] = {"Out", "In", NULL};
const char *const ariadnetor_form_names[] = {"Unknown", "Left", "Right", "Mixed", "Partial", NULL};
const char *const ariadnetor_storage_names[] = {"Dense", "BlockSparse", NULL};
const char *const ariadnetor_form_keys[][3] = {
    [TNIO_FORM_MIXED] = {"center"}, [TNIO_FORM_PARTIAL] = {"left_end", "right_start"}};

bool ariadnetor_is_u1(const tnio_symmetry *kind) {
    return strcmp(tnio_symmetry_id(kind), "tnio.u1") == 0;
}

tnio_status ariadnetor_list_charges(const tnio_symmetry *symmetry, ariadnetor_charges *out,
                                    tnio_error **err) {
    *out = (ariadnetor_charges){.count = tnio_symmetry_num_kinds(symmetry)};
    if (out->count > ARIADNETOR_MAX_CHARGES) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the symmetry has %" PRId64 " charges, more than %d",
                    out->count, ARIADNETOR_MAX_CHARGES);
    }
    for (int64_t i = 0; i < out->count; i++) {
        out->is_u1[i] = ariadnetor_is_u1(tnio_symmetry_kind(symmetry, i));
        out->sector_size += out->is_u1[i] ? ARIADNETOR_U1_SIZE : 1;
    }
    return TNIO_OK;
}

static tnio_status check_ascending(const tnio_leg *leg, int64_t width, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    for (int64_t i = 1; i < tnio_leg_num_sectors(leg); i++) {
        const int64_t *label = tnio_leg_labels(leg) + i * width;
        int32_t order = tnio_sector_compare(symmetry, label - width, label);
        if (order >= 0) {
            SCOPED_ARRAY(char, text);
            TRY(tnio_sector_print(symmetry, label, &text, err));
            return FAIL(err, TNIO_ERR_CORRUPT, "sector %s %s", text,
                        order == 0 ? "is repeated" : "is out of order: sectors must ascend");
        }
    }
    return TNIO_OK;
}

/* False on overflow. It multiplies from the left as ariadnetor does, so a later zero is no help. */
static bool multiply_over_legs(int64_t (*factor)(const tnio_leg *), int64_t rank,
                               tnio_leg *const *legs, uint64_t *product) {
    *product = 1;
    for (int64_t axis = 0; axis < rank; axis++) {
        if (__builtin_mul_overflow(*product, (uint64_t)factor(legs[axis]), product)) {
            return false;
        }
    }
    return true;
}

/* ariadnetor adds up the charges of every combination of sectors in 32 bits, even of one that has
 * no block. So the least and the greatest sum must fit. */
static tnio_status check_sums(int64_t charge, int64_t width, int64_t rank, tnio_leg *const *legs,
                              tnio_error **err) {
    int64_t least_sum = 0;
    int64_t greatest_sum = 0;
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t sign = tnio_leg_sign(legs[axis]);
        int64_t least = INT64_MAX;
        int64_t greatest = INT64_MIN;
        for (int64_t i = 0; i < tnio_leg_num_sectors(legs[axis]); i++) {
            int64_t term = sign * tnio_leg_labels(legs[axis])[i * width + charge];
            least = min_i64(least, term);
            greatest = max_i64(greatest, term);
        }
        least_sum += least;
        greatest_sum += greatest;
        int64_t worst = least_sum < INT32_MIN ? least_sum : max_i64(greatest, greatest_sum);
        if (worst < INT32_MIN || worst > INT32_MAX) {
            return FAIL(err, TNIO_ERR_OVERFLOW,
                        "leg %" PRId64 ": adding its charges reaches %" PRId64
                        ", which overflows ariadnetor's 32 bits",
                        axis, worst);
        }
    }
    return TNIO_OK;
}

tnio_status ariadnetor_check_legs(const ariadnetor_charges *charges, int64_t rank,
                                  tnio_leg *const *legs, tnio_error **err) {
    uint64_t product = 0;
    if (charges->count == 0) {
        return multiply_over_legs(tnio_leg_dim, rank, legs, &product)
                   ? TNIO_OK
                   : FAIL(err, TNIO_ERR_OVERFLOW, "the product of its extents overflows 64 bits");
    }
    for (int64_t axis = 0; axis < rank; axis++) {
        TRY_AT(check_ascending(legs[axis], charges->count, err), err, "leg %" PRId64, axis);
    }
    if (!multiply_over_legs(tnio_leg_num_sectors, rank, legs, &product) ||
        product > MAX_COMBINATIONS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its legs have more than 2^24 combinations of sectors, ariadnetor's limit");
    }
    for (int64_t i = 0; product > 0 && i < charges->count; i++) {
        if (charges->is_u1[i]) {
            TRY(check_sums(i, charges->count, rank, legs, err));
        }
    }
    return TNIO_OK;
}
