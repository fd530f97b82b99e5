/* The public functions. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/mps/state.h"
#include "support/enter.h"

static tnio_status start_job(const tnio_chain *chain, const tnio_options *options, int64_t total,
                             tnio_job **out, tnio_error **err) {
    return tnio_job_new(tnio_symmetry_context(tnio_chain_symmetry(chain)), options, total, out,
                        err);
}

tnio_status tnio_mps_norm(const tnio_chain *self, const tnio_options *options, double *norm,
                          tnio_error **err) {
    ENTER(err, self && norm);
    SCOPED(job, job);
    scaled sites;
    TRY(start_job(self, options, chain_size(self), &job, err));
    TRY(norm_of_sites(job, self, &sites, err));
    scaled whole = scaled_product(sites, prefactor_of(self));
    *norm = scale_by(cabs(whole.value), whole.exponent);
    return whole.value == 0 || isnormal(*norm)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OVERFLOW, "its norm 10^%.6f fits no double",
                      scaled_log10(whole));
}

tnio_status tnio_mps_isometry_error(const tnio_chain *self, int64_t index, int32_t side,
                                    double *error, tnio_error **err) {
    ENTER(err, tnio_chain_site(self, index) && (side == TNIO_LEFT || side == TNIO_RIGHT) && error);
    SCOPED(job, job);
    TRY(require_plain_charges(self, err));
    TRY(start_job(self, NULL, 0, &job, err));
    return isometry_error(job, self, index, side, error, err);
}

tnio_status tnio_mps_canonicalize(const tnio_chain *self, const tnio_options *options,
                                  tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    TRY(start_job(self, options, 2 * chain_size(self), &job, err));
    return schmidt_form(job, self, out, err);
}

tnio_status tnio_mps_schmidt_values(const tnio_chain *self, const tnio_options *options,
                                    tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    SCOPED(value, values);
    TRY(start_job(self, options, 2 * chain_size(self), &job, err));
    TRY(tnio_value_new(&values, err));
    TRY(schmidt_values(job, self, values, err));
    *out = TAKE(values);
    return TNIO_OK;
}
