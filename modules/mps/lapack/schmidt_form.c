/* The step for a library that believes the forms and singular values that it reads. */
#include <math.h>

#include "modules/mps/centers.h"

static void advise_of_error(tnio_job *job, const tnio_chain *chain, double error) {
    if (error > chain_tolerance(chain)) {
        SCOPED_BUFFER(text);
        buffer_printf(&text,
                      "its weights are kept, though they are Schmidt values only to within %.1e",
                      error);
        tnio_job_advise(job, buffer_text(&text));
    }
}

static tnio_status check_infinite(tnio_job *job, tnio_job *quiet, const tnio_chain *chain,
                                  tnio_error **err) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (!tnio_chain_weights(chain, i)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "it is infinite and has no Schmidt values on bond %" PRId64
                        "; tnio computes them only for a finite chain",
                        i);
        }
    }
    if (!has_named_forms(chain) || cimag(prefactor_of(chain).value) != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it is infinite, with a complex prefactor or unusual powers of its weights");
    }
    weights_report weights = {0};
    TRY(require_plain_product(chain, err));
    if (has_weight_vectors(chain)) {
        TRY(check_weights(quiet, chain, &weights, err));
    }
    advise_of_error(job, chain, weights.error);
    return TNIO_OK;
}

/* The matrices of a run that has not converged are not those of its sites. */
static tnio_status take_centers(tnio_job *job, tnio_job *quiet, const tnio_chain *chain,
                                tnio_chain **out, tnio_error **err) {
    SCOPED(chain, result);
    weights_report weights;
    TRY_AT(diagonalise_centers(quiet, chain, &result, err), err,
           "cannot compute its Schmidt values");
    TRY(check_weights(quiet, result, &weights, err));
    if (weights.error > weights_tolerance(chain) &&
        !same_text(tnio_job_option(job, "lossy"), "true")) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "the matrices around site %" PRId64 " give its Schmidt values only to within "
                    "%.1e, as in a run that has not converged; --lossy (the option lossy=true) "
                    "keeps them",
                    weights.worst_site, weights.error);
    }
    advise_of_error(job, chain, weights.error);
    *out = TAKE(result);
    return TNIO_OK;
}

/* For a finite chain that claims to have Schmidt values. */
static tnio_status test_weights(tnio_job *job, tnio_job *quiet, const tnio_chain *chain,
                                bool *are_true, tnio_error **err) {
    double tolerance = weights_tolerance(chain);
    weights_report weights;
    scaled norm = {0};
    TRY(check_weights(quiet, chain, &weights, err));
    /* Each site's check is blind to the indices of tiny weights, and the norm is not. */
    if (weights.least > 0 && weights.error <= tolerance) {
        SCOPED(chain, sites);
        TRY(tnio_chain_copy(chain, &sites, err));
        TRY(tnio_chain_set_prefactor(sites, 1, 0, err));
        TRY(norm_of_state(quiet, sites, &norm, err));
    }
    double error = fmax(weights.error, fabs(scale_by(creal(norm.value), norm.exponent) - 1));
    *are_true = error <= tolerance;
    if (*are_true) {
        advise_of_error(job, chain, error);
    } else {
        tnio_job_advise(job, "its weights are computed anew, as they are not the positive Schmidt "
                             "values of normalised sites");
    }
    return TNIO_OK;
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    SCOPED(job, quiet);
    bool stays = true;
    TRY(tnio_job_new(tnio_job_context(job), NULL, 0, &quiet, err));
    if (tnio_chain_kind(chain) == TNIO_MPS && tnio_chain_boundary(chain) == TNIO_INFINITE) {
        TRY(check_infinite(job, quiet, chain, err));
        if (has_centers(chain)) {
            return take_centers(job, quiet, chain, out, err);
        }
    } else if (tnio_chain_kind(chain) == TNIO_MPS) {
        TRY(require_state(chain, err));
        stays = has_weight_vectors(chain) && has_named_forms(chain) &&
                cimag(prefactor_of(chain).value) == 0;
        if (stays) {
            TRY(test_weights(job, quiet, chain, &stays, err));
        }
    }
    if (stays) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    TRY_AT(schmidt_form(job, chain, out, err), err, "cannot compute its Schmidt values");
    return TNIO_OK;
}

const tnio_step schmidt_form_step = {.struct_size = sizeof schmidt_form_step,
                                     .flags = TNIO_STEP_TAKES_MULTIPLETS,
                                     .interface = TNIO_STEP_INTERFACE,
                                     .id = "tnio.schmidt_form",
                                     .summary = "gives a state true Schmidt values on its bonds",
                                     .apply = apply};
