/* The Schmidt values and the entropy of each bond. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/mps/centers.h"

static tnio_status read_weights(const tnio_chain *chain, int64_t number, buffer *values,
                                tnio_error **err) {
    const tnio_tensor *weights = tnio_chain_weights(chain, number % tnio_chain_num_sites(chain));
    if (tnio_tensor_rank(weights) != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the chain is infinite, and stores no Schmidt values on bond %" PRId64, number);
    }
    SCOPED_ARRAY(char, data);
    int64_t size = tnio_tensor_size(weights);
    TRY_ALLOCATE(data, size, err);
    TRY(tnio_tensor_read(weights, TNIO_STORED_ORDER, data, size, err));
    for (int64_t at = 0; at < size; at += tnio_tensor_scalar_size(weights)) {
        double pair[2];
        tnio_tensor_scalar_type(weights)->to_pairs(data + at, 1, pair);
        buffer_append(values, &(double){hypot(pair[0], pair[1])}, sizeof(double));
    }
    return TNIO_OK;
}

static int descending(const void *first, const void *second) {
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a < b) - (a > b);
}

/* The values may have any norm and order. */
static tnio_status report_bond(int64_t number, double *values, int64_t count, tnio_value *out,
                               tnio_error **err) {
    double norm = 0;
    for (int64_t i = 0; i < count; i++) {
        norm = hypot(norm, values[i]);
    }
    if (!values || norm == 0 || !isfinite(norm)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the Schmidt values of bond %" PRId64 " are all zero, or not finite", number);
    }
    qsort(values, (size_t)count, sizeof *values, descending);
    put_int(out, "bond", number, err);
    tnio_value *list = put_list(out, "schmidt_values", err);
    double entropy = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = values[i] / norm;
        entropy -= value > 0 ? 2 * value * value * log(value) : 0;
        tnio_value_set_float(tnio_value_push(list, err), value, err);
    }
    return put_float(out, "entropy", entropy, err);
}

tnio_status tnio_mps_entanglement(const tnio_chain *self, const tnio_options *options,
                                  tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(value, spectra);
    SCOPED(value, report);
    int64_t sites = tnio_chain_num_sites(self);
    bool is_finite = tnio_chain_boundary(self) == TNIO_FINITE;
    if (tnio_chain_kind(self) != TNIO_MPS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "this is an operator, not a state");
    }
    if (sites > 0) {
        TRY(tnio_tensor_check_plugins(tnio_chain_site(self, 0), err));
    }
    if (!tnio_symmetry_is_abelian(tnio_chain_symmetry(self))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tnio cannot compute it for a non-Abelian symmetry");
    }
    if (is_finite) {
        TRY(tnio_mps_schmidt_values(self, options, &spectra, err));
    }
    SCOPED(chain, turned);
    if (has_centers(self)) {
        SCOPED(job, job);
        TRY(require_plain_charges(self, err));
        TRY(tnio_job_new(tnio_symmetry_context(tnio_chain_symmetry(self)), options, 0, &job, err));
        TRY(diagonalise_centers(job, self, &turned, err));
    }
    TRY(tnio_value_new(&report, err));
    TRY(tnio_value_set_list(report, err));
    for (int64_t number = 1; number <= sites - is_finite; number++) {
        SCOPED_BUFFER(values);
        const tnio_value *spectrum = tnio_value_at(spectra, number - 1);
        for (int64_t i = 0; i < tnio_value_count(spectrum); i++) {
            buffer_append(&values, &(double){tnio_value_float(tnio_value_at(spectrum, i))},
                          sizeof(double));
        }
        if (!is_finite) {
            TRY(read_weights(turned ? turned : self, number, &values, err));
        }
        TRY_MEMORY(!values.failed, err);
        TRY(report_bond(number, values.data, BUFFER_COUNT(&values, double),
                        tnio_value_push(report, err), err));
    }
    *out = TAKE(report);
    return TNIO_OK;
}
