/* The public functions. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/mps/restrict.h"

static tnio_status start_job(const tnio_chain *chain, const tnio_options *options, int64_t total,
                             tnio_job **out, tnio_error **err) {
    return tnio_job_new(tnio_symmetry_context(tnio_chain_symmetry(chain)), options, total, out,
                        err);
}

static tnio_status measure_norm(const tnio_chain *chain, const tnio_options *options, scaled *out,
                                tnio_error **err) {
    SCOPED(job, job);
    SCOPED(chain, state);
    TRY(as_measurable(chain, &state, err));
    TRY(start_job(state, options, chain_size(state), &job, err));
    TRY(note_weights_apart(job, tnio_chain_attributes(chain), err));
    return norm_of_state(job, state, out, err);
}

tnio_status tnio_mps_norm(const tnio_chain *self, const tnio_options *options, double *norm,
                          tnio_error **err) {
    ENTER(err, self, norm);
    scaled whole;
    TRY(measure_norm(self, options, &whole, err));
    *norm = scale_by(cabs(whole.value), whole.exponent);
    return scaled_fits(whole) ? TNIO_OK
                              : FAIL(err, TNIO_ERR_OVERFLOW, "its norm 10^%.6f fits no double",
                                     scaled_log10(whole));
}

tnio_status tnio_mps_log10_norm(const tnio_chain *self, const tnio_options *options,
                                double *logarithm, tnio_error **err) {
    ENTER(err, self, logarithm);
    scaled whole;
    TRY(measure_norm(self, options, &whole, err));
    *logarithm = scaled_log10(whole);
    return TNIO_OK;
}

tnio_status tnio_mps_overlap(const tnio_chain *a, const tnio_chain *b, const tnio_options *options,
                             tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, a, b);
    SCOPED(job, job);
    SCOPED(value, report);
    TRY(start_job(a, options, chain_size(a) + chain_size(b), &job, err));
    TRY(note_weights_apart(job, tnio_chain_attributes(a), err));
    TRY(note_weights_apart(job, tnio_chain_attributes(b), err));
    TRY(tnio_value_new(&report, err));
    TRY(report_overlap(job, a, b, report, err));
    *out = TAKE(report);
    return TNIO_OK;
}

tnio_status tnio_mps_check(const tnio_document *self, const tnio_options *options, tnio_value **out,
                           tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(value, report);
    TRY(tnio_value_new(&report, err));
    TRY(tnio_value_set_list(report, err));
    for (int64_t i = 0; i < tnio_document_num_objects(self); i++) {
        const tnio_chain *chain = tnio_document_chain_at(self, i);
        tnio_value *entry = tnio_value_push(report, err);
        SCOPED(job, job);
        const tnio_network *network = tnio_document_network_at(self, i);
        int64_t total = (3 + has_weight_vectors(chain)) * chain_size(chain);
        for (int64_t node = 0; node < tnio_network_num_nodes(network); node++) {
            total += min_i64(tnio_tensor_size(tnio_network_node(network, node)), INT64_MAX - total);
        }
        TRY(tnio_job_new(tnio_document_context(self), options, total, &job, err));
        TRY(put_text(entry, "path", tnio_document_path(self, i), err));
        TRY(report_checks(job, self, i, entry, err));
    }
    *out = TAKE(report);
    return TNIO_OK;
}

tnio_status tnio_mps_isometry_error(const tnio_chain *self, int64_t index, int32_t side,
                                    double *error, tnio_error **err) {
    ENTER(err, self, error);
    TRY(check_site(self, index, err));
    REQUIRE(side == TNIO_LEFT || side == TNIO_RIGHT, err,
            "the side is TNIO_LEFT or TNIO_RIGHT, not %d", side);
    SCOPED(job, job);
    SCOPED(chain, chain);
    TRY(as_measurable(self, &chain, err));
    TRY(require_plain_product(chain, err));
    TRY(start_job(self, NULL, 0, &job, err));
    return isometry_error(job, chain, index, side, error, err);
}

tnio_status tnio_mps_canonicalize(const tnio_chain *self, const tnio_options *options,
                                  tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    TRY(start_job(self, options, 2 * chain_size(self), &job, err));
    return schmidt_form(job, self, out, err);
}
