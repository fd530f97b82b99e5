/* Checks what an object claims, and says what could not be checked. */
#include <math.h>

#include "modules/mps/centers.h"
#include "modules/mps/restrict.h"

/* The numbers converted at a time. */
enum { BATCH = 512 };

typedef struct inspection {
    tnio_job *job;
    const tnio_document *document;
    int64_t index;
    const tnio_chain *chain; /* NULL for an object of another kind */
    tnio_value *report;
    bool has_failed;
    bool is_sound; /* its bonds agree and its numbers are finite, as far as is known */
} inspection;

/* Fails with TNIO_ERR_MISMATCH for a false claim, and with TNIO_ERR_UNSUPPORTED or TNIO_ERR_PLUGIN
 * if it cannot tell. One that passes without a `detail` is not listed. */
typedef tnio_status (*check)(inspection *self, buffer *detail, tnio_error **err);

static tnio_status check_bonds(inspection *self, buffer *detail, tnio_error **err) {
    buffer_append_text(detail, "the two ends of each bond agree");
    return tnio_chain_check_bonds(self->chain, err);
}

static tnio_status check_edges(inspection *self, buffer *detail, tnio_error **err) {
    buffer_append_text(detail, "the ends of each edge agree");
    return tnio_network_check_edges(tnio_document_network_at(self->document, self->index), err);
}

/* The format names the tensor, which may be NULL. */
__attribute__((format(printf, 3, 4))) static tnio_status
require_finite(const tnio_tensor *tensor, tnio_error **err, const char *format, ...) {
    SCOPED(tensor, fetched);
    if (tensor) {
        TRY(tnio_tensor_fetch(tensor, &fetched, err));
    }
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    bool is_finite = true;
    for (int64_t block = 0; is_finite && block < tnio_tensor_num_blocks(tensor); block++) {
        const void *data = NULL;
        int64_t size = 0;
        TRY(tnio_tensor_block(fetched, block, NULL, NULL, NULL, &size, err));
        TRY(tnio_tensor_view_block(fetched, block, 0, &data, err));
        for (int64_t done = 0; done < size; done += (int64_t)BATCH * type->size) {
            double pairs[2 * BATCH];
            int64_t count = min_i64(BATCH, (size - done) / type->size);
            type->to_pairs((const char *)data + done, count, pairs);
            for (int64_t i = 0; i < 2 * count; i++) {
                is_finite &= isfinite(pairs[i]) != 0;
            }
        }
    }
    if (is_finite) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(name);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&name, format, arguments);
    va_end(arguments);
    TRY_MEMORY(!name.failed, err);
    return FAIL(err, TNIO_ERR_MISMATCH, "%s holds a number that is not finite", buffer_text(&name));
}

static tnio_status check_numbers(inspection *self, buffer *detail, tnio_error **err) {
    const tnio_tensor *tensor = NULL;
    buffer_append_text(detail, "all are finite");
    for (int64_t cursor = 0;
         (tensor = tnio_document_next_tensor(self->document, self->index, &cursor));) {
        TRY(require_finite(tensor, err, "it"));
    }
    return TNIO_OK;
}

static tnio_status check_chain_numbers(inspection *self, buffer *detail, tnio_error **err) {
    buffer_append_text(detail, "all are finite");
    for (int64_t i = 0; i < tnio_chain_num_sites(self->chain); i++) {
        const tnio_tensor *site = tnio_chain_site(self->chain, i);
        TRY(require_finite(tnio_chain_weights(self->chain, i), err, "bond %" PRId64, i));
        TRY(require_finite(site, err, "site %" PRId64, i));
        TRY(tnio_job_advance(self->job, tnio_tensor_size(site), err));
    }
    return isfinite(cabs(prefactor_of(self->chain).value))
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "its prefactor is not finite");
}

static tnio_status check_network_numbers(inspection *self, buffer *detail, tnio_error **err) {
    const tnio_network *network = tnio_document_network_at(self->document, self->index);
    buffer_append_text(detail, "all are finite");
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        const tnio_tensor *node = tnio_network_node(network, i);
        TRY(require_finite(node, err, "the node \"%.100s\"", tnio_network_node_name(network, i)));
        TRY(tnio_job_advance(self->job, tnio_tensor_size(node), err));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        TRY(require_finite(tnio_network_weights(network, i, NULL, NULL), err, "the edge \"%.100s\"",
                           tnio_network_edge_name(network, i)));
    }
    double real = 0;
    double imaginary = 0;
    tnio_network_scaled_prefactor(network, &real, &imaginary, NULL);
    return isfinite(real) && isfinite(imaginary)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "its prefactor is not finite");
}

static tnio_status require_sound(const inspection *self, tnio_error **err) {
    return self->is_sound
               ? require_plain_product(self->chain, err)
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "it needs agreeing bonds and finite numbers");
}

static bool claims_schmidt_values(const tnio_chain *chain) {
    return tnio_chain_kind(chain) == TNIO_MPS && has_weight_vectors(chain);
}

typedef struct form_errors {
    double tolerance, worst;
    double weighted_tolerance, worst_weighted; /* the tolerance is 0 if there are no weights */
} form_errors;

/* Time evolution leaves a site inexact on indices of tiny weight. These hardly affect the state, so
 * a site that fails is measured again with its weights. */
static tnio_status check_isometry(inspection *self, int64_t index, int32_t side,
                                  form_errors *errors, tnio_error **err) {
    double error = 0;
    double left = 0;
    double right = 0;
    TRY(isometry_error(self->job, self->chain, index, side, &error, err));
    errors->worst = fmax(errors->worst, error);
    double weighted = error;
    double tolerance = errors->tolerance;
    tnio_chain_exponents(self->chain, index, &left, &right);
    bool holds_weights = left == (side == TNIO_LEFT) && right == (side == TNIO_RIGHT);
    if (error > tolerance && errors->weighted_tolerance > 0 && holds_weights) {
        TRY(weighted_isometry_error(self->job, self->chain, index, side, &weighted, err));
        tolerance = errors->weighted_tolerance;
    }
    errors->worst_weighted = fmax(errors->worst_weighted, weighted);
    return weighted <= tolerance
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH,
                      "site %" PRId64
                      " is claimed to be a %s isometry, and is off by %.1e (tolerance %.1e)",
                      index, side == TNIO_LEFT ? "left" : "right", error, tolerance);
}

static tnio_status check_form(inspection *self, buffer *detail, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(self->chain);
    int64_t left_end = 0;
    int64_t right_start = 0;
    tnio_chain_isometries(self->chain, &left_end, &right_start);
    if (left_end == 0 && right_start >= length) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "no site is claimed to be an isometry");
    }
    TRY(require_sound(self, err));
    form_errors errors = {.tolerance = chain_tolerance(self->chain),
                          .weighted_tolerance = claims_schmidt_values(self->chain)
                                                    ? weights_tolerance(self->chain)
                                                    : 0};
    for (int64_t i = 0; i < length; i++) {
        if (i < left_end) {
            TRY(check_isometry(self, i, TNIO_LEFT, &errors, err));
        }
        if (i >= right_start) {
            TRY(check_isometry(self, i, TNIO_RIGHT, &errors, err));
        }
    }
    buffer_printf(detail, "%" PRId64 " left and %" PRId64 " right isometries, to within %.1e",
                  left_end, max_i64(length - right_start, 0), errors.worst);
    if (errors.worst > errors.tolerance) {
        buffer_printf(detail, ", or %.1e if weighted by the Schmidt values", errors.worst_weighted);
    }
    return TNIO_OK;
}

static tnio_status check_schmidt_values(inspection *self, buffer *detail, tnio_error **err) {
    bool has_any = false;
    for (int64_t i = 0; i < tnio_chain_num_sites(self->chain); i++) {
        has_any |= tnio_chain_weights(self->chain, i) != NULL;
    }
    if (!has_any) {
        return TNIO_OK;
    }
    if (!claims_schmidt_values(self->chain) && !has_centers(self->chain)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "only a state with a vector on every bond claims Schmidt values");
    }
    weights_report weights;
    double tolerance = weights_tolerance(self->chain);
    TRY(require_sound(self, err));
    SCOPED(chain, turned);
    if (has_centers(self->chain)) {
        TRY(diagonalise_centers(self->job, self->chain, &turned, err));
    }
    TRY(check_weights(self->job, turned ? turned : self->chain, &weights, err));
    TRY(put_float(self->report, "weights_error", weights.error, err));
    if (weights.least < 0) {
        return FAIL(err, TNIO_ERR_MISMATCH, "the weight %g is negative, so it is no Schmidt value",
                    weights.least);
    }
    if (weights.error > tolerance) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "the weights around site %" PRId64
                    " are not its Schmidt values: their squares are off by %.1e (tolerance %.1e); "
                    "a truncation leaves that until the state is made canonical again",
                    weights.worst_site, weights.error, tolerance);
    }
    buffer_printf(detail, "they are the Schmidt values, with squares to within %.1e",
                  weights.error);
    return TNIO_OK;
}

static tnio_status measure_norm(inspection *self, buffer *detail, tnio_error **err) {
    (void)detail;
    scaled norm;
    TRY(require_sound(self, err));
    TRY(norm_of_state(self->job, self->chain, &norm, err));
    return put_magnitude(self->report, "norm", norm, err);
}

static tnio_status run_check(inspection *self, const char *name, check run, tnio_error **err) {
    SCOPED_BUFFER(detail);
    SCOPED(error, fault);
    tnio_status status = run(self, &detail, &fault);
    const char *result = status == TNIO_OK                                             ? "passed"
                         : status == TNIO_ERR_MISMATCH                                 ? "failed"
                         : status == TNIO_ERR_UNSUPPORTED || status == TNIO_ERR_PLUGIN ? "skipped"
                                                                                       : NULL;
    if (!result) {
        return pass_error(err, &fault);
    }
    TRY_MEMORY(!detail.failed, err);
    self->has_failed |= status == TNIO_ERR_MISMATCH;
    if (!fault && detail.size == 0) {
        return TNIO_OK;
    }
    tnio_value *entry = tnio_value_push(tnio_value_put(self->report, "checks", err), err);
    put_text(entry, "name", name, err);
    put_text(entry, "result", result, err);
    return put_text(entry, "detail", fault ? tnio_error_message(fault) : buffer_text(&detail), err);
}

tnio_status report_checks(tnio_job *job, const tnio_document *document, int64_t index,
                          tnio_value *out, tnio_error **err) {
    inspection self = {job, document, index, tnio_document_chain_at(document, index),
                       .report = out};
    SCOPED(chain, measured);
    if (self.chain) {
        TRY(run_check(&self, "bonds", check_bonds, err));
        TRY(run_check(&self, "numbers", check_chain_numbers, err));
        self.is_sound = !self.has_failed;
        TRY(as_measurable(self.chain, &measured, err));
        self.chain = measured;
        TRY(run_check(&self, "form", check_form, err));
        TRY(run_check(&self, "weights", check_schmidt_values, err));
    } else if (tnio_document_kind(document, index) == TNIO_NETWORK) {
        TRY(run_check(&self, "edges", check_edges, err));
        TRY(run_check(&self, "numbers", check_network_numbers, err));
    } else {
        TRY(run_check(&self, "numbers", check_numbers, err));
    }
    if (tnio_document_kind(document, index) == TNIO_MPS) {
        TRY(run_check(&self, "norm", measure_norm, err));
    }
    return put_bool(out, "ok", !self.has_failed, err);
}
